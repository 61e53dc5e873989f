"""These names have moved."""

from .tools import from_openapi, has_capital_type

__all__ = ["from_openapi", "has_capital_type"]
