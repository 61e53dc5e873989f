"""JSON Schema: jsonschema-rs gives the quick "yes", and jsonschema the last word on a "no"."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

import jsonschema
import jsonschema_rs
from jsonschema.exceptions import best_match
from referencing import Registry

from .base import MAX_VIOLATIONS, Invalid, Schema, Violation
from .shape import Node, Shape, Shapes

_DRAFTS: dict[Any, tuple[int, Any]] = {
    jsonschema.Draft202012Validator: (2020, jsonschema_rs.Draft202012Validator),
    jsonschema.Draft201909Validator: (2019, jsonschema_rs.Draft201909Validator),
    jsonschema.Draft7Validator: (7, jsonschema_rs.Draft7Validator),
    jsonschema.Draft6Validator: (6, jsonschema_rs.Draft6Validator),
    jsonschema.Draft4Validator: (4, jsonschema_rs.Draft4Validator),
}
# Where jsonschema cannot judge: deep nesting, a regex dialect it lacks, multipleOf on infinity.
_CANNOT_JUDGE = (RecursionError, re.error, OverflowError, ValueError)


class JsonSchema(Schema):
    def __init__(self, thorough: Any, quick: Any, shape: Shape) -> None:
        self._thorough = thorough
        self._quick = quick
        self.shape = self.layout = shape

    @classmethod
    def compile(cls, document: Node) -> JsonSchema:
        thorough_type = _draft_of(document)
        draft, quick_type = _DRAFTS[thorough_type]
        if isinstance(document, dict):
            document = {key: value for key, value in document.items() if key != "$schema"}
        try:
            quick = quick_type(document, offline=True, validate_formats=False)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            if "Retrieval is disabled" in reason:
                reason = f"a remote $ref is never fetched, so put its target in $defs. {reason}"
            raise ValueError(f"the JSON Schema cannot be used: {reason}") from None
        # An explicit registry is what keeps jsonschema from fetching.
        thorough = thorough_type(document, registry=Registry())
        return cls(thorough, quick, Shapes(document, draft=draft).root)

    def validate(self, data: Any, source: str | None = None) -> Any:
        try:
            if self._quick is not None and self._quick.is_valid(data):
                return data
        except ValueError:
            pass  # a lone surrogate, or more nesting than it takes
        try:
            if self._thorough.is_valid(data):
                return data
        except _CANNOT_JUDGE:
            pass
        return Invalid(lambda: self._violations(data))

    def part(self, layout: Shape) -> Schema:
        node: Node = {"anyOf": [{"allOf": [True, *nodes]} for nodes in layout.sources]}
        if len(layout.sources) == 1 and len(layout.sources[0]) == 1:
            node = layout.sources[0][0]
        return JsonSchema(self._thorough.evolve(schema=node), None, layout)

    def _violations(self, data: Any) -> list[Violation]:
        try:
            errors = islice(self._thorough.iter_errors(data), MAX_VIOLATIONS)
            return [_violation(best_match([error])) for error in errors]
        except _CANNOT_JUDGE as failure:
            return self._quick_violations(data) or [Violation((), f"cannot be checked: {failure}")]

    def _quick_violations(self, data: Any) -> list[Violation]:
        try:
            errors: Iterable[Any] = () if self._quick is None else self._quick.iter_errors(data)
            return [Violation(tuple(e.instance_path), e.message) for e in islice(errors, 1)]
        except ValueError:
            return []


def _violation(error: Any) -> Violation:
    path = tuple(error.absolute_path)
    if error.validator == "required":
        # Point at the missing key, as pydantic does.
        path += tuple(k for k in error.validator_value if error.message.startswith(f"{k!r} "))[:1]
    return Violation(path, error.message)


def _draft_of(document: Node) -> Any:
    """The draft that `$schema` names. Without one, 2020-12, or 7 if only that can read it."""
    undeclared: Any = None
    declared = jsonschema.validators.validator_for(document, default=undeclared)
    usual = [jsonschema.Draft202012Validator, jsonschema.Draft7Validator]
    errors = []
    for draft in [declared] if declared in _DRAFTS else usual:
        error = best_match(draft(draft.META_SCHEMA, registry=Registry()).iter_errors(document))
        if error is None:
            return draft
        errors.append(error)
    raise ValueError(f"not a valid JSON Schema: {errors[0].message} (at {errors[0].json_path})")
