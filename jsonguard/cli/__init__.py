"""The `jsonguard` command. Data goes to standard output, and findings to standard error."""
