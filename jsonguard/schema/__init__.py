"""Checking, coercion and salvage. The schema libraries load only when a schema is given."""
