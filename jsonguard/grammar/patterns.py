"""Regular expressions that are compiled when they are first used.

The repairs have over a hundred, and an answer needs a few at most. Compiling them all at import
would cost a short-lived process more than everything else that the grammar does.
"""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Final, final

_NO_END: Final = sys.maxsize >> 2  # small enough for compiled code to hold in a machine word


@final
class LazyPattern:
    """It has those methods of `re.Pattern` that the package uses."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self.pattern: Final = pattern
        self._flags: Final = flags
        self._compiled: re.Pattern[str] | None = None

    def match(self, text: str, start: int = 0, end: int = _NO_END) -> re.Match[str] | None:
        return self._regex().match(text, start, end)

    def fullmatch(self, text: str, start: int = 0) -> re.Match[str] | None:
        return self._regex().fullmatch(text, start)

    def search(self, text: str, start: int = 0, end: int = _NO_END) -> re.Match[str] | None:
        return self._regex().search(text, start, end)

    def finditer(self, text: str, start: int = 0, end: int = _NO_END) -> Iterator[re.Match[str]]:
        return self._regex().finditer(text, start, end)

    def findall(self, text: str) -> list[str]:
        return self._regex().findall(text)

    def sub(self, replacement: str | Callable[[re.Match[str]], str], text: str) -> str:
        return self._regex().sub(replacement, text)

    def _regex(self) -> re.Pattern[str]:
        compiled = self._compiled
        if compiled is None:
            compiled = self._compiled = re.compile(self.pattern, self._flags)
        return compiled
