"""Finishing a cut answer: where to keep its text to, and how to join a reply to that text."""
