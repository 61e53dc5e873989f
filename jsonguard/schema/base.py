"""What the rest of the package needs from any kind of schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from itertools import islice
from typing import Any, NamedTuple

from ..grammar.repairs import Path, RepairKind
from .coercion import coerce, coerce_refused
from .echo import with_echo_named
from .fit import MAX_VIOLATIONS, Coerced, Fit, Violation
from .losses import find_losses
from .reshaping import CalledTool
from .shape import Shape
from .violations import find_violations


class FitOptions(NamedTuple):
    """How a value is to be checked."""

    may_repair: bool = True  # if not, the schema is applied exactly as its specification says
    context: Any = None  # pydantic's validation context
    name: str | None = None  # as for `coerce`
    refused: frozenset[RepairKind] = frozenset()  # a value that needs one is judged as it stands


class Schema(ABC):
    """A JSON Schema or a pydantic type, ready to check values."""

    makes_objects = False  # whether its values can be anything but plain JSON

    def __init__(self, shape: Shape, layout: Shape) -> None:
        # A user's validator may take anything, so `shape` admits any value where one stands.
        self.shape = shape
        # `layout` has the type that stands behind such a validator, and so knows the paths in it.
        self.layout = layout
        # Whether `fit` needs the text, for digits that a float cannot hold.
        self.reads_digits = shape.shapes.validators.asks_for_integers
        self.tool: CalledTool | None = None  # the arguments of a call have rules of their own
        self._parts: dict[Shape, Schema] = {}

    @abstractmethod
    def fit(self, data: Any, options: FitOptions, source: str | None = None, text: str = "") -> Fit:
        """Check `data`, and if it does not fit as it stands, repair it and check once more.

        `source` is valid JSON for `data`, if that is at hand, and `text` any text that it was read
        from. Data that is too deep to check raises RecursionError.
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

    def _repair(self, data: Any, options: FitOptions) -> Coerced | None:
        """What repairs make of data that does not fit the shape, if they change it at all."""
        coerced = coerce_refused(data, self.shape, options.name, self.tool)
        return coerced if coerced.is_changed and not coerced.needs_any(options.refused) else None

    def _refusal_by_shape(self, data: Any, shape: Shape) -> Fit:
        """The verdict on data that the shape refuses, or would lose a part of."""

        def explain() -> list[Violation]:
            if not shape.validator.accepts(data):
                return find_violations(data, shape)
            return [loss.violation for loss in islice(find_losses(data, shape), MAX_VIOLATIONS)]

        return self._refusal(data, explain)

    def _refusal(self, data: Any, explain: Callable[[], list[Violation]], cause: Any = None) -> Fit:
        return Fit(cause, data, lambda: with_echo_named(explain(), data, self.layout))
