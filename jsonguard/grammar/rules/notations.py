"""Recognises the notations that are full of backslashes: LaTeX and Windows paths.

The patterns read a string as it was written, before any escape is decoded.
"""

import re
from typing import Final

from ..revisions import FOLDERS, LATEX_COMMANDS, is_command

MATH: Final = re.compile(r"(?<!\\)\$[^$]*[^$\\]\$")
# An invalid escape that looks like LaTeX: a name of two letters or more, or the start of a formula.
LATEX_START: Final = re.compile(r"\\(?:[A-Za-z][a-z]+|[(\[])")
# A `\n`, `\r` or `\t` that begins a command, in a string that is known to hold LaTeX.
LATEX_NAME: Final = re.compile(
    rf"\\(?:{'|'.join(sorted(LATEX_COMMANDS))}|to|tt|rm|nu|n[ei](?![).:,]))(?![A-Za-z])"
    r"|\\r[a-z]{2}|(?<!\\[nt])(?<!\n)\\t[a-z]{2}"  # any other name, unless the tab indents a line
)
_NAME: Final = re.compile(r"\\([A-Za-z]+)")
# Two backslashes that break a line. Inside an environment, a row may follow with no space.
LINE_BREAK: Final = re.compile(r"(?<!\\)\\\\[ \n]")
ROW_BREAK: Final = re.compile(r"(?<!\\)\\\\(?:[\s\d-]|[A-Za-z](?![A-Za-z])|\\[A-Za-z])")
ENVIRONMENT: Final = re.compile(r"(?<!\\)\\begin\{")
SHORT_LATEX_NAME: Final = re.compile(r"\\n[eui](?![A-Za-z])")

_PATH_START: Final = re.compile(
    # A drive, a variable, a dot or a registry hive, before a single backslash.
    r"(?:\b[A-Za-z]:(?!\\n)|\b[C-Z]:(?=\\n[a-z])|%\w{1,40}%|(?<![^\s'])\.\.?|\bHK[A-Z_]{2,20})"
    r"(?=\\(?!\\))"
    r"|\A\\\\[\w.$-]+(?=\\(?!\\))"  # a network share
    r"|\A(?=[\w .-]*+(?:\\[\w .-]++)++(?<=\w)\Z)(?=.*\.\w{1,5}\Z)"  # a relative file name
    rf"|\A(?=[\w-]++\\(?:r[a-z]|(?:{FOLDERS})\b)[\w.\\-]*+\Z)"  # a relative folder
)
# Names joined by backslashes: a path or a namespace, if one of them is an invalid escape.
_JOINED_NAMES: Final = re.compile(r"(?<![^\s'(])[\w.-]++(?:\\(?!n(?![a-z]))[\w.-]++){2,}+")
_INVALID_NAME: Final = re.compile(r"\\(?![bfnrt_]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})")
_PATH_REST: Final = re.compile(r"(?:\\(?!n(?![a-z\d_]))(?!r\\n)[^\\\"<>|?*:\r\n]*+)*+")
_FILE_THEN_TEXT: Final = re.compile(r"\.[A-Za-z]{2,4}\\[nt]\w+ ")


def path_spans(raw: str) -> list[tuple[int, int]]:
    """Where each Windows path starts and ends."""
    spans: list[tuple[int, int]] = []
    for start in _PATH_START.finditer(raw):
        if spans and start.start() < spans[-1][1] - 1:
            continue
        first_backslash = raw.find("\\", start.end())
        rest = _PATH_REST.match(raw, first_backslash)
        assert rest is not None
        spans.append((start.start(), rest.end()))
    names = (m for m in _JOINED_NAMES.finditer(raw) if _INVALID_NAME.search(m.group()))
    return spans or [m.span() for m in names]


def ends_in_path(raw: str) -> bool:
    """Whether `raw` ends inside a Windows path."""
    spans = path_spans(raw)
    return bool(spans) and spans[-1][1] == len(raw)


def starts_known_command(raw: str, i: int) -> bool:
    """Whether the escape at `i` is surely no control character."""
    match = _NAME.match(raw, i)
    return match is not None and is_command(match.group(1))


def is_file_then_text(raw: str) -> bool:
    """Whether a `\\n` or `\\t` after a file's name may as well be a line break or a tab."""
    return _FILE_THEN_TEXT.search(raw) is not None
