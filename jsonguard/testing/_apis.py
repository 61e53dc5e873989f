"""One turn as each API's server writes it, complete enough for its SDK to read."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

Json: TypeAlias = dict[str, Any]

_MODEL = "test-model"
_ERROR_MESSAGE = "The server is overloaded."


class Script(NamedTuple):
    """What the model says in one turn."""

    text: str
    reason: str | None  # the provider's word for the ending; None stops short of it
    calls: Sequence[tuple[str, str]]
    reasoning: str
    size: int
    is_refusal: bool

    def pieces(self, text: str) -> list[str]:
        return [text[start : start + self.size] for start in range(0, len(text), self.size)]

    def numbered_calls(self) -> Iterator[tuple[int, str, str, str]]:
        """Each call's index, id, name and arguments."""
        for index, (name, arguments) in enumerate(self.calls):
            yield index, f"call{index}", name, arguments


class Writer(ABC):
    REASONS: ClassVar[Mapping[str, str]]  # the API's word for each ending that it has
    TOOL_REASON: ClassVar[str]  # its word for a normal end after calls

    @abstractmethod
    def events(self, script: Script) -> Iterator[Json]: ...

    @abstractmethod
    def stored(self, script: Script) -> Json: ...

    @abstractmethod
    def error(self) -> Json: ...


