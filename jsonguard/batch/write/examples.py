"""Picks a few rows to show for each failure, repair and warning, and marks the place in each."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...excerpts import dotted, printable
from ...providers.base import as_text
from ..rows import has_model_text
from ..summary import FailureGroup, failure_of

_EXAMPLES_A_TOPIC = 3
_MAX_TOPICS = 3000
_CHARS_BEFORE = 240
_CHARS_AFTER = 200
_MARKED_CHARS = 80
_WORD = re.compile(r"`+\w*|\W?\w*")

# A failure, or a kind of repair or warning with that word, or a status.
Topic = FailureGroup | tuple[str, str]


class MarkedText(NamedTuple):
    """A stretch of an answer around one place. `marked` is None where no place is known."""

    before: str
    marked: str | None
    after: str


class Example(NamedTuple):
    """One row as the page shows it. Every part is of bounded length."""

    row: Any
    id: str | None
    group: str | None
    note: str
    text: MarkedText
    value: str | None  # what the answer was read as, if that differs from its text
    is_rejected: bool


class Examples:
    """Keeps the first few rows of each topic, from as many groups as it can."""

    def __init__(self) -> None:
        self.by_topic: dict[Topic, list[Example]] = {}

    def consider(self, report: dict[str, Any], group: str | None) -> None:
        """Keep this report for each of its topics that has room for it."""
        group = group and printable(group, 60)
        seen = set()
        for topic, finding in _findings(report):
            if topic in seen or (topic not in self.by_topic and len(self.by_topic) >= _MAX_TOPICS):
                continue
            seen.add(topic)
            kept = self.by_topic.setdefault(topic, [])
            # A repair shows best in a row that it saved, so such a row displaces the others.
            if topic[0] == "repair" and report["status"] != "rejected":
                kept[:] = [example for example in kept if not example.is_rejected]
            elif topic[0] == "repair" and kept:
                continue
            if _make_room(kept, group):
                kept.append(_example(report, group, finding))


def _make_room(kept: list[Example], group: str | None) -> bool:
    """A group with no example yet takes the place of another group's second."""
    if len(kept) < _EXAMPLES_A_TOPIC:
        return True
    groups = [example.group for example in kept]
    repeats = [place for place, name in enumerate(groups) if name in groups[:place]]
    if group in groups or not repeats:
        return False
    del kept[repeats[-1]]
    return True


def _findings(report: dict[str, Any]) -> Iterator[tuple[Topic, dict[str, Any]]]:
    for error in report["errors"]:
        yield failure_of(error, excerpts=True), error
    for repair in report["repairs"]:
        yield ("repair", repair["kind"]), repair
    for warning in report.get("warnings") or ():
        yield ("warning", warning["kind"]), warning
    if report["status"] == "partial":
        cut = {"path": report.get("cut_path"), "offset": len(report.get("text", ""))}
        yield ("status", "partial"), cut
    elif report["status"] == "valid":
        yield ("status", "valid"), {}


def _example(report: dict[str, Any], group: str | None, finding: dict[str, Any]) -> Example:
    value = None if report.get("value") is None else json.dumps(report["value"], ensure_ascii=False)
    text = _text_of(report, finding.get("path") or []) if has_model_text(report) else ""
    place = f"At {dotted(finding['path'])}" if finding.get("path") else ""
    is_changed = report["status"] in ("repaired", "partial")
    return Example(
        report.get("row"),
        None if report.get("id") is None else printable(as_text(report["id"]), 60),
        group,
        printable(finding.get("message", place), 400),
        _marked((value or "") if text is None else text, finding.get("offset")),
        printable(value, 300) if is_changed and value else None,
        report["status"] == "rejected",
    )


def _text_of(report: dict[str, Any], path: list[Any]) -> str | None:
    """The text that offsets count in: a tool call's arguments, if the path leads into a call."""
    calls = report.get("tool_calls") or []
    if calls and not report.get("text"):
        is_index = path and isinstance(path[0], int) and path[0] < len(calls)
        report = calls[path[0] if is_index else -1]["result"]
    return report.get("text")


def _marked(text: str, offset: int | None) -> MarkedText:
    if offset is None:
        return MarkedText("", None, _visible(_first(text, _CHARS_BEFORE + _CHARS_AFTER)))
    offset = min(offset, len(text))
    end = offset + _length_of_mark(text[offset : offset + _MARKED_CHARS])
    before = "…" * (offset > _CHARS_BEFORE) + text[max(0, offset - _CHARS_BEFORE) : offset]
    return MarkedText(*map(_visible, (before, text[offset:end], _first(text[end:], _CHARS_AFTER))))


def _length_of_mark(rest: str) -> int:
    """The mark covers the JSON value that starts at the place, or else the word."""
    try:
        return json.JSONDecoder().raw_decode(rest)[1]
    except ValueError:
        return len(_WORD.findall(rest)[0])


def _first(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


def _visible(text: str) -> str:
    """Control characters as escapes, so that none can hide text or turn its direction."""
    return "".join(c if c in "\n\t" else printable(c) for c in text)
