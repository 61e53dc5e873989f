"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .coercion import Coerced, Coercion, coerce
from .shape import Branch, Shape
from .violations import MAX_VIOLATIONS, Violation

__all__ = ["MAX_VIOLATIONS", "Fit", "Schema", "Violation"]


class Fit:
    """What came of checking one value against a schema."""

    __slots__ = ("_explain", "data", "ok", "repairs", "value")

    def __init__(
        self, value: Any, data: Any, explain: Callable[[], list[Violation]] | None = None
    ) -> None:
        """`explain` is given for a value that does not fit."""
        self.ok = explain is None
        self.value = value  # the typed value, if `ok`
        self.data = data  # the plain JSON, after any repairs
        self.repairs: tuple[Coercion, ...] = ()  # each one's kind and path
        self._explain = explain

    def violations(self) -> list[Violation]:
        """Why the value does not fit. This costs more than the verdict, so it is done on demand."""
        return self._explain() if self._explain else []

    def after(self, coerced: Coerced) -> Fit:
        """This verdict, with the record of how its data came from what the model wrote."""
        self.repairs = coerced.coercions
        return self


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

    def sketch(self, value: Any, branch: Branch) -> Any:
        """A scalar, or a container of sketches, in its schema's type. No validator runs."""
        return value

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail, repaired or not. None of the user's code runs."""
        return coerce(data, self.shape).may_fit
