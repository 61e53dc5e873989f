"""What the string reader does about backslashes that may not be JSON's escapes.

What such a backslash means depends on the whole string, so the live value gets the likeliest
reading, and `backslashes.py` decides when the string ends. It may also depend on a later string.
The string is then kept as provisional, and corrected in place when that evidence arrives.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from ..changes import PROVISIONAL, SETTLED
from ..chars import LOOKAHEAD, skip_identifier
from ..draft import ESCAPED, PLAIN, Draft, Fault, ProvisionalString
from ..lookahead import value_plainly_ends
from ..repairs import Path, RepairKind
from . import backslashes, notations

if TYPE_CHECKING:
    from mypy_extensions import i64

    from ..strings import StringReader

_LONGEST_FOREIGN_ESCAPE: Final = len(r"\U0001F600")
_COMMAND_CHARS: Final = 24


def read_invalid(string: StringReader, text: str, i: i64) -> i64:
    """Keep the backslash at `i`, unless it may continue a line or be another language's escape."""
    if text[i + 1] in "xuU\r" and string.cursor.lacks(text, i, _LONGEST_FOREIGN_ESCAPE):
        return string.cursor.wait(i)
    string.must_reread = True
    match = backslashes.LINE_CONTINUATION.match(text, i)
    if match:
        return match.end()
    match = backslashes.FOREIGN_ESCAPE.match(text, i)
    if match:
        character = backslashes.decode_foreign(match.group())
        if not backslashes.has_lone_surrogate(character):
            string.extend(character)
            return match.end()
    return string.keep(text, i)


def read_after_evidence(string: StringReader, text: str, i: i64) -> i64:
    """A control character's escape, in an answer that is known not to escape its backslashes.

    Keeping the backslash of `\\frac` at once spares the views a correction.
    """
    if string.cursor.lacks(text, i, _COMMAND_CHARS):
        return string.cursor.wait(i)
    if notations.starts_known_command(text[i : i + _COMMAND_CHARS], 0):
        string.must_reread = True
        return string.keep(text, i)
    string.extend(backslashes.SIMPLE[text[i + 1]])
    return i + 2


def read_control(string: StringReader, text: str, i: i64) -> i64:
    """A control character's escape, unless it plainly starts a command, as in `\\frac`.

    The end of the string decides. Reading it the likely way now spares the views a correction.
    """
    reach: i64 = min(len(text), i + _COMMAND_CHARS)
    end: i64 = skip_identifier(text, i + 1, reach)
    if end == len(text) and string.cursor.lacks(text, i, _COMMAND_CHARS):
        return string.cursor.wait(i)
    if end > i + 2 and notations.is_plainly_command(text[i : end + 1], string.value[-3:]):
        string.must_reread = True
        return string.keep(text, i)
    string.extend(backslashes.SIMPLE[text[i + 1]])
    return i + 2


def read_escaped_quote(string: StringReader, text: str, i: i64) -> i64:
    """An escaped quote is content, unless its backslash ends a Windows path."""
    if string.escaped_quotes == 0 and string.quoting == PLAIN:
        if string.cursor.lacks(text, i + 2):
            return string.cursor.wait(i)
        ends = value_plainly_ends(text[i + 2 : i + 2 + LOOKAHEAD], string.tree.top.is_object)
        if ends and notations.ends_in_path(string.source(i)):
            string.extend("\\")
            return string.end(i + 1, 1)
    return string.keep_escaped_quote(text, i)


def read_literally(string: StringReader, text: str, i: i64) -> i64:
    """The rule of `backslashes="literal"`: a backslash stays if it may begin a name."""
    cursor = string.cursor
    mark = text[i + 1]
    if mark == "'":
        string.draft.note(RepairKind.NEEDLESS_ESCAPE, cursor.base + i)
        return string.keep(text, i + 1)
    if mark in "nrt" and cursor.lacks(text, i, 3):
        return cursor.wait(i)
    decoded = backslashes.SIMPLE.get(mark)
    if decoded is None or _begins_name(mark, text[i + 2 : i + 3]):
        string.draft.note(RepairKind.LITERAL_BACKSLASH, cursor.base + i)
        return string.keep(text, i)
    string.extend(decoded)
    return i + 2


def _begins_name(letter: str, after: str) -> bool:
    if letter == "n":
        return "a" <= after <= "z"
    return letter in "bf" or (letter in "rt" and after.isalnum())


