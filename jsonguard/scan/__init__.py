"""Finds the JSON values in a model's text, among prose, reasoning and code fences."""
