"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from ..grammar.repairs import Path
from .coercion import Coercion, coerce
from .shape import Branch, Shape

# More would only bury the first ones, and a long list can fail in every item.
MAX_VIOLATIONS = 20


class Violation(NamedTuple):
    path: Path
    message: str


class Invalid:
    """A schema's "no". The reasons cost far more than the answer, so they wait to be asked for."""

    def __init__(self, violations: Callable[[], list[Violation]]) -> None:
        self.violations = violations


class Fit(NamedTuple):
    """What came of checking one value against a schema."""

    value: Any  # the typed value; read it only if `ok`
    data: Any  # the plain JSON, after any repairs
    repairs: tuple[Coercion, ...] = ()  # each one's kind and path

    @property
    def ok(self) -> bool:
        return not isinstance(self.value, Invalid)

    def violations(self) -> list[Violation]:
        """Why the value does not fit."""
        return self.value.violations()  # type: ignore[no-any-return]


class Schema(ABC):
    makes_objects = False  # whether its values can be anything but plain JSON
    shape: Shape  # rules out only what is sure to fail
    layout: Shape  # also looks behind the user's own validators, to find its way to a path

    @abstractmethod
    def validate(self, data: Any, source: str | None = None) -> Any:
        """The typed value, or an `Invalid`. `source` is valid JSON for `data`, if at hand."""

    @abstractmethod
    def part(self, layout: Shape) -> Schema:
        """The schema of one value inside this one."""

    def sketch(self, value: Any, branch: Branch) -> Any:
        """A scalar, or a container of sketches, in its schema's type. No validator runs."""
        return value

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail, repaired or not. None of the user's code runs."""
        return coerce(data, self.shape).may_fit

    def fit(self, data: Any, *, source: str | None = None, may_repair: bool) -> Fit:
        """Validate `data`, and if it fails as it stands, repair it and validate once more."""
        value = self.validate(data, source)
        if may_repair and isinstance(value, Invalid):
            coerced = coerce(data, self.shape)
            if coerced.coercions:
                return Fit(self.validate(coerced.value), coerced.value, coerced.coercions)
        return Fit(value, data)
