"""What the grammar needs to know about the caller's options and schema."""

from collections.abc import Callable
from typing import Final, final

from .repairs import Path, RepairKind

# Python's own limit for int(); converting a longer run of digits takes quadratic time.
MAX_NUMBER_CHARS: Final = 4300
# Each candidate keeps about a kilobyte until the end, and two characters make one.
MAX_CANDIDATES: Final = 100_000


@final
class GrammarOptions:
    def __init__(
        self,
        *,
        max_depth: int,
        max_chars: int,
        max_whitespace: int | None,
        max_repeat: int | None,
        literal_backslashes: bool,
        refused: frozenset[RepairKind],
        gives_way: Callable[[object], bool],
        expects: Callable[[Path, str], bool],
    ) -> None:
        self.max_depth = max_depth
        self.max_chars = max_chars
        self.max_whitespace = max_whitespace
        self.max_repeat = max_repeat
        self.literal_backslashes = literal_backslashes
        # Repairs that will get the answer rejected: no changes are announced after one.
        self.refused = refused
        # Whether a finished value should leave the live view to a later candidate.
        self.gives_way = gives_way
        # Whether the schema wants only this JSON type at a path. It settles `007` and `1,250`.
        self.expects = expects
