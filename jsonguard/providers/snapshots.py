"""Tells a call's arguments sent as growing snapshots from arguments sent as deltas."""

import json


class Snapshots:
    """Some servers send the arguments so far in each chunk, in place of the new part.

    A piece that starts with all the text before it is such a snapshot, unless a value may start
    there: after `{"a":`, the piece `{"a": 1}` could be either, so it waits for the next one.
    """

    def __init__(self) -> None:
        self._so_far: str | None = ""  # None once the pieces have proved to be deltas
        self._held = ""

    def new_text(self, piece: str) -> str:
        so_far, held = self._so_far, self._held
        if so_far is None:
            return piece
        self._held = ""
        if not piece.startswith(held or so_far) or (held and piece == held):
            self._so_far = None
            return held + piece
        if so_far and not held and so_far.rstrip().endswith((":", "[", ",")):
            self._held = piece
            return ""
        self._so_far = piece if piece.lstrip().startswith("{") else None
        return piece[len(so_far) :]

    def rest(self, *, is_whole: bool) -> str:
        """What is still held. It was a snapshot if it is a whole document by itself."""
        held, self._held = self._held, ""
        if is_whole and self._so_far and _is_json(held):
            return held[len(self._so_far) :]
        return held


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
