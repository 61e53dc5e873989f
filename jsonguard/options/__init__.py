"""The options that a caller may give, and their prepared form."""
