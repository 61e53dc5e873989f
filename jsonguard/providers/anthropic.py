"""Anthropic Messages."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

from .base import Provider, Shortcut, get, index_at, list_at, provider_error, reasoning_at, text_at
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Reasoning, Refusal, Withdrawal
from .history import (
    Block,
    Image,
    Message,
    Part,
    Reply,
    Writer,
    text_block,
    with_parsed_input,
    without_last,
)

_EVENTS = ("message_start", "message_delta", "message_stop", "content_block_")
# The field of a block that each kind of delta adds to.
_GROWING = {
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}
_THOUGHTS = ("thinking", "redacted_thinking")
# After these, the server goes on with its own tools in the next request.
_GOES_ON = ("pause_turn", "tool_use")


class AnthropicWriter(Writer):
    """A message is a list of typed blocks, and all replies share one user message."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        content = without_last(list(map(_written, parts)), lambda b: b.get("type") in _THOUGHTS)
        return [{"role": "assistant", "content": content}] if content else []

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [{"role": "user", "content": [_result(reply) for reply in replies]}]

    def user_message(self, text: str) -> Message:
        return {"role": "user", "content": [text_block(text)]}


def _result(reply: Reply) -> dict[str, Any]:
    content = reply.blocks(text_block, _image) or reply.text
    result = {"type": "tool_result", "tool_use_id": reply.call.required_id, "content": content}
    return result | reply.echoed("toolset_name") | ({"is_error": True} if reply.is_error else {})


def _image(image: Image) -> dict[str, Any]:
    source = {"type": "base64", "media_type": image.mime_type, "data": image.base64}
    return {"type": "image", "source": source}


def _written(part: Part) -> dict[str, Any]:
    if call := part.call:
        name = call.name.removeprefix(f"{part.fields.get('toolset_name')}.")
        use = {"type": "tool_use", "id": call.required_id, "name": name}
        return use | {"input": call.arguments} | part.fields
    if part.kind == "text":
        return text_block(part.text) | part.fields
    return with_parsed_input(part.fields)


class Anthropic(Provider):
    """Reads numbered blocks, each with a start, deltas and a stop."""

    WRITER = AnthropicWriter()

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._incomplete: OpenBlock | None = None  # the last block, if it was marked so
        self._reason = ""
        self._call: OpenBlock | None = None  # the latest call
        self._bare_start: object = None  # its index, id and name, while it has no arguments yet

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

    def shortcut_after(self, event: dict[str, Any]) -> Shortcut | None:
        block, delta = self.blocks.at(index_at(event, "index")), event.get("delta")
        if block is None or event.get("type") != "content_block_delta":
            return None
        kind = get(delta, "type")
        if kind == "text_delta" and text_at(delta, "text"):
            return Shortcut("text", block.count, is_text=True)
        if kind == "thinking_delta" and block.kind == "other" and text_at(delta, "thinking"):
            return Shortcut("thinking", partial(self._more_thinking, block))
        if kind == "input_json_delta" and block.kind == "call" and text_at(delta, "partial_json"):
            return Shortcut("partial_json", partial(Call, block, None, None))
        return None

    def _more_thinking(self, block: OpenBlock, piece: str) -> Reasoning:
        self.blocks.extend(block, "thinking", piece)
        return Reasoning(piece)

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
            yield from self._stop(get(chunk, "delta"))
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
        yield from self._stop(message)

    def _block(self, block: Any, index: int | None, is_whole: bool) -> Iterator[Delta]:
        kind = get(block, "type")
        if kind == "text":
            fields = {"citations": get(block, "citations") or None}
            yield self.blocks.open(index, "text", fields).count(text_at(block, "text"))
        elif kind == "tool_use":
            key = self._block_of_call(block, index, is_whole)
            arguments = get(block, "input")
            if not (is_whole or arguments):
                arguments = None  # a start event holds a dummy `{}`
            call = Call(key, text_at(block, "id"), text_at(block, "name"), arguments)
            yield call._replace(toolset=text_at(block, "toolset_name"))
        else:
            self.blocks.open(index, "other", block, is_whole=is_whole)
            if kind == "thinking":
                yield from reasoning_at(block, "thinking")
            elif kind == "fallback":
                self.note(text_at(get(block, "to"), "model"), None)
                # The calls of the model that declined must not be run beside the new ones.
                self._call = None
                yield Withdrawal(0, self.blocks.take_back_calls())
            elif kind not in _THOUGHTS:
                yield self.other_output()

    def _block_of_call(self, use: Any, index: int | None, is_whole: bool) -> OpenBlock:
        """A gateway may announce a call twice before its arguments."""
        start = (index, text_at(use, "id"), text_at(use, "name"))
        if is_whole or self._call is None or start != self._bare_start:
            fields = fields_of(use, "type", "id", "name", "input")
            self._call = self.blocks.open(index, "call", fields)
        self._bare_start = None if get(use, "input") else start
        return self._call

    def _delta(self, delta: Any, index: int | None) -> Iterator[Delta]:
        kind = text_at(delta, "type")
        if kind == "text_delta":
            yield self.blocks.ensure(index, "text").count(text_at(delta, "text"))
            return
        if kind == "thinking_delta":
            yield from reasoning_at(delta, "thinking")
        # A gateway may number a call's deltas apart from its start.
        block = self.blocks.at(index) or (self._call if kind == "input_json_delta" else None)
        if block is None:
            return
        if block.kind == "call":
            self._bare_start = None
            yield Call(block, arguments=text_at(delta, "partial_json"))
        elif kind in _GROWING:
            self.blocks.extend(block, _GROWING[kind], get(delta, _GROWING[kind]))
            if kind == "input_json_delta":
                yield self.other_output(text_at(delta, "partial_json"))
        elif kind == "citations_delta":
            self.blocks.extend(block, "citations", [get(delta, "citation")])
        else:
            self.blocks.update(block, fields_of(delta, "type"))

    def _stop_block(self, index: int | None, is_incomplete: bool) -> Iterator[Delta]:
        self._bare_start = None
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
            yield from reasoning_at(block, "thinking")
        elif kind == "incomplete_tool_use":
            call_id, name = text_at(block, "tool_use_id"), text_at(block, "name")
            key = self.blocks.open(None, "call")
            yield Call(key, call_id, name, text_at(block, "partial_json"), is_incomplete=True)

    def _stop(self, message: Any) -> Iterator[Delta]:
        if reason := text_at(message, "stop_reason"):
            self._reason = reason
            if reason == "refusal":
                yield Refusal(text_at(get(message, "stop_details"), "explanation"))
            yield Finish(reason)

    def kept_blocks(self) -> tuple[Block, ...]:
        """The API refuses reasoning from before a fallback, and a server's call with no result."""
        blocks = self.blocks.finished()
        kinds = [text_at(block.fields, "type") for block in blocks]
        fallback = max((n for n, kind in enumerate(kinds) if kind == "fallback"), default=-1)
        answered = {text_at(block.fields, "tool_use_id") for block in blocks}
        goes_on = self._reason in _GOES_ON or any(block.calls for block in blocks)
        kept = []
        for number, (block, kind) in enumerate(zip(blocks, kinds, strict=True)):
            call_id = text_at(block.fields, "id")
            is_unanswered = kind.endswith("_tool_use") and call_id not in answered
            if number < fallback:
                is_refused = is_unanswered or kind in _THOUGHTS
            else:
                is_refused = is_unanswered and not goes_on
            kept += [] if is_refused else [block]
        return tuple(kept)
