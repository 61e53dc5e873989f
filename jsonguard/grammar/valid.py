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

_FIRST_CHARACTERS: Final = '{["-0123456789tfn \t\r\n'
_LONG_NUMBER: Final = LazyPattern(rf"(?<![\d.eE+-])[\d.eE+-]{{{MAX_NUMBER_CHARS + 1}}}")
_SAMPLE_STEP: Final = 256
_SAMPLED_LONG_NUMBER: Final = LazyPattern(rf"[\d.eE+-]{{{MAX_NUMBER_CHARS // _SAMPLE_STEP}}}")


def decode_valid(text: str, options: GrammarOptions) -> Any:
    """The value of a text that is valid JSON within our limits, or else DECLINED."""
    if text[:1] not in _FIRST_CHARACTERS:
        return DECLINED  # it opens with prose or a fence, so encoding it would be wasted
    if "\\" in text and _may_keep_a_backslash(text, options):
        return DECLINED
    if len(text) > MAX_NUMBER_CHARS and _has_long_number(text):
        return DECLINED
    try:
        encoded = text.encode()
        value = jiter.from_json(encoded, allow_inf_nan=False)
        # jiter's search for a repeated key adds half to its time, and counting clears most texts.
        if _count_members(value, options.max_depth) < _most_keys(text):
            jiter.from_json(encoded, catch_duplicate_keys=True)
    except (ValueError, OverflowError):
        return DECLINED
    return value


def _may_keep_a_backslash(text: str, options: GrammarOptions) -> bool:
    if options.literal_backslashes:
        return True
    return not options.trusts_valid_json and has_suspect_escape(text)


def _count_members(value: object, max_depth: int) -> i64:
    """How many members all the objects in a value have together.

    Raises `OverflowError` if it nests too deeply, or if jiter has made an infinity of `1e999`.
    """
    count: i64 = 0
    depth = 0
    level = [value] if _is_container(value) else []
    while len(level) > 0:
        depth += 1
        if depth > max_depth:
            raise OverflowError
        inner: list[object] = []
        for container in level:
            if isinstance(container, dict):
                count += len(container)
                for member in container.values():
                    if _is_container(member):
                        inner.append(member)
            elif isinstance(container, list):
                for item in container:
                    if _is_container(item):
                        inner.append(item)
        level = inner
    return count


def _is_container(entry: object) -> bool:
    if type(entry) is float and isinf(entry):
        raise OverflowError
    return isinstance(entry, (dict, list))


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
