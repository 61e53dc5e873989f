"""Tool calls that a model wrote as text. Nothing here is loaded unless the caller gives tools."""
