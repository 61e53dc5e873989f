"""Anthropic Messages."""

from collections.abc import Iterator, Sequence
from typing import Any

from .base import Provider, get, index_at, list_at, provider_error, reasoning, text_at
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Refusal, Withdrawal
from .history import Message, Part, Reply, Writer, with_parsed_input

_EVENTS = ("message_start", "message_delta", "message_stop", "content_block_")
# The field of a block that each kind of delta adds to.
_GROWING = {
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class AnthropicWriter(Writer):
    """A message is a list of typed blocks, and all replies share one user message."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        return [{"role": "assistant", "content": [_written(part) for part in parts]}]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        results = [
            {"type": "tool_result", "tool_use_id": reply.call.required_id, "content": reply.text}
            | ({"is_error": True} if reply.is_error else {})
            for reply in replies
        ]
        return [{"role": "user", "content": results}]

    def user(self, text: str) -> Message:
        return {"role": "user", "content": [{"type": "text", "text": text}]}


def _written(part: Part) -> dict[str, Any]:
    if call := part.call:
        use = {"type": "tool_use", "id": call.required_id, "name": call.name}
        return use | {"input": call.arguments} | part.fields
    if part.kind == "text":
        return {"type": "text", "text": part.text} | part.fields
    return with_parsed_input(part.fields, "partial_json", "input")


class Anthropic(Provider):
    """Reads numbered blocks, each with a start, deltas and a stop."""

    WRITER = AnthropicWriter()

    def __init__(self, choice: int, max_chars: int = 0) -> None:
        super().__init__(choice, max_chars)
        self._incomplete: OpenBlock | None = None  # the last block, if it was marked so

    @staticmethod
    def recognises(chunk: Any) -> bool:
        kind, content = text_at(chunk, "type"), get(chunk, "content")
        has_reason = get(chunk, "stop_reason") is not None
        if kind == "message":
            return has_reason or isinstance(content, list)
        return kind.startswith(_EVENTS) or (has_reason and bool(list_at(chunk, "content")))

    def only_text(self, chunk: Any) -> object:
        try:
            if chunk.type == "content_block_delta" and chunk.delta.type == "text_delta":
                return self.blocks.ensure(chunk.index, "text").count(chunk.delta.text)
        except (AttributeError, TypeError):
            pass  # not the SDK's usual event
        return None

    def read(self, chunk: Any) -> Iterator[Delta]:
        # The stream manager's own events (`text`, `input_json`) only repeat these.
        kind = get(chunk, "type")
        if kind == "content_block_delta":
            yield from self._delta(get(chunk, "delta"), index_at(chunk, "index"))
        elif kind == "content_block_start":
            yield from self._withdraw_incomplete()
            yield from self._block(get(chunk, "content_block"), index_at(chunk, "index"), False)
        elif kind == "content_block_stop":
            yield from self._stop_block(index_at(chunk, "index"), get(chunk, "incomplete") is True)
        elif kind == "message_delta":
            self.note("", fields_of(self.raw_usage) | fields_of(get(chunk, "usage")))
            yield from _stop(get(chunk, "delta"))
        elif kind == "message_start":
            yield from self._message(get(chunk, "message"))
        elif kind == "error":
            yield provider_error(chunk)
        elif kind in ("message", None):
            yield from self._message(chunk)

    def _message(self, message: Any) -> Iterator[Delta]:
        self.note(text_at(message, "model"), fields_of(get(message, "usage")))
        content, has_reason = list_at(message, "content"), text_at(message, "stop_reason") != ""
        for index, block in enumerate(content):
            for delta in self._block(block, index, True):
                # The SDK's snapshot of a stream that broke off holds a cut call as a closed dict.
                if isinstance(delta, Call) and block is content[-1] and not has_reason:
                    delta = delta._replace(is_unproven=True)
                yield delta
        for block in list_at(message, "incomplete_content"):
            yield from self._incomplete_block(block)
        yield from _stop(message)

    def _block(self, block: Any, index: int | None, is_whole: bool) -> Iterator[Delta]:
        kind = get(block, "type")
        if kind == "text":
            fields = {"citations": get(block, "citations") or None}
            yield self.blocks.open(index, "text", fields).count(text_at(block, "text"))
        elif kind == "tool_use":
            key = self.blocks.open(index, "call", fields_of(block, "type", "id", "name", "input"))
            arguments = get(block, "input")
            if not (is_whole or arguments):
                arguments = None  # a start event holds a dummy `{}`
            yield Call(key, text_at(block, "id"), text_at(block, "name"), arguments)
        else:
            self.blocks.open(index, "other", block, is_whole=is_whole)
            if kind == "thinking":
                yield from reasoning(block, "thinking")
            elif kind == "fallback":
                self.note(text_at(get(block, "to"), "model"), None)

    def _delta(self, delta: Any, index: int | None) -> Iterator[Delta]:
        kind = text_at(delta, "type")
        if kind == "text_delta":
            yield self.blocks.ensure(index, "text").count(text_at(delta, "text"))
            return
        if kind == "thinking_delta":
            yield from reasoning(delta, "thinking")
        block = self.blocks.at(index)
        if block is None:
            return
        if block.kind == "call":
            yield Call(block, arguments=text_at(delta, "partial_json"))
        elif kind in _GROWING:
            self.blocks.extend(block, _GROWING[kind], get(delta, _GROWING[kind]))
        elif kind == "citations_delta":
            self.blocks.extend(block, "citations", [get(delta, "citation")])
        else:
            self.blocks.update(block, fields_of(delta, "type"))

    def _stop_block(self, index: int | None, is_incomplete: bool) -> Iterator[Delta]:
        if block := self.blocks.at(index):
            block.is_whole = not is_incomplete
            if is_incomplete:
                self._incomplete = block
                if block.kind == "call":
                    yield Call(block, is_incomplete=True)

    def _withdraw_incomplete(self) -> Iterator[Delta]:
        """A block after an incomplete one means that a fallback model writes that one afresh."""
        block, self._incomplete = self._incomplete, None
        if block is not None and block.kind != "other":
            block.is_kept = False
            yield Withdrawal(block.length, (block,) if block.kind == "call" else ())

    def _incomplete_block(self, block: Any) -> Iterator[Delta]:
        kind = get(block, "type")
        if kind == "incomplete_text":
            yield self.blocks.open(None, "text").count(text_at(block, "text"))
        elif kind == "incomplete_thinking":
            yield from reasoning(block, "thinking")
        elif kind == "incomplete_tool_use":
            call_id, name = text_at(block, "tool_use_id"), text_at(block, "name")
            key = self.blocks.open(None, "call")
            yield Call(key, call_id, name, text_at(block, "partial_json"), is_incomplete=True)


def _stop(message: Any) -> Iterator[Delta]:
    if reason := text_at(message, "stop_reason"):
        if reason == "refusal":
            yield Refusal(text_at(get(message, "stop_details"), "explanation"))
        yield Finish(reason)
