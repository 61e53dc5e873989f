"""Asking well, and asking again: request checks, tool definitions and retries."""
