"""Any type that pydantic accepts, validated in JSON mode.

pydantic's lax mode turns "007" into 7 and "yes" into True without a word. Its strict mode refuses
harmless input, such as 1.0 for an int, or a date that a validator has passed on. So lax mode gets a
value only after the type's outline has found every JSON type in it to be right.
"""

from __future__ import annotations

import json
from functools import partial
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import (
    PydanticSerializationError,
    SchemaValidator,
    ValidationError,
    core_schema,
    to_json,
)

from ..base import Schema
from ..coercion import coerce_refused
from ..fit import Fit
from ..shape import FIELD_NAMES, Branch, Shape, Shapes, Sketcher
from ..validators import Validators
from ..violations import find_violations
from .errors import is_from_a_validator, raise_if_too_deep, violations_of
from .outline import (
    MEANS_DEFAULT,
    ORIGIN,
    CoreOrigin,
    Outline,
    confuses_booleans,
    has_choices,
    is_lazy,
    runs_user_code,
)
from .sketches import ObjectSketcher

_ALREADY_TYPED = frozenset({"any", "none", "bool", "int", "str", "nullable", "default", "union"})
# pydantic builds types such as `Path` and `SecretStr` from one of these around a plain string.
_COMPOSITE = frozenset({"lax-or-strict", "json-or-python"})


class PydanticType(Schema):
    """A pydantic type, or one part of it."""

    makes_objects = True

    def __init__(self, validator: Any, origin: CoreOrigin, null_means_default: bool) -> None:
        self._validate_json = validator.validate_json
        outline = Outline(origin.core, origin.config, null_means_default)
        self._null_means_default = outline.has_nulls_for_defaults
        self._definitions = outline.definitions
        self._has_choices = has_choices(origin.core)
        # Where even strict mode lets a wrong type through, only the outline can refuse it.
        self._strict_mode_misses = is_lazy(origin.core) or confuses_booleans(origin.core)
        # Asking pydantic first is quickest, but a failed try would run the user's validators.
        self._asks_outline_first = self._strict_mode_misses or runs_user_code(origin.core)
        validators = Validators(outline.document, formats=outline.formats)
        self.shape = Shapes(validators).root
        self.layout = Shapes(
            validators, behind_validators=True, make_sketcher=self._make_sketcher
        ).root

    @classmethod
    def compile(cls, annotation: Any, *, null_means_default: bool = False) -> PydanticType:
        """With `null_means_default`, read null as strict mode's way to leave a field out."""
        try:
            adapter = TypeAdapter(annotation)
            adapter.rebuild()
        except (PydanticUserError, NameError) as error:
            reason = str(error).partition("\n")[0]
            raise TypeError(f"pydantic cannot validate {annotation!r}: {reason}") from error
        return cls(adapter.validator, CoreOrigin(adapter.core_schema, {}), null_means_default)

    def fit(
        self, data: Any, *, source: str | None = None, name: str | None = None, may_repair: bool
    ) -> Fit:
        """See `Schema.fit`."""
        strict = None
        if not self._asks_outline_first:
            strict = self._validate(data, source, strict=True)
            if strict.ok:
                return strict
        if self.shape.validator.accepts(data):
            return self._validate_well_typed(data, source)
        if may_repair and (coerced := coerce_refused(data, self.shape, name)).is_changed:
            return self.fit(coerced.value, may_repair=False).after(coerced)
        strict = strict or self._validate(data, source, strict=True)
        if strict.ok and self._strict_mode_misses:
            return self._refusal(data, partial(find_violations, data, self.shape))
        return strict

    def _validate_well_typed(self, data: Any, source: str | None) -> Fit:
        """Validate data that the outline accepts."""
        if self._has_choices and self._asks_outline_first:
            # Lax mode may pick the branch of a union that it has to convert the value for.
            strict = self._validate(data, source, strict=True)
            if strict.ok or is_from_a_validator(strict.value):
                return strict
        return self._validate(data, source, strict=None)

    def _validate(self, data: Any, source: str | None, *, strict: bool | None) -> Fit:
        """One run of pydantic. If it fails, the `value` is its error."""
        given = data
        if self._null_means_default and (source is None or "null" in source):
            given, source = _without_default_nulls(data, self.layout), None
        try:
            return Fit(self._validate_json(source or _as_json(given), strict=strict), data)
        except ValidationError as error:
            raise_if_too_deep(error)
            return self._refusal(data, partial(violations_of, error, data), error)

    def part(self, layout: Shape) -> Schema:
        """See `Schema.part`."""
        origins = [origin for nodes in layout.sources if (origin := _first_origin(nodes))]
        if not origins or len(origins) < len(layout.sources):
            origins = [CoreOrigin(core_schema.any_schema(), {})]
        cores = [origin.core for origin in origins]
        core = self._standalone(cores[0] if len(cores) == 1 else core_schema.union_schema(cores))
        config: Any = origins[0].config
        validator = SchemaValidator(core, config)
        return PydanticType(validator, CoreOrigin(core, config), self._null_means_default)

    def _make_sketcher(self, branch: Branch) -> Sketcher | None:
        cores = [origin.core for origin in branch.keyword(ORIGIN)]
        owner = next((core for core in cores if core["type"] in ("model", "dataclass")), None)
        if owner is not None and owner.get("root_model"):
            return ObjectSketcher(owner["cls"], True, None).sketch
        if owner is not None and (names := branch.keyword(FIELD_NAMES)):
            return ObjectSketcher(
                owner["cls"], issubclass(owner["cls"], BaseModel), names[0]
            ).sketch
        for core in cores:
            if core["type"] in _COMPOSITE and not runs_user_code(core):
                return self._scalar_sketcher(core)
        if not cores or cores[-1]["type"] in _ALREADY_TYPED or "function" in cores[-1]:
            return None
        return self._scalar_sketcher(cores[-1])

    def _scalar_sketcher(self, core: Any) -> Sketcher:
        return partial(_converted, SchemaValidator(self._standalone(core)))

    def _standalone(self, core: Any) -> Any:
        return (
            core_schema.definitions_schema(core, self._definitions) if self._definitions else core
        )


def _as_json(data: Any) -> bytes | str:
    try:
        return to_json(data)
    except PydanticSerializationError:
        return json.dumps(data)  # a lone surrogate or deep nesting, which validation will name


def _first_origin(nodes: tuple[Any, ...]) -> CoreOrigin | None:
    return next((node[ORIGIN] for node in nodes if isinstance(node, dict) and ORIGIN in node), None)


def _converted(validator: SchemaValidator, scalar: Any) -> Any:
    if isinstance(scalar, (dict, list)):
        return scalar
    try:
        return validator.validate_json(json.dumps(scalar))
    except ValidationError:
        return None


def _without_default_nulls(value: Any, layout: Shape) -> Any:
    if not isinstance(value, (dict, list)):
        return value
    branches = layout.branches_for(value)
    if isinstance(value, list):
        children = (layout.child_among(branches, index) for index in range(len(value)))
        return list(map(_without_default_nulls, value, children))
    kept = {}
    for key, member in value.items():
        child = layout.child_among(branches, key)
        if member is not None or not _null_means_default(child):
            kept[key] = _without_default_nulls(member, child)
    return kept


def _null_means_default(layout: Shape) -> bool:
    nullable = [b for b in layout.branches if "null" in b.types and not b.keyword("format")]
    return bool(nullable) and all(branch.keyword(MEANS_DEFAULT) for branch in nullable)
