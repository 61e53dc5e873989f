"""Amazon Bedrock: Converse, and InvokeModel, whose bodies are in the shape of each model's maker.

Once such a body is out of its envelope, Claude's, Nova's and those that imitate Chat are read by
those APIs' providers.
"""

import base64
import json
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from .base import Provider, finish_at, get, index_at, list_at, provider_error, reasoning_at, text_at
from .blocks import OpenBlock, fields_of
from .chat import Chat
from .deltas import Call, Delta
from .history import Image, Message, Part, Reply, Writer, with_parsed_input, without_last

_EVENTS = ("messageStart", "contentBlockStart", "contentBlockDelta", "messageStop", "stopReason")
_ERRORS = (
    "internalServerException",
    "modelStreamErrorException",
    "modelTimeoutException",
    "validationException",
    "throttlingException",
    "serviceUnavailableException",
)
_METRICS = "amazon-bedrock-invocationMetrics"
# A block is a dict of one key. We keep what is under that key, and note the key under this name.
_NAME = "block_name"


class BedrockWriter(Writer):
    """A message is a list of blocks, and all replies share one user message."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        content = without_last(list(map(_written, parts)), lambda one: "reasoningContent" in one)
        return [{"role": "assistant", "content": content}] if content else []

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [{"role": "user", "content": [{"toolResult": _result(one)} for one in replies]}]

    def user_message(self, text: str) -> Message:
        return {"role": "user", "content": [{"text": text}]}


def _result(reply: Reply) -> dict[str, Any]:
    content = reply.blocks(lambda text: {"text": text}, _image) or [{"text": reply.text}]
    result = {"toolUseId": reply.call.required_id, "content": content}
    return result | ({"status": "error"} if reply.is_error else {})


def _image(image: Image) -> dict[str, Any]:
    source = {"bytes": base64.b64decode(image.base64)}
    return {"image": {"format": image.mime_type.removeprefix("image/"), "source": source}}


def _written(part: Part) -> dict[str, Any]:
    if call := part.call:
        use = {"toolUseId": call.required_id, "name": call.name, "input": call.arguments}
        return {"toolUse": use}
    if part.kind == "text":
        return {"text": part.text}
    name, body = part.fields[_NAME], fields_of(part.fields, _NAME)
    if name == "reasoningContent" and not body.keys() & {"reasoningText", "redactedContent"}:
        body = {"reasoningText": {"text": ""} | body}  # a stream sends these fields unwrapped
    return {name: with_parsed_input(body)}


class Bedrock(Provider):
    """Reads numbered blocks. Only a tool's block is announced by a start event."""

    WRITER = BedrockWriter()
    INPUT_TOKENS = ("inputTokens",)
    OUTPUT_TOKENS = ("outputTokens",)

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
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
            yield from finish_at(get(chunk, "messageStop") or chunk, "stopReason")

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
                yield from reasoning_at(get(body, "reasoningText"), "text")
                if name != "reasoningContent":
                    yield self.other_output()

    def _delta(self, delta: Any, index: int | None) -> Iterator[Delta]:
        block = self.blocks.at(index)
        if (text := get(delta, "text")) is not None:
            yield self.blocks.ensure(index, "text").count(text if isinstance(text, str) else "")
        elif (use := get(delta, "toolUse")) is not None:
            if block is not None and block.fields.get(_NAME) == "toolUse":
                self.blocks.extend(block, "partial_json", get(use, "input"))
                yield self.other_output(text_at(use, "input"))
            else:
                yield Call(self.blocks.ensure(index, "call"), arguments=get(use, "input"))
        elif (thought := get(delta, "reasoningContent")) is not None:
            if block is None or block.kind != "other":
                block = self._open_other(index, "reasoningContent", None)
            self.blocks.extend(block, "text", get(thought, "text"))
            self.blocks.extend(block, "signature", get(thought, "signature"))
            if redacted := get(thought, "redactedContent"):
                self.blocks.update(block, {"redactedContent": redacted})
            yield from reasoning_at(thought, "text")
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


class _Completion(NamedTuple):
    """Where one maker's body holds its output, and a key that an ordinary record would lack."""

    outputs: str | None  # the key of the list of outputs; None if the body is the only one
    text: str
    reason: str
    mark: str


_COMPLETIONS = (
    _Completion(None, "generation", "stop_reason", "generation_token_count"),  # Llama
    _Completion("results", "outputText", "completionReason", "tokenCount"),  # Titan, stored
    _Completion(None, "outputText", "completionReason", "totalOutputTextTokenCount"),  # streamed
    _Completion("outputs", "text", "stop_reason", "stop_reason"),  # Mistral
)
_INPUT = ("inputTokenCount", "prompt_token_count", "inputTextTokenCount")
_OUTPUT = ("outputTokenCount", "generation_token_count", "totalOutputTextTokenCount", "tokenCount")


class BedrockInvoke(Provider):
    """The older models only complete a prompt, so their history is written as Chat's."""

    WRITER = Chat.WRITER
    INPUT_TOKENS = _INPUT
    OUTPUT_TOKENS = _OUTPUT

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return isinstance(chunk, dict) and any(_outputs(chunk, layout) for layout in _COMPLETIONS)

    def read(self, chunk: Any) -> Iterator[Delta]:
        for layout in _COMPLETIONS:
            for position, output in enumerate(_outputs(chunk, layout)):
                if position == self.choice:
                    sources = (self.raw_usage, chunk, output, get(chunk, _METRICS))
                    counts = ((name, get(s, name)) for s in sources for name in _INPUT + _OUTPUT)
                    self.note("", {name: count for name, count in counts if count is not None})
                    yield text_at(output, layout.text)
                    yield from finish_at(output, layout.reason)


def _outputs(body: Any, layout: _Completion) -> list[Any]:
    outputs = [body] if layout.outputs is None else list_at(body, layout.outputs)
    keys = {layout.text, layout.reason, layout.mark}
    return [output for output in outputs if isinstance(output, dict) and output.keys() >= keys]


def is_envelope(chunk: Any) -> bool:
    """Whether this is boto3's `invoke_model` response, or one event of the streaming call."""
    if not isinstance(chunk, dict):
        return False
    if "contentType" in chunk:
        return hasattr(chunk.get("body"), "read")
    return isinstance(get(chunk.get("chunk"), "bytes"), bytes)


def body_in(envelope: dict[str, Any]) -> Any:
    """The JSON in an envelope. Raises `ValueError` if it holds something else."""
    is_event = "chunk" in envelope
    return json.loads(envelope["chunk"]["bytes"] if is_event else envelope["body"].read())
