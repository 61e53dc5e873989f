"""Writes reports and values as lines of JSON that are safe to store and to print."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ...result import plain_value
from ..rows import JudgedAnswer

# These can steer a terminal or split a line: U+007F to U+009F, U+2028 to U+202E, U+2066 to U+2069.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity|NaN')
_CONSTANTS = {"Infinity": "1e999", "NaN": "null"}


def json_line(value: Any, *, indent: int | None = None) -> bytes:
    """Any value as JSON that every parser takes, with a line break after it."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    if "Infinity" in text or "NaN" in text:
        text = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), text)
    # A lone surrogate has no UTF-8, and Python's escape for it is also JSON's.
    return _made_safe(f"{text}\n".encode(errors="backslashreplace"))


def report_lines(answers: Iterable[JudgedAnswer]) -> bytes:
    """`json_line` of each report. Reports hold no infinite number, so a faster encoder will do."""
    import msgspec  # `repair` has no use for it

    encode, add_spaces = msgspec.json.Encoder(enc_hook=str).encode, msgspec.json.format
    lines = []
    for answer in answers:
        try:
            lines.append(add_spaces(encode(answer.report), indent=0))
        except (ValueError, RecursionError):  # a lone surrogate, or very deep nesting
            lines.append(json_line(answer.report)[:-1])
    return _made_safe(b"\n".join([*lines, b""]))


def value_lines(answers: Iterable[JudgedAnswer]) -> bytes:
    """The value of each answer that was not rejected."""
    return b"".join(
        json_line(answer.report["value"] if answer.result is None else plain_value(answer.result))
        for answer in answers
        if answer.report["status"] != "rejected"
    )


def reject_lines(answers: Iterable[JudgedAnswer]) -> bytes:
    """The report of each rejected answer, with its whole row."""
    return b"".join(
        json_line({**answer.report, "input": answer.row.record})
        for answer in answers
        if answer.report["status"] == "rejected"
    )


def _made_safe(data: bytes) -> bytes:
    # Looking for the first bytes alone is many times faster than the pattern.
    if b"\x7f" in data or b"\xc2" in data or b"\xe2" in data:
        return _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    return data
