"""Finds where values start in the text. Parsing does not record it, since few answers need it."""

from .cursor import Cursor
from .document import Document
from .draft import Draft
from .repairs import Path
from .settings import Settings
from .transcript import Transcript
from .tree import DONE, OPENED


def locate(paths: list[Path], text: str, start: int, settings: Settings) -> list[int]:
    """The offset of each path's value, or of its nearest ancestor, in the document at `start`."""
    transcript = Transcript()
    transcript.append(text)
    cursor = Cursor(transcript)
    cursor.final = True
    draft = Draft(cursor, settings, True)
    Document(draft, False).read(text, start)

    offsets: dict[Path, int] = {(): start}
    wanted = {path[:length] for path in paths for length in range(1, len(path) + 1)}
    for change in draft.tree.changes:
        is_word = change.kind == DONE and not isinstance(change.value, (str, dict, list))
        if (is_word or change.kind == OPENED) and change.path in wanted:
            offsets[change.path] = change.offset
    found: list[int] = []
    for path in paths:
        while path not in offsets:
            path = path[:-1]
        found.append(offsets[path])
    return found
