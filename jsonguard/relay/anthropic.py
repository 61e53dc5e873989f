"""Rewrites the replies of Anthropic's Messages."""

from collections.abc import Mapping, Sequence

from .base import CallMatcher, Rewriter, arguments_object
from .choice import Choice, Delivery
from .frames import Json, WireFrame, index_at, object_at, objects_at
from .rules import ClientCall

_START, _DELTA, _STOP = "content_block_start", "content_block_delta", "content_block_stop"
_LAST_EVENTS = ("message_delta", "message_stop")


class AnthropicRewriter(Rewriter):
    """Clients append blocks in the order that they start, so all that follows a call waits too.

    Blocks are numbered anew, since a text that is only a written call gets no block.
    """

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        super().__init__(choices)
        self._has_started = False
        self._count = 0  # of the blocks that the client has seen
        self._held: list[WireFrame] = []
        self._numbers: dict[int, int] = {}  # the client's index of each block that is open
        self._texts: dict[int, Json] = {}  # the start of each text block that we edit

    def take(self, frame: WireFrame) -> list[WireFrame]:
        event = frame.event
        kind, index = event.get("type"), index_at(event)
        self.changes_only_text = not self._held and self._numbers.get(index) == index
        if kind == "ping" or not event:
            return [frame]
        if kind == "message_start":
            is_first, self._has_started = not self._has_started, True
            start = self._hold_opening_calls(frame)
            return [start] if is_first else []
        ends_text = kind == _STOP and index in self._texts
        if (
            self._held
            or kind in _LAST_EVENTS
            or _is_call(event)
            or (ends_text and self._choices[0].text.may_grow())
        ):
            self._held.append(frame)
            return []
        return self._passed(frame)

    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        starts = [frame for frame in self._held if _is_call(frame.event)]
        matcher, frames = CallMatcher(deliveries[0].calls, len(starts)), []
        ends: list[WireFrame] = []
        for frame in self._held:
            if _is_call(frame.event):
                block = frame.event["content_block"]
                self._numbers.pop(index_at(frame.event), None)  # so its own events are dropped
                if call := matcher.match(block.get("id")):
                    frames += self._new_block(block | tool_use(call), call.arguments)
            elif frame.event.get("type") in _LAST_EVENTS:
                ends.append(frame)
            else:
                frames += self._passed(frame)
        choice = self._choices[0]
        if self._texts:
            frames += self._text(next(reversed(self._texts)), choice.text.take_rest())
        if text := choice.text.take_rest():
            frames += self._new_block({"type": "text"}, text)
        written = matcher.others()
        frames += self._stops() if written else []
        for call in written:
            frames += self._new_block(tool_use(call), call.arguments)
        return frames + [_mended_end(frame, bool(written), usage) for frame in ends]

    def restart(self) -> list[WireFrame]:
        stops = self._stops()
        self._held, self._texts = [], {}
        return stops

    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        blocks, (text, calls) = objects_at(body, "content"), deliveries[0]
        matcher = CallMatcher(calls, sum(block.get("type") == "tool_use" for block in blocks))
        content, is_edited = [], text is not None
        for block in blocks:
            if block.get("type") == "tool_use":
                if call := matcher.match(block.get("id")):
                    content.append(block | tool_use(call))
            elif block.get("type") != "text" or not is_edited:
                content.append(block)
            elif text:  # the first text block gets all of it
                content.append(block | {"text": text})
                text = ""
        content += [{"type": "text", "text": text}] if text else []
        written = matcher.others()
        fields: Json = {"content": [*content, *map(tool_use, written)]}
        if written:
            fields["stop_reason"] = "tool_use"
        return body | fields | ({"usage": usage} if usage else {})

    def _hold_opening_calls(self, start: WireFrame) -> WireFrame:
        """A call made by code that the server runs comes whole in `message_start`. It waits too."""
        message = object_at(start.event, "message")
        blocks = objects_at(message, "content")
        starts = [WireFrame({"type": _START, "index": -1, "content_block": one}) for one in blocks]
        self._held = [frame for frame in starts if _is_call(frame.event)]
        if not self._held:
            return start
        others = [block for block in blocks if block.get("type") != "tool_use"]
        self._count += len(others)
        return WireFrame(start.event | {"message": message | {"content": others}})

    def _passed(self, frame: WireFrame) -> list[WireFrame]:
        """The client's events for one that is no part of a call."""
        event = frame.event
        kind, index, choice = event.get("type"), index_at(event), self._choices[0]
        if kind == _START:
            block = object_at(event, "content_block")
            if block.get("type") == "text" and choice.edits_text:
                self._texts[index] = event | {"content_block": block | {"text": ""}}
                return self._text(index, choice.text.take(block.get("text")))
            return self._opened(index, frame)
        if kind not in (_DELTA, _STOP):
            return [frame]
        frames = []
        if index in self._texts:
            if object_at(event, "delta").get("type") == "text_delta":
                return self._text(index, choice.text.take(event["delta"].get("text")), frame)
            if kind == _STOP:
                frames = self._text(index, choice.text.take_end_of_block())
            else:
                frames = self._text_start(index)
        if index in self._numbers:
            frames.append(self._numbered(index, frame))
        if kind == _STOP:
            self._numbers.pop(index, None)
            self._texts.pop(index, None)
        return frames

    def _text(self, index: int, text: str, sent: WireFrame | None = None) -> list[WireFrame]:
        """The events that add this text to a block, in place of the delta that the server sent."""
        if not text:
            return []
        if sent is None:
            sent = WireFrame(_delta(index, "text", text))
        elif sent.event["delta"].get("text") != text:
            sent = WireFrame(sent.event | {"delta": sent.event["delta"] | {"text": text}})
        return [*self._text_start(index), self._numbered(index, sent)]

    def _text_start(self, index: int) -> list[WireFrame]:
        """A text block starts with its first text, since the API takes no empty one back."""
        return [] if index in self._numbers else self._opened(index, WireFrame(self._texts[index]))

    def _opened(self, index: int, start: WireFrame) -> list[WireFrame]:
        self._numbers[index] = self._count
        self._count += 1
        return [self._numbered(index, start)]

    def _numbered(self, index: int, frame: WireFrame) -> WireFrame:
        number = self._numbers[index]
        return frame if number == index else WireFrame(frame.event | {"index": number})

    def _new_block(self, block: Json, content: str) -> list[WireFrame]:
        self._count += 1
        return list(map(WireFrame, block_events(self._count - 1, block, [content])))

    def _stops(self) -> list[WireFrame]:
        numbers, self._numbers = self._numbers, {}
        return [WireFrame({"type": _STOP, "index": number}) for number in numbers.values()]


