"""Decodes what a program stored as text. An answer's value comes only from the guard."""

import ast
import json
import warnings
from collections.abc import Iterable
from typing import Any

import jiter
import msgspec

_PYTHON_STARTS = ("{'", "[{'", "['")
# Python's own parser needs some hundred bytes of memory for each character.
_MAX_PYTHON_CHARS = 1 << 21
_decode_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def decode_json(text: str) -> Any:
    """What `json.loads` gives, only faster. Text that has no UTF-8 raises `UnicodeEncodeError`."""
    data = text.encode()
    try:
        return jiter.from_json(data, cache_mode="keys")
    except ValueError:
        return json.loads(text)  # it takes deeper nesting and lone surrogates


def top_level_keys(text: str) -> Iterable[str] | None:
    """The keys of a JSON object, found without building its values. None for any other text."""
    try:
        return _decode_top_level(text)
    except (ValueError, RecursionError):
        return None


def decode_stored(text: str) -> Any:
    """The value of JSON, or of the `str()` of a dict or list, as pandas writes it; else None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if not text.startswith(_PYTHON_STARTS) or len(text) > _MAX_PYTHON_CHARS:
            return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None
