"""Warns of a wrapper that we do not know. Without a schema, it passes as a valid answer."""

from typing import Any

from ..grammar.repairs import Path
from ..providers.logged import LOOKS_LIKE_JSON
from ..result import AnswerWarning, Result, WarningKind

_DEEPEST_WRAPPER = 6
_MESSAGE = "A string in this value holds JSON. If that is the model's answer, name it with --field."


def warn_if_wrapper(result: Result[Any]) -> None:
    """Add a warning to an accepted result in which a string starts as JSON does."""
    # JSON inside a string has escaped quotes, so most texts need no search.
    if result.ok and "\\" in result.text and (path := _path_of_json_text(result.data)):
        warning = AnswerWarning(WarningKind.JSON_IN_STRING, path, _MESSAGE)
        vars(result)["warnings"] = (*result.warnings, warning)  # where they are cached


def _path_of_json_text(data: Any) -> Path | None:
    """The path of a string near the top of the value that starts as JSON does."""
    level: list[tuple[Path, Any]] = [((), data)]
    for _ in range(_DEEPEST_WRAPPER):
        level = [
            ((*path, step), entry)
            for path, value in level
            if isinstance(value, (dict, list))
            for step, entry in (value.items() if isinstance(value, dict) else enumerate(value))
        ]
        for path, value in level:
            if isinstance(value, str) and LOOKS_LIKE_JSON.match(value):
                return path
    return None
