"""When two keys, or two of an enum's values, are the same words in another style."""

import re
from collections.abc import Iterable

# One separator between two words. Between two digits it has a meaning, as in `1-2`, so it stays.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[ _-](?=[^\W_])|(?<=\d)[ _-](?=[^\W\d_])")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# What is left on a key by a slip in quoting, or by Markdown.
_AROUND_A_KEY = " \t\r\n\"'`*:"


def plain_spelling(text: str) -> str:
    """One form for `lap_count`, `lapCount` and `Lap Count`. `C++` and `-1` keep their signs."""
    return _SEPARATOR.sub("", text.strip()).casefold()


def plain_key(key: str) -> str:
    """The plain spelling of a key, without stray quotes."""
    return plain_spelling(key.strip(_AROUND_A_KEY))


def by_plain_key(keys: Iterable[str]) -> dict[str, list[str]]:
    """The keys, grouped by their plain spelling."""
    groups: dict[str, list[str]] = {}
    for key in sorted(keys):
        groups.setdefault(plain_key(key), []).append(key)
    return groups


def words_of(key: str) -> list[str]:
    """The English words of a key in any style, in lower case."""
    return [word.lower() for word in _WORD.findall(key)]
