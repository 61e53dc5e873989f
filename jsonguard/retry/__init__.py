"""Asking again, and finishing a cut answer."""
