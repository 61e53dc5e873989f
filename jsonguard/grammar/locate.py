"""Finds where values start in the text. Parsing does not record it, since few answers need it."""

from .changes import DONE, OPENED, Subscription
from .document import document_over
from .options import GrammarOptions
from .repairs import Path


def locate(paths: list[Path], text: str, start: int, options: GrammarOptions) -> list[int]:
    """The offset of each path's value, or of its nearest ancestor, in the document at `start`."""
    if not any(paths):
        return [start] * len(paths)
    offsets = _value_offsets(text, start, options, Subscription.to_paths(paths))
    found: list[int] = []
    for path in paths:
        while path not in offsets:
            path = path[:-1]
        found.append(offsets[path])
    return found


def _value_offsets(
    text: str, start: int, options: GrammarOptions, subscription: Subscription
) -> dict[Path, int]:
    """Read the document once more, and note where the grammar reports each wanted value."""
    document = document_over(text, options, subscription)
    document.read(text, start)
    offsets: dict[Path, int] = {(): start}
    open_string: Path | None = None
    for change in document.tree.changes:
        is_word = change.path != open_string and not isinstance(change.value, (dict, list))
        if change.kind == OPENED or (change.kind == DONE and is_word):
            offsets[change.path] = change.offset
            open_string = change.path if change.kind == OPENED else None
    return offsets
