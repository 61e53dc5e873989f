"""OpenAI Chat Completions, and the many servers that imitate it."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..ending import Ending
from .base import (
    Provider,
    as_text,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    reasoning,
    text_at,
)
from .blocks import Blocks, OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Reasoning, Refusal
from .history import Message, Part, Reply, SentCall, Writer

_REASONING = ("reasoning_content", "reasoning")
_SIGNATURES = ("extra_content", "thought_signature")  # Gemini's, on a message or on a call
_USUAL_FIELDS = frozenset({"role", "content", "tool_calls"})
_LEGACY = "function_call"


class ChatWriter(Writer):
    """One assistant message holds the whole turn, and each reply is a message of its own."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        text = "".join(part.text for part in parts)
        message: Message = {"role": "assistant", "content": text}
        for _, fields, _, call in parts:
            if call is not None and _LEGACY in fields:
                message[_LEGACY] = _function(call)
            elif call is not None:
                message.setdefault("tool_calls", []).append(function_call(call) | fields)
            elif "custom" in fields or "custom_input" in fields:
                message.setdefault("tool_calls", []).append(_custom_call(fields))
            elif "type" in fields:
                message.setdefault("reasoning_details", []).append(fields)
            elif "thinking" in fields:  # Mistral keeps reasoning in the content
                thinking = {"type": "thinking", "thinking": [_text_part(fields["thinking"])]}
                message["content"] = [thinking, _text_part(text)] if text else [thinking]
            else:
                message |= fields
        if not message["content"] and ("tool_calls" in message or _LEGACY in message):
            message["content"] = None
        return [message]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [
            {"role": "function", "name": reply.call.name, "content": reply.text}
            if _LEGACY in (reply.call_fields or ())
            else {"role": "tool", "tool_call_id": reply.call.required_id, "content": reply.text}
            for reply in replies
        ]


def function_call(call: SentCall) -> dict[str, Any]:
    """An element of a message's `tool_calls`."""
    return {"id": call.required_id, "type": "function", "function": _function(call)}


def _function(call: SentCall) -> dict[str, Any]:
    return {"name": call.name, "arguments": call.arguments_json}


def _custom_call(fields: dict[str, Any]) -> dict[str, Any]:
    custom = {"name": fields.get("custom"), "input": fields.get("custom_input", "")}
    return {"id": fields.get("id"), "type": "custom", "custom": custom}


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


