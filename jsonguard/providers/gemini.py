"""Google Gemini: camelCase on the wire, snake_case in the SDK."""

import base64
import json
import re
from collections.abc import Container, Iterator, Sequence
from typing import Any

from ..ending import Ending
from .base import Provider, as_dict, get, index_at, list_at, provider_error, reasoning_at, text_at
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, OtherOutput, ProviderError, Withdrawal
from .endings import NUMBERED_REASONS
from .history import BlockKind, Message, Part, Reply, SentCall, Writer
from .request_bodies import camel_case

_FEEDBACK = ("prompt_feedback", "promptFeedback")
_SIGNATURE = ("thought_signature", "thoughtSignature")
# Google's word for a call that its model did not sign.
_NOT_SIGNED = "skip_thought_signature_validator"
_PATH_STEP = re.compile(r"\.([^.\[]+)|\[(\d{1,9})\]|\[['\"](.*?)['\"]\]")
# From 6 on, Vertex and the Gemini API number their reasons differently, but these are all filters.
_NUMBERED_FILTERS = (6, 7, 8)


class GeminiWriter(Writer):
    """Writes the wire's camelCase, which the SDK takes too. All replies share one user message."""

    TAKES_EMPTY_TEXT = True  # a signature may come in a part of its own

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        written = [_written(part) for part in parts]
        first = next((n for n, part in enumerate(parts) if part.call), None)
        # Gemini 3 refuses a first call that has no signature, and one written as text has none.
        if first is not None and (call := parts[first].call) and call.is_written:
            signed = [one for one in written if one.get("text") == "" and "thought" not in one]
            written[first][_SIGNATURE[1]] = signed[0][_SIGNATURE[1]] if signed else _NOT_SIGNED
            written = [one for one in written if not signed or one is not signed[0]]
        return [{"role": "model", "parts": written}]

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [{"role": "user", "parts": [{"functionResponse": _result(one)} for one in replies]}]

    def user_message(self, text: str) -> Message:
        return {"role": "user", "parts": [{"text": text}]}


def _result(reply: Reply) -> dict[str, Any]:
    output, images = reply.with_images_apart()
    result = _naming(reply.call) | {"response": {"error" if reply.is_error else "output": output}}
    parts = [{"inlineData": {"mimeType": one.mime_type, "data": one.base64}} for one in images]
    return result | ({"parts": parts} if parts else {})


def _written(part: Part) -> dict[str, Any]:
    fields: dict[str, Any] = {
        camel_case(name): _with_base64(value) for name, value in part.fields.items()
    }
    if call := part.call:
        return {"functionCall": _naming(call) | {"args": call.arguments}} | fields
    return {"text": part.text} | fields if part.kind == "text" else fields


def _naming(call: SentCall) -> dict[str, Any]:
    return {"id": call.id, "name": call.name} if call.id else {"name": call.name}


def _with_base64(value: Any) -> Any:
    """The SDK holds signatures and inline data as bytes, which a history in JSON cannot."""
    if isinstance(value, dict):
        return {name: _with_base64(inner) for name, inner in value.items()}
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


