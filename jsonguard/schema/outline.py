"""Outlines a pydantic core schema as a JSON Schema that admits at least what pydantic does.

pydantic's own JSON Schema will not do: it describes the intended input, but a validator, a second
alias or `str_strip_whitespace` accepts more. Here, whatever is not known to be exact is left open.
"""

from enum import Enum
from typing import Any, NamedTuple

from .shape import BEHIND_VALIDATOR, Node

ORIGIN = "x-jsonguard-origin"
FIELD_NAMES = "x-jsonguard-names"  # each JSON key's attribute
MEANS_DEFAULT = "x-jsonguard-means-default"

_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_PLAIN = {"none": "null", "bool": "boolean", "int": "integer", "float": "number"}


class Origin(NamedTuple):
    core: Any
    config: dict[str, Any]


class Outline:
    def __init__(self, core: Any, config: dict[str, Any], null_means_default: bool) -> None:
        self._null_means_default = null_means_default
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
        return {**self._keywords(core, core.get("config", config)), ORIGIN: Origin(core, config)}

    def _keywords(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        kind = core["type"]
        if kind in _PLAIN:
            bounds = {_BOUNDS[k]: core[k] for k in _BOUNDS if type(core.get(k)) in (int, float)}
            return {"type": _PLAIN[kind], **bounds}
        if "schema" in core and kind not in ("json", "definitions"):
            return self._wrapper(core, config)
        match kind:
            case "any":
                return {}
            case "str":
                return _string(core, config)
            case "literal":
                return _options([getattr(one, "value", one) for one in core["expected"]])
            case "enum" if not _takes_other_values(core["cls"]):
                return _options([member.value for member in core["members"]])
            case "list" | "set" | "frozenset" | "tuple":
                return self._array(core, config)
            case "dict":
                values = self._node(core.get("values_schema"), config)
                return {"type": "object", "additionalProperties": values}
            case "model-fields" | "typed-dict" | "dataclass-args":
                return self._object(core, config)
            case "union":
                choices = [one[0] if isinstance(one, tuple) else one for one in core["choices"]]
                return {"anyOf": [self._node(one, config) for one in choices]}
            case "tagged-union":
                choices = list({id(one): one for one in core["choices"].values()}.values())
                return {"anyOf": [self._node(one, config) for one in choices]}
            case "definition-ref" if core["schema_ref"] in self._numbers:
                return {"$ref": f"#/$defs/{self._numbers[core['schema_ref']]}"}
        return {"format": kind}  # a date, a URL, a decimal: anything may fit, but not as free text

    def _wrapper(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        inner = self._node(core["schema"], config)
        if core["type"] == "nullable":
            return {"anyOf": [inner, {"type": "null"}]}
        is_transparent = core["type"] in ("default", "function-after", "model", "dataclass")
        if (
            is_transparent
            and not core.get("custom_init")
            and core.get("on_error", "raise") == "raise"
        ):
            return {"allOf": [inner]}
        return {BEHIND_VALIDATOR: inner}

    def _array(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        node: dict[str, Any] = {"type": "array"}
        if core["type"] == "tuple":
            first = [self._node(one, config) for one in core["items_schema"]]
            repeats = core.get("variadic_item_index")
            if repeats is None:
                node |= {"prefixItems": first, "items": False}
            elif len(first) == 1:
                node["items"] = first[0]
            return node
        node["items"] = items = self._node(core.get("items_schema"), config)
        # A set, or an item that may omit itself, can end up shorter than it was written.
        keeps_length = core["type"] == "list" and (items is True or BEHIND_VALIDATOR not in items)
        if "max_length" in core and keeps_length:
            node["maxItems"] = core["max_length"]
        if "min_length" in core:
            node["minItems"] = core["min_length"]
        return node

    def _object(self, core: Any, config: dict[str, Any]) -> dict[str, Any]:
        fields = core["fields"]
        named = fields if isinstance(fields, dict) else {one["name"]: one for one in fields}
        by_name = config.get("validate_by_name") or config.get("populate_by_name")
        node: dict[str, Any] = {"type": "object", "properties": {}, "required": [], FIELD_NAMES: {}}
        has_one_key_a_field = True
        for name, field in named.items():
            key = field.get("validation_alias", name)
            if not isinstance(key, str):
                key, has_one_key_a_field = name, False
            elif key != name and (by_name or config.get("validate_by_alias") is False):
                has_one_key_a_field = False
            member = self._node(field["schema"], config)
            if field["schema"]["type"] != "default":
                if field.get("required", core.get("total", True)) and field.get("init", True):
                    node["required"].append(key)
            elif self._null_means_default:
                member = {"anyOf": [member, {"type": "null", MEANS_DEFAULT: True}]}
            node["properties"][key] = member
            node[FIELD_NAMES][key] = name
        if core.get("extra_behavior", config.get("extra_fields_behavior")) == "forbid":
            node["additionalProperties"] = False
        return node if has_one_key_a_field else {"type": "object", BEHIND_VALIDATOR: node}


def _string(core: Any, config: dict[str, Any]) -> dict[str, Any]:
    if core.get("coerce_numbers_to_str", config.get("coerce_numbers_to_str")):
        return {"type": ["string", "number"]}
    node: dict[str, Any] = {"type": "string"}
    if "pattern" in core:
        node["format"] = "pattern"
    if not core.get("strip_whitespace", config.get("str_strip_whitespace")):
        limits = {"minLength": core.get("min_length"), "maxLength": core.get("max_length")}
        node |= {name: limit for name, limit in limits.items() if limit is not None}
    return node


def _takes_other_values(enum: type[Enum]) -> bool:
    return any("_missing_" in vars(base) for base in enum.__mro__ if base is not Enum)


def _options(values: list[Any]) -> dict[str, Any]:
    is_json = all(type(value) in (str, int, float, bool, type(None)) for value in values)
    return {"enum": values} if is_json else {"format": "enum"}
