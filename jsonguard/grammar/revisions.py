"""What a repair may still take back, after the grammar has announced it.

Whoever judges a value while it grows must not rely on these parts of it. The repairs ask this
module what they may take back, so a new repair cannot take back more than is stated here.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from .chars import COLON, LOOKAHEAD, NEWLINE, ODD_SPACES, POINT, RETURN, SPACE, TAB, is_letter
from .repairs import Path

if TYPE_CHECKING:
    from mypy_extensions import i64

# The longest string item that can turn out to be a key.
MAX_TAKEN_BACK_KEY: Final[int] = LOOKAHEAD

# A string that lacks its closing quote runs over these before the mistake shows.
STRUCTURE: Final = " \t\r\n,，[]{}" + ODD_SPACES
# A quote of the wrong kind at the end of such a string was meant to close it.
STRAY_QUOTES: Final = "'\"`“”’"
_REMOVABLE_FROM_END: Final = STRUCTURE + STRAY_QUOTES + "\\"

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


def may_become_key(path: Path) -> bool:
    """Whether a string at `path` may be the next key of the object around its unclosed array."""
    if len(path) < 2:
        return False
    index = path[-1]
    return isinstance(path[-2], str) and isinstance(index, int) and index > 0


def certain_length(piece: str) -> tuple[int, int]:
    """Two lower bounds on what one announced piece of an open string adds to its final length.

    The first holds once other text follows the piece. The second holds even if the string ends
    here. A backslash that may be dropped is always announced as a piece of its own, and an escape
    that may stand for one character is announced as that character.
    """
    if piece == "\\":
        return 0, 0
    return len(piece), len(piece.rstrip(_REMOVABLE_FROM_END))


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
