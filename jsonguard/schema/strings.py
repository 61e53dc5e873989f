"""What a refused string may stand for: a value of an enum, or JSON of another type."""

import json
import re
from decimal import Decimal
from typing import Any

import jiter

from ..grammar.options import GrammarOptions
from ..grammar.repairs import RepairKind
from ..grammar.valid import DECLINED, decode_valid
from ..mending.mend import mend_string
from .fit import Coerced, Coercion
from .shape import Shape
from .spelling import case_has_meaning, plain_spelling

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,300})(\.[0-9]{1,300})?([eE][-+]?[0-9]{1,3})?")
_WORDS = {"true": True, "false": False, "True": True, "False": False, "null": None}
_FENCED = re.compile(r"```(?:json)?\s*+(.*)```", re.DOTALL)
# The depth is jiter's, so that valid and broken JSON in a string have one limit.
_GRAMMAR = GrammarOptions(max_depth=200)
_LOSSY = frozenset({RepairKind.ELLIPSIS, RepairKind.NON_JSON_VALUE})


def as_option(text: str, shape: Shape) -> Coerced | None:
    """The enum value that the text spells in another style, or None if it is like none of them."""
    alike = shape.word_spellings.get(plain_spelling(text)) if shape.words else None
    if alike is None:
        return None
    same_letters = [option for option in alike if option.lower() == text.lower()]
    option, *others = same_letters or alike
    if others or option == text or case_has_meaning(text, option):
        return Coerced(text, False)
    kind = RepairKind.ENUM_CASE if same_letters else RepairKind.ENUM_SPELLING
    return Coerced(option, True, [(kind, ())])


def may_hold_a_value(start: str) -> bool:
    """Whether a string that starts like this could be coerced to another type."""
    return start.lstrip()[:1] in "{[`-0123456789tfnTF"


def looks_like_json(text: str) -> bool:
    """Whether the text starts as an object or an array does, fenced or not."""
    return text.lstrip().startswith(("{", "[", "```"))


def decoded(text: str) -> Any:
    """The value of valid JSON in which no key is given twice, or ValueError."""
    return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)


def is_loose_json(text: str) -> bool:
    """Whether pydantic reads the text as JSON. It takes NaN, and the last of two equal keys."""
    try:
        jiter.from_json(text.encode())
    except ValueError:
        return False
    return True


def held_scalar(text: str) -> Any:
    """The number or literal that the text spells exactly, or ValueError."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number and not any(number.groups()):
        return int(text)
    if number and Decimal(repr(float(text))) == Decimal(text):
        return float(text)
    raise ValueError("no JSON scalar")


def accepts_unquoted(value: Any, shape: Shape) -> bool:
    """Whether the shape accepts the value, or the number or literal that it spells."""
    if shape.validator.accepts(value):
        return True
    try:
        return isinstance(value, str) and shape.validator.accepts(held_scalar(value))
    except ValueError:
        return False


def held_container(text: str, shape: Shape) -> tuple[Any, list[Coercion]]:
    """The whole object or array that the text holds, and the repairs it needed, or ValueError."""
    text = text.strip()
    repairs: list[Coercion] = []
    if fenced := _FENCED.fullmatch(text):
        text, repairs = fenced[1].rstrip(), [(RepairKind.FENCE, ())]
    if not text.startswith(("{", "[")):
        raise ValueError("no JSON container")
    value = decode_valid(text, _GRAMMAR)
    if value is DECLINED:
        value = _repaired(text, shape, repairs)
    return value, repairs


def _repaired(text: str, shape: Shape, repairs: list[Coercion]) -> Any:
    """The value of broken JSON, mended as an answer would be. Its repairs join `repairs`."""
    value, log = mend_string(text, _GRAMMAR, shape)
    if not _LOSSY.isdisjoint(log.tallies):
        raise ValueError("a part of the JSON would be lost")
    if RepairKind.BARE_VALUE in log.tallies and len(value) == 1 and text[0] == "[":
        raise ValueError("a note in brackets, such as [unknown], is not a list")
    json.dumps(value, ensure_ascii=False).encode()  # a lone surrogate raises a ValueError
    for _, kind, path, count in log.entries():
        repairs += [(kind, path)] * count
    return value
