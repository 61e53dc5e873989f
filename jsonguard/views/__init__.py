"""The live views. Each turns what has arrived into things to yield, and does no I/O."""
