"""The finder's steps for what models put around an answer: tags, reasoning and code fences.

Like a step of the grammar, each takes the text and an index, and returns the index it got to.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..grammar.repairs import RepairKind
from . import markers
from .markers import MARKER_CHARS
from .state import IN_PROGRAM, IN_PROSE, IN_REASONING, ScanState

if TYPE_CHECKING:
    from mypy_extensions import i64


def read_tag(found: ScanState, text: str, i: i64) -> i64:
    """Read what may be a reasoning tag or a special token, such as `<think>` or `[INST]`."""
    if found.cursor.lacks(text, i, MARKER_CHARS) and not markers.is_settled(text, i):
        return found.cursor.wait(i)
    window = text[i : i + MARKER_CHARS]
    offset = found.cursor.base + i
    match = markers.REASONING_START.match(window)
    if match:
        found.wrappers.add(RepairKind.REASONING, offset)
        found.region = IN_REASONING
        found.reasoning_start = offset + match.end()
        return i + match.end()
    match = markers.REASONING_END.match(window)
    if match:
        found.take_all_as_reasoning(offset)
        return i + match.end()
    match = markers.SPECIAL_TOKEN.match(window)
    if match:
        found.wrappers.add(RepairKind.SPECIAL_TOKEN, offset)
        found.surroundings.after_wrapper()
        return i + match.end()
    if text[i] in "[［":
        found.begin_candidate(offset)
        return i
    found.take_as_prose(ord(text[i]), offset)
    return i + 1


def skip_reasoning(found: ScanState, text: str, i: i64) -> i64:
    """Skip to the end of the open block of reasoning."""
    cursor = found.cursor
    match = markers.OPEN_REASONING_END.search(text, i)
    if match and (match.end() < len(text) or cursor.final):
        found.region = IN_PROSE
        found.surroundings.after_wrapper()
        if found.reasoning_spans is None:
            found.reasoning_spans = []
        found.reasoning_spans.append((found.reasoning_start, cursor.base + match.start()))
        return match.end()
    if cursor.final:
        return len(text)
    return cursor.wait(max(i, len(text) - markers.REASONING_END_CHARS))


def read_fence(found: ScanState, text: str, i: i64) -> i64:
    """Read backticks or tildes, which may open or close a code fence."""
    cursor, surroundings = found.cursor, found.surroundings
    if cursor.lacks(text, i, MARKER_CHARS) and markers.FENCE_SO_FAR.match(text, i):
        return cursor.wait(i)
    match = markers.FENCE.match(text[i : i + MARKER_CHARS])
    if match is None and surroundings.in_code:
        return begin_program(found, i)
    # In broken JSON, backticks within a line are most likely in one of its strings.
    is_in_string = (
        surroundings.is_in_broken_json()
        and not surroundings.line_is_empty
        and surroundings.fence_length == 0
    )
    if match is None or is_in_string:
        found.take_as_prose(ord(text[i]), cursor.base + i)
        return i + 1
    marks, label = match.groups(" ")
    length = len(marks)
    if surroundings.fence_length > 0 and label.startswith(" "):
        found.confirm_scalar()
        surroundings.close_fence()
        return i + length
    found.discard_unconfirmed_scalar()
    found.wrappers.add(RepairKind.FENCE, cursor.base + i)
    language = label.strip()
    surroundings.open_fence(length, language)
    if surroundings.in_code and not markers.writes_json_literals(language):
        found.region = IN_PROGRAM
    return i + match.end()


def begin_program(found: ScanState, i: i64) -> i64:
    """The fence holds a program, so any literal that it began with is not an answer."""
    if not found.surroundings.at_block_start:
        found.discard(found.candidates[-1])
    found.region = IN_PROGRAM
    return i


def skip_program(found: ScanState, text: str, i: i64) -> i64:
    """Skip to the end of a fence that holds a program."""
    cursor = found.cursor
    match = markers.END_OF_CODE.search(text, i)
    if match is None or (match.end() == len(text) and not cursor.final):
        if cursor.final:
            return len(text)
        return cursor.wait(max(i, len(text) - MARKER_CHARS))
    if match.group().startswith("<"):
        found.take_all_as_reasoning(cursor.base + match.start())
    elif len(match.group()) < found.surroundings.fence_length:
        return match.end()
    else:
        found.surroundings.close_fence()
    found.region = IN_PROSE
    return match.end()
