"""A regular expression that can also tell whether more text might change its answer."""

import re
from functools import cached_property

# No marker is longer than this, which bounds how much text ever waits for a decision.
WINDOW = 400

_PART = re.compile(
    r"(?P<syntax>\(\?<![^)]*\)|\((?:\?(?:P<\w+>|[a-z]*:|=))?|\)[?*+]?|\|)"
    r"|(?:\\.|\[(?:\\.|[^\]\\])+\]|.)(?:(?:[?*+]|\{[01],\d*\})[?+]?)?",
    re.DOTALL,
)


class Marker:
    """A piece of markup to look for in text that is still arriving.

    `re` has no partial matching, so a second expression is derived from the first, in which the
    end of the text may stand in for any character. For that to work, a look-ahead must be positive
    and come last, and a counted repeat must start at 0 or 1. Both are compiled on first use.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def match(self, text: str, start: int) -> re.Match[str] | None:
        """The match at `start`, if the text were to end here."""
        return self._whole.match(text, start, start + WINDOW)

    def is_undecided(self, text: str, start: int) -> bool:
        """Whether all the text from `start` on is the beginning of a match."""
        return len(text) - start < WINDOW and self._beginning.match(text, start) is not None

    def occurs_in(self, text: str) -> bool:
        """Whether it matches anywhere in a finished text."""
        return self._whole.search(text) is not None

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @cached_property
    def _beginning(self) -> re.Pattern[str]:
        return re.compile(rf"(?:{_PART.sub(_or_end_of_text, self.pattern)})\Z")


def any_of(*patterns: str) -> str:
    """One expression for several alternatives."""
    return f"(?:{'|'.join(patterns)})"


def without_groups(pattern: str) -> str:
    """The same expression with no named groups, so that it can be joined to others."""
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def _or_end_of_text(part: re.Match[str]) -> str:
    syntax = part["syntax"]
    if syntax is None:
        return rf"(?:{part[0]}|\Z)"
    return "(?:" if syntax == "(?=" else syntax
