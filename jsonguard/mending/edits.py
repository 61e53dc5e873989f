"""Edits to a text, and the way from an offset in the edited text back to what the model wrote."""

from bisect import bisect_right
from typing import Final, final

from ..grammar import locate as grammar
from ..grammar.options import GrammarOptions
from ..grammar.repairs import Path, RepairKind


@final
class Edit:
    """Puts `new` in place of the text from `start` to `end`, as one repair."""

    def __init__(self, start: int, end: int, new: str, kind: RepairKind, path: Path = ()) -> None:
        self.start: Final = start
        self.end: Final = end
        # Spaces stand in for what is removed, so that the indentation stays as it was.
        self.new: Final = new.ljust(end - start)
        self.kind: Final = kind
        self.path: Final = path


@final
class EditedText:
    """A text with edits made to it. The edits are in order, and do not overlap."""

    def __init__(self, original: str, edits: list[Edit]) -> None:
        self.edits: Final = edits
        # Where each added character stands in the edited text, and where it was added.
        self._added_at: Final[list[int]] = []
        self._added_before: Final[list[int]] = []
        pieces: list[str] = []
        copied = 0
        for edit in edits:
            pieces += [original[copied : edit.start], edit.new]
            copied = edit.end
            for _ in range(len(edit.new) - (edit.end - edit.start)):
                self._added_at.append(edit.end + len(self._added_at))
                self._added_before.append(edit.end)
        self.text: Final = "".join(pieces) + original[copied:]

    def original_offset(self, offset: int) -> int:
        """Where the character at `offset` of the edited text stands, or was added."""
        return offset - bisect_right(self._added_at, offset - 1)

    def edited_offset(self, offset: int) -> int:
        """Where a value begins in the edited text, with any bracket that was added before it."""
        return offset + bisect_right(self._added_before, offset - 1)


def locate(
    paths: list[Path], text: str, start: int, options: GrammarOptions, edited: EditedText | None
) -> list[int]:
    """Where each path's value stands in `text`, whose document at `start` may have been edited."""
    if edited is None or not any(paths):
        return grammar.locate(paths, text, start, options)
    moved = grammar.locate(paths, edited.text, edited.edited_offset(start), options)
    return [edited.original_offset(offset) for offset in moved]
