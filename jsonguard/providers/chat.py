"""OpenAI Chat Completions, and the many servers that imitate it."""

from collections.abc import Iterator, Sequence
from typing import Any

from .base import (
    Provider,
    as_dict,
    as_text,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    reasoning,
    text_at,
)
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Reasoning, Refusal
from .fragments import CallKeys
from .history import Message, Part, Reply, Writer

_REASONING = ("reasoning_content", "reasoning")
_SIGNATURES = ("extra_content", "thought_signature")  # Gemini's, on a message or on a call
_LEGACY = "function_call"
# The fields that the chunk of an ordinary token lacks, at each of its three levels.
_RARE_FIELDS = (*_REASONING, *_SIGNATURES, "reasoning_details", "refusal", _LEGACY)
_ENDS_CHOICE = ("finish_reason", "error")
_ENDS_RESPONSE = ("usage", "x_groq", "error")


class ChatWriter(Writer):
    """One assistant message holds the whole turn, and each reply is a message of its own."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        (message,) = super().turn([part for part in parts if _LEGACY not in part.fields])
        text = message["content"]
        for kind, fields, _, call in parts:
            if call is not None and _LEGACY in fields:
                message[_LEGACY] = self.tool_call(call, {})["function"]
            elif kind != "other":
                continue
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
            else message
            for reply, message in zip(replies, super().replies(replies), strict=True)
        ]


def _custom_call(fields: dict[str, Any]) -> dict[str, Any]:
    custom = {"name": fields.get("custom"), "input": fields.get("custom_input", "")}
    return {"id": fields.get("id"), "type": "custom", "custom": custom}


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


class Chat(Provider):
    """Reads `choices`, each with a `delta` in a stream and with a `message` when stored."""

    WRITER = ChatWriter()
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
        chunk = as_dict(chunk)
        choices = get(chunk, "choices")
        if choices is None:
            # Mistral and the SDK's stream manager wrap it. The manager's other events repeat it.
            chunk = as_dict(get(chunk, "chunk", "data") or chunk)
            choices = get(chunk, "choices")
        if not self.model:
            self.model = text_at(chunk, "model")
        for choice in map(as_dict, choices) if isinstance(choices, list) else ():
            if (get(choice, "index") or 0) == self.choice:
                yield from self._message(self._message_in(choice))
                if _may_have(choice, _ENDS_CHOICE):
                    yield from self._end_of_choice(choice)
        if _may_have(chunk, _ENDS_RESPONSE):
            yield from self._end_of_response(chunk, has_choices=bool(choices))

    def _end_of_choice(self, choice: Any) -> Iterator[Delta]:
        if reason := text_at(choice, "finish_reason"):
            self._reason = reason
            yield Finish(reason)
        if (error := get(choice, "error")) and isinstance(error, (str, dict)):
            yield provider_error(error)

    def _end_of_response(self, chunk: Any, *, has_choices: bool) -> Iterator[Delta]:
        groq = get(chunk, "x_groq")
        usage = get(chunk, "usage") or get(groq, "usage")
        self.note(text_at(chunk, "model"), usage)
        if usage and self._reason and not has_choices:
            # Baseten sends text after its `stop`. The closing usage shows that none was lost.
            yield Finish(self._reason)
        yield from (provider_error(body) for body in (groq, chunk) if get(body, "error"))

    def _message_in(self, choice: Any) -> Any:
        """Perplexity sends a `delta` and a `message`. The message counts if no delta has text."""
        delta = get(choice, "delta")
        if self._has_deltas or get(delta, "content") or get(delta, "tool_calls"):
            self._has_deltas = True
            return as_dict(delta or {})
        return as_dict(get(choice, "message") or delta or {"content": get(choice, "text")})

    def _message(self, message: Any) -> Iterator[Delta]:
        if _may_have(message, _RARE_FIELDS):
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
            yield from self._call(as_dict(call), position)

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
        # Snowflake fills every field that it does not use with empty strings.
        if get(function, "name") or get(function, "arguments"):
            block = self.blocks.at(_LEGACY) or self.blocks.open(_LEGACY, "call", {_LEGACY: True})
            yield Call(block, None, text_at(function, "name"), get(function, "arguments"))

    def _call(self, call: Any, position: int) -> Iterator[Delta]:
        function, call_id = get(call, "function"), text_at(call, "id")
        name, arguments = text_at(function, "name"), get(function, "arguments")
        if not (name or arguments) and (custom := get(call, "custom")) is not None:
            # A custom tool's input is free text, so it is only kept for the history.
            block = self.blocks.ensure(("custom", index_at(call, "index") or position), "other")
            self.blocks.update(
                block, {"id": call_id or None, "custom": get(custom, "name") or None}
            )
            self.blocks.extend(block, "custom_input", text_at(custom, "input"))
        elif function is not None and (name or arguments or call_id):
            block = self._calls.block_of(index_at(call, "index"), call_id, name, position)
            if name or not arguments:
                self._keep_signatures(call, block)
            yield Call(block, call_id, name, arguments)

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


def _may_have(source: Any, names: tuple[str, ...]) -> bool:
    return not isinstance(source, dict) or any(map(source.get, names))
