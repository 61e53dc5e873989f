"""Applies `backslashes.py` to the strings and keys of an answer.

`"\\frac"` alone is valid JSON, and holds a form feed. But if any other string shows that the model
did not escape its backslashes, it is LaTeX. That evidence may come later, so such a string is kept
as provisional, and corrected in place when the evidence arrives.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..changes import PROVISIONAL, SETTLED
from ..draft import ESCAPED, Draft, Fault, ProvisionalString
from ..repairs import Path, RepairKind
from ..revisions import has_latex_command, may_be_reread
from . import backslashes

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader


def reread_string(string: StringReader, end: i64) -> bool:
    """Decode the open string again, now that all of it is known. False if the answer fails."""
    value = _read(string.draft, string.source(end), chr(string.quote), string.start - 1, False)
    if value is None:
        return False
    if string.quoting == ESCAPED and backslashes.has_lone_surrogate(value):
        _fail(string.draft, string.start - 1, False)
        return False
    string.correct(value)
    return True


def reread_key(draft: Draft, raw: str, offset: i64, is_repaired: bool) -> bool:
    """Set the open object's key from a source with backslashes. False if the answer fails."""
    key = _read(draft, raw, '"', offset, True)
    if key is not None and is_repaired and backslashes.has_lone_surrogate(key):
        _fail(draft, offset, True)
    return draft.fault is None


def _read(draft: Draft, raw: str, quote: str, offset: i64, is_key: bool) -> str | None:
    reading = backslashes.reread(raw, quote, draft.backslash_evidence)
    if reading is None:
        _fail(draft, offset, is_key)
        return None
    if reading.needs_latex and draft.pending_fault is None:
        draft.pending_fault = Fault(offset, draft.tree.container_path(), _message(is_key), False)
    if reading.evidence & ~draft.backslash_evidence:
        draft.backslash_evidence |= reading.evidence
        if reading.evidence & backslashes.LATEX:
            draft.pending_fault = None
        _reread_earlier_strings(draft)
        if draft.fault is not None:
            return None
    if is_key:
        draft.tree.top.key = reading.value
    if reading.kind is not None:
        draft.note(reading.kind, offset)
    if may_be_reread(reading.value) and not _is_final(draft, reading.value):
        path = draft.tree.newest_path()
        draft.provisional.append(ProvisionalString(path, offset, raw, quote, reading.value, is_key))
        draft.tree.tell_all(PROVISIONAL, path)
    return reading.value


def _is_final(draft: Draft, value: str) -> bool:
    """Whether no further evidence could change how `value` is read."""
    evidence = draft.backslash_evidence
    return evidence & backslashes.PATH != 0 or (evidence != 0 and has_latex_command(value))


def _reread_earlier_strings(draft: Draft) -> None:
    """Each of the three kinds of evidence is new only once, so this takes linear time in all."""
    earlier, draft.provisional = draft.provisional, []
    for string in earlier:
        reading = backslashes.reread(string.raw, string.quote, draft.backslash_evidence)
        if reading is not None and reading.value == string.value:
            if not _is_final(draft, string.value):
                draft.provisional.append(string)
        elif reading is None or string.is_key:
            # A key cannot be corrected, since the paths through it have been given out already.
            _fail(draft, string.offset, string.is_key)
            return
        elif _value_at(draft.tree.root, string.path) == string.value:
            draft.tree.revise(string.path, reading.value)
            draft.note_at(RepairKind.BACKSLASH, string.offset, string.path)
    if earlier and not draft.provisional:
        draft.tree.tell_all(SETTLED, draft.tree.newest_path())


def _value_at(value: Any, path: Path) -> object:
    """A key that was given twice, or an item that became a key, may have left nothing there."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _fail(draft: Draft, offset: i64, is_key: bool) -> None:
    draft.fail(offset, _message(is_key))


def _message(is_key: bool) -> str:
    return f"a backslash in this {'key' if is_key else 'string'} has two readings"
