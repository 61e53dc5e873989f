"""What a repair may still take back, after the grammar has announced it.

Whoever judges a value while it grows must not rely on these parts of it. The repairs ask this
module what they may take back, so a new repair cannot take back more than is stated here.
"""

from typing import Final

from .chars import LOOKAHEAD
from .repairs import Path

# The longest string item that can turn out to be a key.
MAX_TAKEN_BACK_KEY: Final[int] = LOOKAHEAD

# A string that lacks its closing quote runs over these before the mistake shows.
STRUCTURE: Final = " \t\r\n,，[]{}"
# A quote of the wrong kind at the end of such a string was meant to close it.
STRAY_QUOTES: Final = "'\"`“”’"
_REMOVABLE_FROM_END: Final = STRUCTURE + STRAY_QUOTES + "\\"


def may_become_key(path: Path) -> bool:
    """Whether a string at `path` may be the next key of the object around its unclosed array."""
    if len(path) < 2:
        return False
    index = path[-1]
    return isinstance(path[-2], str) and isinstance(index, int) and index > 0


def certain_length(piece: str) -> tuple[int, int]:
    """Two lower bounds on what one announced piece of an open string adds to its final length.

    The first holds once other text follows the piece. The second holds even if the string ends
    here. A backslash that may be dropped is always announced as a piece of its own.
    """
    if piece == "\\":
        return 0, 0
    return len(piece), len(piece.rstrip(_REMOVABLE_FROM_END))
