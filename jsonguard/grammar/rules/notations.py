"""Recognises the notations that are full of backslashes: LaTeX and Windows paths.

The patterns read a string as it was written, before any escape is decoded.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from ..chars import COLON, NEWLINE, POINT, RETURN, SPACE, TAB, is_letter

if TYPE_CHECKING:
    from mypy_extensions import i64

# The commands that JSON reads as a newline or a tab, and then some letters. The others need no
# list, since no answer means a backspace, a form feed or a lone return before lower-case letters.
LATEX_COMMANDS: Final = frozenset(
    (
        "nabla natural ncong nearrow neg neq newcommand newline nexists ngeq ngtr nleq nless nmid "
        "newpage nicefrac nleftarrow nleqslant ngeqslant noindent nolimits nonumber normalsize not "
        "notag notin nparallel nrightarrow nRightarrow nsim nsubset nsubseteq nsupseteq nwarrow "
        "rVert "
        "tag tan tanh tau tbinom text textbf textcircled textcolor textdegree textit textnormal "
        "textrm textsc textsf textstyle textsubscript textsuperscript texttt tfrac therefore "
        "textasciitilde textbackslash textdollar texteuro textmu textsl textup textwidth theta "
        "thickapprox thicksim thinspace tilde times tiny top triangle triangledown triangleleft "
        "triangleq triangleright twoheadrightarrow"
    ).split()
)
# These are so short that they count only after a space or an operator, or before a digit.
_SHORT_COMMANDS: Final = frozenset(["ne", "ni", "nu", "rm", "to", "tt"])
_BEFORE_SHORT_COMMAND: Final = " $({=_^"
# Folders whose first letter JSON takes for an escape, and that are common enough to mark a path.
FOLDERS: Final = "temp|tmp|tests|test|target|tools|templates|node_modules"
_DECODED_FOLDERS: Final = "|".join(["\\" + name for name in FOLDERS.split("|")])
# A whole string that was a relative path or a network share, before JSON decoded its backslashes.
_DECODED_PATH: Final = re.compile(
    r"\\[\w.$-]++(?:[\n\r\t][\w.-]++)++"  # it starts with a server
    r"|[\w-]++(?:[\n\r\t][\w-]++)++(?:\.\w++)*\.[A-Za-z]\w{0,4}"  # it ends in a file's name
    rf"|[\w-]++(?:{_DECODED_FOLDERS})(?:[\n\r\t][\w.-]++)*+"
)
_LONGEST_PATH: Final = 260
_BACKSPACE: Final = 8
_FORM_FEED: Final = 12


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


def may_be_reread(value: str) -> bool:
    """Whether a finished string may yet get backslashes in place of its control characters.

    That happens when another string shows that the answer's backslashes were not escaped.
    """
    return _has_misread_escape(value, True) or _was_path(value)


def has_latex_command(value: str) -> bool:
    """Whether a control character in `value` looks like the start of a LaTeX command."""
    return _has_misread_escape(value, False)


def _was_path(value: str) -> bool:
    return len(value) <= _LONGEST_PATH and " " not in value and bool(_DECODED_PATH.fullmatch(value))


def _has_misread_escape(value: str, paths_count: bool) -> bool:
    n: i64 = len(value)
    i: i64 = 0
    while i < n:
        c: i64 = ord(value[i])
        if c < SPACE:
            if c == _BACKSPACE or c == _FORM_FEED or _starts_command(value, i, c):
                return True
            if paths_count and (_follows_drive(value, i) or _follows_dots(value, i)):
                return True
        i += 1
    return False


def _starts_command(value: str, i: i64, control: i64) -> bool:
    end = i + 1
    while end < len(value) and is_letter(ord(value[end])):
        end += 1
    if end == i + 1 or not (control == NEWLINE or control == RETURN or control == TAB):
        return False
    name = ("n" if control == NEWLINE else "r" if control == RETURN else "t") + value[i + 1 : end]
    if name in _SHORT_COMMANDS:
        return i == 0 or value[i - 1] in _BEFORE_SHORT_COMMAND or value[end : end + 1].isdigit()
    return is_command(name)


def is_command(name: str) -> bool:
    """Whether a backslash before `name` is LaTeX's, and starts no control character."""
    is_after_return = name[0] == "r" and len(name) > 2 and name[1:3].islower()
    return name[0] in "bf" or is_after_return or name in LATEX_COMMANDS


def _follows_drive(value: str, i: i64) -> bool:
    """Whether the control character at `i` stands between a drive such as `C:` and a name."""
    if i < 2 or ord(value[i - 1]) != COLON or not is_letter(ord(value[i - 2])):
        return False
    return (i == 2 or not value[i - 3].isalnum()) and value[i + 1 : i + 2].isalnum()


def _follows_dots(value: str, i: i64) -> bool:
    """Whether the control character at `i` stands between a lone `.` or `..` and a name."""
    start = i
    while start > 0 and i - start < 2 and ord(value[start - 1]) == POINT:
        start -= 1
    if start == i or (start > 0 and ord(value[start - 1]) != SPACE):
        return False
    return value[i + 1 : i + 2].islower()