def _is_call(event: Json) -> bool:
    return (
        event.get("type") == _START and object_at(event, "content_block").get("type") == "tool_use"
    )


def tool_use(call: ClientCall) -> Json:
    """The block of a call."""
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call)}


def _delta(index: int, block_type: str, piece: str) -> Json:
    delta = {"type": f"{block_type}_delta", block_type: piece}
    if block_type == "tool_use":
        delta = {"type": "input_json_delta", "partial_json": piece}
    return {"type": _DELTA, "index": index, "delta": delta}


def block_events(index: int, block: Json, pieces: Sequence[str]) -> list[Json]:
    """The events that stream one block, with its content in these pieces."""
    kind = block["type"]
    empty: Json = {"input": {}} if kind == "tool_use" else {kind: ""}
    return [
        {"type": _START, "index": index, "content_block": block | empty},
        *(_delta(index, kind, piece) for piece in pieces),
        {"type": _STOP, "index": index},
    ]


def _mended_end(frame: WireFrame, has_written_calls: bool, usage: Json | None) -> WireFrame:
    if frame.event["type"] != "message_delta" or not (has_written_calls or usage):
        return frame
    delta = object_at(frame.event, "delta")
    if has_written_calls:
        delta = delta | {"stop_reason": "tool_use"}
    return WireFrame(frame.event | {"delta": delta} | ({"usage": usage} if usage else {}))