class Gemini(Provider):
    """Reads `candidates`, whose parts have no index. A stored response looks like one chunk."""

    WRITER = GeminiWriter()
    INPUT_TOKENS = ("promptTokenCount", "prompt_token_count")
    OUTPUT_TOKENS = ("candidatesTokenCount", "candidates_token_count")

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._run: OpenBlock | None = None  # the text or thought that a further part would join
        self._streamed: dict[str, Any] | None = None  # arguments that Vertex sends by path
        self._lacks_arguments = False  # whether the latest call came without any
        self._rounds = 0

    @staticmethod
    def recognises(chunk: Any) -> bool:
        has_candidates = isinstance(get(chunk, "candidates"), list)
        is_sdk_object = hasattr(chunk, "prompt_feedback")
        return has_candidates or is_sdk_object or bool(get(chunk, *_FEEDBACK, "usageMetadata"))

    def read(self, chunk: Any) -> Iterator[Delta]:
        chunk = as_dict(chunk)
        model = text_at(chunk, "model_version", "modelVersion")
        self.note(model, get(chunk, "usage_metadata", "usageMetadata"))
        if (rounds := len(list_at(chunk, "automatic_function_calling_history"))) > self._rounds:
            self._rounds = rounds
            yield from self._withdraw_all()
        for candidate in map(as_dict, list_at(chunk, "candidates")):
            if (get(candidate, "index") or 0) == self.choice:
                for part in list_at(get(candidate, "content"), "parts"):
                    yield from self._part(as_dict(part))
                yield from _finish(candidate)
        yield from blocked_prompt(chunk)
        if get(chunk, "error"):
            yield provider_error(chunk)

    def _withdraw_all(self) -> Iterator[Delta]:
        """The SDK has run the calls so far by itself, and now streams the answer to its replies."""
        self._run = None
        if blocks := self.blocks.clear():
            calls = tuple(block for block in blocks if block.kind == "call")
            yield Withdrawal(sum(block.length for block in blocks), calls)

    def _part(self, part: Any) -> Iterator[Delta]:
        signature = get(part, *_SIGNATURE)
        if (call := get(part, "function_call", "functionCall")) is not None:
            self._run = None
            yield from self._call(call)
            if signature:
                self.blocks.update(self.blocks.ensure("call", "call"), {_SIGNATURE[1]: signature})
        elif get(part, "text") is None:
            self._run = None
            if fields := fields_of(part):
                self.blocks.open(None, "other", fields)
                if fields.keys() - {*_SIGNATURE, "thought"}:
                    yield self.other_output()
        elif get(part, "thought"):
            block = self._block_of_run("other", signature)
            block.fields["thought"] = True
            self.blocks.extend(block, "text", text_at(part, "text"))
            yield from reasoning_at(part, "text")
        else:
            yield self._block_of_run("text", signature).count(text_at(part, "text"))

    def _block_of_run(self, kind: BlockKind, signature: Any) -> OpenBlock:
        """Neighbouring parts are joined, but Google asks that a signed part stay as it came."""
        if signature:
            self._run = None
            return self.blocks.open(None, kind, {_SIGNATURE[1]: signature})
        if self._run is None or self._run.kind != kind:
            self._run = self.blocks.open(None, kind)
        return self._run

    def _call(self, call: Any) -> Iterator[Delta]:
        pieces = list_at(call, "partial_args", "partialArgs")
        goes_on = get(call, "will_continue", "willContinue")
        if self._streamed is None:
            name, arguments = text_at(call, "name"), get(call, "args")
            is_streamed = bool(pieces or goes_on)
            # Gateways send a call's name first, and its arguments in a part of their own.
            is_rest = not name and self._lacks_arguments
            key = (
                self.blocks.ensure("call", "call") if is_rest else self.blocks.open("call", "call")
            )
            self._lacks_arguments = not (arguments or is_streamed)
            # The open brace keeps a call that never finishes from passing as one with no arguments.
            yield Call(key, text_at(call, "id"), name, "{" if is_streamed else arguments)
            if not is_streamed:
                return
            self._streamed = {}
        try:
            for piece in pieces:
                _place(self._streamed, piece)
                yield OtherOutput(text_at(piece, "string_value", "stringValue"))
        except (LookupError, TypeError, AttributeError):
            yield ProviderError("the paths of a streamed function call contradict each other", True)
        if not goes_on:
            yield Call(self.blocks.ensure("call", "call"), arguments=json.dumps(self._streamed)[1:])
            self._streamed = None


def _finish(candidate: Any) -> Iterator[Delta]:
    if reason := text_at(candidate, "finish_reason", "finishReason"):
        yield Finish(reason)
    elif number := index_at(candidate, "finish_reason", "finishReason"):
        if number in NUMBERED_REASONS:
            yield Finish(NUMBERED_REASONS[number])
        elif number in _NUMBERED_FILTERS:
            yield Finish(str(number), Ending.CONTENT_FILTER)
        else:
            yield Finish(str(number))
            yield ProviderError(f"finish reason {number}, which is a filter or a failure", True)


def blocked_prompt(response: Any) -> Iterator[Delta]:
    """The ending of a response whose prompt was blocked, which has no candidates."""
    feedback = get(response, *_FEEDBACK)
    if feedback is not None:
        names = ("block_reason", "blockReason")
        reason = text_at(feedback, *names) or str(index_at(feedback, *names) or "")
        if reason and not reason.endswith("UNSPECIFIED"):
            yield Finish(reason, Ending.CONTENT_FILTER)


def _place(arguments: dict[str, Any], piece: Any) -> None:
    """Put a piece's value at its JSON path. Strings at one path are joined."""
    found = _PATH_STEP.findall(text_at(piece, "json_path", "jsonPath"))[:200]
    steps = [int(index) if index else name or quoted for name, index, quoted in found]
    container: Any = arguments
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        blank: Any = None if following is None else [] if isinstance(following, int) else {}
        if isinstance(container, dict):
            container.setdefault(step, blank)
        elif step == len(container):
            container.append(blank)
        if following is not None:
            container = container[step]
    text = get(piece, "string_value", "stringValue")
    other = get(piece, "number_value", "numberValue", "bool_value", "boolValue")
    container[steps[-1]] = other if text is None else (container[steps[-1]] or "") + text
