"""Decides which value is the answer, how the turn ended, and whether the answer can be used."""
