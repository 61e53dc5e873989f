"""What came of checking one value against a schema: the repairs that it took, or why it failed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple, TypeAlias, final

from ..grammar.repairs import Path, RepairKind

Coercion: TypeAlias = tuple[RepairKind, Path]

# More would only bury the first ones, and a long list can fail in every item.
MAX_VIOLATIONS: Final = 20

# The repairs that only change how one value is spelled. Every other one is a reshaping.
_PLAIN: Final = (RepairKind.COERCED_SCALAR, RepairKind.DECODED_STRING, RepairKind.ENUM_CASE)
_NEED_THE_WHOLE: Final = (RepairKind.UNWRAPPED, RepairKind.SINGLE_ITEM, RepairKind.WRAPPED_IN_LIST)


class Violation(NamedTuple):
    """One reason why a value does not fit."""

    path: Path
    message: str  # holds none of the model's text, so it is safe to log
    keyword: str | None = None  # the JSON Schema keyword that failed
    quoting: str = ""  # the same reason with the model's text in it, if that says more


@final
class Fit:
    def __init__(
        self, value: Any, data: Any, explain: Callable[[], list[Violation]] | None = None
    ) -> None:
        """`explain` is given for a value that does not fit."""
        self.ok = explain is None
        self.value = value  # the typed value, if `ok`
        self.data = data  # the plain JSON, after any repairs
        self.repairs: tuple[Coercion, ...] = ()  # each one's kind and path
        self._explain = explain
        self._steps: tuple[Coerced, ...] = ()  # from what the model wrote to `data`

    def violations(self) -> list[Violation]:
        """Why the value does not fit. This costs more than the verdict, so it is done on demand."""
        return self._explain() if self._explain else []

    def after(self, coerced: Coerced) -> Fit:
        """This verdict, with the record of an earlier step from what the model wrote."""
        earlier = [(kind, self.repaired_path(path)) for kind, path, _ in coerced.repairs()]
        self.repairs = tuple(earlier) + self.repairs
        self._steps = (coerced, *self._steps)
        return self

    @property
    def is_reshaped(self) -> bool:
        """Whether it took more than plain coercions."""
        return len(self._steps) > 0 and any(step.is_reshaped for step in self._steps)

    @property
    def is_lone_item(self) -> bool:
        """Whether all that the model wrote was taken as the only item of a list."""
        return len(self._steps) > 0 and self._steps[0].has_at_root(RepairKind.WRAPPED_IN_LIST)

    def written_path(self, path: Path) -> Path:
        """Where the model wrote what is at `path` in `data`."""
        for step in self._steps[::-1]:
            path = step.written_path(path)
        return path

    def repaired_path(self, written: Path) -> Path:
        """Where in `data` to find what the model wrote at `written`."""
        for step in self._steps:
            written = step.repaired_path(written)
        return written

    def relies_on_end(self, newest_path: Path | None, in_string: bool = False) -> bool:
        """Whether a repair would be wrong if the text had gone on from the value at this path.

        "12" may be the start of "1250", and a list of one the start of a longer list. With no
        path, any value may be the one that was cut.
        """
        for step in self._steps:
            for kind, _, written in step.repairs():
                if in_string and written == newest_path:
                    return True
                is_open = newest_path is None or written == newest_path[:-1][: len(written)]
                if is_open and kind in _NEED_THE_WHOLE:
                    return True
            newest_path = None if newest_path is None else step.repaired_path(newest_path)
        return False


@final
class CoercedPart:
    """A piece of a value that was changed or moved. Both paths start from that value."""

    def __init__(self, path: Path, written_path: Path, coerced: Coerced) -> None:
        self.path = path
        self.written_path = written_path
        self.coerced = coerced


@final
class Coerced:
    """A value after coercion and reshaping, and how it came from the one that the model wrote."""

    def __init__(
        self,
        value: Any,
        may_fit: bool,
        own_repairs: Sequence[Coercion] = (),
        parts: Sequence[CoercedPart] = (),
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
        return Coerced(value, self.may_fit, [(kind, ())], [CoercedPart(path, written, self)])

    def repairs(self) -> Iterator[tuple[RepairKind, Path, Path]]:
        """Each repair's kind, its path in the repaired value, and its path in the written one."""
        pending: list[tuple[Path, Path, Coerced]] = [((), (), self)]
        while pending:
            path, written, coerced = pending.pop()
            for kind, inner in coerced.own_repairs:
                yield kind, path + inner, written
            for part in coerced.parts[::-1]:
                pending.append((path + part.path, written + part.written_path, part.coerced))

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


def with_repaired_parts(value: Any, repaired: list[tuple[Path, Coerced]]) -> Coerced:
    """A copy of `value` with these repairs in their places. None of them lies inside another."""
    by_step: dict[str | int, list[tuple[Path, Coerced]]] = {}
    for path, coerced in repaired:
        if len(path) == 0:
            return coerced
        by_step.setdefault(path[0], []).append((path[1:], coerced))
    copy, parts = value.copy(), []
    for step, inner in by_step.items():
        entry = with_repaired_parts(value[step], inner)
        copy[step] = entry.value
        parts.append(CoercedPart((step,), (step,), entry))
    return Coerced(copy, True, (), parts)
