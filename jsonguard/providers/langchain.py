"""LangChain's `AIMessage` and `AIMessageChunk`, over any model."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import Any

from ..ending import Ending
from .base import (
    Provider,
    content_parts,
    get,
    index_at,
    list_at,
    reasoning_at,
    summed_usage,
    text_at,
)
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Refusal
from .fragments import CallRouter
from .gemini import blocked_prompt
from .history import (
    Image,
    Message,
    Part,
    Reply,
    SentCall,
    Writer,
    text_block,
    with_parsed_input,
    without_last,
)

_RAW_REASONS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_BLOCKS = {"refusal": Ending.REFUSAL, "content_filter": Ending.CONTENT_FILTER}
# The types of content block that repeat a call, and the field in which each has its arguments.
_ARGUMENTS = {
    "tool_use": "input",
    "function_call": "arguments",
    "tool_call": "args",
    "tool_call_chunk": "args",
    "invalid_tool_call": "args",
}
# The fields of a content block that arrive in pieces. Any other field replaces its earlier value.
_GROWING = frozenset(
    "text thinking reasoning reasoning_content signature partial_json refusal args input".split()
)
# These fields are dicts whose own fields arrive in pieces. Each of those is kept under its path.
_NESTED = ("reasoning_content", "extras", "additional_kwargs", "response_metadata")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_STEP = "\0"
# Over Bedrock, only the first chunk of these blocks has its true type. The rest of a server's own
# call looks like a call for the application, and the rest of its result looks like the answer.
_SERVER_CALL, _SERVER_RESULT = "server_tool_use", "tool_result"


class LangChainWriter(Writer):
    """Writes the dicts that a chat model turns into an `AIMessage` and `ToolMessage`s."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        calls = {part.call.required_id: part.call for part in parts if part.call}
        message: Message = {"role": "assistant"}
        content = []
        for part in parts:
            fields = _nested(part.fields)
            if part.kind == "text":
                content.append(text_block(part.text) | fields)
            elif "type" in fields:
                content.append(_written(fields, calls))
            else:
                message |= fields
        if not calls:
            content = without_last(content, lambda block: block["type"] in _THOUGHTS)
        is_plain = all(block.keys() == {"type", "text"} for block in content)
        message["content"] = "".join(part.text for part in parts) if is_plain else content
        if calls:
            message["tool_calls"] = [_tool_call(part.call) for part in parts if part.call]
        return [message] if content or calls else []

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [
            {"role": "tool", "tool_call_id": reply.call.required_id, "name": reply.call.name}
            | {"content": reply.blocks(text_block, _image) or reply.text}
            | {"status": "error" if reply.is_error else "success"}
            for reply in replies
        ]


def _image(image: Image) -> dict[str, Any]:
    return {"type": "image", "base64": image.base64, "mime_type": image.mime_type}


def _nested(flat: dict[str, Any]) -> dict[str, Any]:
    """The fields that were kept under their paths, as dicts again."""
    fields: dict[str, Any] = {}
    for path, value in flat.items():
        *steps, name = path.split(_STEP)
        inner = fields
        for step in steps:
            known = inner.get(step)
            inner[step] = inner = dict(known) if isinstance(known, dict) else {}
        inner[name] = _joined(value) if name == "summary" and isinstance(value, list) else value
    return fields


def _joined(pieces: list[Any]) -> list[dict[str, Any]]:
    """The paragraphs of a reasoning summary, which are streamed a token at a time."""
    runs = (
        list(run)
        for _, run in groupby(pieces, lambda piece: fields_of(piece).get("index", object()))
    )
    return [
        fields_of(run[0], "index") | {"text": "".join(text_at(p, "text") for p in run)}
        for run in runs
    ]


def _tool_call(call: SentCall) -> dict[str, Any]:
    return {"type": "tool_call", "id": call.required_id, "name": call.name, "args": call.arguments}


def _written(block: dict[str, Any], calls: dict[str, SentCall]) -> dict[str, Any]:
    """A content block, with the repaired arguments if it repeats a call."""
    call, name = calls.get(text_at(block, "call_id", "id")), _ARGUMENTS.get(text_at(block, "type"))
    block = with_parsed_input(block)
    if call is None or name is None:
        return block
    if name == "args":
        return fields_of(block, "error") | _tool_call(call)
    return block | {name: call.arguments if name == "input" else call.arguments_json}


