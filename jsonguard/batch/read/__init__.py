"""Reads stored outputs, in any of their file formats, as rows."""
