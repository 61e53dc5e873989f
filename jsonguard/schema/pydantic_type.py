"""Any type that pydantic accepts, validated in JSON mode."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter
from pydantic_core import SchemaValidator, ValidationError, core_schema

from ..grammar.repairs import Path
from .base import MAX_VIOLATIONS, Invalid, Schema, Violation
from .coercion import coerce
from .outline import FIELD_NAMES, MEANS_DEFAULT, ORIGIN, Origin, Outline
from .shape import Branch, Shape, Shapes

_ALREADY_TYPED = frozenset({"any", "none", "bool", "int", "str", "nullable", "default", "union"})


class PydanticType(Schema):
    makes_objects = True

    def __init__(self, validator: Any, origin: Origin, null_means_default: bool) -> None:
        self._validator = validator
        self._null_means_default = null_means_default
        outline = Outline(origin.core, origin.config, null_means_default)
        self._definitions = outline.definitions
        self._sketchers: dict[Branch, Callable[[Any], Any]] = {}
        self.shape = Shapes(outline.document).root
        self.layout = Shapes(outline.document, behind_validators=True).root

    @classmethod
    def compile(cls, annotation: Any, *, null_means_default: bool = False) -> PydanticType:
        """With `null_means_default`, read null as strict mode's way to leave a field out."""
        try:
            adapter = TypeAdapter(annotation)
            adapter.rebuild()
        except (PydanticUserError, NameError) as error:
            reason = str(error).partition("\n")[0]
            raise TypeError(f"pydantic cannot validate {annotation!r}: {reason}") from error
        return cls(adapter.validator, Origin(adapter.core_schema, {}), null_means_default)

    def validate(self, data: Any, source: str | None = None) -> Any:
        if self._null_means_default:
            data, source = _without_default_nulls(data, self.layout), None
        source = source or json.dumps(data)
        try:
            return self._validator.validate_json(source, strict=True)
        except ValidationError as error:
            failure = error
        # Lax mode would turn "007" into 7 and "yes" into True, unreported. It gets its say only
        # when the JSON types are right: for 1.0 as an int, or a date after a validator.
        outcome = coerce(data, self.shape)
        if outcome.may_fit and not outcome.coercions:
            try:
                return self._validator.validate_json(source)
            except ValidationError as error:
                failure = error
        return Invalid(lambda: _violations(failure, data))

    def part(self, layout: Shape) -> Schema:
        origins = [origin for nodes in layout.sources if (origin := _first_origin(nodes))]
        if not origins or len(origins) < len(layout.sources):
            origins = [Origin(core_schema.any_schema(), {})]
        cores = [origin.core for origin in origins]
        core = self._standalone(cores[0] if len(cores) == 1 else core_schema.union_schema(cores))
        config: Any = origins[0].config
        validator = SchemaValidator(core, config)
        return PydanticType(validator, Origin(core, config), self._null_means_default)

    def sketch(self, value: Any, branch: Branch) -> Any:
        if branch not in self._sketchers:
            self._sketchers[branch] = self._sketcher(branch)
        return self._sketchers[branch](value)

    def _sketcher(self, branch: Branch) -> Callable[[Any], Any]:
        cores = [origin.core for origin in branch.keyword(ORIGIN)]
        owner = next((core for core in cores if core["type"] in ("model", "dataclass")), None)
        if owner is not None and owner.get("root_model"):
            return lambda value: _instance(owner["cls"], {"root": value}, {"root"})
        if owner is not None and (names := branch.keyword(FIELD_NAMES)):
            return partial(_sketch_object, owner["cls"], names[0])
        if not cores or cores[-1]["type"] in _ALREADY_TYPED or "function" in cores[-1]:
            return lambda value: value
        return partial(_sketch_scalar, SchemaValidator(self._standalone(cores[-1])))

    def _standalone(self, core: Any) -> Any:
        return (
            core_schema.definitions_schema(core, self._definitions) if self._definitions else core
        )


def _first_origin(nodes: tuple[Any, ...]) -> Origin | None:
    return next((node[ORIGIN] for node in nodes if isinstance(node, dict) and ORIGIN in node), None)


def _sketch_scalar(validator: SchemaValidator, value: Any) -> Any:
    if isinstance(value, (dict, list)):
        return value
    try:
        return validator.validate_json(json.dumps(value))
    except ValidationError:
        return None


def _sketch_object(cls: Any, names: dict[str, str], members: Any) -> Any:
    if not isinstance(members, dict):
        return members
    fields, given = dict.fromkeys(names.values()), set()
    for key, member in members.items():
        if (name := names.get(key, key)) in fields:
            fields[name] = member
            given.add(name)
    return _instance(cls, fields, given)


def _instance(cls: Any, fields: dict[str, Any], given: set[str]) -> Any:
    """An instance made the way unpickling does, so that none of the class's own code runs."""
    instance = cls.__new__(cls)
    if isinstance(instance, BaseModel):
        instance.__setstate__({"__dict__": fields, "__pydantic_fields_set__": given})
    else:
        for name, value in fields.items():
            object.__setattr__(instance, name, value)
    return instance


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


def _violations(failure: ValidationError, data: Any) -> list[Violation]:
    errors = failure.errors(include_url=False, include_context=False, include_input=False)
    return [
        Violation(_path_in(data, error["loc"], "missing" in error["type"]), error["msg"])
        for error in errors[:MAX_VIOLATIONS]
    ]


def _path_in(data: Any, location: Path, is_missing: bool) -> Path:
    """pydantic's location without the labels that it adds for the branches of unions."""
    path: list[str | int] = []
    for number, step in enumerate(location, 1):
        in_list = isinstance(data, list) and isinstance(step, int) and step < len(data)
        if in_list or (isinstance(data, dict) and step in data):
            data = data[step]
            path.append(step)
        elif is_missing and number == len(location):
            path.append(step)
    return tuple(path)
