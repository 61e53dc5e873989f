"""When two keys, or two of an enum's values, are the same words in another style."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import accumulate
from os.path import commonprefix

# One separator between two words. Between two digits it has a meaning, as in `1-2`, so it stays.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[ _-](?=[^\W_])|(?<=\d)[ _-](?=[^\W\d_])")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+")
# A unit with a prefix, in which the case tells milli from mega, or a bit from a byte.
_UNIT = re.compile(
    r"(?:[KMGT]i|[PTGMKkmµnp])(?:Wh?|VA?|Ah?|Hz|Pa|eV|Sv|[Bb](?:ps|it)?|[JNFΩgmsLl])"
)
# No style of writing puts a capital after a small letter in so short a word.
_SYMBOL = re.compile(r"[mµnp][A-Z]")
# The litre has two symbols, and the kilo is often written with a capital.
_EITHER_CASE = str.maketrans("LK", "lk")
# What is left on a key by a slip in quoting, or by Markdown.
_AROUND_A_KEY = " \t\r\n\"'`*:"
_ACCENT_OR_DOUBLED_LETTER = re.compile(r"[\u0300-\u036f]|([a-z])(?=\1)")
# The endings in which a singular and its plural may differ, once `y` is written as `i`.
_ENDING = re.compile(r"(?<=\w\w)(?:s|ses?|(?<=[xh])es|(?<=i)es?)\Z")
_ALIKE_IN_SOUND = ("aeiouy", "cksz")


def plain_spelling(text: str) -> str:
    """One form for `lap_count`, `lapCount` and `Lap Count`. `C++` and `-1` keep their signs."""
    return (text if text.isalnum() else _SEPARATOR.sub("", text.strip())).casefold()


def plain_key(key: str) -> str:
    """The plain spelling of a key, without stray quotes."""
    return plain_spelling(key.strip(_AROUND_A_KEY))


def nearly_spells(key: str, declared: str) -> bool:
    """Whether two keys differ by a typo, or only in style, accents, doubled letters and plurals."""
    (written, stems), (words, declared_stems) = _forms_of(key), _forms_of(declared)
    return stems == declared_stems != "" or _has_one_typo(written, words)


@lru_cache(4096)  # each stray key is compared with each optional property
def _forms_of(key: str) -> tuple[list[str], str]:
    return words_of(key), "".join(stems_of(key))


def stems_of(key: str) -> list[str]:
    """The words of a key without accents, doubled letters or the endings of plurals."""
    letters = _ACCENT_OR_DOUBLED_LETTER.sub("", unicodedata.normalize("NFD", key))
    return [_ENDING.sub("", word) for word in words_of(letters.replace("y", "i"))]


def _has_one_typo(written: list[str], words: list[str]) -> bool:
    """Whether the key has two letters swapped, or one added, left out or spelled by its sound.

    Other small differences mostly make another word, as in `mode` and `model`, or `content` and
    `context`. So does any change to a short key, as in `id` and `ip`.
    """
    typed, meant = "".join(written), "".join(words)
    if abs(len(typed) - len(meant)) > 1:
        return False
    at = len(commonprefix([typed, meant]))  # noqa: RUF071 (not paths)
    typed, meant = typed[at:], meant[at:]
    if not (typed and meant):
        return False
    ends = accumulate(map(len, words))
    word = next(word for word, end in zip(words, ends, strict=True) if at < end)
    if typed == meant[1::-1] + meant[2:]:
        return len(word) >= 3
    if typed == meant[1:] or typed[1:] == meant:
        return len(word) >= (4 if len(words) == 1 else 3)
    sounds_alike = any(typed[0] in letters and meant[0] in letters for letters in _ALIKE_IN_SOUND)
    return typed[1:] == meant[1:] and len(word) >= 5 and sounds_alike


def grouped(texts: Iterable[str], spelling: Callable[[str], str]) -> dict[str, list[str]]:
    """The texts, grouped by one of those spellings."""
    groups: dict[str, list[str]] = {}
    for text in sorted(texts):
        groups.setdefault(spelling(text), []).append(text)
    return groups


def is_same_noun(first: str, second: str) -> bool:
    """Whether two keys differ at most in style, and by the ending of a plural."""
    short, long = sorted((plain_key(first), plain_key(second)), key=len)
    return bool(short) and long in (short, f"{short}s", f"{short}es", f"{short[:-1]}ies")


def case_has_meaning(written: str, option: str) -> bool:
    """Whether two spellings may be different symbols, as `mW` and `MW` are."""
    # A unit may stand after a number, or on either side of a slash.
    parts = (re.findall(r"[^\W\d_]+", text) for text in (written, option))
    return any(_are_two_symbols(one, other) for one, other in zip(*parts, strict=False))


def _are_two_symbols(written: str, option: str) -> bool:
    if written.translate(_EITHER_CASE) == option.translate(_EITHER_CASE):
        return False
    return bool(
        _SYMBOL.fullmatch(written) or (_UNIT.fullmatch(written) and _UNIT.fullmatch(option))
    )


def words_of(key: str) -> list[str]:
    """The words and numbers of a key in any style, in lower case."""
    return [word.lower() for word in _WORD.findall(key)]
