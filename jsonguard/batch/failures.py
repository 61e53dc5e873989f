"""Names the groups that a report's errors fall into, so that like failures can be counted."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..excerpts import dotted, printable

_VALUE_CHARS = 60
_MESSAGE_CHARS = 120
_PROVIDER_PREAMBLE = re.compile(r"^The (?:request failed|provider reported): ")
_ABSENT: Any = object()


class Failure(NamedTuple):
    """A group of errors: a schema's rule at a path, or any other kind of error."""

    path: str | None  # with `*` for each index
    rule: str

    def __str__(self) -> str:
        return self.rule if self.path is None else f"{self.path}: {self.rule}"


def failure_of(error: dict[str, Any]) -> Failure:
    """The group of one of a report's errors."""
    if error["kind"] != "schema":
        return Failure(None, error["kind"])
    path = dotted(["*" if isinstance(step, int) else step for step in error["path"]])
    return Failure(path, error.get("keyword") or "schema")  # older reports have no keyword


def bad_value(report: dict[str, Any], error: dict[str, Any]) -> str | None:
    """What tells this error from others of its group, short and safe to print."""
    if error["kind"] == "provider":
        return printable(_PROVIDER_PREAMBLE.sub("", error["message"]), _MESSAGE_CHARS)
    if error["kind"] in ("cut_off", "blocked"):
        return None if report["ending"] == "unknown" else str(report["ending"])
    if error["kind"] != "schema" or report.get("data") is None:
        return None
    value = _value_at(report["data"], error["path"])
    if value is _ABSENT:
        return None
    if isinstance(value, dict):
        text = "{" + ", ".join(value) + "}"  # what is wrong with an object is mostly its keys
    elif isinstance(value, list):
        text = f"a list of {len(value):,}"
    else:
        text = f"'{value}'" if isinstance(value, str) else json.dumps(value)
    return printable(text, _VALUE_CHARS)


def _value_at(data: Any, path: Sequence[str | int]) -> Any:
    for step in path:
        is_container = isinstance(data, list if isinstance(step, int) else dict)
        try:
            data = data[step] if is_container else _ABSENT
        except LookupError:
            return _ABSENT
    return data
