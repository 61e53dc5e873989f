"""Where each API's request holds its messages, tools, output format and token limit.

These tables are all that the package knows about the shape of a request. A location is written as
keys joined by dots. Gemini takes each key in snake case or in camel case, so both are looked for.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

Keys: TypeAlias = tuple[str | int, ...]

_OPTIONAL_TOOL_CHOICES = ("auto", "none", "validated", "mode_unspecified")
_SNAKE_JOINT = re.compile(r"_([a-z])")


class Slot(NamedTuple):
    """Where a schema stands, in a request or in one entry of its tools."""

    field: str  # what holds all of it; empty for the entry itself
    type: str  # the "type" of that field, if it has one
    definition: str  # from the field to what holds the name and `strict`
    schema: str  # from the definition to the schema
    form: Literal["json", "text", "openapi"] = "json"  # how the schema is written


@dataclass(frozen=True, eq=False)
class RequestShape:
    """One API's request. Where a field lists several locations, we write to the first."""

    conversation: str
    token_limits: tuple[str, ...]
    stored_conversations: tuple[str, ...] = ()  # ids, with which the conversation may be left out
    formats: tuple[Slot, ...] = ()
    json_modes: Mapping[str, object] = field(default_factory=dict)  # settings that ask for any JSON
    tool_lists: tuple[str, ...] = ()
    tool_group: str = ""  # the key under which one entry lists several tools
    tool: Slot | None = None
    tool_choices: tuple[str, ...] = ()
    longest_name: int = 64
    name_symbols: str = "_-"  # what a tool's name may hold beside letters and digits
    strict_mode: Literal["openai", "anthropic", "bedrock"] | None = None


_FUNCTION = Slot("", "function", "function", "parameters")
_FLAT_FUNCTION = Slot("", "function", "", "parameters")

SHAPES: Mapping[str, RequestShape] = {
    "chat": RequestShape(
        conversation="messages",
        token_limits=("max_completion_tokens", "max_tokens"),
        formats=(
            Slot("response_format", "json_schema", "json_schema", "schema"),
            Slot("response_format", "", "", "schema"),  # llama.cpp
            Slot("json_schema", "", "", ""),  # llama.cpp
            Slot("guided_json", "", "", ""),  # vLLM
            Slot("structured_outputs", "", "", "json"),  # vLLM
            Slot("guided_json", "", "", "", "text"),
            Slot("structured_outputs", "", "", "json", "text"),
        ),
        json_modes={"response_format.type": "json_object", "structured_outputs.json_object": True},
        tool_lists=("tools", "functions"),
        tool=_FUNCTION,
        tool_choices=("tool_choice", "function_call"),
        strict_mode="openai",
    ),
    "responses": RequestShape(
        conversation="input",
        token_limits=("max_output_tokens",),
        stored_conversations=("conversation", "previous_response_id", "prompt.id"),
        formats=(Slot("text.format", "json_schema", "", "schema"),),
        json_modes={"text.format.type": "json_object"},
        tool_lists=("tools",),
        tool_group="tools",
        tool=_FLAT_FUNCTION,
        tool_choices=("tool_choice",),
        strict_mode="openai",
    ),
    "anthropic": RequestShape(
        conversation="messages",
        token_limits=("max_tokens",),
        formats=(
            Slot("output_config.format", "json_schema", "", "schema"),
            Slot("output_format", "json_schema", "", "schema"),
        ),
        tool_lists=("tools",),
        tool=Slot("", "", "", "input_schema"),
        tool_choices=("tool_choice",),
        longest_name=128,
        strict_mode="anthropic",
    ),
    # The SDK takes in `config` what the wire has in `generation_config` and at the top.
    "gemini": RequestShape(
        conversation="contents",
        token_limits=("config.max_output_tokens", "generation_config.max_output_tokens"),
        formats=(
            Slot("config.response_json_schema", "", "", ""),
            Slot("config.response_schema", "", "", "", "openapi"),
            Slot("generation_config.response_json_schema", "", "", ""),
            Slot("generation_config.response_schema", "", "", "", "openapi"),
        ),
        json_modes={
            "config.response_mime_type": "application/json",
            "generation_config.response_mime_type": "application/json",
        },
        tool_lists=("config.tools", "tools"),
        tool_group="function_declarations",
        tool=Slot("", "", "", "parameters_json_schema"),
        tool_choices=(
            "config.tool_config.function_calling_config",
            "tool_config.function_calling_config",
        ),
        longest_name=128,
        name_symbols="_.:-",
    ),
    "bedrock": RequestShape(
        conversation="messages",
        token_limits=("inferenceConfig.maxTokens", "inferenceConfig.max_new_tokens"),
        formats=(
            Slot(
                "outputConfig.textFormat", "json_schema", "structure.jsonSchema", "schema", "text"
            ),
        ),
        tool_lists=("toolConfig.tools",),
        tool=Slot("", "", "toolSpec", "inputSchema.json"),
        tool_choices=("toolConfig.toolChoice",),
        strict_mode="bedrock",
    ),
    "ollama": RequestShape(
        conversation="messages",
        token_limits=("options.num_predict",),
        formats=(Slot("format", "", "", ""),),
        json_modes={"format": "json"},
        tool_lists=("tools",),
        tool=_FUNCTION,
    ),
    "cohere": RequestShape(
        conversation="messages",
        token_limits=("max_tokens",),
        formats=(Slot("response_format", "json_object", "", "json_schema"),),
        json_modes={"response_format.type": "json_object"},
        tool_lists=("tools",),
        tool=_FUNCTION,
        tool_choices=("tool_choice",),
    ),
    "gemini_interactions": RequestShape(
        conversation="input",
        token_limits=("generation_config.max_output_tokens",),
        formats=(Slot("response_format", "text", "", "schema"),),
        json_modes={"response_format.mime_type": "application/json"},
        tool_lists=("tools",),
        tool=_FLAT_FUNCTION,
        tool_choices=("generation_config.tool_choice",),
    ),
    # These only complete a text: Ollama's generate, and the older models on Bedrock.
    "completions": RequestShape(
        conversation="prompt",
        token_limits=(
            "max_tokens",
            "max_gen_len",
            "max_new_tokens",
            "textGenerationConfig.maxTokenCount",
        ),
    ),
}


