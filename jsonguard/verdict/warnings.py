"""What is unusual in an accepted value. Whatever would make it wrong is repaired or rejected."""

from dataclasses import replace
from typing import Any

from ..config import Config
from ..grammar.repairs import Path
from ..result import AnswerWarning, ToolCall
from .wording import Wording

_MAX_WARNINGS = 20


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
    if "<" not in text:
        return ()
    from ..scan.call_formats.formats import holds_call_markup  # few programs need these tables

    if not holds_call_markup(text):
        return ()
    found: list[AnswerWarning] = []
    pending: list[tuple[Path, Any]] = [((), data)]
    while pending and len(found) < _MAX_WARNINGS:
        path, value = pending.pop()
        if isinstance(value, (dict, list)):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, step), entry) for step, entry in entries])
        elif isinstance(value, str) and holds_call_markup(value):
            found.append(Wording(config).call_markup(path))
    return tuple(found)
