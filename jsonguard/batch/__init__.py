"""Many stored outputs: one report for each row, in order, on any executor."""

from .run import parse_files, parse_frame, parse_rows
from .summary import Summary

__all__ = ["Summary", "parse_files", "parse_frame", "parse_rows"]
