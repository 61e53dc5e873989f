"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .coercion import coerce
from .echo import with_echo_named
from .fit import Fit
from .shape import Branch, Shape
from .sketches import Sketcher
from .violations import MAX_VIOLATIONS, Violation

__all__ = ["MAX_VIOLATIONS", "Schema", "Violation"]


class Schema(ABC):
    """A JSON Schema or a pydantic type, ready to check values."""

    makes_objects = False  # whether its values can be anything but plain JSON
    shape: Shape  # rules out only what is sure to fail
    layout: Shape  # also looks behind the user's own validators, to find its way to a path

    @abstractmethod
    def fit(self, data: Any, *, source: str | None = None, may_repair: bool) -> Fit:
        """Check `data`, and if it fails as it stands, repair it and check once more.

        `source` is valid JSON for `data`, if that is at hand. Data that is too deep to check
        raises RecursionError.
        """

    @abstractmethod
    def part(self, layout: Shape) -> Schema:
        """The schema of one value inside this one."""

    def sketcher(self, branch: Branch) -> Sketcher | None:
        """What gives an unfinished value its type under this branch. None leaves it as it is."""
        return None

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail, repaired or not. None of the user's code runs."""
        return coerce(data, self.shape).may_fit

    def _refusal(self, data: Any, explain: Callable[[], list[Violation]], cause: Any = None) -> Fit:
        return Fit(cause, data, lambda: with_echo_named(explain(), data, self.layout))
