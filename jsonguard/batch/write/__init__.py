"""Writes what a batch has found: reports, tables, a page, and requests to send again."""
