"""Lets the schema choose where a string with unescaped quotes ends, when the grammar could not.

Each quote that the structure could go on after is tried as the end, with those before it escaped.
The reading stands if it is the only one that fits the schema and names no key outside it.
"""

import re
from typing import Any, Final

from ..config import Config
from ..grammar.changes import OPENED, Change
from ..grammar.chars import LOOKAHEAD
from ..grammar.edits import Edit
from ..grammar.locate import changes_of
from ..grammar.lookahead import key_follows
from ..grammar.repairs import Path, RepairKind
from ..scan.results import Candidate
from ..schema.shape import Shape
from .rescan import scan_edited

QUOTE_GUESSES: Final = frozenset([RepairKind.INNER_QUOTE, RepairKind.MISSING_QUOTE])

# Each try reads the whole text again.
_MOST_TRIES: Final = 8
_ESCAPE_OR_QUOTE: Final = re.compile(r'\\.|"', re.DOTALL)
_NAME_AND_COLON: Final = re.compile(r'([^"\n]{1,80}+)"\s*+:')
_MAY_END_VALUE: Final = re.compile(r'\s*+(?:[\]}]|,\s*+")')
_CLOSERS_AND_COMMA: Final = re.compile(r"\s*+[\]}][\s\]}]*+,")
_NOTHING_FOLLOWS: Final = re.compile(r"\s*+(?:\Z|```|<)")
_BEFORE_QUOTATION: Final = " \t\r\n([{,:="


def quote_edits(text: str, candidate: Candidate, config: Config) -> list[Edit]:
    """The edits of the one reading that fits the schema. If none or several do, there are none."""
    assert config.schema is not None
    layout = config.schema.layout
    readings = [
        edits
        for string in _doubtful_strings(text, candidate, config)
        for edits in _ways_to_end(text, string, layout)
    ]
    if len(readings) > _MOST_TRIES:
        return []
    fitting = [edits for edits in readings if _fits(text, edits, config, layout)]
    return fitting[0] if len(fitting) == 1 else []


def _doubtful_strings(text: str, candidate: Candidate, config: Config) -> list[Change]:
    """The first strings whose quotes the grammar guessed at, and the last one that it read."""
    tallies = candidate.repairs.tallies
    guessed = {at for kind in QUOTE_GUESSES if kind in tallies for _, at in tallies[kind].places}
    strings = [
        change
        for change in changes_of(text, candidate.start, config.grammar)
        if change.kind == OPENED and change.path and text[change.offset] == '"'
    ]
    return [one for one in strings if one.path in guessed or one is strings[-1]][:_MOST_TRIES]


def _ways_to_end(text: str, string: Change, layout: Shape) -> list[list[Edit]]:
    """For each possible end of the string, the edits that escape the quotes before it.

    A string never takes in a member: it stops at any key that the schema names around it, and at
    any entry that plainly follows while its own quotes are paired.
    """
    path = string.path
    names = {name for depth in range(len(path)) for name in _names(layout.at(path[:depth]))}
    ways: list[list[Edit]] = []
    inner: list[Edit] = []
    for match in _ESCAPE_OR_QUOTE.finditer(text, string.offset + 1):
        if match.group() != '"':
            continue
        start, end = match.span()
        key = _NAME_AND_COLON.match(text, end)
        if (key is not None and key[1] in names) or len(ways) > _MOST_TRIES:
            break
        # In `"say "hi"`, the last quote may close the quotation as well as the string.
        is_settled = len(inner) > 0 and text[inner[-1].start - 1] not in _BEFORE_QUOTATION
        if is_settled and _MAY_END_VALUE.match(text, end):
            ways.append(inner.copy())
        if len(inner) % 2 == 0 and _entry_follows(text[end : end + LOOKAHEAD], path):
            break
        inner.append(Edit(start, end, '\\"', RepairKind.INNER_QUOTE, path))
    return ways


def _entry_follows(ahead: str, path: Path) -> bool:
    if _CLOSERS_AND_COMMA.match(ahead):
        return True
    return key_follows(ahead) if isinstance(path[-1], str) else ahead.lstrip().startswith(",")


def _fits(text: str, edits: list[Edit], config: Config, layout: Shape) -> bool:
    scan = scan_edited(text, edits, config.grammar)
    for one in [] if scan is None else scan.candidates:
        if one.start < edits[0].start < one.end:
            if not (one.is_closed() and _NOTHING_FOLLOWS.match(text, one.end)):
                return False
            return _has_only_named_keys(one.value, layout) and config.may_fit(one.value)
    return False


def _names(shape: Shape) -> set[str]:
    return {name for branch in shape.branches for name in branch.properties}


def _has_only_named_keys(root: Any, layout: Shape) -> bool:
    pending: list[tuple[Any, Shape]] = [(root, layout)]
    while pending:
        value, shape = pending.pop()
        if isinstance(value, dict):
            names = _names(shape)
            if names and not names.issuperset(value):
                return False
            pending += [(member, shape.child(key)) for key, member in value.items()]
        elif isinstance(value, list):
            pending += [(item, shape.child(index)) for index, item in enumerate(value)]
    return True
