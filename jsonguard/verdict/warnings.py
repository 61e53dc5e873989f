"""Warnings about tool-call markup in the strings of an answer, which is unusual but not wrong."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from ..grammar.patterns import LazyPattern
from ..grammar.repairs import Path
from ..options.config import Config
from ..result import AnswerWarning, ToolCall
from .wording import Wording

_MAX_WARNINGS = 20
_MAY_BE_MARKUP = LazyPattern(r"<[/|｜\w:]{0,16}?(?i:tool|invoke|function|parameter|arg_|python)")


def warnings_of(
    data: Any, text: str, calls: tuple[ToolCall, ...], config: Config
) -> tuple[AnswerWarning, ...]:
    """The warnings about an answer's data, or about each of the calls that it lists."""
    if calls and not config.is_for_arguments:
        return tuple(
            replace(warning, path=(number, *warning.path))
            for number, call in enumerate(calls)
            for warning in call.result.warnings
        )
    if "<" not in text or _MAY_BE_MARKUP.search(text) is None:
        return ()
    from ..scan.call_formats.formats import holds_call_markup  # few programs need these tables

    if not holds_call_markup(text):
        return ()
    paths = (path for path, string in _strings(data) if holds_call_markup(string))
    return tuple(map(Wording(config).call_markup, islice(paths, _MAX_WARNINGS)))


def _strings(data: Any) -> Iterator[tuple[Path, str]]:
    pending: list[tuple[Path, Any]] = [((), data)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, (dict, list)):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, step), entry) for step, entry in entries])
        elif isinstance(value, str):
            yield path, value
