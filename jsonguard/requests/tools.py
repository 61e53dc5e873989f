"""These names have moved."""

from .definitions import ToolApi, check_api, define

__all__ = ["ToolApi", "check_api", "define"]
