"""JSON Schema. jsonschema checks the schema itself, and jsonschema-rs checks all data."""

from __future__ import annotations

from typing import Any

import jsonschema
import jsonschema_rs
from jsonschema.exceptions import best_match
from referencing import Registry

from .base import Schema
from .coercion import coerce_refused
from .fit import Fit
from .references import Node
from .shape import Shape, Shapes
from .validators import Validators
from .violations import find_violations

_DRAFTS: dict[Any, int] = {
    jsonschema.Draft202012Validator: 2020,
    jsonschema.Draft201909Validator: 2019,
    jsonschema.Draft7Validator: 7,
    jsonschema.Draft6Validator: 6,
    jsonschema.Draft4Validator: 4,
}


class JsonSchema(Schema):
    """A JSON Schema, or one part of it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = self.layout = shape
        self._accepts = shape.validator.accepts

    @classmethod
    def compile(cls, document: Node) -> JsonSchema:
        """The schema of a whole document. ValueError if it is invalid or has a remote `$ref`."""
        draft = _draft_of(document)
        if isinstance(document, dict):
            document = {key: value for key, value in document.items() if key != "$schema"}
        try:
            return cls(Shapes(Validators(document, draft)).root)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            reason = str(error).partition("\n")[0]
            if "Retrieval is disabled" in reason:
                reason = f"a remote $ref is never fetched, so put its target in $defs. {reason}"
            raise ValueError(f"the JSON Schema cannot be used: {reason}") from None

    def fit(self, data: Any, *, source: str | None = None, may_repair: bool) -> Fit:
        """See `Schema.fit`."""
        if self._accepts(data):
            return Fit(data, data)
        if may_repair and (coerced := coerce_refused(data, self.shape)).is_changed:
            return self.fit(coerced.value, may_repair=False).after(coerced)
        return self._refusal(data, lambda: find_violations(data, self.shape))

    def part(self, layout: Shape) -> Schema:
        """See `Schema.part`."""
        return JsonSchema(layout)


def _draft_of(document: Node) -> int:
    """The draft that `$schema` names. Without one, 2020-12, or 7 if only that can read it."""
    uri = document.get("$schema") if isinstance(document, dict) else None
    named = [draft for draft in _DRAFTS if _address(draft.META_SCHEMA["$schema"]) == _address(uri)]
    # `https` for `http` is a common slip. Such a URI is a hint, and the usual drafts follow it.
    is_exact = named and named[0].META_SCHEMA["$schema"].rstrip("#") == str(uri).rstrip("#")
    usual = [] if is_exact else [jsonschema.Draft202012Validator, jsonschema.Draft7Validator]
    errors = []
    for draft in named + usual:
        # An explicit registry is what keeps jsonschema from fetching.
        error = best_match(draft(draft.META_SCHEMA, registry=Registry()).iter_errors(document))
        if error is None:
            return _DRAFTS[draft]
        errors.append(error)
    raise ValueError(f"not a valid JSON Schema: {errors[0].message} (at {errors[0].json_path})")


def _address(uri: object) -> str:
    return str(uri).partition("://")[2].rstrip("#")