class Chat(Writer):
    REASONS: ClassVar = {
        "stop": "stop",
        "token_limit": "length",
        "content_filter": "content_filter",
        "refusal": "stop",
    }
    TOOL_REASON = "tool_calls"

    def events(self, script: Script) -> Iterator[Json]:
        deltas: list[Json] = [{"role": "assistant"}]
        deltas += [{"reasoning_content": piece} for piece in script.pieces(script.reasoning)]
        key, text = self._words(script)
        deltas += [{key: piece} for piece in script.pieces(text)]
        for index, call_id, name, arguments in script.numbered_calls():
            deltas.append({"tool_calls": [{"index": index, **self._call(call_id, name, "")}]})
            deltas += [
                {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
                for piece in script.pieces(arguments)
            ]
        for delta in deltas:
            yield self._body("chat.completion.chunk", {"delta": delta}, None)
        if script.reason:
            yield self._body("chat.completion.chunk", {"delta": {}}, script.reason)

    def stored(self, script: Script) -> Json:
        key, text = self._words(script)
        message: Json = {"role": "assistant", "content": None, key: text}
        if script.reasoning:
            message["reasoning_content"] = script.reasoning
        if script.calls:
            message["tool_calls"] = [self._call(*call[1:]) for call in script.numbered_calls()]
        return self._body("chat.completion", {"message": message}, script.reason)

    def error(self) -> Json:
        return {"error": {"message": _ERROR_MESSAGE, "type": "server_error"}}

    def _words(self, script: Script) -> tuple[str, str]:
        return ("refusal", script.text or "No.") if script.is_refusal else ("content", script.text)

    def _call(self, call_id: str, name: str, arguments: str) -> Json:
        function = {"name": name, "arguments": arguments}
        return {"id": call_id, "type": "function", "function": function}

    def _body(self, kind: str, content: Json, reason: str | None) -> Json:
        choice = {"index": 0, **content, "finish_reason": reason}
        return {"id": "chat", "object": kind, "created": 1, "model": _MODEL, "choices": [choice]}


class Responses(Writer):
    REASONS: ClassVar = {
        "stop": "completed",
        "token_limit": "max_output_tokens",
        "content_filter": "content_filter",
        "refusal": "completed",
    }
    TOOL_REASON = "completed"

    def events(self, script: Script) -> Iterator[Json]:
        for number, event in enumerate(self._events(script)):
            yield {**event, "type": f"response.{event['type']}", "sequence_number": number}

    def stored(self, script: Script) -> Json:
        output: list[Json] = []
        if script.reasoning:
            summary = [{"type": "summary_text", "text": script.reasoning}]
            output.append({"type": "reasoning", "id": "reasoning", "summary": summary})
        if script.text or script.is_refusal:
            part: Json = {"type": "output_text", "text": script.text, "annotations": []}
            if script.is_refusal:
                part = {"type": "refusal", "refusal": script.text or "No."}
            message = {"type": "message", "id": "message", "role": "assistant"}
            output.append({**message, "status": "completed", "content": [part]})
        for index, call_id, name, arguments in script.numbered_calls():
            call = {"type": "function_call", "id": f"item{index}", "call_id": call_id}
            output.append({**call, "name": name, "arguments": arguments})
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

    def error(self) -> Json:
        return {"type": "error", "code": "server_error", "message": _ERROR_MESSAGE}

    def _events(self, script: Script) -> Iterator[Json]:
        final = self.stored(script)
        started: Json = {**final, "status": "in_progress", "incomplete_details": None, "output": []}
        yield {"type": "created", "response": started}
        for index, item in enumerate(final["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            if item["type"] == "function_call":
                topic, key, holder = "function_call_arguments", "arguments", item
                yield {"type": "output_item.added", **at, "item": {**item, "arguments": ""}}
            elif item["type"] == "reasoning":
                topic, key, holder = "reasoning_summary_text", "text", item["summary"][0]
                yield {"type": "output_item.added", **at, "item": {**item, "summary": []}}
                at["summary_index"] = 0
            else:
                holder = item["content"][0]
                topic, key = holder["type"], "refusal" if script.is_refusal else "text"
                yield {"type": "output_item.added", **at, "item": {**item, "content": []}}
                at |= {"content_index": 0, "logprobs": []}
                yield {"type": "content_part.added", **at, "part": {**holder, key: ""}}
            for piece in script.pieces(holder[key]):
                yield {"type": f"{topic}.delta", **at, "delta": piece}
            if script.reason or index < len(final["output"]) - 1:
                yield {"type": f"{topic}.done", **at, key: holder[key]}
                yield {"type": "output_item.done", **at, "item": item}
        if script.reason:
            yield {"type": final["status"], "response": final}


class Anthropic(Writer):
    REASONS: ClassVar = {"stop": "end_turn", "token_limit": "max_tokens", "refusal": "refusal"}
    TOOL_REASON = "tool_use"

    def events(self, script: Script) -> Iterator[Json]:
        final = self.stored(script)
        yield {"type": "message_start", "message": {**final, "content": [], "stop_reason": None}}
        arguments = (text for _, text in script.calls)
        for index, block in enumerate(final["content"]):
            if block["type"] == "tool_use":
                kind, key, whole = "input_json_delta", "partial_json", next(arguments)
                empty = {**block, "input": {}}
            else:
                key = block["type"]
                kind, whole, empty = f"{key}_delta", block[key], {**block, key: ""}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            for piece in script.pieces(whole):
                delta = {"type": kind, key: piece}
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            if script.reason or index < len(final["content"]) - 1:
                yield {"type": "content_block_stop", "index": index}
        if script.reason:
            delta = {"stop_reason": script.reason}
            yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}}
            yield {"type": "message_stop"}

    def stored(self, script: Script) -> Json:
        content: list[Json] = []
        if script.reasoning:
            content.append({"type": "thinking", "thinking": script.reasoning, "signature": "sig"})
        if script.text:
            content.append({"type": "text", "text": script.text})
        content += [
            {"type": "tool_use", "id": call_id, "name": name, "input": _parsed(arguments)}
            for _, call_id, name, arguments in script.numbered_calls()
        ]
        return {
            "id": "message",
            "type": "message",
            "role": "assistant",
            "model": _MODEL,
            "content": content,
            "stop_reason": script.reason,
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def error(self) -> Json:
        return {"type": "error", "error": {"type": "overloaded_error", "message": _ERROR_MESSAGE}}


class Gemini(Writer):
    REASONS: ClassVar = {"stop": "STOP", "token_limit": "MAX_TOKENS", "content_filter": "SAFETY"}
    TOOL_REASON = "STOP"

    def events(self, script: Script) -> Iterator[Json]:
        for piece in script.pieces(script.reasoning):
            yield self.stored(script._replace(text="", reasoning=piece, calls=(), reason=None))
        for piece in script.pieces(script.text):
            yield self.stored(script._replace(text=piece, reasoning="", calls=(), reason=None))
        yield self.stored(script._replace(text="", reasoning=""))

    def stored(self, script: Script) -> Json:
        parts: list[Json] = (
            [{"text": script.reasoning, "thought": True}] if script.reasoning else []
        )
        parts.append({"text": script.text})
        parts += [
            {"functionCall": {"name": name, "args": _parsed(arguments)}}
            for name, arguments in script.calls
        ]
        candidate: Json = {"content": {"role": "model", "parts": parts}}
        if script.reason:
            candidate["finishReason"] = script.reason
        return {"candidates": [candidate]}

    def error(self) -> Json:
        return {"error": {"code": 503, "message": _ERROR_MESSAGE, "status": "UNAVAILABLE"}}


class Bedrock(Writer):
    REASONS: ClassVar = {
        "stop": "end_turn",
        "token_limit": "max_tokens",
        "content_filter": "guardrail_intervened",
    }
    TOOL_REASON = "tool_use"

    def events(self, script: Script) -> Iterator[Json]:
        yield {"messageStart": {"role": "assistant"}}
        for piece in script.pieces(script.reasoning):
            yield self._delta(0, {"reasoningContent": {"text": piece}})
        for piece in script.pieces(script.text):
            yield self._delta(1, {"text": piece})
        for index, call_id, name, arguments in script.numbered_calls():
            start = {"toolUse": {"toolUseId": call_id, "name": name}}
            yield {"contentBlockStart": {"contentBlockIndex": index + 2, "start": start}}
            for piece in script.pieces(arguments):
                yield self._delta(index + 2, {"toolUse": {"input": piece}})
        if script.reason:
            yield {"messageStop": {"stopReason": script.reason}}

    def stored(self, script: Script) -> Json:
        reasoning = {"reasoningContent": {"reasoningText": {"text": script.reasoning}}}
        content: list[Json] = [reasoning] if script.reasoning else []
        content.append({"text": script.text})
        content += [
            {"toolUse": {"toolUseId": call_id, "name": name, "input": _parsed(arguments)}}
            for _, call_id, name, arguments in script.numbered_calls()
        ]
        message = {"role": "assistant", "content": content}
        return {"output": {"message": message}, "stopReason": script.reason}

    def error(self) -> Json:
        return {"modelStreamErrorException": {"message": _ERROR_MESSAGE}}

    def _delta(self, index: int, delta: Json) -> Json:
        return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


class Ollama(Gemini):
    """It streams as Gemini does: each chunk is a small response, and calls come whole."""

    REASONS: ClassVar = {"stop": "stop", "token_limit": "length"}
    TOOL_REASON = "stop"

    def stored(self, script: Script) -> Json:
        message: Json = {"role": "assistant", "content": script.text}
        if script.reasoning:
            message["thinking"] = script.reasoning
        if script.calls:
            message["tool_calls"] = [
                {"function": {"name": name, "arguments": _parsed(arguments)}}
                for name, arguments in script.calls
            ]
        done = script.reason is not None
        return {"model": _MODEL, "message": message, "done": done, "done_reason": script.reason}

    def error(self) -> Json:
        return {"error": _ERROR_MESSAGE}


def _parsed(arguments: str) -> Any:
    """An API that sends arguments as an object cannot send half of one, so it sends `{}`."""
    try:
        return json.loads(arguments)
    except ValueError:
        return {}


WRITERS: dict[str, Writer] = {
    "chat": Chat(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
    "bedrock": Bedrock(),
    "ollama": Ollama(),
}
