"""JSON Schema. jsonschema-rs checks all data, and jsonschema only says why a schema is invalid."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from typing import Any

import jsonschema_rs

from .base import FitOptions, Schema
from .digits import InexactNumberError, with_exact_numbers
from .fit import Fit
from .floats import EXACT_INTEGERS, largest_float
from .losses import fits, has_loss
from .shape import Shape, Shapes
from .validators import DRAFT_NAMES, Formats, Node, Validators

_DRAFTS = {
    "https://json-schema.org/draft/2020-12/schema": 2020,
    "https://json-schema.org/draft/2019-09/schema": 2019,
    "http://json-schema.org/draft-07/schema": 7,
    "http://json-schema.org/draft-06/schema": 6,
    "http://json-schema.org/draft-04/schema": 4,
}

_TIME = (
    r"(?:[01]\d|2[0-3]):[0-5]\d(?::(?:[0-5]\d|60)(?:[.,]\d++)?)?"
    r"(?:[Zz]|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"
)
_ONLY_TIME = re.compile(_TIME, re.ASCII)
_DATE_AND_TIME = re.compile(rf"\d{{4}}-\d\d-\d\d[Tt ]{_TIME}", re.ASCII)
_DATE_UNITS, _TIME_UNITS = (
    "".join(rf"(?:\d++(?:[.,]\d++)?{unit})?" for unit in units) for units in ("YMWD", "HMS")
)
_DURATION = re.compile(rf"[+-]?P(?!\Z){_DATE_UNITS}(?:T(?!\Z){_TIME_UNITS})?", re.ASCII)


class JsonSchema(Schema):
    """A JSON Schema, or one part of it."""

    def __init__(self, shape: Shape, quick_check: Callable[[Any], bool] | None = None) -> None:
        super().__init__(shape, shape)
        self._quick_check = quick_check

    @classmethod
    def compile(cls, document: Node) -> JsonSchema:
        """The schema of a whole document. ValueError if it is invalid or has a remote `$ref`."""
        drafts = _drafts_to_try(document)
        if isinstance(document, dict):
            document = {key: value for key, value in document.items() if key != "$schema"}
        refusals = []
        for draft in drafts:
            try:
                shapes = Shapes(Validators(document, draft, _FORMATS))
                shapes.root.validator  # noqa: B018 (compiling it is what finds a fault)
                return cls(shapes.root, shapes.validators.quick_check())
            except (ValueError, jsonschema_rs.ReferencingError) as error:
                refusals.append(str(error).partition("\n")[0])
        raise ValueError(_why_unusable(document, drafts, refusals))

    def fit(self, data: Any, options: FitOptions, source: str | None = None, text: str = "") -> Fit:
        """See `Schema.fit`."""
        shape = self.shape
        if not options.may_repair:
            shape = shape.without_formats
            is_valid = shape.validator.accepts(data)
            return Fit(data, data) if is_valid else self._refusal_by_shape(data, shape)
        try:
            is_plain = self._quick_check is not None and self._quick_check(data)
        except ValueError:  # a lone surrogate or deep nesting, which `fits` sees to
            is_plain = False
        if is_plain and not (shape.may_lose and has_loss(data, shape)):
            return Fit(data, data)
        if not is_plain and fits(data, shape):
            return self._with_exact_integers(data, options, source or text)
        coerced = self._repair(data, options)
        if coerced is None:
            return self._refusal_by_shape(data, shape)
        if not fits(coerced.value, shape):
            return self._refusal_by_shape(coerced.value, shape).after(coerced)
        return self._with_exact_integers(coerced.value, options, source or text).after(coerced)

    def _with_exact_integers(self, data: Any, options: FitOptions, text: str) -> Fit:
        """The verdict on data that fits, once each large float is the integer that was written."""
        if not self.reads_digits or largest_float(data) < EXACT_INTEGERS:
            return Fit(data, data)
        try:
            exact = with_exact_numbers(data, self.shape, text)
        except InexactNumberError as error:
            return error.refusal(data)
        if not exact.is_changed:
            return Fit(data, data)
        return self.fit(exact.value, options, None, text).after(exact)

    def part(self, layout: Shape) -> Schema:
        """See `Schema.part`."""
        return JsonSchema(layout)


def _drafts_to_try(document: Node) -> list[int]:
    """The draft that `$schema` names. Without one, 2020-12, or 7 if only that can read it."""
    uri = str(document.get("$schema") if isinstance(document, dict) else None).rstrip("#")
    if uri in _DRAFTS:
        return [_DRAFTS[uri]]
    # `https` for `http` is a common slip. Such a URI is a hint, and the usual drafts follow it.
    hinted = [draft for known, draft in _DRAFTS.items() if _address(known) == _address(uri)]
    return [*hinted, 2020, 7]


def _why_unusable(document: Node, drafts: list[int], refusals: list[str]) -> str:
    """jsonschema is slow to import, but it says best where a schema is at fault."""
    import jsonschema
    from referencing import Registry

    errors = []
    for draft, refusal in zip(drafts, refusals, strict=True):
        checker = getattr(jsonschema, f"{DRAFT_NAMES[draft]}Validator")
        # An explicit registry is what keeps jsonschema from fetching.
        found = checker(checker.META_SCHEMA, registry=Registry()).iter_errors(document)
        if (error := jsonschema.exceptions.best_match(found)) is None:
            if "Retrieval is disabled" in refusal:
                refusal = f"a remote $ref is never fetched, so put its target in $defs. {refusal}"
            return f"the JSON Schema cannot be used: {refusal}"
        errors.append(error)
    return f"not a valid JSON Schema: {errors[0].message} (at {errors[0].json_path})"


def _address(uri: object) -> str:
    return str(uri).partition("://")[2].rstrip("#")


def _is_date_time(text: str) -> bool:
    if _DATE_AND_TIME.fullmatch(text) is None:
        return False
    try:
        date.fromisoformat(text[:10])
    except ValueError:
        return False
    return True


def _built_in(name: str) -> Callable[[str], bool]:
    return jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid


# These replace the checks of jsonschema-rs that would refuse honest values. pydantic, for one,
# writes `date-time` for a time with or without an offset, and ISO 8601 allows more than RFC 3339.
_FORMATS: Formats = {
    "time": lambda text: _ONLY_TIME.fullmatch(text) is not None,
    "date-time": _is_date_time,
    "duration": lambda text: _DURATION.fullmatch(text) is not None,
    # An address may be written in any script.
    "uri": _built_in("iri"),
    "uri-reference": _built_in("iri-reference"),
    "email": _built_in("idn-email"),
    # The pattern may be meant for any engine.
    "regex": lambda text: True,
    # Older drafts do not know these, but a schema that names one means it all the same.
    "date": _built_in("date"),
    "uuid": _built_in("uuid"),
}
