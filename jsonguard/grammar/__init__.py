"""Reads one JSON value, valid or not. It does no I/O and imports no third-party package."""
