"""The record of how a repaired value came from the one that the model wrote."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..grammar.repairs import Path, RepairKind

Coercion = tuple[RepairKind, Path]

# The repairs that only change how one value is spelled. Every other one is a reshaping.
_PLAIN = frozenset({RepairKind.COERCED_SCALAR, RepairKind.DECODED_STRING, RepairKind.ENUM_CASE})


class Part(NamedTuple):
    """A piece of a value that was changed or moved. Both paths start from that value."""

    path: Path
    written_path: Path
    coerced: Coerced


class Coerced:
    """A value after coercion and reshaping."""

    __slots__ = ("is_changed", "is_reshaped", "may_fit", "own_repairs", "parts", "value")

    def __init__(
        self,
        value: Any,
        may_fit: bool,
        own_repairs: Sequence[Coercion] = (),
        parts: Sequence[Part] = (),
    ) -> None:
        self.value = value
        self.may_fit = may_fit  # False if the schema rules the value out, repaired or not
        self.own_repairs = own_repairs  # those that are not within one of the parts
        self.parts = parts
        self.is_changed: bool = bool(own_repairs) or any(p.coerced.is_changed for p in parts)
        self.is_reshaped: bool = any(kind not in _PLAIN for kind, _ in own_repairs) or any(
            part.coerced.is_reshaped for part in parts
        )

    def under(self, kind: RepairKind, value: Any, path: Path = (), written: Path = ()) -> Coerced:
        """The `value` that a repair makes by moving this one from `written` to `path`."""
        return Coerced(value, self.may_fit, [(kind, ())], [Part(path, written, self)])

    def repairs(self) -> Iterator[tuple[RepairKind, Path, Path]]:
        """Each repair's kind, its path in the repaired value, and its path in the written one."""
        pending = [Part((), (), self)]
        while pending:
            path, written, coerced = pending.pop()
            for kind, inner in coerced.own_repairs:
                yield kind, path + inner, written
            for part in reversed(coerced.parts):
                pending.append(Part(path + part.path, written + part.written_path, part.coerced))

    def has_at_root(self, kind: RepairKind) -> bool:
        """Whether a repair of this kind was made to the value as a whole, and not to an entry."""
        return (kind, ()) in self.own_repairs or any(
            part.coerced.has_at_root(kind)
            for part in self.parts
            if not (part.path and part.written_path)
        )

    def needs_any(self, kinds: frozenset[RepairKind]) -> bool:
        """Whether any of its repairs is of one of these kinds."""
        return bool(kinds) and any(kind in kinds for kind, _, _ in self.repairs())

    def written_path(self, path: Path) -> Path:
        """Where the model wrote what is now at `path`."""
        for part in self.parts:
            if path[: len(part.path)] == part.path:
                return part.written_path + part.coerced.written_path(path[len(part.path) :])
        return path

    def repaired_path(self, written: Path) -> Path:
        """Where what the model wrote at `written` is now. A wrapper goes by what it held."""
        for part in self.parts:
            if written[: len(part.written_path)] == part.written_path:
                return part.path + part.coerced.repaired_path(written[len(part.written_path) :])
        return () if any(part.written_path and not part.path for part in self.parts) else written
