"""Reads each vendor's tool definitions as names and JSON Schemas."""

from collections.abc import Iterator, Mapping
from typing import Any


def read_tool(tool: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The name and the JSON Schema of each function that one entry of `tools` declares."""
    declarations = tool.get("function_declarations", tool.get("functionDeclarations"))
    for definition in declarations or [tool.get("function") or tool.get("toolSpec") or tool]:
        if "name" in definition:
            yield definition["name"], _parameters(definition)
        elif definition.get("type", "function") == "function":
            raise ValueError(f"a tool definition has no name; its keys are {list(definition)}")
        # Otherwise it is a built-in such as web search, which the provider runs itself.


def _parameters(definition: Mapping[str, Any]) -> Any:
    if "inputSchema" in definition:
        return definition["inputSchema"].get("json", definition["inputSchema"])
    for key in ("input_schema", "parameters_json_schema", "parametersJsonSchema"):
        if key in definition:
            return definition[key]
    return _from_openapi(definition.get("parameters"))


def _from_openapi(node: Any) -> Any:
    """Gemini writes its types in capitals, and `nullable` for a union with null."""
    if isinstance(node, list):
        return [_from_openapi(item) for item in node]
    if not isinstance(node, Mapping):
        return node
    converted = {key: _from_openapi(value) for key, value in node.items()}
    kind = node.get("type")
    if isinstance(kind, str) and kind.isupper():
        converted["type"] = [kind.lower(), "null"] if node.get("nullable") else kind.lower()
    return converted
