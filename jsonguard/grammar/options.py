"""What the grammar needs to know about the caller's options and schema."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import Final, Protocol, final

from .repairs import Path, RepairKind

# Python's own limit for int(); converting a longer run of digits takes quadratic time.
MAX_NUMBER_CHARS: Final = 4300


class ShapeHints(Protocol):
    """What the grammar asks of a `schema.Shape`, which it may not import."""

    @property
    def named_types(self) -> Set[str]: ...
    @property
    def options(self) -> Sequence[object]: ...
    def at(self, path: Path) -> ShapeHints: ...


class SchemaHints(Protocol):
    """What the grammar asks of a `schema.Schema`."""

    @property
    def layout(self) -> ShapeHints: ...
    def takes_null(self, path: Path) -> bool: ...


@final
class GrammarOptions:
    def __init__(
        self,
        *,
        max_depth: int,
        literal_backslashes: bool = False,
        trusts_valid_json: bool = False,
        refused: frozenset[RepairKind] = frozenset(),
        schema: SchemaHints | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.literal_backslashes = literal_backslashes
        # Valid JSON means what `json.loads` says, even with a key twice or `\frac` in a string.
        self.trusts_valid_json = trusts_valid_json
        # After one of these repairs the answer will be rejected, so no more changes are reported.
        self.refused = refused
        self._schema = schema

    def types_at(self, path: Path) -> frozenset[str]:
        """The JSON types that the schema asks for, null aside. They settle `007` and `1,250`."""
        schema = self._schema
        return frozenset(() if schema is None else schema.layout.at(path).named_types) - {"null"}

    def has_enum_at(self, path: Path) -> bool:
        """Whether the schema lists the values that may stand there."""
        return self._schema is not None and len(self._schema.layout.at(path).options) > 0

    def keeps_null_at(self, path: Path) -> bool:
        """Whether a null stays a null there, and is not taken to ask for a default."""
        return self._schema is None or self._schema.takes_null(path)
