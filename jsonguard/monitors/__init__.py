"""Watches a text as it arrives, and says where to stop it or which item to skip."""
