"""Many stored outputs: one report for each, in order, on any executor.

`read/` turns files into rows, the modules here judge and count them, and `write/` stores that.
"""

from .run import UnreadableInputError, parse_files, parse_frame, parse_rows
from .summary import Summary

__all__ = ["Summary", "UnreadableInputError", "parse_files", "parse_frame", "parse_rows"]
