"""Tool calls that a model wrote as text: their formats, and a reader that takes them out."""

from .formats import holds_call_markup

__all__ = ["holds_call_markup"]
