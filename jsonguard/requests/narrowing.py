"""Rewrites the JSON Schema that pydantic gives into one that an API takes."""

from dataclasses import dataclass
from typing import Any

from ..excerpts import dotted
from ..grammar.repairs import Path
from .nodes import has_type, is_typed, walk
from .strict_mode import ANTHROPIC, BEDROCK, OPENAI, Dialect, looks_around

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
    return schema


@dataclass(frozen=True)
class Narrowing:
    """Writes a schema in a strict dialect. What it leaves out is checked when the call is back."""

    dialect: Dialect
    null_for_default: bool  # whether a field with a default is required and nullable, or optional

    def of(self, node: Any, path: Path = ()) -> dict[str, Any]:
        """The strict form of `node`. Raises `InexpressibleError` if it has none."""
        if not isinstance(node, dict) or not is_typed(node):
            raise InexpressibleError(path, "It may be any value; give it a type.")
        for keyword in node.keys() & _INEXPRESSIBLE:
            raise InexpressibleError(path, f"It needs {keyword}; use a simpler type.")
        strict = {key: node[key] for key in ("type", "description", "enum") if key in node}
        strict |= self._constraints(node)
        if "const" in node:
            strict["enum"] = [node["const"]]
        if branches := node.get("anyOf", node.get("oneOf")):
            strict["anyOf"] = [self.of(branch, path) for branch in branches]
        if "$ref" in node:
            strict = self._reference(node["$ref"], strict)
        if has_type(node, "object"):
            strict = {"type": "object", **strict, **self._object(node, path)}
        if has_type(node, "array"):
            strict["items"] = self._items(node, path)
        if "$defs" in node:
            strict["$defs"] = {name: self.of(one, (name,)) for name, one in node["$defs"].items()}
        return strict

    def _reference(self, target: str, siblings: dict[str, Any]) -> dict[str, Any]:
        """A reference stands alone. Anthropic, which allows few unions, takes a description."""
        allowed = {"description"} if self.dialect is ANTHROPIC else set()
        if siblings.keys() <= allowed:
            return {**siblings, "$ref": target}
        return {**siblings, "anyOf": [{"$ref": target}]}

    def _constraints(self, node: dict[str, Any]) -> dict[str, Any]:
        """Those that the dialect takes. The description tells of those that only OpenAI takes."""
        kept, told = {}, []
        for keyword in filter(node.__contains__, _CONSTRAINTS):
            # Anthropic takes only some regular expressions, so its own SDK sends none.
            is_risky = keyword == "pattern" and self.dialect in (ANTHROPIC, BEDROCK)
            if not is_risky and self.dialect.remedy(keyword, node[keyword]) is None:
                kept[keyword] = node[keyword]
            elif OPENAI.remedy(keyword, node[keyword]) is None:
                told.append(f"{keyword}: {node[keyword]}")
        if told:
            kept["description"] = f"{node.get('description', '')} ({', '.join(told)})".lstrip()
        return kept

    def _object(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        if "properties" not in node or node.get("additionalProperties", False) is not False:
            raise InexpressibleError(path, "Its keys are open; use a model, or a list of pairs.")
        properties, required = {}, []
        for name, member in node["properties"].items():
            properties[name] = self.of(member, (*path, name))
            if name in node.get("required", ()):
                required.append(name)
            elif self.null_for_default:
                required.append(name)
                properties[name] = _or_null(properties[name])
        return {"properties": properties, "required": required, "additionalProperties": False}

    def _items(self, node: dict[str, Any], path: Path) -> dict[str, Any]:
        positions = [*node.get("prefixItems", ()), *([node["items"]] if "items" in node else ())]
        if any(position != positions[0] for position in positions):
            raise InexpressibleError(path, "It is a tuple of different types; use a model.")
        return self.of(positions[0] if positions else True, path)


def _or_null(node: dict[str, Any]) -> dict[str, Any]:
    described = {"description": node.pop("description")} if "description" in node else {}
    branches = node["anyOf"] if node.keys() == {"anyOf"} else [node]
    null = {"type": "null"}
    return {**described, "anyOf": branches if null in branches else [*branches, null]}
