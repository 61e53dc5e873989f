"""Rewrites a JSON Schema in the subset that a vendor takes, with or without strict mode."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ..excerpts import dotted
from ..grammar.repairs import Path
from .strict_mode import (
    ANTHROPIC,
    BEDROCK,
    DEFINITIONS,
    OPENAI,
    Dialect,
    has_type,
    is_typed,
    looks_around,
    walk,
)

# How a strict schema has a field that may be left out: required but nullable, still optional, or
# required as it is.
Omission: TypeAlias = Literal["null", "optional", "required"]

_CONSTRAINTS = (
    "pattern format multipleOf minimum maximum exclusiveMinimum exclusiveMaximum "
    "minItems maxItems minLength maxLength"
).split()
_INEXPRESSIBLE = ("allOf", "not", "if", "dependentRequired", "dependentSchemas")


class InexpressibleError(ValueError):
    """Says where a schema has something that strict mode cannot express, and why."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"at {dotted(path)}: {reason}")


def plain(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema, changed in place, without what only costs tokens or gets a request refused."""
    node: Any
    for _, node in walk(schema):
        for keyword in node.keys() & {"title", "discriminator"}:
            del node[keyword]
        if looks_around(node.get("pattern")):
            del node["pattern"]
        if has_type(node, "array"):
            node.setdefault("items", {})
    return schema


@dataclass(frozen=True)
class Narrowing:
    """Writes a schema in a strict dialect. What it leaves out is checked when the call is back."""

    dialect: Dialect
    omission: Omission

    def of(self, node: Any, path: Path = ()) -> dict[str, Any]:
        """The strict form of `node`. Raises `InexpressibleError` if it has none."""
        if not isinstance(node, dict) or not is_typed(node):
            raise InexpressibleError(path, "It may be any value; give it a type.")
        if len(node.get("allOf", ())) == 1 and isinstance(node["allOf"][0], dict):
            # Older drafts put a description beside a reference in this way.
            beside = {key: value for key, value in node.items() if key != "allOf"}
            if not is_typed(beside):
                return self.of(node["allOf"][0] | beside, path)
        for keyword in node.keys() & _INEXPRESSIBLE:
            raise InexpressibleError(path, f"It needs {keyword}; use a simpler type.")
        strict = {key: node[key] for key in ("type", "description", "enum") if key in node}
        strict = self._with_constraints(strict, node)
        if "const" in node:
            strict["enum"] = [node["const"]]
        if self.dialect.refuses_literals(strict.get("enum")):
            options = json.dumps(strict.pop("enum"), ensure_ascii=False)
            strict = {"type": "string"} | _telling(strict, f"one of {options}")
        if branches := node.get("anyOf", node.get("oneOf")):
            strict["anyOf"] = [self.of(branch, path) for branch in branches]
        if "$ref" in node:
            strict = self._reference(node["$ref"], strict)
        if has_type(node, "object"):
            strict = {"type": "object", **strict, **self._object(node, path)}
        if has_type(node, "array"):
            strict["items"] = self._items(node, path)
        for keyword in filter(node.__contains__, DEFINITIONS):
            strict[keyword] = {name: self.of(one, (name,)) for name, one in node[keyword].items()}
        return strict

    def _reference(self, target: str, siblings: dict[str, Any]) -> dict[str, Any]:
        """A reference stands alone. Anthropic, which allows few unions, takes a description."""
        allowed = {"description"} if self.dialect is ANTHROPIC else set()
        if siblings.keys() <= allowed:
            return {**siblings, "$ref": target}
        return {**siblings, "anyOf": [{"$ref": target}]}

    def _with_constraints(self, strict: dict[str, Any], node: dict[str, Any]) -> dict[str, Any]:
        """Those that the dialect takes. The description tells of those that only OpenAI takes."""
        told = []
        for keyword in filter(node.__contains__, _CONSTRAINTS):
            # Anthropic takes only some regular expressions, so its own SDK sends none.
            is_risky = keyword == "pattern" and self.dialect in (ANTHROPIC, BEDROCK)
            if not is_risky and self.dialect.remedy(keyword, node[keyword]) is None:
                strict[keyword] = node[keyword]
            elif OPENAI.remedy(keyword, node[keyword]) is None:
                told.append(f"{keyword}: {node[keyword]}")
        return _telling(strict, ", ".join(told)) if told else strict

    def _object(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        if "properties" not in node or node.get("additionalProperties", False) is not False:
            raise InexpressibleError(path, "Its keys are open; use a model, or a list of pairs.")
        properties, required = {}, []
        for name, member in node["properties"].items():
            properties[name] = self.of(member, (*path, name))
            # A constant that is its own default is a union's tag, and null would name no branch.
            is_tag = "default" in member and member.get("const", ...) == member["default"]
            if is_tag or name in node.get("required", ()):
                required.append(name)
            elif self.omission == "null":
                required.append(name)
                properties[name] = _or_null(properties[name])
            elif self.omission == "required":
                required.append(name)
                properties[name] = _with_default(properties[name], member, (*path, name))
        return {"properties": properties, "required": required, "additionalProperties": False}

    def _items(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        rest = node.get("items", [])
        positions = [*node.get("prefixItems", ()), *(rest if isinstance(rest, list) else [rest])]
        if any(position != positions[0] for position in positions):
            raise InexpressibleError(path, "It is a tuple of different types; use a model.")
        return self.of(positions[0] if positions else True, path)


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    described = {"description": node.pop("description")} if "description" in node else {}
    branches = node["anyOf"] if node.keys() == {"anyOf"} else [node]
    null = {"type": "null"}
    return {**described, "anyOf": branches if null in branches else [*branches, null]}


def _with_default(strict: dict[str, Any], node: dict[str, Any], path: Path) -> dict[str, Any]:
    """An optional field can be required only if the model has a way to say nothing in it."""
    if node.get("default") is not None:
        alone = {"anyOf": [strict]} if "$ref" in strict else strict
        return _telling(alone, f"default: {json.dumps(node['default'], ensure_ascii=False)}")
    branches = [node, *node.get("anyOf", ())]
    if not any(has_type(one, "null") or has_type(one, "array") for one in branches):
        raise InexpressibleError(path, "It is optional, and has no default; allow null.")
    return strict


def _telling(node: dict[str, Any], words: str) -> dict[str, Any]:
    """The schema with these words in its description, since no keyword may say them."""
    return node | {"description": f"{node.get('description', '')} ({words})".lstrip()}