class Found(NamedTuple):
    """A tool or an output format that a request holds."""

    shape: RequestShape
    slot: Slot
    path: Keys  # to the definition
    name: Any
    is_strict: bool
    schema_path: Keys
    schema: Any  # None for a function without parameters


class ModelRequest(NamedTuple):
    """What a request asks of the model."""

    asks_for_json: bool
    schema: dict[str, Any] | None  # as a schema may be given to `Guard`
    tools: list[Any]  # the definitions, in the API's own form
    requires_call: bool


def read_request(body: Any) -> ModelRequest | None:
    """What a JSON body asks of a model, or None if it is no request for a model's reply."""
    if not isinstance(body, dict) or _conversation_key(body) is None:
        return None
    if isinstance(formats := body.get("response_format"), list):
        # Gemini's Interactions take a format for each medium.
        text_format = next((one for one in formats if find(one, "type")[1] == "text"), None)
        body = body | {"response_format": text_format}
    schema, asks_for_json = None, False
    if not _FORMAT_KEYS.isdisjoint(body):
        schema = next(map(_schema_to_check, formats_in(body)), None)
        asks_for_json = schema is not None or any(json_modes_in(body))
    lists = (find(body, location)[1] for location in _TOOL_LISTS)
    tools = [tool for entries in lists if isinstance(entries, list) for tool in entries]
    return ModelRequest(asks_for_json, schema, tools, bool(tools) and _requires_call(body))


def for_next_attempt(
    body: dict[str, Any],
    messages: Sequence[Any],
    budget: Callable[[int], int],
    *,
    keep_format: bool = True,
) -> dict[str, Any]:
    """A copy of a JSON body with more messages, and with each token limit put through `budget`.

    Under an output format every reply is a whole document, so a request for the rest of a cut
    answer cannot keep it. A bare prompt takes no messages.
    """
    body = deepcopy(body)
    for path, tokens in dict(find(body, location) for location in _TOKEN_LIMITS).items():
        if isinstance(tokens, int) and tokens > 0:
            _owner(body, path)[path[-1]] = budget(tokens)
    key = _conversation_key(body)
    if messages and key is not None and key != SHAPES["completions"].conversation:
        earlier = body.get(key) or []
        if isinstance(earlier, str):
            earlier = {"role": "user", "content": earlier}
        body[key] = [*(earlier if isinstance(earlier, list) else [earlier]), *messages]
    for location in () if keep_format else _FORMAT_SETTINGS:
        path, setting = find(body, location)
        if setting is not None:
            del _owner(body, path)[path[-1]]
    return body


def formats_in(request: Any) -> Iterator[Found]:
    """Each output format with a schema. APIs share keys, so the first that fits a key has it."""
    taken: set[Keys] = set()
    for shape in SHAPES.values():
        for slot in shape.formats:
            path, holder = find(request, slot.field)
            found = None if holder is None or path in taken else _found(shape, slot, path, holder)
            if found and _is_schema(found):
                taken.add(path)
                yield found


def tools_in(request: Any) -> Iterator[Found]:
    """Each function that the request offers."""
    for location in _TOOL_LISTS:
        yield from _tools_in_list(*find(request, location))


def json_modes_in(request: Any) -> Iterator[RequestShape]:
    """Each API that would take the request as asking for JSON, with or without a schema."""
    for shape in SHAPES.values():
        if any(find(request, at)[1] == value for at, value in shape.json_modes.items()):
            yield shape


