"""Amazon Bedrock InvokeModel, whose bodies are in the shape of each model's maker.

Claude, Nova and the models that imitate Chat are read by those APIs' providers, once the body is
out of its envelope. This module reads the older models, which only complete text.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..ending import Ending
from .base import Provider, finish, get, list_at, text_at
from .chat import Chat
from .deltas import Delta

_METRICS = "amazon-bedrock-invocationMetrics"


class _Shape(NamedTuple):
    """Where one maker's body holds its output, and a key that an ordinary record would lack."""

    outputs: str | None  # the key of the list of outputs; None if the body is the only one
    text: str
    reason: str
    mark: str


_SHAPES = (
    _Shape(None, "generation", "stop_reason", "generation_token_count"),  # Llama
    _Shape("results", "outputText", "completionReason", "tokenCount"),  # Titan, stored
    _Shape(None, "outputText", "completionReason", "totalOutputTextTokenCount"),  # Titan, streamed
    _Shape("outputs", "text", "stop_reason", "stop_reason"),  # Mistral
)
_INPUT = ("inputTokenCount", "prompt_token_count", "inputTextTokenCount")
_OUTPUT = ("outputTokenCount", "generation_token_count", "totalOutputTextTokenCount", "tokenCount")


class BedrockInvoke(Provider):
    """These models take a prompt and no messages, so their history is written as Chat's."""

    WRITER = Chat.WRITER
    REASONS = {
        Ending.STOP: "FINISH FINISHED STOP_CRITERIA_MET",
        Ending.TOKEN_LIMIT: "LENGTH",
        Ending.CONTENT_FILTER: "CONTENT_FILTERED",
    }
    INPUT_TOKENS = _INPUT
    OUTPUT_TOKENS = _OUTPUT

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return isinstance(chunk, dict) and any(_outputs(chunk, shape) for shape in _SHAPES)

    def read(self, chunk: Any) -> Iterator[Delta]:
        for shape in _SHAPES:
            for position, output in enumerate(_outputs(chunk, shape)):
                if position == self.choice:
                    sources = (self.raw_usage, chunk, output, get(chunk, _METRICS))
                    counts = ((name, get(s, name)) for s in sources for name in _INPUT + _OUTPUT)
                    self.note("", {name: count for name, count in counts if count is not None})
                    yield text_at(output, shape.text)
                    yield from finish(output, shape.reason)


def _outputs(body: Any, shape: _Shape) -> list[Any]:
    outputs = [body] if shape.outputs is None else list_at(body, shape.outputs)
    keys = {shape.text, shape.reason, shape.mark}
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
