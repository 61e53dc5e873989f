"""One reply of a model as it arrives: its text, its tool calls and its ending. No I/O."""
