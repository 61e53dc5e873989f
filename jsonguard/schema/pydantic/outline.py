"""Outlines a pydantic core schema as a JSON Schema that admits at least what pydantic does.

pydantic's own JSON Schema will not do: it describes the intended input, but a validator, a second
alias or `str_strip_whitespace` accepts more. Here, whatever is not known to be exact is left open.
The one thing that an outline refuses on purpose is a lax conversion between JSON types.
"""

from collections.abc import Callable
from enum import Enum
from functools import cache, partial
from itertools import combinations
from math import isfinite
from typing import Any, NamedTuple

from pydantic_core import SchemaValidator, ValidationError, core_schema, to_json

from ...grammar.repairs import Path
from ..spelling import grouped
from ..subschemas import (
    ANY_OF_KEYS,
    BEHIND_VALIDATOR,
    EXACT_NUMBER,
    FIELD_NAMES,
    HOLDS_JSON,
    LOSS_CHECK,
    LOSS_CHECK_BEHIND_VALIDATOR,
    MEANS_DEFAULT,
)
from ..validators import Formats, Node
from .conversions import JSON_TYPE_OF, TIME_CHECKS, alias_check, boolean_check, key_check, lax_check
from .cores import choices_of, is_pydantics_own, runs_user_code

# Holds a `CoreOrigin`. A note on a subschema that is not JSON is a tuple, which validators skip.
ORIGIN = "x-jsonguard-origin"

_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
# Core schemas that hand the raw value to another, and the key that holds the other.
_PASSING_ON = {
    **dict.fromkeys(("default", "function-after", "model", "dataclass", "custom-error"), "schema"),
    "json-or-python": "json_schema",
    "lax-or-strict": "lax_schema",
    "call": "arguments_schema",
}

_STRING_CHANGES = ("strip_whitespace", "to_lower", "to_upper")


class CoreOrigin(NamedTuple):
    """The core schema that a subschema stands for, and the settings that apply to it."""

    core: Any
    config: dict[str, Any]