class LangChain(Provider):
    """Reads a message or a chunk of one, and merges content blocks by index as LangChain does."""

    WRITER = LangChainWriter()

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._calls = CallRouter(self.blocks, tools)
        self._latest_block: OpenBlock | None = None
        self._latest_metadata: Any = None

    @staticmethod
    def recognises(chunk: Any) -> bool:
        message = _unwrapped(chunk)
        has_metadata = get(message, "response_metadata") is not None
        return has_metadata or get(message, "type") in ("ai", "AIMessageChunk")

    def read(self, chunk: Any) -> Iterator[Delta]:
        message = _unwrapped(chunk)
        extras, metadata = get(message, "additional_kwargs"), get(message, "response_metadata")
        if extras:
            yield from self._extras(extras)
        content = get(message, "content")
        for block in content if isinstance(content, list) else [content]:
            if block and isinstance(block, str):
                yield self.blocks.ensure(("after", self._latest_block), "text").count(block)
            elif block:
                yield from self._content_block(block)
        yield from self._tool_calls(message, extras)
        if usage := get(message, "usage_metadata"):
            # Each chunk holds only the tokens that it adds.
            self.raw_usage = summed_usage(self.raw_usage, fields_of(usage))
        if metadata and (metadata != self._latest_metadata or get(metadata, *_RAW_REASONS)):
            self._latest_metadata = metadata  # most chunks only repeat the provider's name
            yield from self._metadata(metadata)

    def _extras(self, extras: Any) -> Iterator[Delta]:
        yield from reasoning_at(extras, "reasoning_content")
        if refusal := text_at(extras, "refusal"):
            yield Refusal(refusal)
        # Gemini's signatures are here. Raw calls are left out, as they would undo our repairs.
        kept = fields_of(extras, "tool_calls", "function_call", "parsed")
        self._keep(self.blocks.ensure("message", "other"), {"additional_kwargs": kept})

    def _keep(self, block: OpenBlock, fields: dict[str, Any], prefix: str = "") -> None:
        for name, value in fields.items():
            if isinstance(value, dict) and (prefix or name in _NESTED):
                self._keep(block, value, f"{prefix}{name}{_STEP}")
            elif isinstance(value, list) or (name in _GROWING and isinstance(value, str)):
                self.blocks.extend(block, f"{prefix}{name}", value)
            elif name != "type" or f"{prefix}{name}" not in block.fields:
                self.blocks.update(block, {f"{prefix}{name}": value})

    def _content_block(self, source: Any) -> Iterator[Delta]:
        index = get(source, "index")
        index = index if isinstance(index, (int, str)) else object()
        is_text = get(source, "type") in ("text", "output_text")
        block = self.blocks.at(index)
        if is_text and block is not None and block.fields.get("type") == _SERVER_RESULT:
            self.blocks.extend(block, "content", get(source, "text"))
            return
        # Only the first chunk of a block has its phase.
        phase = get(source, "phase") or (block and block.fields.get("phase"))
        is_answer = is_text and phase != "commentary"
        block = self._latest_block = self.blocks.ensure(index, "text" if is_answer else "other")
        self._keep(block, fields_of(source, "index", *(("type", "text") if is_answer else ())))
        if is_answer:
            yield block.count(text_at(source, "text"))
        elif not is_text:
            yield from content_parts([source])
            if text_at(block.fields, "type") not in (*_THOUGHTS, *_ARGUMENTS, "refusal"):
                yield self.other_output(text_at(source, "partial_json", "args", "input"))

    def _tool_calls(self, message: Any, extras: Any) -> Iterator[Delta]:
        # `tool_calls` closes cut JSON in silence, so any raw form of the arguments comes first.
        if pieces := list_at(message, "tool_call_chunks"):
            for piece in pieces:
                call_id, name = text_at(piece, "id"), text_at(piece, "name")
                index = index_at(piece, "index")
                block = self.blocks.at(index)
                if block is None or block.fields.get("type") != _SERVER_CALL:
                    yield self._calls.route(index, call_id, name, get(piece, "args"))
            return
        parsed = list_at(message, "tool_calls")
        calls = list_at(extras, "tool_calls") or [*parsed, *list_at(message, "invalid_tool_calls")]
        legacy = get(extras, "function_call")
        if legacy and not calls:
            key = self.blocks.ensure("function_call", "call")
            yield Call(key, None, text_at(legacy, "name"), get(legacy, "arguments"))
        raw = _raw_arguments(message) if calls else {}
        # LangChain lists the calls that it could not parse apart. The content may show the order.
        places = {call_id: place for place, call_id in enumerate(raw)}
        for call in sorted(calls, key=lambda call: places.get(text_at(call, "id"), len(places))):
            function, call_id = get(call, "function") or call, text_at(call, "id")
            arguments = raw.get(call_id) or get(function, "arguments", "args")
            is_unproven = bool(parsed) and call is parsed[-1] and not isinstance(arguments, str)
            key, name = self.blocks.open(None, "call"), text_at(function, "name")
            yield Call(key, call_id, name, arguments, is_unproven=is_unproven)

    def _metadata(self, metadata: Any) -> Iterator[Delta]:
        self.note(text_at(metadata, "model_name", "model", "model_id"), None)
        # A model reads these two to know in which shape the content is.
        origin = {name: get(metadata, name) for name in ("model_provider", "output_version")}
        self._keep(self.blocks.ensure("message", "other"), {"response_metadata": origin})
        normalized = text_at(metadata, "normalized_finish_reason")
        reason = text_at(get(metadata, "incomplete_details"), "reason")
        if reason := reason or text_at(metadata, *_RAW_REASONS) or normalized:
            # Chat's refusal ends in `stop` and its text is dropped, so only this word shows it.
            yield Finish(reason, _BLOCKS.get(normalized))
        yield from blocked_prompt(metadata)


def _raw_arguments(message: Any) -> dict[str, str]:
    """Each call's arguments as the model wrote them, by id, where a content block has them."""
    return {
        call_id: text_at(block, "partial_json", "arguments")
        for block in list_at(message, "content")
        if (call_id := text_at(block, "call_id", "id"))
    }


def _unwrapped(chunk: Any) -> Any:
    """The message inside what `messages_to_dict` or `dumpd` made of it."""
    inner = get(chunk, "data", "kwargs") if isinstance(chunk, dict) else None
    return inner if isinstance(inner, dict) else chunk
