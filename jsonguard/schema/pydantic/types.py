"""Any type that pydantic accepts, validated in JSON mode.

pydantic's lax mode turns "007" into 7 and "yes" into True without a word. Its strict mode refuses
harmless input, such as 1.0 for an int, or a date that a validator has passed on. So lax mode gets a
value only after the type's outline has found every JSON type in it to be right.
"""

from __future__ import annotations

import json
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import (
    PydanticSerializationError,
    SchemaValidator,
    ValidationError,
    core_schema,
    to_json,
)

from ...grammar.repairs import Path
from ..base import FitOptions, Schema
from ..coercion import coerce, name_at
from ..digits import InexactNumberError, may_round_a_decimal, with_exact_numbers
from ..fit import MAX_VIOLATIONS, Coerced, Fit, with_repaired_parts
from ..floats import EXACT_INTEGERS, largest_float
from ..losses import Loss, find_losses, fits, has_loss
from ..shape import Branch, Shape, Shapes, Sketcher
from ..subschemas import FIELD_NAMES, HOLDS_JSON, MEANS_DEFAULT
from ..validators import Validators
from .cores import confuses_booleans, has_choices, is_lazy, runs_user_code
from .errors import is_from_a_validator, raise_if_too_deep, reached_unchanged, violations_of
from .outline import ORIGIN, CoreOrigin, Outline
from .sketches import ObjectSketcher

_ALREADY_TYPED = frozenset({"any", "none", "bool", "int", "str", "nullable", "default", "union"})
# pydantic builds types such as `Path` and `SecretStr` from one of these around a plain string.
_COMPOSITE = frozenset({"lax-or-strict", "json-or-python"})


