"""Finds the fields of a stored row: those that the caller names, and the usual ones."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from ...excerpts import printable
from .decoding import decode_stored

MISSING: Any = object()

# What Python, data frames and databases write as text in place of a missing value.
NULL_MARKERS = frozenset(
    ["None", "nan", "NaN", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N", "undefined"]
)

# Each list is in order of preference, in lower case and without separators.
_IDS = ("customid", "key", "recordid", "id", "requestid", "rowid", "sampleid", "uuid", "uid")
_REASONS = (
    "incompletedetails",
    "finishreason",
    "finishreasons",
    "stopreason",
    "donereason",
    "completionreason",
    "endreason",
)
_METADATA = ("metadata", "responsemetadata", "generationinfo", "metainfo", "meta", "details")
_MODELS = ("model", "modelname", "modelid")
_SEPARATORS = re.compile(r"[\s_-]+")
_INDEX = re.compile(r"-?\d{1,9}")


class UsualKeys(NamedTuple):
    """The keys of one record that are a usual spelling of something we look for."""

    ids: list[str]
    reasons: list[str]
    metadata: list[str]
    models: list[str]


@lru_cache(256)  # the rows of a file nearly all have the same keys
def usual_keys(keys: tuple[Any, ...]) -> UsualKeys:
    """Sort a record's keys by their meaning, in any letter case."""
    spelt = {_SEPARATORS.sub("", str(key).lower()): key for key in reversed(keys)}
    # A flattened table has the finish reason in a column such as `response.finish_reason`.
    by_last_step = {name.rpartition(".")[2]: key for name, key in spelt.items()} | spelt
    return UsualKeys(
        [spelt[name] for name in _IDS if name in spelt],
        [by_last_step[name] for name in _REASONS if name in by_last_step],
        [spelt[name] for name in _METADATA if name in spelt],
        [spelt[name] for name in _MODELS if name in spelt],
    )


def usual_id(record: dict[Any, Any], keys: UsualKeys) -> Any:
    """The record's id. Gemini's inline batch results have it in their metadata."""
    for key in keys.ids:
        if record[key] is not None:
            return record[key]
    for inner in _metadata(record, keys):
        for key in usual_keys(tuple(inner)).ids:
            return inner[key]
    return None


def usual_reason(record: dict[Any, Any], keys: UsualKeys) -> str | None:
    """The finish reason that stands in this record, or in its metadata."""
    for key in keys.reasons:
        if reason := as_reason(record[key]):
            return reason
    for inner in _metadata(record, keys) if keys.metadata else ():
        for key in usual_keys(tuple(inner)).reasons:
            if reason := as_reason(inner[key]):
                return reason
    return None


def usual_model(record: Any) -> Any:
    """The model that a record names, or None."""
    keys = usual_keys(tuple(record)).models if isinstance(record, dict) else []
    return record[keys[0]] if keys else None


def as_reason(held: Any) -> str | None:
    """The word in a field for the finish reason. Some logs wrap it in a list or an object."""
    if isinstance(held, str) and held.startswith(("[", "{")):
        held = decode_stored(held)
    if isinstance(held, list) and len(held) == 1:
        held = held[0]
    if isinstance(held, dict):
        held = held.get("reason") or held.get("type")
    return held if isinstance(held, str) and held not in NULL_MARKERS and held != "null" else None


def lookup(record: Any, name: str) -> Any:
    """What the record has under a key or a dotted path, or `MISSING`."""
    if isinstance(record, dict) and name in record:
        return record[name]
    return walk(record, name)[-1]


def walk(record: Any, name: str) -> list[Any]:
    """Each value on the way from the record to a field. The last is `MISSING` if there is none.

    A path may count from the end of a list, and may lead into a cell that holds JSON as text.
    """
    if isinstance(record, dict) and (key := matching_key(name, record)) is not None:
        return [record, record[key]]
    values = [record]
    for step in name.split("."):
        if isinstance(values[-1], str) and len(values) > 1:
            values[-1] = decode_stored(values[-1])
        values.append(_child(values[-1], step))
    return values


def matching_key(name: str, keys: Iterable[Any]) -> Any:
    """`name` if it is among the keys, else the only key that differs just in case, else None."""
    if name in keys:
        return name
    folded = name.casefold()
    matches = [key for key in keys if str(key).casefold() == folded]
    return matches[0] if len(matches) == 1 else None


def describe_fields(record: Any) -> str:
    """What a record offers, to end a message about a field that it lacks."""
    if isinstance(record, dict):
        return f"its fields are {printable(', '.join(map(str, record))) or 'none'}"
    return f"it is a {type(record).__name__}, not an object"


def _child(parent: Any, step: str) -> Any:
    if isinstance(parent, dict):
        key = matching_key(step, parent)
        return MISSING if key is None else parent[key]
    if isinstance(parent, list) and _INDEX.fullmatch(step):
        return parent[int(step)] if -len(parent) <= int(step) < len(parent) else MISSING
    return MISSING


def _metadata(record: dict[Any, Any], keys: UsualKeys) -> Sequence[dict[Any, Any]]:
    cells = (record[key] for key in keys.metadata)
    values = (decode_stored(cell) if isinstance(cell, str) else cell for cell in cells)
    return [value for value in values if isinstance(value, dict)]
