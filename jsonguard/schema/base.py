"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from itertools import islice
from typing import Any

from ..grammar.repairs import Path, RepairKind
from .coercion import coerce, coerce_refused
from .fit import MAX_VIOLATIONS, Coerced, Fit, Violation
from .losses import find_losses, has_loss
from .reshaping import CalledTool
from .shape import Shape
from .violations import find_violations, with_echo_named


class Schema(ABC):
    """A JSON Schema or a pydantic type, ready to check values."""

    makes_objects = False  # whether its values can be anything but plain JSON
    reads_digits = False  # whether `fit` needs the text, for digits that a float cannot hold

    def __init__(self, shape: Shape, layout: Shape) -> None:
        # A user's validator may take anything, so `shape` admits any value where one stands.
        self.shape = shape
        # `layout` has the type that stands behind such a validator, and so knows the paths in it.
        self.layout = layout
        self.tool: CalledTool | None = None  # the arguments of a call have rules of their own
        self._parts: dict[Shape, Schema] = {}

    @abstractmethod
    def fit(
        self,
        data: Any,
        *,
        may_repair: bool,
        source: str | None = None,
        text: str = "",
        name: str | None = None,
        refused: frozenset[RepairKind] = frozenset(),
        context: Any = None,
    ) -> Fit:
        """Check `data`, and if it does not fit as it stands, repair it and check once more.

        Without `may_repair`, the schema is applied exactly as its specification says. `source` is
        valid JSON for `data`, if that is at hand, and `text` any text that it was read from.
        `name` is as for `coerce`. A value that needs a `refused` repair is judged as it stands.
        Data that is too deep to check raises RecursionError.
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
        part = self._parts[layout]
        return part if self.tool is None else part.for_tool(self.tool)

    def for_tool(self, tool: CalledTool) -> Schema:
        """The same schema, for the arguments of this tool."""
        schema = copy(self)
        schema.tool = tool
        return schema

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail, repaired or not. None of the user's code runs."""
        return coerce(data, self.shape, None, self.tool).may_fit

    def takes_null(self, path: Path) -> bool:
        """Whether a null that is written at `path` stays a null, and never becomes a default."""
        shape = self.layout
        for step in path:
            if isinstance(step, str) and shape.properties and step not in shape.properties:
                return False  # the key may yet be respelled or unwrapped
            shape = shape.child(step)
        return shape.takes_null

    def _fits_shape(self, data: Any) -> bool:
        return self.shape.validator.accepts(data) and not has_loss(data, self.shape)

    def _repair(
        self, data: Any, name: str | None, refused: frozenset[RepairKind]
    ) -> Coerced | None:
        """What repairs make of data that does not fit the shape, if they change it at all."""
        coerced = coerce_refused(data, self.shape, name, self.tool)
        return coerced if coerced.is_changed and not coerced.needs_any(refused) else None

    def _why_not_shape(self, data: Any) -> list[Violation]:
        if not self.shape.validator.accepts(data):
            return find_violations(data, self.shape)
        return [loss.violation for loss in islice(find_losses(data, self.shape), MAX_VIOLATIONS)]

    def _refusal(self, data: Any, explain: Callable[[], list[Violation]], cause: Any = None) -> Fit:
        return Fit(cause, data, lambda: with_echo_named(explain(), data, self.layout))
