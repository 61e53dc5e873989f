"""Ollama's chat and generate endpoints."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from ..ending import Ending
from .base import Provider, as_dict, get, list_at, provider_error, text_at
from .deltas import DONE_WITHOUT_REASON, Call, Delta, Finish
from .history import Message, Part, Reply, SentCall, Writer

# After this many equal tokens in a row, Ollama ends the stream without a `done` line.
_REPEAT_LIMIT = 30
_USAGE = (
    "prompt_eval_count",
    "eval_count",
    "prompt_eval_duration",
    "eval_duration",
    "load_duration",
    "total_duration",
)


class OllamaWriter(Writer):
    """Like Chat, but arguments are objects, and a reply names its tool since ids are optional."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        message: Message = {"role": "assistant", "content": "".join(part.text for part in parts)}
        for part in parts:
            message |= part.fields
        if calls := [_written(part.call) for part in parts if part.call]:
            message["tool_calls"] = calls
        return [message]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [_result(reply) for reply in replies]


def _result(reply: Reply) -> Message:
    text, images = reply.with_images_apart()
    message: Message = {"role": "tool", "tool_name": reply.call.name, "content": reply.text}
    if images:
        message |= {"content": text, "images": [image.base64 for image in images]}
    return message | ({"tool_call_id": reply.call.id} if reply.call.id else {})


def _written(call: SentCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "function": function} if call.id else {"function": function}


class Ollama(Provider):
    """Reads lines of one token each. A call always comes whole."""

    WRITER = OllamaWriter()
    INPUT_TOKENS = ("prompt_eval_count",)
    OUTPUT_TOKENS = ("eval_count",)

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._token = ""
        self._repeats = 0

    @staticmethod
    def recognises(chunk: Any) -> bool:
        has_answer = get(chunk, "message", "response") is not None
        is_labelled = isinstance(get(chunk, "done"), bool) or hasattr(chunk, "done_reason")
        return has_answer and is_labelled

    def read(self, chunk: Any) -> Iterator[Delta]:
        chunk = as_dict(chunk)
        message = get(chunk, "message")
        self.model = self.model or text_at(chunk, "model")
        if thinking := text_at(message or chunk, "thinking"):
            yield self.kept_reasoning("thinking", thinking)
        text = text_at(message, "content") or text_at(chunk, "response")
        token = (text or thinking).strip()
        self._token, self._repeats = token, self._repeats + 1 if token == self._token else 1
        yield text
        for call in list_at(message, "tool_calls"):
            function, key = get(call, "function"), self.blocks.open(None, "call")
            yield Call(
                key, text_at(call, "id"), text_at(function, "name"), get(function, "arguments")
            )
        if get(chunk, "done") or get(chunk, "done_reason"):
            self._repeats = 0
            self.note("", {name: get(chunk, name) for name in _USAGE})
            reason = text_at(chunk, "done_reason")
            yield Finish(reason) if reason else DONE_WITHOUT_REASON
        if get(chunk, "error"):
            yield provider_error(chunk)

    def finish(self) -> Iterator[Delta]:
        if self._repeats >= _REPEAT_LIMIT:
            yield Finish("", Ending.REPETITION if self._token else Ending.WHITESPACE)
