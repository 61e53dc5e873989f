"""Decodes a text that is wholly valid JSON with a library, which is faster than the grammar.

A property test and the fuzzer check that the two agree. Wherever they might not, this declines.
"""

from __future__ import annotations

from math import isinf
from typing import TYPE_CHECKING, Any, Final

import jiter

from .chars import BACKSLASH, QUOTE, is_space
from .options import MAX_NUMBER_CHARS, GrammarOptions
from .patterns import LazyPattern
from .rules.notations import has_suspect_escape

if TYPE_CHECKING:
    from mypy_extensions import i64

# Stands for "ask the grammar", since None is a value.
DECLINED: Final = object()

# jiter refuses to nest more than 201 deep, and `decode_valid` spends one level.
_DECODER_DEPTH: Final = 200
_FIRST_CHARACTERS: Final = '{["-0123456789tfn \t\r\n'
_LONG_NUMBER: Final = LazyPattern(rf"(?<![\d.eE+-])[\d.eE+-]{{{MAX_NUMBER_CHARS + 1}}}")
_SAMPLE_STEP: Final = 256
_SAMPLED_LONG_NUMBER: Final = LazyPattern(rf"[\d.eE+-]{{{MAX_NUMBER_CHARS // _SAMPLE_STEP}}}")


def decode_valid(text: str, options: GrammarOptions) -> Any:
    """The value of a text that is valid JSON within our limits, or else DECLINED."""
    if text[:1] not in _FIRST_CHARACTERS:
        return DECLINED  # it opens with prose or a fence, so encoding it would be wasted
    is_wary = not options.trusts_valid_json
    if "\\" in text and (options.literal_backslashes or (is_wary and has_suspect_escape(text))):
        return DECLINED
    if options.max_depth < _DECODER_DEPTH and text.count("[") + text.count("{") > options.max_depth:
        return DECLINED
    if len(text) > MAX_NUMBER_CHARS and _has_long_number(text):
        return DECLINED
    try:
        # The added brackets make jiter count depth as we do.
        wrapped = b"[%b]" % text.encode()
        (value,) = jiter.from_json(wrapped, allow_inf_nan=False)
        # jiter's search for a repeated key adds half to its time, and counting clears most texts.
        if is_wary and _count_members(value) < _most_keys(text):
            jiter.from_json(wrapped, catch_duplicate_keys=True)
    except (ValueError, OverflowError):
        return DECLINED
    return value


def _count_members(value: object) -> i64:
    """How many members all the objects in a value have together.

    Raises `OverflowError` for a number such as 1e999, which jiter turns into an infinity.
    """
    count: i64 = 0
    pending = [value]
    while pending:
        part = pending.pop()
        if isinstance(part, dict):
            count += len(part)
            for entry in part.values():
                if _needs_a_look(entry):
                    pending.append(entry)
        elif isinstance(part, list):
            for entry in part:
                if _needs_a_look(entry):
                    pending.append(entry)
        elif _needs_a_look(part):
            raise OverflowError
    return count


def _needs_a_look(entry: object) -> bool:
    if isinstance(entry, (dict, list)):
        return True
    return type(entry) is float and isinf(entry)


def _most_keys(text: str) -> i64:
    """How many colons of valid JSON follow a quote that may end a string, as each key's does."""
    count: i64 = 0
    colon: i64 = text.find(":")
    while colon >= 0:
        i = colon - 1
        while is_space(ord(text[i])):
            i -= 1
        if ord(text[i]) == QUOTE:
            is_escaped = i > 1 and ord(text[i - 1]) == BACKSLASH and ord(text[i - 2]) != BACKSLASH
            count += 0 if is_escaped else 1
        colon = text.find(":", colon + 1)
    return count


def _has_long_number(text: str) -> bool:
    """A sample of the characters clears most texts without a search through all of them."""
    return bool(_SAMPLED_LONG_NUMBER.search(text[::_SAMPLE_STEP]) and _LONG_NUMBER.search(text))
