"""Recognises a reply that ignores the request to go on, and writes the whole answer anew."""

import json
from collections.abc import Callable
from typing import Any

from ..grammar.repairs import Path
from ..options.config import Config
from ..schema.subschemas import has_entry
from .seam import Seam, candidates_in

# Two strings that begin with this many equal letters and digits are taken to begin alike.
_ALIKE_START = 12


def starts_again(seam: Seam, reply: str, config: Config) -> bool:
    """Whether the reply is the whole answer in other words.

    A reply that holds only the remaining items, or that closes the answer where it was cut, is
    valid JSON too. So each array and string that was open must begin as it did, and the reply
    must get further than the cut text did.
    """
    replies = candidates_in(reply, config)
    if not replies or not replies[-1].is_closed():
        return False
    is_list = config.multiple == "all"
    new = [one.value for one in (replies if is_list else replies[-1:])]

    def holds(text: str, goes_on: Callable[[str, str], bool]) -> bool:
        values = candidates_in(text, config)
        open_end = values[-1].open_end
        old = [one.value for one in (values if is_list else values[-1:])]
        path = (len(old) - 1, *(() if open_end is None else open_end.cut_path))
        return _gets_further(old, new, path, goes_on)

    # The model has seen the kept text, but not what was withheld, which may come out differently.
    return holds(seam.kept, _begins_alike) and holds(seam.kept + seam.withheld, _is_not_shortened)


def _gets_further(old: Any, new: Any, path: Path, goes_on: Callable[[str, str], bool]) -> bool:
    """Whether `new` has all that `old` had on the way to the cut at `path`, and more there."""
    for step in path:
        if not _has_same_members(old, new, step):
            return False
        if not has_entry(old, step):
            return has_entry(new, step)
        old, new = old[step], new[step]
    if isinstance(old, str):
        return isinstance(new, str) and goes_on(_letters(old), _letters(new))
    if isinstance(old, (dict, list)):
        return _has_same_members(old, new, len(old)) and len(new) > len(old)
    return True


def _has_same_members(old: Any, new: Any, open_step: str | int) -> bool:
    """An object has all its keys again, and an array has most finished items in their places."""
    if isinstance(old, dict):
        return isinstance(new, dict) and old.keys() <= new.keys()
    if not (isinstance(old, list) and isinstance(new, list) and len(new) >= len(old)):
        return False
    finished = old[: int(open_step)]
    alike = sum(_letters(one) == _letters(two) for one, two in zip(finished, new, strict=False))
    return not finished or 2 * alike > len(finished)


def _begins_alike(old: str, new: str) -> bool:
    return len(new) > len(old) and new.startswith(old[:_ALIKE_START])


def _is_not_shortened(old: str, new: str) -> bool:
    return not (old and old.startswith(new))


def _letters(value: Any) -> str:
    """A value without its case, its punctuation and its spacing."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return "".join(filter(str.isalnum, text.casefold()))
