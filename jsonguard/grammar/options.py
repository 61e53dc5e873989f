"""What the grammar needs to know about the caller's options and schema."""

from collections.abc import Callable
from typing import Final, final

from .repairs import Path, RepairKind

# Python's own limit for int(); converting a longer run of digits takes quadratic time.
MAX_NUMBER_CHARS: Final = 4300


@final
class GrammarOptions:
    def __init__(
        self,
        *,
        max_depth: int,
        literal_backslashes: bool,
        refused: frozenset[RepairKind],
        expects: Callable[[Path, str], bool],
    ) -> None:
        self.max_depth = max_depth
        self.literal_backslashes = literal_backslashes
        # After one of these repairs the answer will be rejected, so no more changes are reported.
        self.refused = refused
        # Whether the schema wants only this JSON type at a path. It settles `007` and `1,250`.
        self.expects = expects
