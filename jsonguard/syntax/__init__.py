"""Text in, candidate JSON values out. No I/O and no third-party imports; mypyc compiles it."""
