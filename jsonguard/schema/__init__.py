"""Checking, coercion, reshaping and salvage. The schema libraries load only when they are used."""
