"""Reads one JSON value, valid or not. It does no I/O, and knows nothing of turns or verdicts."""
