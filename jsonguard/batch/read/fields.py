"""Decodes a stored row and finds its fields: those that the caller names, and the usual ones."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import jiter

from ...providers.endings import NUMBERED_REASONS

MISSING: Any = object()
WHOLE_ROW = "."

# What Python, data frames and databases write as text in place of a missing value.
NULL_MARKERS = frozenset(
    ["None", "nan", "NaN", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>", "\\N", "undefined"]
)
_NO_REASON = NULL_MARKERS | {"null", ""}
PRINTED_BY_PYTHON = ("{'", "[{'", "['", "[['")
# Python's own parser needs some hundred bytes of memory for each character.
_MAX_PYTHON_CHARS = 1 << 21

# Each list is in order of preference, in lower case and without separators. `key` is Gemini's id,
# and comes last because a test set may have the right answer there.
_IDS = "customid recordid id requestid rowid sampleid docid uuid uid key".split()
_REASONS = """incompletedetails finishreason finishreasons stopreason donereason completionreason
    endreason""".split()
_METADATA = "metadata responsemetadata generationinfo metainfo meta details".split()
_MODELS = "model modelname modelid".split()
_SEPARATORS = re.compile(r"[\s_-]+")
_INDEX = re.compile(r"-?\d{1,9}")


def decode_json(text: str) -> Any:
    """What `json.loads` gives, only faster. Text that has no UTF-8 raises `UnicodeEncodeError`."""
    data = text.encode()
    try:
        return jiter.from_json(data, cache_mode="keys")
    except ValueError:
        return json.loads(text)  # it takes deeper nesting and lone surrogates


def decode_stored(text: str) -> Any:
    """The value of JSON, or of the `str()` of a dict or list, as pandas writes it; else None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if not text.startswith(PRINTED_BY_PYTHON) or len(text) > _MAX_PYTHON_CHARS:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def decode_if_text(held: Any) -> Any:
    """A container, whether it was stored as it is or as text, however often that was encoded."""
    while isinstance(held, str):
        held = decode_stored(held)
    return held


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


def usual_id(record: dict[Any, Any]) -> Any:
    """The record's id. Gemini's inline batch results have it in their metadata."""
    keys = usual_keys(tuple(record))
    for key in keys.ids:
        if record[key] is not None:
            return record[key]
    for inner in _metadata(record, keys):
        for key in usual_keys(tuple(inner)).ids:
            return inner[key]
    return None


def usual_reasons(record: dict[Any, Any]) -> list[str]:
    """The finish reasons that stand in this record, or in its metadata."""
    keys = usual_keys(tuple(record))
    if not (keys.reasons or keys.metadata):
        return []
    for inner in (record, *_metadata(record, keys)):
        for key in usual_keys(tuple(inner)).reasons:
            held = inner[key]
            if type(held) is int and "finish" in key.lower():  # vLLM's `stop_reason` is a token
                held = NUMBERED_REASONS.get(held)
            if reasons := as_reasons(held):
                return reasons
    return []


def usual_model(record: Any) -> Any:
    """The model that a record names, or None."""
    keys = usual_keys(tuple(record)).models if isinstance(record, dict) else []
    return record[keys[0]] if keys else None


def as_reasons(held: Any) -> list[str]:
    """The word in a field for the finish reason, or one for each sample. It may be in an object."""
    if isinstance(held, str):
        if not held.startswith(("[", "{")):
            return [] if held in _NO_REASON else [held]
        held = decode_stored(held)
    entries = held if isinstance(held, list) else [held]
    words = [e.get("reason") or e.get("type") if isinstance(e, dict) else e for e in entries]
    return [w for w in words if isinstance(w, str) and w not in _NO_REASON]


def lookup(record: Any, name: str) -> Any:
    """What the record has under a key or a dotted path, or `MISSING`."""
    return walk(record, name)[-1]


def walk(record: Any, name: str) -> list[Any]:
    """Each value on the way from the record to a field. The last is `MISSING` if there is none.

    A path may count from the end of a list, may lead into a cell that holds JSON as text, and may
    end in a key that has dots of its own.
    """
    if isinstance(record, dict) and name in record:
        return [record, record[name]]
    values, rest = [record], "" if name == WHOLE_ROW else name
    while rest:
        if len(values) > 1:
            values[-1] = decode_if_text(values[-1])
        if (child := _child(values[-1], rest)) is not MISSING:
            return [*values, child]
        step, _, rest = rest.partition(".")
        values.append(_child(values[-1], step))
    return values


def matching_key(name: str, keys: Iterable[Any]) -> Any:
    """`name` if it is among the keys, else the only key that differs just in case, else None."""
    if name in keys:
        return name
    folded = name.casefold()
    matches = {key for key in keys if str(key).casefold() == folded}
    return matches.pop() if len(matches) == 1 else None


def _child(parent: Any, step: str) -> Any:
    if isinstance(parent, dict):
        key = matching_key(step, parent)
        return MISSING if key is None else parent[key]
    if isinstance(parent, list) and _INDEX.fullmatch(step):
        return parent[int(step)] if -len(parent) <= int(step) < len(parent) else MISSING
    return MISSING


def _metadata(record: dict[Any, Any], keys: UsualKeys) -> Iterator[dict[Any, Any]]:
    for key in keys.metadata:
        if isinstance(inner := decode_if_text(record[key]), dict):
            yield inner