class PydanticType(Schema):
    """A pydantic type, or one part of it."""

    makes_objects = True

    def __init__(self, validator: Any, origin: CoreOrigin, null_means_default: bool) -> None:
        outline = Outline(origin.core, origin.config, null_means_default)
        validators = Validators(outline.document, formats=outline.formats)
        layouts = Shapes(validators, behind_validators=True, make_sketcher=self._make_sketcher)
        super().__init__(Shapes(validators).root, layouts.root)
        self.reads_digits |= outline.has_decimals
        self._outline = outline
        self._validate_json = validator.validate_json
        self._has_choices = has_choices(origin.core)
        # Where even strict mode lets a wrong type through, only the outline can refuse it.
        self._strict_mode_misses = is_lazy(origin.core) or confuses_booleans(origin.core)
        # pydantic explains every branch of every union, which is exponential under recursion.
        self._has_costly_errors = self._has_choices and validators.is_recursive
        # Asking pydantic first is quickest, but a failed try would run the user's validators.
        self._asks_outline_first = (
            self._strict_mode_misses
            or self._has_costly_errors
            or outline.has_parts_behind_validators
            or runs_user_code(origin.core)
        )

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

    def fit(self, data: Any, options: FitOptions, source: str | None = None, text: str = "") -> Fit:
        """See `Schema.fit`."""
        text = source or text
        is_lossy = options.may_repair and has_loss(data, self.shape)
        strict = None
        if not (is_lossy or self._asks_outline_first):
            strict = self._validate(data, options, source, text, strict=True)
            if strict.ok:
                return strict
        if not is_lossy and self.shape.validator.accepts(data):
            if strict is not None:
                return self._validate(data, options, source, text)
            return self._validate_well_typed(data, options, source, text)
        coerced = self._repair(data, options) if options.may_repair else None
        if coerced is None:
            return self._misfit(data, options, text, is_lossy, strict)
        repaired = coerced.value
        if fits(repaired, self.shape):
            return self._validate_well_typed(repaired, options, None, text).after(coerced)
        is_lossy = has_loss(repaired, self.shape)
        return self._misfit(repaired, options, text, is_lossy, None).after(coerced)

    def _misfit(
        self, data: Any, options: FitOptions, text: str, is_lossy: bool, strict: Fit | None
    ) -> Fit:
        """The verdict on data that the outline refuses, in pydantic's words where that will do."""
        if not (is_lossy or self._has_costly_errors):
            strict = strict or self._validate(data, options, None, text, strict=True)
            if not (strict.ok and self._strict_mode_misses):
                return strict
        return self._refusal_by_shape(data, self.shape)

    def _validate_well_typed(
        self, data: Any, options: FitOptions, source: str | None, text: str
    ) -> Fit:
        """Validate data that the outline accepts."""
        if options.may_repair and self._outline.has_parts_behind_validators:
            losses = list(find_losses(data, self.layout))
            if losses:
                return self._validate_doubtful(data, options, source, text, losses)
        if self._has_choices:
            # Lax mode may pick the branch of a union that it has to convert the value for.
            strict = self._validate(data, options, source, text, strict=True)
            if strict.ok or strict.value is None or is_from_a_validator(strict.value):
                return strict
        return self._validate(data, options, source, text)

    def _validate_doubtful(
        self, data: Any, options: FitOptions, source: str | None, text: str, losses: list[Loss]
    ) -> Fit:
        """Validate data that has these losses, unless the user's validators see to them.

        A trial run shows which of them a validator passes on as it found them.
        """
        has_objects = any(isinstance(loss.value, dict) for loss in losses)
        extra: Literal["forbid"] | None = "forbid" if has_objects else None
        trial = self._validate(data, options, source, text, strict=True, extra=extra)
        failure = trial.value if isinstance(trial.value, ValidationError) else None
        reached = reached_unchanged(losses, failure, data)
        if not reached:
            # A validator that catches errors must not take a harmless "7" for one.
            is_harmless = has_objects or any(self._repaired(one, options) for one in losses)
            if trial.ok and not is_harmless:
                return trial
            return self._validate(data, options, source, text)
        objects = [loss for loss in reached if isinstance(loss.value, dict)]
        repairs: dict[Path, Coerced] = {}
        for loss in objects or reached:
            if not any(loss.path[:length] in repairs for length in range(len(loss.path) + 1)):
                if (coerced := self._repaired(loss, options)) is None:
                    violations = [one.violation for one in reached if one.path not in repairs]
                    return self._refusal(data, violations[:MAX_VIOLATIONS].copy)
                repairs[loss.path] = coerced
        repaired = with_repaired_parts(data, list(repairs.items()))
        if objects:
            return self._validate_well_typed(repaired.value, options, None, text).after(repaired)
        # The validators still get each scalar as it was written, and pydantic converts it alike.
        fit = self._validate(data, options, source, text)
        fit.data = repaired.value
        return fit.after(repaired)

    def _repaired(self, loss: Loss, options: FitOptions) -> Coerced | None:
        """The value as it would be repaired if no validator stood before it."""
        own = tuple(node for node in loss.branch.nodes if "type" in node or HOLDS_JSON in node)
        name = name_at(loss.path) if loss.path else options.name
        coerced = coerce(loss.value, self.shape.shapes.of([own]), name, self.tool)
        return coerced if coerced.is_changed and not coerced.needs_any(options.refused) else None

    def _validate(
        self,
        data: Any,
        options: FitOptions,
        source: str | None,
        text: str,
        strict: bool | None = None,
        extra: Literal["forbid"] | None = None,
    ) -> Fit:
        """One run of pydantic. If it fails, the `value` is its error."""
        given, outline = data, self._outline
        if outline.has_nulls_for_defaults and (source is None or "null" in source):
            given = _without_default_nulls(given, self.layout)
        try:
            # Only lax mode makes an integer of a float.
            if (outline.has_decimals and may_round_a_decimal(text)) or (
                not strict and (outline.has_json_strings or largest_float(given) >= EXACT_INTEGERS)
            ):
                exact = with_exact_numbers(given, self.layout, text)
                given = exact.value if exact.is_changed else given
            source = source if source and given is data else _as_json(given)
            value = self._validate_json(source, strict=strict, extra=extra, context=options.context)
        except InexactNumberError as error:
            return error.refusal(data)
        except ValidationError as error:
            raise_if_too_deep(error)
            return self._refusal(data, partial(violations_of, error, data), error)
        return Fit(value, data)

    def part(self, layout: Shape) -> Schema:
        """See `Schema.part`."""
        origins = [origin for nodes in layout.sources if (origin := _first_origin(nodes))]
        if not origins or len(origins) < len(layout.sources):
            origins = [CoreOrigin(core_schema.any_schema(), {})]
        cores = [origin.core for origin in origins]
        core = self._outline.standalone(
            cores[0] if len(cores) == 1 else core_schema.union_schema(cores)
        )
        config: Any = origins[0].config
        validator = SchemaValidator(core, config)
        return PydanticType(
            validator, CoreOrigin(core, config), self._outline.has_nulls_for_defaults
        )

    def _make_sketcher(self, branch: Branch) -> Sketcher | None:
        cores = [origin.core for origin in branch.keyword(ORIGIN)]
        owner = next((core for core in cores if core["type"] in ("model", "dataclass")), None)
        if owner is not None and owner.get("root_model"):
            return ObjectSketcher(owner["cls"], True, None).sketch
        if owner is not None and (names := branch.keyword(FIELD_NAMES)):
            return ObjectSketcher(
                owner["cls"], issubclass(owner["cls"], BaseModel), names[0]
            ).sketch
        if branch.types <= {"array", "object"}:
            return None  # its entries are typed one by one
        for core in cores:
            if core["type"] in _COMPOSITE and not runs_user_code(core):
                return self._scalar_sketcher(core)
        if not cores or cores[-1]["type"] in _ALREADY_TYPED or "function" in cores[-1]:
            return None
        return self._scalar_sketcher(cores[-1])

    def _scalar_sketcher(self, core: Any) -> Sketcher:
        return partial(_converted, SchemaValidator(self._outline.standalone(core)))


def _as_json(data: Any) -> str:
    try:
        return to_json(data).decode()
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
