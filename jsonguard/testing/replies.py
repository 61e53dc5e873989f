"""Writes what each API's server would send, complete enough for its SDK to read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..relay import anthropic, chat, ollama, responses
from ..relay.base import arguments_object
from ..relay.frames import Json
from ..relay.rules import ClientCall

_MODEL = "test-model"
_BUSY = "The server is overloaded."


class Script(NamedTuple):
    """What the model says in a made-up turn."""

    text: str
    reason: str | None  # the provider's word for the ending; None stops short of it
    calls: Sequence[ClientCall]
    reasoning: str
    size: int  # characters in each event
    is_refusal: bool

    def pieces(self, text: str) -> list[str]:
        return [text[start : start + self.size] for start in range(0, len(text), self.size)]

    def in_small_turns(self) -> Iterator["Script"]:
        """For an API that streams each piece as a response of its own, with the calls last."""
        blank = self._replace(text="", reasoning="", calls=(), reason=None)
        yield from (blank._replace(reasoning=piece) for piece in self.pieces(self.reasoning))
        yield from (blank._replace(text=piece) for piece in self.pieces(self.text))
        yield blank._replace(calls=self.calls, reason=self.reason)


class Api(NamedTuple):
    """How one API's server writes a turn."""

    response: Callable[[Script], Json]
    events: Callable[[Script], Iterator[Json]]
    reasons: Mapping[str, str]  # its word for each ending that it has
    tool_reason: str  # its word for a normal end after calls
    error: Json  # of a busy server, as a body or as an event


def _chat_response(script: Script) -> Json:
    key, text = _chat_words(script)
    message: Json = {"role": "assistant", "content": None, key: text}
    if script.reasoning:
        message["reasoning_content"] = script.reasoning
    if script.calls:
        message["tool_calls"] = [chat.tool_call(call) for call in script.calls]
    choice = {"index": 0, "message": message, "finish_reason": script.reason}
    return {**_chat_head("chat.completion"), "choices": [choice]}


def _chat_events(script: Script) -> Iterator[Json]:
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"reasoning_content": piece} for piece in script.pieces(script.reasoning)]
    key, text = _chat_words(script)
    deltas += [{key: piece} for piece in script.pieces(text)]
    for index, call in enumerate(script.calls):
        parts = [chat.tool_call(call._replace(arguments=""))]
        parts += [{"function": {"arguments": piece}} for piece in script.pieces(call.arguments)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    head = _chat_head("chat.completion.chunk")
    yield from (chat.chunk(head, 0, delta) for delta in deltas)
    if script.reason:
        yield chat.chunk(head, 0, {}, script.reason)


def _chat_words(script: Script) -> tuple[str, str]:
    return ("refusal", script.text or "No.") if script.is_refusal else ("content", script.text)


def _chat_head(kind: str) -> Json:
    return {"id": "chat", "object": kind, "created": 1, "model": _MODEL}


def _responses_response(script: Script) -> Json:
    output: list[Json] = []
    if script.reasoning:
        summary = [{"type": "summary_text", "text": script.reasoning}]
        output.append({"type": "reasoning", "id": "reasoning", "summary": summary})
    if script.is_refusal:
        output.append(responses.message_item({"type": "refusal", "refusal": script.text or "No."}))
    elif script.text:
        output.append(responses.message_item(responses.text_part(script.text)))
    output += [responses.call_item(call, {"id": f"item{n}"}) for n, call in enumerate(script.calls)]
    is_whole = script.reason == "completed"
    return {
        "id": "response",
        "object": "response",
        "created_at": 1,
        "model": _MODEL,
        "status": "completed" if is_whole else "incomplete",
        "incomplete_details": None if is_whole else {"reason": script.reason},
        "output": output,
    }


def _responses_events(script: Script) -> Iterator[Json]:
    final = _responses_response(script)
    started: Json = {**final, "status": "in_progress", "incomplete_details": None, "output": []}
    events: list[Json] = [{"type": "response.created", "response": started}]
    for index, item in enumerate(final["output"]):
        events += responses.item_events(index, item, script.pieces)
    if script.reason:
        events.append({"type": f"response.{final['status']}", "response": final})
    elif final["output"]:
        del events[-2:]  # the two that say that the last item is done
    return (event | {"sequence_number": number} for number, event in enumerate(events))


def _anthropic_response(script: Script) -> Json:
    content: list[Json] = []
    if script.reasoning:
        content.append({"type": "thinking", "thinking": script.reasoning, "signature": "sig"})
    if script.text:
        content.append({"type": "text", "text": script.text})
    return {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": _MODEL,
        "content": [*content, *map(anthropic.tool_use, script.calls)],
        "stop_reason": script.reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _anthropic_events(script: Script) -> Iterator[Json]:
    final = _anthropic_response(script)
    yield {"type": "message_start", "message": {**final, "content": [], "stop_reason": None}}
    arguments = (call.arguments for call in script.calls)
    for index, block in enumerate(final["content"]):
        whole = next(arguments) if block["type"] == "tool_use" else block[block["type"]]
        *events, stop = anthropic.block_events(index, block, script.pieces(whole))
        yield from events
        if script.reason or index < len(final["content"]) - 1:
            yield stop
    if script.reason:
        delta = {"stop_reason": script.reason}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}}
        yield {"type": "message_stop"}


