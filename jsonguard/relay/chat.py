"""Rewrites the replies of OpenAI's Chat Completions, and of the many servers that imitate it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .base import CallMatcher, Rewriter, index_of, without_calls
from .choice import Choice, Delivery
from .frames import Json, WireFrame, object_at, objects_at, without
from .rules import ClientCall

_LEGACY = "function_call"
_CALL_FIELDS = ("tool_calls", _LEGACY)


class ChatRewriter(Rewriter):
    """Deltas are independent of each other, so text and reasoning can pass a call that is held."""

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        super().__init__(choices)
        self._last: Json = {}  # the chunk whose id, model and so on our own chunks copy
        self._held_fields: Json = {}  # of the chunks that held only calls, and were not sent
        self._first_id: Json = {}  # set once a second attempt has begun
        self._calls = defaultdict[int, _HeldCalls](_HeldCalls)
        self._ends: dict[int, Json] = {}  # each choice's chunk with its finish reason
        self._tail: list[WireFrame] = []  # what comes after those, such as the usage
        self._usage: Json | None = None  # the latest, if it came in any other chunk

    def take(self, frame: WireFrame) -> list[WireFrame]:
        event = frame.event
        choices = objects_at(event, "choices")
        is_plain = all(choice.is_plain_prose() for choice in self._choices.values())
        may_add_chunks = self._tail or self._usage or not is_plain
        if may_add_chunks and self._follows_the_end(event, choices):
            self._tail.append(frame)
            self._usage = None if event.get("usage") else self._usage
            return []
        if not choices:
            return [frame]
        if may_add_chunks and event.get("usage"):  # clients take it from the last chunk
            self._usage, event = event["usage"], without(event, "usage")
        self._last = event = event | self._first_id if self._first_id else event
        self.changes_only_text = not self._first_id
        parts = [self._sendable(sent, event) for sent in choices]
        are_kept = [part is sent for part, sent in zip(parts, choices, strict=True)]
        if all(are_kept) and event is frame.event:
            return [frame]
        if any(are_kept) or any(map(_says_something, parts)):
            return [WireFrame(event | {"choices": parts})]
        self._held_fields |= event
        return []

    def _follows_the_end(self, event: Json, choices: list[Json]) -> bool:
        """Whether it is a closing chunk, as for the usage. Some servers give it a blank choice."""
        if not choices:
            return bool(event and (self._ends or event.get("usage")))
        return all(index_of(part) in self._ends and _is_blank(part) for part in choices)

    def _sendable(self, part: Json, event: Json) -> Json:
        """What may go on now of one choice's part of a chunk. That is itself, if all of it may."""
        index, delta = index_of(part), object_at(part, "delta")
        if "delta" not in part and (delta := object_at(part, "message")):
            part = without(part, "message") | {"delta": delta}  # a whole reply as one chunk
        choice, edited = self._choices[index], delta
        if delta.get("tool_calls") or delta.get(_LEGACY):
            self._calls[index].add(delta)
            edited = without(edited, *_CALL_FIELDS)
        content = delta.get("content")
        if content and choice.edits_text and (text := choice.text.take(content)) != content:
            edited = edited | {"content": _with_text(content, text)}
        if self._first_id and "role" in delta:
            edited = without(edited, "role")  # clients would join it to the first attempt's
        holds_end = part.get("finish_reason") and not choice.is_plain_prose()
        if edited is delta and not holds_end:
            return part
        if "message" in part:  # some servers repeat the delta there, or all the text so far
            part = without(part, "message")
        if holds_end:
            end: Json = event | {"choices": [without(part, "logprobs") | {"delta": {}}]}
            self._ends[index] = self._ends.get(index, {}) | end  # some servers send it twice
            return part | {"delta": edited, "finish_reason": None}
        return part | {"delta": edited}

    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        head = without(self._held_fields | self._last, "choices", "usage", "timings")
        events = []
        for index, delivery in deliveries.items():
            choice, held = self._choices[index], self._calls[index]
            if text := choice.text.take_rest():
                events.append(chunk(head, index, {"content": text}))
            sent = held.calls()
            fields = _mended_calls(sent, held.legacy, delivery.calls)
            for number, call in enumerate(fields.pop("tool_calls", [])):
                events.append(chunk(head, index, {"tool_calls": [call | {"index": number}]}))
            if fields:
                events.append(chunk(head, index, fields))
            is_written = _were_written(delivery.calls, sent, held.legacy)
            if index in self._ends or is_written:
                end = self._ends.get(index) or chunk(head, index, {})
                events.append(end | {"choices": [_with_reason(end["choices"][0], is_written)]})
        frames = [*map(WireFrame, events), *self._tail]
        if self._usage:
            last = frames.pop().event if frames else head | {"choices": []}
            frames.append(WireFrame(last | {"usage": self._usage}))
        if usage is None:
            return frames
        total = {"usage": usage, **self._first_id}
        return [WireFrame(one.event | total) if one.event.get("usage") else one for one in frames]

    def restart(self) -> list[WireFrame]:
        if self._last and not self._first_id:
            self._first_id = {"id": self._last.get("id")}
        self._held_fields = {}
        self._calls.clear()
        self._ends, self._tail, self._usage = {}, [], None
        return []

    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        choices = [
            _mended_choice(choice, deliveries[index_of(choice)])
            for choice in objects_at(body, "choices")
        ]
        return body | {"choices": choices} | ({"usage": usage} if usage else {})


