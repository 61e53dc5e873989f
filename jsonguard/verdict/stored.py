"""The verdict on a stored text. A library decoder answers first when the text is wholly valid."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import jiter

from ..config import Config
from ..ending import BLOCKED, End
from ..grammar.options import MAX_NUMBER_CHARS
from ..result import Result, Status
from ..schema.base import Invalid
from .judge import conclude
from .reading import Reading

# Stands for "ask the grammar", since None is a value.
UNDECIDED: Any = object()

# jiter refuses to nest more than 201 deep, and `decode` spends one level.
_DECODER_DEPTH = 200
_FIRST_CHARACTERS = '{["-0123456789tfn \t\r\n'
_LONG_NUMBER = re.compile(rf"(?<![\d.eE+-])[\d.eE+-]{{{MAX_NUMBER_CHARS + 1}}}")
_SAMPLE_STEP = 256
_SAMPLED_LONG_NUMBER = re.compile(rf"[\d.eE+-]{{{MAX_NUMBER_CHARS // _SAMPLE_STEP}}}")


def decode(text: str, config: Config) -> Any:
    """The value of a text that is valid JSON within our limits; else UNDECIDED."""
    policy = config
    if len(text) > policy.max_chars or policy.multiple == "all":
        return UNDECIDED
    if text[:1] not in _FIRST_CHARACTERS:
        return UNDECIDED  # prose or a fence: spare it the encoding
    if policy.backslashes == "literal" and "\\" in text:
        return UNDECIDED
    if policy.max_depth < _DECODER_DEPTH and text.count("[") + text.count("{") > policy.max_depth:
        return UNDECIDED
    if (
        len(text) > MAX_NUMBER_CHARS
        and _SAMPLED_LONG_NUMBER.search(text[::_SAMPLE_STEP])
        and _LONG_NUMBER.search(text)
    ):
        return UNDECIDED
    try:
        (value,) = jiter.from_json(b"[%b]" % text.encode(), allow_inf_nan=False)
    except ValueError:
        return UNDECIDED
    return value


def valid_value(data: Any, text: str, config: Config) -> Any:
    """The typed value of decoded data that fits as it is; else UNDECIDED."""
    if config.schema is None:
        return data
    try:
        value = config.schema.validate(data, text)
    except RecursionError:
        return UNDECIDED
    return UNDECIDED if isinstance(value, Invalid) else value


def judge_stored(source: str | bytes, end: End, config: Config) -> Result[Any]:
    if isinstance(source, bytes):
        with suppress(UnicodeDecodeError):  # the reader will say where
            source = source.decode()
    if isinstance(source, str) and end.ending not in BLOCKED and not end.declared_bad:
        data = decode(source, config)
        is_cut_number = end.is_cut and isinstance(data, (int, float))
        if data is not UNDECIDED and not is_cut_number:
            value = valid_value(data, source, config)
            if value is not UNDECIDED:
                return conclude(end, source, Status.VALID, value=value, data=data)
    reading = Reading(config, live=False)
    reading.feed(source)
    result = reading.close(end)
    if result.status is Status.REJECTED and len(result.text) < len(source):
        # Reading stopped early, at a limit or a bad byte. The caller still gets all of the text.
        text = source if isinstance(source, str) else source.decode(errors="backslashreplace")
        return replace(result, text=text)
    return result
