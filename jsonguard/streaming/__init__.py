"""Streams: they move chunks from a source to a turn, and close the source."""