class _HeldCalls:
    """The fields of each streamed call. The turn has the names and the arguments."""

    def __init__(self) -> None:
        self._calls: list[Json] = []
        self._custom_inputs: dict[int, list[str]] = {}  # by the identity of the call
        self.legacy: Json = {}
        self._by_index: dict[str, Json] = {}

    def add(self, delta: Json) -> None:
        if _LEGACY in delta and not any(self.legacy.values()):
            self.legacy = object_at(delta, _LEGACY)
        for piece in objects_at(delta, "tool_calls"):
            index = repr(piece.get("index"))
            call = self._by_index.get(index)
            is_named = (object_at(piece, "function") or object_at(piece, "custom")).get("name")
            if call is None or (is_named and piece.get("id") not in (call.get("id"), None, "")):
                call = self._by_index[index] = dict(piece)
                self._calls.append(call)
            else:
                call.update({name: value for name, value in piece.items() if not call.get(name)})
            if isinstance(text := object_at(piece, "custom").get("input"), str):
                self._custom_inputs.setdefault(id(call), []).append(text)

    def calls(self) -> list[Json]:
        """Each call, as a stored response would have it but for a function's arguments."""
        for call in filter(_is_custom, self._calls):
            text = "".join(self._custom_inputs.get(id(call), ()))
            call["custom"] = call["custom"] | {"input": text}
        return self._calls


def _says_something(part: Json) -> bool:
    return bool(any(object_at(part, "delta").values()) or part.get("logprobs"))


def _is_blank(part: Json) -> bool:
    delta = without(object_at(part, "delta"), "role")
    return not (any(delta.values()) or part.get("finish_reason"))


def chunk(head: Json, index: int, delta: Json, reason: str | None = None) -> Json:
    """A chunk with one choice. `head` has its id, its model and the like."""
    return {**head, "choices": [{"index": index, "delta": delta, "finish_reason": reason}]}


def tool_call(call: ClientCall, sent: Json | None = None) -> Json:
    """An element of `tool_calls`, with any other fields of the one that the server sent."""
    sent = sent or {"type": "function"}
    if call.id:
        sent = {"id": call.id} | sent | {"id": call.id}
    function = {"name": call.name, "arguments": call.arguments}
    return sent | {"function": object_at(sent, "function") | function}


def _mended_calls(sent: list[Json], legacy: Json, calls: list[ClientCall]) -> Json:
    """The fields that carry a message's calls."""
    if any(legacy.values()) and not sent and len(calls) == 1:
        return {_LEGACY: legacy | tool_call(calls[0])["function"]}
    custom = [one.get("id") for one in sent if _is_custom(one)]
    matcher, mended = CallMatcher(without_calls(calls, custom), len(sent) - len(custom)), []
    for one in sent:
        if _is_custom(one):
            mended.append(one)
        elif call := matcher.match(one.get("id")):
            mended.append(tool_call(call, one))
    mended += map(tool_call, matcher.others())
    return {"tool_calls": mended} if mended else {}


def _were_written(calls: list[ClientCall], sent: list[Json], legacy: Json) -> bool:
    """Whether there are calls although the server sent none, so that its end reason is wrong."""
    return bool(calls) and not (sent or any(legacy.values()))


def _is_custom(call: Json) -> bool:
    """A custom tool takes free text, which has nothing to repair."""
    return any(object_at(call, "custom").values()) and not object_at(call, "function").get("name")


def _mended_choice(choice: Json, delivery: Delivery) -> Json:
    message = object_at(choice, "message")
    sent, legacy = objects_at(message, "tool_calls"), object_at(message, _LEGACY)
    fields = _mended_calls(sent, legacy, delivery.calls)
    if delivery.text is not None:
        fields["content"] = _with_text(message.get("content"), delivery.text) or None
    if not fields:
        return choice
    is_written = _were_written(delivery.calls, sent, legacy)
    return _with_reason(choice, is_written) | {"message": message | fields}


def _with_text(content: Any, text: str) -> Any:
    """Mistral's content is a list of parts, and its reasoning is among them."""
    if not isinstance(content, list):
        return text
    others = [one for one in content if isinstance(one, dict) and one.get("type") != "text"]
    return [*others, {"type": "text", "text": text}] if text else others


def _with_reason(choice: Json, has_written_calls: bool) -> Json:
    return choice | {"finish_reason": "tool_calls"} if has_written_calls else choice
