"""The repairs, as ordered tables of named rules. They are tried only where no legal move fits."""
