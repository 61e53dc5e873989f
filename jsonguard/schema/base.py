"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..grammar.repairs import Path
from .coercion import coerce
from .fit import Fit
from .shape import Shape
from .violations import MAX_VIOLATIONS, Violation, with_echo_named

__all__ = ["MAX_VIOLATIONS", "Schema", "Violation"]


class Schema(ABC):
    """A JSON Schema or a pydantic type, ready to check values."""

    makes_objects = False  # whether its values can be anything but plain JSON
    shape: Shape  # rules out only what is sure to fail
    layout: Shape  # also looks behind the user's own validators, to find its way to a path

    @abstractmethod
    def fit(
        self, data: Any, *, source: str | None = None, name: str | None = None, may_repair: bool
    ) -> Fit:
        """Check `data`, and if it fails as it stands, repair it and check once more.

        `source` is valid JSON for `data`, if that is at hand. Data that is too deep to check
        raises RecursionError.
        """

    @abstractmethod
    def part(self, layout: Shape) -> Schema:
        """The schema of one value inside this one."""

    def at(self, path: Path) -> Schema:
        """The schema of the value at `path`, which is made once for each shape."""
        if not path:
            return self
        layout = self.layout.at(path)
        if layout not in self._parts:
            self._parts[layout] = self.part(layout)
        return self._parts[layout]

    @cached_property
    def _parts(self) -> dict[Shape, Schema]:
        return {}

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail, repaired or not. None of the user's code runs."""
        return coerce(data, self.shape).may_fit

    def _refusal(self, data: Any, explain: Callable[[], list[Violation]], cause: Any = None) -> Fit:
        return Fit(cause, data, lambda: with_echo_named(explain(), data, self.layout))