class Chat(Provider):
    """Reads `choices`, each with a `delta` in a stream and with a `message` when stored."""

    WRITER = ChatWriter()
    REASONS = {
        Ending.STOP: "stop tool_calls function_call eos eos_token",
        Ending.TOKEN_LIMIT: "length model_length",
        Ending.CONTENT_FILTER: "content_filter sensitive",
        Ending.REPETITION: "repetition",
        Ending.ABORTED: "abort",
        Ending.PROVIDER_ERROR: "error insufficient_system_resource network_error",
    }
    INPUT_TOKENS = ("prompt_tokens",)
    OUTPUT_TOKENS = ("completion_tokens",)

    def __init__(self, choice: int, max_chars: int = 0) -> None:
        super().__init__(choice, max_chars)
        self._calls = CallKeys(self.blocks)
        self._reason = ""
        self._has_deltas = False

    @staticmethod
    def recognises(chunk: Any) -> bool:
        chunk = get(chunk, "chunk", "data") or chunk
        is_labelled = text_at(chunk, "object").startswith("chat.completion")
        return is_labelled or isinstance(get(chunk, "choices"), list)

    def only_text(self, chunk: Any) -> object:
        try:
            (choice,) = chunk.choices
            delta = choice.delta
            if choice.finish_reason or delta.tool_calls or delta.refusal or delta.function_call:
                return None
            extras = delta.__pydantic_extra__  # where the SDK puts other servers' reasoning
            if choice.index != self.choice or (extras and any(extras.values())):
                return None
            return delta.content if self._has_deltas else None
        except (AttributeError, TypeError, ValueError):
            return None  # not the openai SDK's usual chunk

    def read(self, chunk: Any) -> Iterator[Delta]:
        choices = get(chunk, "choices")
        if choices is None:
            # Mistral and the SDK's stream manager wrap it. The manager's other events repeat it.
            chunk = get(chunk, "chunk", "data") or chunk
            choices = get(chunk, "choices")
        usage = get(chunk, "usage")
        self.note(text_at(chunk, "model"), usage)
        has_ended = False
        for choice in choices if isinstance(choices, list) else ():
            if (get(choice, "index") or 0) == self.choice:
                yield from self._message(self._message_in(choice))
                if reason := text_at(choice, "finish_reason"):
                    has_ended, self._reason = True, reason
                    yield Finish(reason)
                if error := get(choice, "error"):
                    yield provider_error(error)
        if usage and not choices and self._reason:
            # Baseten sends text after its `stop`. The closing usage shows that none was lost.
            yield Finish(self._reason)
        # A missing attribute is slow on an SDK object, and its SDK raises for a top-level error.
        if has_ended or not choices or isinstance(chunk, dict):
            groq = get(chunk, "x_groq")
            if groq is not None:
                self.note("", usage or get(groq, "usage"))
            if error := get(chunk, "error") or (groq and get(groq, "error")):
                yield provider_error(error)

    def _message_in(self, choice: Any) -> Any:
        """Perplexity sends a `delta` and a `message`. The message counts if no delta has text."""
        delta = get(choice, "delta")
        if self._has_deltas or get(delta, "content") or get(delta, "tool_calls"):
            self._has_deltas = True
            return delta or {}
        return get(choice, "message") or delta or {"content": get(choice, "text")}

    def _message(self, message: Any) -> Iterator[Delta]:
        if not (isinstance(message, dict) and message.keys() <= _USUAL_FIELDS):
            yield from self._reasoning(message)
            yield from self._rare_fields(message)
        content = get(message, "content")
        if type(content) is str:
            yield content
        elif isinstance(content, dict):
            yield as_text(content)  # Cloudflare sends a JSON answer already parsed
        elif content:
            for delta in content_parts(content):
                if isinstance(delta, Reasoning):
                    self._keep("thinking", delta.text)
                yield delta
        for position, call in enumerate(list_at(message, "tool_calls")):
            yield from self._call(call, position)

    def _reasoning(self, message: Any) -> Iterator[Delta]:
        """Servers give the same reasoning under several names, and want it back under those."""
        text = ""
        for name in _REASONING:
            if piece := text_at(message, name):
                text = piece
                self._keep(name, piece)
        if text:
            yield Reasoning(text)
        for detail in list_at(message, "reasoning_details"):
            self._keep_detail(detail)
            if not text:
                yield from reasoning(detail, "text", "summary")

    def _rare_fields(self, message: Any) -> Iterator[Delta]:
        self._keep_signatures(message, None)
        if refusal := text_at(message, "refusal"):
            self._keep("refusal", refusal)
            yield Refusal(refusal)
        function = get(message, _LEGACY)
        if _says_anything(function):
            block = self.blocks.at(_LEGACY) or self.blocks.open(_LEGACY, "call", {_LEGACY: True})
            yield Call(block, None, text_at(function, "name"), get(function, "arguments"))

    def _call(self, call: Any, position: int) -> Iterator[Delta]:
        function, custom = get(call, "function"), get(call, "custom")
        if custom is not None and not _says_anything(function):
            # A custom tool's input is free text, so it is only kept for the history.
            block = self.blocks.ensure(("custom", index_at(call, "index") or position), "other")
            self.blocks.update(block, {"id": get(call, "id"), "custom": get(custom, "name")})
            self.blocks.extend(block, "custom_input", text_at(custom, "input"))
        elif function is not None and (_says_anything(function) or text_at(call, "id")):
            name, arguments = text_at(function, "name"), get(function, "arguments")
            block = self._calls.block_of(call, position, name)
            if name or not arguments:
                self._keep_signatures(call, block)
            yield Call(block, text_at(call, "id"), name, arguments)

    def _keep(self, name: str, piece: str) -> None:
        self.blocks.extend(self.blocks.ensure(name, "other"), name, piece)

    def _keep_signatures(self, source: Any, block: OpenBlock | None) -> None:
        for name in _SIGNATURES:
            if (value := get(source, name)) and isinstance(value, (str, dict)):
                self.blocks.update(block or self.blocks.ensure(name, "other"), {name: value})

    def _keep_detail(self, detail: Any) -> None:
        """OpenRouter streams the text of a detail in pieces, and sends encrypted ones whole."""
        kind = text_at(detail, "type")
        index = object() if get(detail, "data") else (kind, index_at(detail, "index"))
        block = self.blocks.ensure(index, "other")
        fields = fields_of(detail, "text", "summary")
        self.blocks.update(block, {k: v for k, v in fields.items() if v != ""} | {"type": kind})
        for name in ("text", "summary"):
            self.blocks.extend(block, name, get(detail, name))


def _says_anything(function: Any) -> bool:
    """Snowflake fills every field that it does not use with empty strings."""
    return function is not None and bool(get(function, "name") or get(function, "arguments"))


class CallKeys:
    """Tells parallel calls apart, also where servers omit the index or always send 0."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._by_index: dict[int | None, OpenBlock] = {}
        self._by_id: dict[tuple[int | None, str], OpenBlock] = {}

    def block_of(self, call: Any, position: int, name: str) -> OpenBlock:
        """The block of the call that this part, at this position in its list, belongs to."""
        index, call_id = index_at(call, "index"), text_at(call, "id")
        block = self._by_id.get((index, call_id), self._by_index.get(index))
        has_new_id = call_id != "" and (index, call_id) not in self._by_id
        # Without an index, a name starts a call unless a known id leads its list.
        is_unnumbered_call = index is None and (position > 0 or not call_id)
        if block is None or (name and (has_new_id or is_unnumbered_call)):
            block = self._blocks.open(None, "call")
        self._by_index[index] = block
        if call_id:
            self._by_id[index, call_id] = block
        return block
