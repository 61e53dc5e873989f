"""Picks a few rows to show for each failure, repair and warning, and marks the place in each."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...excerpts import dotted, printable
from ...providers.base import as_text
from ..failures import Failure, failure_of

_EXAMPLES_A_TOPIC = 3
_MAX_TOPICS = 3000
_CHARS_BEFORE = 240
_CHARS_AFTER = 200
_MARKED_CHARS = 80
# What starts at a fault: a string, a word or number, or else one character.
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w.+-]+|`{3}\w*|.""", re.DOTALL)
_PROSE = re.compile(r"[^\[{]+")
_PLACE = re.compile(r" \(line \d+, column \d+.*\)(?=\.$)", re.DOTALL)

# A failure, or a kind of repair, guess or warning with that word, or a status.
Topic = Failure | tuple[str, str]


class Excerpt(NamedTuple):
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
    excerpt: Excerpt
    value: str | None  # what the answer was read as, if that differs from its text


class Examples:
    """Keeps the first few rows of each topic."""

    def __init__(self) -> None:
        self.by_topic: dict[Topic, list[Example]] = {}

    def consider(self, report: dict[str, Any], group: str | None) -> None:
        """Keep this report for each of its topics that still lacks examples."""
        seen = set()
        for topic, note, offset in _findings(report):
            if topic in seen or (topic not in self.by_topic and len(self.by_topic) >= _MAX_TOPICS):
                continue
            seen.add(topic)
            kept = self.by_topic.setdefault(topic, [])
            if topic[0] == "repair" and report["status"] != "rejected":
                # A repair shows best in a row that it saved, so such a row displaces the others.
                kept[:] = [example for example in kept if example.value is not None]
            elif topic[0] == "repair" and kept:
                continue
            if len(kept) < _EXAMPLES_A_TOPIC:
                kept.append(_example(report, group, topic, note, offset))


def _findings(report: dict[str, Any]) -> Iterator[tuple[Topic, dict[str, Any], int | None]]:
    for error in report["errors"]:
        yield failure_of(error), error, error.get("offset")
    for repair in report["repairs"]:
        yield ("repair", repair["kind"]), repair, repair["offset"]
    for warning in report.get("warnings") or ():
        yield ("warning", warning["kind"]), warning, None
    if report["status"] == "partial":
        yield ("status", "partial"), {"path": report.get("cut_path")}, len(report.get("text", ""))
    elif report["status"] == "valid":
        yield ("status", "valid"), {}, None


def _example(
    report: dict[str, Any], group: str | None, topic: Topic, finding: dict[str, Any], at: int | None
) -> Example:
    value = json.dumps(report.get("value"), ensure_ascii=False)
    text = _text_of(report, finding.get("path") or [])
    if "message" in finding:
        note = _PLACE.sub("", finding["message"])  # the mark shows the place
    else:
        note = f"At {dotted(finding['path'])}" if finding.get("path") else ""
    is_changed = report["status"] in ("repaired", "partial")
    return Example(
        report.get("row"),
        None if report.get("id") is None else printable(as_text(report["id"]), 60),
        group and printable(group, 60),
        printable(note, 400),
        _excerpt(value if text is None else text, at, _PROSE if topic[1] == "prose" else _TOKEN),
        printable(value, 300) if is_changed else None,
    )


def _text_of(report: dict[str, Any], path: list[Any]) -> str | None:
    """The text that offsets count in: a tool call's arguments, if the path leads into a call."""
    calls = report.get("tool_calls") or []
    if calls and not report.get("text"):
        is_index = path and isinstance(path[0], int) and path[0] < len(calls)
        report = calls[path[0] if is_index else -1]["result"]
    return report.get("text")


def _excerpt(text: str, offset: int | None, pattern: re.Pattern[str]) -> Excerpt:
    if offset is None:
        return Excerpt("", None, _visible(_first(text, _CHARS_BEFORE + _CHARS_AFTER)))
    offset = min(offset, len(text))
    token = pattern.match(text, offset, offset + _MARKED_CHARS) or _TOKEN.match(text[offset:][:1])
    marked = token[0] if token else ""
    before = "…" * (offset > _CHARS_BEFORE) + text[max(0, offset - _CHARS_BEFORE) : offset]
    after = _first(text[offset + len(marked) :], _CHARS_AFTER)
    return Excerpt(_visible(before), _visible(marked), _visible(after))


def _first(text: str, length: int) -> str:
    return text[:length] + "…" * (len(text) > length)


def _visible(text: str) -> str:
    """Control characters as escapes, so that none can hide text or turn its direction."""
    return "".join(c if c in "\n\t" else printable(c) for c in text)