def reread_string(string: StringReader, end: i64) -> bool:
    """Decode the open string again, now that all of it is known. False if the answer fails."""
    raw = string.source(end)
    if not string.must_reread and not notations.may_be_reread(raw):
        return True
    value = _read(string.draft, raw, chr(string.quote), string.start - 1, False)
    if value is None:
        return False
    if string.quoting == ESCAPED and backslashes.has_lone_surrogate(value):
        _fail(string.draft, string.start - 1, False)
        return False
    string.correct(value)
    return True


def reread_key(draft: Draft, raw: str, offset: i64, is_repaired: bool) -> bool:
    """Set the open object's key from a source with backslashes. False if the answer fails."""
    if draft.options.trusts_valid_json and not is_repaired and backslashes.is_valid(raw):
        draft.tree.top.key = backslashes.decode(raw)
        return True
    key = _read(draft, raw, '"', offset, True)
    if key is not None and is_repaired and backslashes.has_lone_surrogate(key):
        _fail(draft, offset, True)
    return draft.fault is None


def _read(draft: Draft, raw: str, quote: str, offset: i64, is_key: bool) -> str | None:
    is_name = "\\_" in raw and (is_key or _is_name(draft, raw))
    plain = backslashes.without_escaped_underscores(raw) if is_name else raw
    decoded = backslashes.reread(plain, quote, draft.backslash_evidence)
    if decoded is None or (plain != raw and backslashes.has_lone_surrogate(decoded.value)):
        _fail(draft, offset, is_key)
        return None
    if decoded.needs_latex and draft.latex_fault is None:
        draft.latex_fault = Fault(offset, draft.tree.container_path(), _message(is_key), False)
    if decoded.evidence & ~draft.backslash_evidence:
        draft.backslash_evidence |= decoded.evidence
        if decoded.evidence & backslashes.LATEX:
            draft.latex_fault = None
        _reread_earlier_strings(draft)
        if draft.fault is not None:
            return None
    if is_key:
        draft.tree.top.key = decoded.value
        draft.escapes_underscores = draft.escapes_underscores or plain != raw
    if decoded.kind is not None or plain != raw:
        draft.note(decoded.kind or RepairKind.NEEDLESS_ESCAPE, offset)
    if _may_change(plain, quote, decoded.value, draft.backslash_evidence):
        path = draft.tree.newest_path()
        string = ProvisionalString(path, offset, plain, quote, decoded.value, is_key)
        draft.provisional.append(string)
        draft.tree.tell_all(PROVISIONAL, path)
    return decoded.value


def _is_name(draft: Draft, raw: str) -> bool:
    """Whether a value is an enum's, or is an identifier in an answer whose keys have `\\_` too."""
    if draft.escapes_underscores and raw.replace("\\_", "_").isidentifier():
        return True
    return draft.options.has_enum_at(draft.tree.newest_path())


def _may_change(raw: str, quote: str, value: str, evidence: i64) -> bool:
    """Whether the evidence of a later string could change how this one is read."""
    if evidence & backslashes.PATH != 0:
        return False
    decoded = backslashes.reread(raw, quote, backslashes.ALL_EVIDENCE)
    return decoded is None or decoded.value != value


def _reread_earlier_strings(draft: Draft) -> None:
    """Each of the three kinds of evidence is new only once, so this takes linear time in all."""
    earlier, draft.provisional = draft.provisional, []
    for string in earlier:
        decoded = backslashes.reread(string.raw, string.quote, draft.backslash_evidence)
        if decoded is not None and decoded.value == string.value:
            if _may_change(string.raw, string.quote, string.value, draft.backslash_evidence):
                draft.provisional.append(string)
        elif decoded is None or string.is_key:
            # A key cannot be corrected, since the paths through it have been given out already.
            _fail(draft, string.offset, string.is_key)
            return
        elif _value_at(draft.tree.root, string.path) == string.value:
            draft.tree.revise(string.path, decoded.value)
            draft.note_at(RepairKind.BACKSLASH, string.offset, string.path)
    if earlier and not draft.provisional:
        draft.tree.tell_all(SETTLED, draft.tree.newest_path())


def _value_at(value: Any, path: Path) -> object:
    """A key that was given twice may have left nothing there."""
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
