"""The paths that views take: `"orders.*.lines"`, or a tuple of keys and indexes."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from ..grammar.repairs import Path

PathLike: TypeAlias = str | tuple[str | int, ...]

_ANY_INDEX = "*"


class Pattern:
    def __init__(self, steps: tuple[str, ...]) -> None:
        self._steps = steps

    @classmethod
    def of(cls, path: PathLike) -> "Pattern":
        if isinstance(path, str):
            return cls(tuple(path.split(".")) if path else ())
        if isinstance(path, tuple):
            return cls(tuple(map(str, path)))
        raise TypeError(f"a path is a dotted string or a tuple, not {type(path).__name__}")

    def items(self) -> "Pattern":
        """The elements of the arrays that this pattern names."""
        return Pattern((*self._steps, _ANY_INDEX))

    def matches(self, path: Path) -> bool:
        return len(path) == len(self._steps) and all(map(_matches, self._steps, path))

    def find(self, value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
        """Each match inside `value`, which stands at `path`."""
        if len(path) == len(self._steps):
            yield path, value
        elif isinstance(value, (dict, list)):
            entries: Any = value.items() if isinstance(value, dict) else enumerate(value)
            for step, item in entries:
                if _matches(self._steps[len(path)], step):
                    yield from self.find(item, (*path, step))


def _matches(wanted: str, step: str | int) -> bool:
    return wanted == step if isinstance(step, str) else wanted in (_ANY_INDEX, str(step))
