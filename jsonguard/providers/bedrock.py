"""Amazon Bedrock Converse."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..ending import Ending
from .base import Provider, finish, get, index_at, list_at, provider_error, reasoning, text_at
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta
from .history import Message, Part, Reply, Writer, with_parsed_input

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")
_ERRORS = (
    "internalServerException",
    "modelStreamErrorException",
    "modelTimeoutException",
    "validationException",
    "throttlingException",
    "serviceUnavailableException",
)
# A block is a dict of one key. We keep what is under that key, and note the key under this name.
_NAME = "block_name"


class BedrockWriter(Writer):
    """A message is a list of blocks, and all replies share one user message."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        return [{"role": "assistant", "content": [_written(part) for part in parts]}]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        results = [
            {"toolUseId": reply.call.required_id, "content": [{"text": reply.text}]}
            | ({"status": "error"} if reply.is_error else {})
            for reply in replies
        ]
        return [{"role": "user", "content": [{"toolResult": result} for result in results]}]

    def user(self, text: str) -> Message:
        return {"role": "user", "content": [{"text": text}]}


def _written(part: Part) -> dict[str, Any]:
    if call := part.call:
        use = {"toolUseId": call.required_id, "name": call.name, "input": call.arguments}
        return {"toolUse": use}
    if part.kind == "text":
        return {"text": part.text}
    name, body = part.fields[_NAME], fields_of(part.fields, _NAME)
    if name == "reasoningContent" and not body.keys() & {"reasoningText", "redactedContent"}:
        body = {"reasoningText": {"text": ""} | body}  # a stream sends these fields unwrapped
    return {name: with_parsed_input(body, "partial_json", "input")}


class Bedrock(Provider):
    """Reads numbered blocks. Only a tool's block is announced by a start event."""

    WRITER = BedrockWriter()
    REASONS = {
        Ending.STOP: "end_turn stop_sequence tool_use",
        Ending.TOKEN_LIMIT: "max_tokens model_context_window_exceeded",
        Ending.CONTENT_FILTER: "guardrail_intervened content_filtered",
    }
    BAD_OUTPUT = "malformed_model_output malformed_tool_use"
    INPUT_TOKENS = ("inputTokens",)
    OUTPUT_TOKENS = ("outputTokens",)

    def __init__(self, choice: int, max_chars: int = 0) -> None:
        super().__init__(choice, max_chars)
        self._latest: OpenBlock | None = None

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return get(chunk, *_EVENTS, *_ERRORS) is not None

    def read(self, chunk: Any) -> Iterator[Delta]:
        if event := get(chunk, "contentBlockDelta"):
            yield from self._delta(get(event, "delta"), index_at(event, "contentBlockIndex"))
        elif event := get(chunk, "contentBlockStart"):
            yield from self._block(get(event, "start"), index_at(event, "contentBlockIndex"), False)
        elif get(chunk, "contentBlockStop") is not None:
            self._close_latest()
        elif error := get(chunk, *_ERRORS):
            yield provider_error(error)
        else:
            self._close_latest()
            summary = get(chunk, "metadata") or chunk
            router = get(get(summary, "trace"), "promptRouter")
            self.note(text_at(router, "invokedModelId"), get(summary, "usage"))
            for index, block in enumerate(list_at(get(get(chunk, "output"), "message"), "content")):
                yield from self._block(block, index, True)
            yield from finish(get(chunk, "messageStop") or chunk, "stopReason")

    def _block(self, block: Any, index: int | None, is_whole: bool) -> Iterator[Delta]:
        use = get(block, "toolUse")
        if use is not None and get(use, "type") != "server_tool_use":
            key = self.blocks.open(index, "call")
            yield Call(key, text_at(use, "toolUseId"), text_at(use, "name"), get(use, "input"))
        elif get(block, "text", "citationsContent") is not None:
            pieces = [block, *list_at(get(block, "citationsContent"), "content")]
            text = "".join(text_at(piece, "text") for piece in pieces)
            yield self.blocks.open(index, "text").count(text)
        else:
            for name, body in fields_of(block).items():
                self._open_other(index, name, body).is_whole = is_whole
                yield from reasoning(get(body, "reasoningText"), "text")

    def _delta(self, delta: Any, index: int | None) -> Iterator[Delta]:
        block = self.blocks.at(index)
        if (text := get(delta, "text")) is not None:
            yield self.blocks.ensure(index, "text").count(text if isinstance(text, str) else "")
        elif (use := get(delta, "toolUse")) is not None:
            if block is not None and block.fields.get(_NAME) == "toolUse":
                self.blocks.extend(block, "partial_json", get(use, "input"))
            else:
                yield Call(self.blocks.ensure(index, "call"), arguments=get(use, "input"))
        elif (thought := get(delta, "reasoningContent")) is not None:
            if block is None or block.kind != "other":
                block = self._open_other(index, "reasoningContent", None)
            self.blocks.extend(block, "text", get(thought, "text"))
            self.blocks.extend(block, "signature", get(thought, "signature"))
            if redacted := get(thought, "redactedContent"):
                self.blocks.update(block, {"redactedContent": redacted})
            yield from reasoning(thought, "text")
        elif block is not None and block.kind == "other":
            self.blocks.extend(block, "content", get(delta, "toolResult"))

    def _open_other(self, index: int | None, name: str, body: Any) -> OpenBlock:
        self._close_latest()
        fields = fields_of(body) | {_NAME: name}
        self._latest = self.blocks.open(index, "other", fields, is_whole=False)
        return self._latest

    def _close_latest(self) -> None:
        if self._latest is not None:
            self._latest.is_whole = True