class Outline:
    """One core schema's outline, in `document`."""

    def __init__(self, core: Any, config: dict[str, Any], null_means_default: bool) -> None:
        self._null_means_default = null_means_default
        self.has_nulls_for_defaults = False
        self.has_decimals = False
        self.has_json_strings = False
        self.has_parts_behind_validators = False
        self.formats: Formats = {}  # the test for each `format` that the document names
        self.definitions: list[Any] = core["definitions"] if core["type"] == "definitions" else []
        self._numbers = {one["ref"]: str(n) for n, one in enumerate(self.definitions)}
        self.document = {
            "allOf": [self._node(core["schema"] if self.definitions else core, config)],
            "$defs": {
                self._numbers[one["ref"]]: self._node(one, config) for one in self.definitions
            },
        }

    def _node(self, core: Any, config: dict[str, Any]) -> Node:
        if core is None:
            return True
        return {
            **self._keywords(core, core.get("config", config)),
            ORIGIN: CoreOrigin(core, config),
        }

    def _keywords(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        """What the subschema says, for each type of core schema."""
        match kind := core["type"]:
            case "any":
                return {}
            case "none":
                return {"type": "null"}
            case "bool" | "int" | "float":
                return _number_or_boolean(core)
            case "str":
                return self._string(core, config)
            case "uuid" | "url" | "multi-host-url" | "bytes":
                return self._formatted("string", core, config)
            case "date" | "time" | "datetime" | "timedelta" | "decimal" | "fraction" | "complex":
                return self._formatted(["string", "number"], core, config)
            case "json":
                self.has_json_strings = True
                return {"format": "json", HOLDS_JSON: self._node(core.get("schema"), config)}
            case "literal":
                return _options([getattr(one, "value", one) for one in core["expected"]])
            case "enum" if not _takes_other_values(core["cls"]):
                return _options([member.value for member in core["members"]])
            case "list" | "set" | "frozenset" | "deque" | "generator":
                return self._array(core, config)
            case "tuple":
                return self._tuple(core, config)
            case "named-tuple" | "arguments":
                return self._named_tuple(core, config)
            case "dict" | "frozendict" | "ordered-dict" | "counter":
                return self._mapping(core, config)
            case "model-fields" | "typed-dict" | "dataclass-args":
                return self._object(core["fields"], core, config)
            case "union" | "tagged-union":
                return {"anyOf": [self._node(one, config) for one in choices_of(core)]}
            case "chain":
                return {"allOf": [self._node(core["steps"][0], config)]}
            case "missing-sentinel":
                return {"allOf": [False]}
            case "definition-ref" if core["schema_ref"] in self._numbers:
                return {"$ref": f"#/$defs/{self._numbers[core['schema_ref']]}"}
            case _ if kind in _PASSING_ON or ("schema" in core and kind != "definitions"):
                return self._wrapper(core, config)
        return {"format": "unknown"}  # anything may fit, but a string here is not free text

    def _wrapper(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        kind = core["type"]
        inner = self._node(core[_PASSING_ON.get(kind, "schema")], config)
        if kind == "nullable":
            return {"anyOf": [inner, {"type": "null"}]}
        passes_on = kind in _PASSING_ON or (kind == "function-wrap" and is_pydantics_own(core))
        if passes_on and not core.get("custom_init") and core.get("on_error", "raise") == "raise":
            return {"allOf": [inner]} | ({"title": core["cls"].__name__} if "cls" in core else {})
        self.has_parts_behind_validators = True
        return {BEHIND_VALIDATOR: inner}

    def _formatted(self, types: Any, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        """A type that JSON lacks, and that pydantic reads from these JSON types."""
        kind = core["type"]
        node: dict[str, Any] = {"type": types, "format": self._format(core, config)}
        if kind in TIME_CHECKS:
            node[LOSS_CHECK] = TIME_CHECKS[kind]
        if kind == "decimal":
            node[EXACT_NUMBER] = self.has_decimals = True
        return node

    def _mapping(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        values = self._node(core.get("values_schema"), config)
        node: dict[str, Any] = {"type": "object", "additionalProperties": values}
        keys = core.get("keys_schema", {"type": "any"})
        if _converts_keys(keys, config) and not runs_user_code(keys):
            node[LOSS_CHECK] = key_check(self.standalone(keys), config, keys["type"])
        return node

    def standalone(self, core: Any) -> Any:
        """A part of the core schema, with the definitions that it may refer to."""
        return core_schema.definitions_schema(core, self.definitions) if self.definitions else core

    def _string(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        if core.get("coerce_numbers_to_str", config.get("coerce_numbers_to_str")):
            return {"type": ["string", "number"]}
        node: dict[str, Any] = {"type": "string"}
        if "pattern" in core:
            node["format"] = self._format(core, config)
        if not core.get("strip_whitespace", config.get("str_strip_whitespace")):
            limits = {"minLength": core.get("min_length"), "maxLength": core.get("max_length")}
            node |= {name: limit for name, limit in limits.items() if limit is not None}
        return node

    def _format(self, core: Any, config: dict[str, Any]) -> str:
        """The name of a new format, which takes the strings that `core` takes."""
        name = f"{core['type']}-{len(self.formats)}"
        self.formats[name] = _text_test(core, config)
        return name

    def _array(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        items = self._node(core.get("items_schema"), config)
        node: dict[str, Any] = {"type": "array", "items": items}
        # A set, or a list whose items may omit themselves, can end up shorter than it was written.
        keeps_length = core["type"] == "list" and (items is True or BEHIND_VALIDATOR not in items)
        if "max_length" in core and keeps_length:
            node["maxItems"] = core["max_length"]
        if "min_length" in core:
            node["minItems"] = core["min_length"]
        return node

    def _tuple(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        items = [self._node(one, config) for one in core["items_schema"]]
        repeats = core.get("variadic_item_index")
        if repeats is None:
            return _positions(items, False, core["items_schema"])
        rest = items[repeats] if repeats == len(items) - 1 else {"anyOf": items[repeats:]}
        return _positions(items[:repeats], rest, core["items_schema"][:repeats])

    def _named_tuple(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        """pydantic reads one from an array or from an object."""
        if "var_args_schema" in core or "var_kwargs_schema" in core:
            return {}
        fields = core["fields" if core["type"] == "named-tuple" else "arguments_schema"]
        cores = [field["schema"] for field in fields]
        as_array = _positions([self._node(one, config) for one in cores], False, cores)
        return {"anyOf": [as_array, self._object(fields, core, config)]}

    def _object(self, fields: Any, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        named = fields if isinstance(fields, dict) else {one["name"]: one for one in fields}
        members: dict[Path, list[Node]] = {}
        names: dict[str, str] = {}
        needed: list[list[str]] = []  # for each required field, the keys that can give it
        for name, field in named.items():
            paths = _paths_of(name, field, config)
            is_required = (
                field["schema"]["type"] != "default"
                and field.get("required", core.get("total", True))
                and field.get("init", True)
            )
            if is_required:
                needed.append(list(dict.fromkeys(str(path[0]) for path in paths)))
            for path in paths:
                member = self._node(field["schema"], config)
                if self._null_means_default and not is_required:
                    self.has_nulls_for_defaults = True
                    member = {"anyOf": [member, {"type": "null", MEANS_DEFAULT: True}]}
                members.setdefault(path, []).append(member)
            names |= {str(path[0]): name for path in paths if len(path) == 1}
            if all(len(path) > 1 for path in paths):
                names.setdefault(name, name)
        node: dict[str, Any] = {
            "type": "object",
            "properties": _properties(members),
            "required": list(dict.fromkeys(keys[0] for keys in needed if len(keys) == 1)),
            FIELD_NAMES: names,
            **_rules_for_aliases(names, needed),
        }
        extras = core.get("extra_behavior", config.get("extra_fields_behavior"))
        if extras == "forbid":
            node["additionalProperties"] = False
        elif extras == "allow":
            node["additionalProperties"] = self._node(core.get("extras_schema"), config)
        return node


def _number_or_boolean(core: Any) -> dict[str, Any]:
    bounds = {_BOUNDS[k]: core[k] for k in _BOUNDS if _is_finite_number(core.get(k))}
    kind = core["type"]
    return {"type": JSON_TYPE_OF[kind], **bounds, LOSS_CHECK_BEHIND_VALIDATOR: lax_check(kind)}


def _text_test(core: Any, config: Any) -> Callable[[str], bool]:
    """Whether pydantic reads a string as a date, a URL or the like. No code of the user's runs."""
    validator = cache(partial(SchemaValidator, core, config))

    def is_read(text: str) -> bool:
        try:
            validator().validate_json(to_json(text), strict=False)
        except ValidationError:
            return False
        return True

    return is_read


def _paths_of(name: str, field: Any, config: dict[str, Any]) -> list[Path]:
    """Every place in an object from which pydantic reads the field."""
    alias = field.get("validation_alias", field.get("alias"))
    if alias is None or config.get("validate_by_alias") is False:
        return [(name,)]
    paths = [[alias]] if isinstance(alias, str) else [alias] if isinstance(alias[0], str) else alias
    by_name = config.get("validate_by_name") or config.get("populate_by_name")
    return list(dict.fromkeys([*map(tuple, paths), *([(name,)] if by_name else [])]))


def _rules_for_aliases(names: dict[str, str], needed: list[list[str]]) -> dict[str, Any]:
    """A field with several keys must not get two values, and if it is required it must get one."""
    rules: dict[str, Any] = {}
    synonyms = grouped(names, names.__getitem__).values()
    if pairs := [pair for keys in synonyms for pair in combinations(keys, 2)]:
        rules[LOSS_CHECK] = alias_check(pairs)
    if choices := [keys for keys in needed if len(keys) > 1]:
        rules[ANY_OF_KEYS] = choices
        # As an `anyOf`, each of these would double the number of the shape's branches.
        rules["not"] = {"anyOf": [{"properties": dict.fromkeys(k, False)} for k in choices]}
    return rules


def _properties(members: dict[Path, list[Node]]) -> dict[str, Node]:
    """The schema of each key, from the schemas of the fields that read at or under it."""
    by_key: dict[str, list[Node]] = {}
    for path, nodes in members.items():
        node: Node = nodes[0] if len(nodes) == 1 else {"anyOf": nodes}
        for step in reversed(path[1:]):
            if isinstance(step, str):
                node = {"properties": {step: node}}
            else:
                node = {"prefixItems": [*[True] * step, node]} if step >= 0 else {}
        by_key.setdefault(str(path[0]), []).append(node)
    return {key: nodes[0] if len(nodes) == 1 else {"allOf": nodes} for key, nodes in by_key.items()}


def _positions(first: list[Node], rest: Node, cores: list[Any]) -> dict[str, Any]:
    node = {"type": "array", "items": rest, "minItems": sum(c["type"] != "default" for c in cores)}
    return node | {"prefixItems": first} if first else node


def _converts_keys(keys: Any, config: dict[str, Any]) -> bool:
    if keys["type"] != "str":
        return bool(keys["type"] != "any")
    return any(keys.get(name, config.get(f"str_{name}")) for name in _STRING_CHANGES)


def _is_finite_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and isfinite(value))


def _takes_other_values(enum: type[Enum]) -> bool:
    return any("_missing_" in vars(base) for base in enum.__mro__ if base is not Enum)


def _options(values: list[Any]) -> dict[str, Any]:
    is_json = all(type(v) in (str, bool, type(None)) or _is_finite_number(v) for v in values)
    if not is_json:
        return {"format": "enum"}
    checks = {LOSS_CHECK_BEHIND_VALIDATOR: boolean_check(values)} if {0, 1} & {*values} else {}
    return {"enum": values, **checks}
