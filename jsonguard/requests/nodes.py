"""These names have moved."""

from .strict_mode import members, walk

__all__ = ["members", "walk"]