def _gemini_response(script: Script) -> Json:
    parts: list[Json] = [{"text": script.text}]
    if script.reasoning:
        parts.insert(0, {"text": script.reasoning, "thought": True})
    parts += [
        {"functionCall": {"name": call.name, "args": arguments_object(call)}}
        for call in script.calls
    ]
    candidate: Json = {"content": {"role": "model", "parts": parts}}
    if script.reason:
        candidate["finishReason"] = script.reason
    return {"candidates": [candidate]}


def _bedrock_response(script: Script) -> Json:
    reasoning = {"reasoningContent": {"reasoningText": {"text": script.reasoning}}}
    content: list[Json] = [reasoning] if script.reasoning else []
    content.append({"text": script.text})
    content += [
        {"toolUse": {"toolUseId": call.id, "name": call.name, "input": arguments_object(call)}}
        for call in script.calls
    ]
    message = {"role": "assistant", "content": content}
    return {"output": {"message": message}, "stopReason": script.reason}


def _bedrock_events(script: Script) -> Iterator[Json]:
    def delta(index: int, content: Json) -> Json:
        return {"contentBlockDelta": {"contentBlockIndex": index, "delta": content}}

    yield {"messageStart": {"role": "assistant"}}
    for piece in script.pieces(script.reasoning):
        yield delta(0, {"reasoningContent": {"text": piece}})
    for piece in script.pieces(script.text):
        yield delta(1, {"text": piece})
    for index, call in enumerate(script.calls, 2):
        start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
        yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
        for piece in script.pieces(call.arguments):
            yield delta(index, {"toolUse": {"input": piece}})
    if script.reason:
        yield {"messageStop": {"stopReason": script.reason}}


def _ollama_response(script: Script) -> Json:
    message: Json = {"role": "assistant", "content": script.text}
    if script.reasoning:
        message["thinking"] = script.reasoning
    if script.calls:
        message["tool_calls"] = [ollama.tool_call(call, {}) for call in script.calls]
    done = script.reason is not None
    return {"model": _MODEL, "message": message, "done": done, "done_reason": script.reason}


APIS = {
    "chat": Api(
        _chat_response,
        _chat_events,
        {
            "stop": "stop",
            "token_limit": "length",
            "content_filter": "content_filter",
            "refusal": "stop",
        },
        "tool_calls",
        {"error": {"message": _BUSY, "type": "server_error"}},
    ),
    "responses": Api(
        _responses_response,
        _responses_events,
        {
            "stop": "completed",
            "token_limit": "max_output_tokens",
            "content_filter": "content_filter",
            "refusal": "completed",
        },
        "completed",
        {"type": "error", "code": "server_error", "message": _BUSY},
    ),
    "anthropic": Api(
        _anthropic_response,
        _anthropic_events,
        {"stop": "end_turn", "token_limit": "max_tokens", "refusal": "refusal"},
        "tool_use",
        {"type": "error", "error": {"type": "overloaded_error", "message": _BUSY}},
    ),
    "gemini": Api(
        _gemini_response,
        lambda script: map(_gemini_response, script.in_small_turns()),
        {"stop": "STOP", "token_limit": "MAX_TOKENS", "content_filter": "SAFETY"},
        "STOP",
        {"error": {"code": 503, "message": _BUSY, "status": "UNAVAILABLE"}},
    ),
    "bedrock": Api(
        _bedrock_response,
        _bedrock_events,
        {"stop": "end_turn", "token_limit": "max_tokens", "content_filter": "guardrail_intervened"},
        "tool_use",
        {"modelStreamErrorException": {"message": _BUSY}},
    ),
    "ollama": Api(
        _ollama_response,
        lambda script: map(_ollama_response, script.in_small_turns()),
        {"stop": "stop", "token_limit": "length"},
        "stop",
        {"error": _BUSY},
    ),
}