def find(source: Any, location: str) -> tuple[Keys, Any]:
    """The keys of a location as this request spells them, and what is there, or None."""
    path: Keys = ()
    for written, camel in spellings(location):
        if source is None:
            break
        if not isinstance(source, Mapping):
            is_sdk_object = hasattr(source, "model_dump") and not isinstance(source, type)
            source = source.model_dump(by_alias=True, exclude_none=True) if is_sdk_object else {}
        key = camel if source.get(written) is None else written
        path, source = (*path, key), source.get(key)
    return path, source


def placed(location: str, value: Any) -> Any:
    """The dicts that hold `value` at a location."""
    for key, _ in reversed(spellings(location)):
        value = {key: value}
    return value


def filled(slot: Slot, schema: dict[str, Any], beside: dict[str, Any]) -> dict[str, Any]:
    """What a request holds in this slot. `beside` has the name and the like."""
    inner = placed(slot.schema, json.dumps(schema) if slot.form == "text" else schema)
    holder = placed(slot.definition, beside | inner)
    return dict(placed(slot.field, {"type": slot.type, **holder} if slot.type else holder))


@cache
def spellings(location: str) -> tuple[tuple[str, str], ...]:
    """Each key of a location, as it is written and in camel case."""
    return tuple((key, camel_case(key)) for key in location.split(".") if key)


def camel_case(key: str) -> str:
    """A key as Gemini has it on the wire."""
    return _SNAKE_JOINT.sub(lambda joint: joint[1].upper(), key)


def _conversation_key(body: dict[str, Any]) -> str | None:
    for shape in SHAPES.values():
        locations = (shape.conversation, *shape.stored_conversations)
        if any(find(body, location)[1] is not None for location in locations):
            return shape.conversation
    return None


def _tools_in_list(at: Keys, entries: Any, owner: RequestShape | None = None) -> Iterator[Found]:
    shapes = SHAPES.values() if owner is None else [owner]
    for index, entry in enumerate(entries if isinstance(entries, (list, tuple)) else ()):
        for shape in shapes:
            path, members = find(entry, shape.tool_group) if shape.tool_group else ((), None)
            if members is not None:
                yield from _tools_in_list((*at, index, *path), members, shape)
                break
            found = _found(shape, shape.tool, (*at, index), entry) if shape.tool else None
            if found and (found.schema is not None or _is_plainly_a_function(found, entry, owner)):
                yield found
                break


def _is_plainly_a_function(found: Found, entry: Any, owner: RequestShape | None) -> bool:
    """Whether a tool with no schema is this API's function, and not a built-in with a name."""
    is_marked = owner is not None or find(entry, "type")[1] == found.slot.type
    return found.name is not None and is_marked


def _found(shape: RequestShape, slot: Slot, at: Keys, holder: Any) -> Found | None:
    if slot.type and find(holder, "type")[1] not in (None, slot.type):
        return None
    steps, definition = find(holder, slot.definition)
    further, schema = find(definition, slot.schema)
    name, strict = (find(definition, key)[1] if slot.schema else None for key in ("name", "strict"))
    return Found(shape, slot, at + steps, name, strict is True, at + steps + further, schema)


def _is_schema(found: Found) -> bool:
    return isinstance(found.schema, str if found.slot.form == "text" else Mapping)


def _schema_to_check(found: Found) -> dict[str, Any]:
    """A schema in another form stays under its key, which tells `Guard` how to read it."""
    is_plain = found.slot.form == "json"
    return dict(found.schema if is_plain else {str(found.schema_path[-1]): found.schema})


def _requires_call(body: dict[str, Any]) -> bool:
    for location in _TOOL_CHOICES:
        choice = find(body, location)[1]
        if isinstance(choice, dict):
            # With no mode or type, a choice is the name of a tool, or one of Bedrock's keys.
            keys = choice.keys() & {"name", "any", "tool"}
            mode = choice.get("mode") or find(choice, "allowed_tools.mode")[1]
            choice = mode or choice.get("type") or next(iter(keys), None)
        if isinstance(choice, str) and choice:
            return choice.lower() not in _OPTIONAL_TOOL_CHOICES
    return False


def _owner(body: Any, path: Keys) -> Any:
    for key in path[:-1]:
        body = body[key]
    return body


def _of_all(locations: Callable[[RequestShape], Sequence[str]]) -> tuple[str, ...]:
    """A body does not say which API it is for, so we look wherever any of them would."""
    return tuple(dict.fromkeys(one for shape in SHAPES.values() for one in locations(shape)))


_TOKEN_LIMITS = _of_all(lambda shape: shape.token_limits)
_TOOL_LISTS = _of_all(lambda shape: shape.tool_lists)
_TOOL_CHOICES = _of_all(lambda shape: shape.tool_choices)
_FORMAT_SETTINGS = _of_all(lambda shape: [*(s.field for s in shape.formats), *shape.json_modes])
# A body with none of these has no format, which spares most requests the search.
_FORMAT_KEYS = frozenset(key for location in _FORMAT_SETTINGS for key in spellings(location)[0])
