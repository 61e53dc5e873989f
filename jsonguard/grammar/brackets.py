"""How many containers a run of closers ends, when its first closer is the wrong one."""

import re
from typing import Final

from .repairs import RepairKind

_RUN: Final = re.compile(r"[\]}](?:\s*[\]}])*")
_KEY_FOLLOWS: Final = re.compile(r"\s*,?\s*(?:\"[^\"\n]*\"|'[^'\n]*')\s*:|\s*,\s*\w+\s*:")
_ITEM_FOLLOWS: Final = re.compile(r"\s*,\s*\S|\s*[{\[]")


def mend_closers(window: str, expected: str) -> tuple[int, int, RepairKind] | None:
    """The length of the run, the number of containers to close, and the repair.

    `expected` holds the open containers' closers, innermost first. A reading counts only if it
    leaves the container that the text after the run needs: an object before a key, an array
    before an item, and none before anything else.
    """
    match = _RUN.match(window)
    assert match is not None
    run = "".join(match.group().split())
    rest = window[match.end() :]
    needed = "}" if _KEY_FOLLOWS.match(rest) else "]" if _ITEM_FOLLOWS.match(rest) else ""
    size = len(run)
    readings = [
        (size, RepairKind.WRONG_BRACKET, sorted(run) == sorted(expected[:size])),
        (size + 1, RepairKind.MISSING_BRACKET, _lacks_one(run, expected[: size + 1])),
        (size, RepairKind.WRONG_BRACKET, run[1:] == expected[1:size]),
        (size - 1, RepairKind.EXTRA_BRACKET, run[1:] == expected[: size - 1]),
    ]
    for count, kind, is_possible in readings:
        if is_possible and count <= len(expected) and expected[count : count + 1] == needed:
            return match.end(), count, kind
    return None


def _lacks_one(run: str, closers: str) -> bool:
    return any(closers[:i] + closers[i + 1 :] == run for i in range(len(closers)))
