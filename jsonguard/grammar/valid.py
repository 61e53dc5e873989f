"""Decodes a text that is wholly valid JSON with a library, which is faster than the grammar.

A property test and the fuzzer check that the two agree. Wherever they might not, this declines.
"""

from typing import Any, Final

import jiter

from .options import MAX_NUMBER_CHARS, GrammarOptions
from .patterns import LazyPattern
from .rules.notations import has_suspect_escape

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
        (value,) = jiter.from_json(
            b"[%b]" % text.encode(), allow_inf_nan=False, catch_duplicate_keys=is_wary
        )
    except ValueError:
        return DECLINED
    return value


def _has_long_number(text: str) -> bool:
    """A sample of the characters clears most texts without a search through all of them."""
    return bool(_SAMPLED_LONG_NUMBER.search(text[::_SAMPLE_STEP]) and _LONG_NUMBER.search(text))
