"""Google Gemini's Interactions API."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from .base import Provider, finish_at, get, index_at, list_at, provider_error, reasoning_at, text_at
from .blocks import fields_of
from .deltas import Call, Delta, Finish
from .history import Image, Message, Part, Reply, Writer, text_block

_EVENTS = ("interaction.", "step.")
_RUNNING = ("queued", "in_progress")
_CALLERS_STEPS = ("user_input", "system_input", "function_result")


class InteractionsWriter(Writer):
    """The history is a flat list of steps, which have a type and no role."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        return [_written(part) for part in parts]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [
            {"type": "function_result", "call_id": reply.call.required_id, "name": reply.call.name}
            | {"result": reply.blocks(text_block, _image) or reply.text}
            | ({"is_error": True} if reply.is_error else {})
            for reply in replies
        ]

    def user_message(self, text: str) -> Message:
        return {"type": "user_input", "content": [text_block(text)]}


def _image(image: Image) -> dict[str, Any]:
    return {"type": "image", "data": image.base64, "mime_type": image.mime_type}


def _written(part: Part) -> Message:
    if call := part.call:
        step = {"type": "function_call", "id": call.required_id, "name": call.name}
        return part.fields | step | {"arguments": call.arguments}
    if part.kind == "text":
        return {"type": "model_output", "content": [text_block(part.text)]}
    return part.fields


class GeminiInteractions(Provider):
    """Reads numbered steps, each with a start, deltas and a stop."""

    WRITER = InteractionsWriter()
    INPUT_TOKENS = ("total_input_tokens",)
    OUTPUT_TOKENS = ("total_output_tokens",)

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._has_steps = False

    @staticmethod
    def recognises(chunk: Any) -> bool:
        if text_at(chunk, "event_type").startswith(_EVENTS):
            return True
        if get(chunk, "object") == "interaction" or type(chunk).__name__ == "Interaction":
            return True
        # A dump of the SDK's object lacks `object`, and a plan has `status` and `steps` too.
        has_output = any(
            get(s, "type") in ("model_output", "function_call") for s in list_at(chunk, "steps")
        )
        return has_output and get(chunk, "status") is not None and get(chunk, "id") is not None

    def read(self, chunk: Any) -> Iterator[Delta]:
        kind = text_at(chunk, "event_type")
        if kind == "step.delta":
            yield from self._delta(get(chunk, "delta"), index_at(chunk, "index"))
        elif kind == "step.start":
            yield from self._step(get(chunk, "step"), index_at(chunk, "index"), False)
        elif kind == "step.stop":
            self.note("", get(chunk, "usage"))
            if block := self.blocks.at(index_at(chunk, "index")):
                block.is_whole = True
        elif kind == "error":
            yield provider_error(chunk)
        else:
            interaction = get(chunk, "interaction") or chunk
            for delta in self._interaction(interaction):
                # In a stream, a running status is news of progress and not a reason for its end.
                if not (kind and isinstance(delta, Finish) and delta.reason in _RUNNING):
                    yield delta

    def _interaction(self, interaction: Any) -> Iterator[Delta]:
        self.note(text_at(interaction, "model"), get(interaction, "usage"))
        steps = () if self._has_steps else list_at(interaction, "steps")
        # A fetched interaction also holds its input, which may be a whole conversation.
        inputs = [n for n, step in enumerate(steps) if get(step, "type") in _CALLERS_STEPS]
        for index in range(max(inputs, default=-1) + 1, len(steps)):
            yield from self._step(steps[index], index, True)
        yield from finish_at(interaction, "status")
        if errors := list_at(interaction, "errors"):
            yield provider_error(errors[0])

    def _step(self, step: Any, index: int | None, is_whole: bool) -> Iterator[Delta]:
        self._has_steps = True
        kind = get(step, "type")
        if kind == "model_output":
            text = "".join(text_at(piece, "text") for piece in list_at(step, "content"))
            yield self.blocks.open(index, "text").count(text)
            if any(get(piece, "data", "uri") for piece in list_at(step, "content")):
                yield self.other_output()
            if error := get(step, "error"):
                yield provider_error(error)
        elif kind == "function_call":
            key = self.blocks.open(index, "call", fields_of(step, "arguments"))
            arguments = get(step, "arguments")
            if not (is_whole or arguments):
                arguments = None  # a start event holds a dummy `{}`
            yield Call(key, text_at(step, "id"), text_at(step, "name"), arguments)
        else:
            block = self.blocks.open(index, "other", step, is_whole=is_whole)
            if kind in _CALLERS_STEPS:
                block.is_kept = False
            elif kind != "thought":
                yield self.other_output()
            for piece in list_at(step, "summary"):
                yield from reasoning_at(piece, "text")

    def _delta(self, delta: Any, index: int | None) -> Iterator[Delta]:
        kind, block = get(delta, "type"), self.blocks.at(index)
        if block is None or block.kind == "text":
            if kind == "text":
                yield self.blocks.ensure(index, "text").count(text_at(delta, "text"))
            elif get(delta, "data", "uri"):
                yield self.other_output()
        elif kind == "arguments_delta" and block.kind == "call":
            yield Call(block, arguments=text_at(delta, "arguments"))
        elif kind == "thought_summary":
            self.blocks.extend(block, "summary", [get(delta, "content")])
            yield from reasoning_at(get(delta, "content"), "text")
        else:
            self.blocks.update(block, fields_of(delta, "type"))
