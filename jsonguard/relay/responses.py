"""Rewrites the replies of OpenAI's Responses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .base import CallMatcher, Rewriter, without_calls
from .choice import Choice, Delivery
from .frames import Json, WireFrame, index_at, object_at, objects_at
from .rules import ClientCall

_ADDED, _DONE = "response.output_item.added", "response.output_item.done"
_TEXT_DELTA, _TEXT_DONE = "response.output_text.delta", "response.output_text.done"
_PART_ADDED, _PART_DONE = "response.content_part.added", "response.content_part.done"
_FIRST_EVENTS = ("response.created", "response.queued", "response.in_progress")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# Only these calls are repaired. Those of other tools wait too, but go on as they came.
_FUNCTION, _ARGUMENTS = "function_call", "function_call_arguments"


@dataclass(slots=True)
class _OutputItem:
    """An item that is no call, from its first event on."""

    fields: Json
    edits_text: bool
    waiting: list[WireFrame] = field(default_factory=list)  # until it has something to show
    number: int | None = None  # the client's `output_index`, once it has been shown
    texts: dict[int, list[str]] = field(default_factory=dict)  # what was sent of each part
    is_done: bool = False


class ResponsesRewriter(Rewriter):
    """Clients append items in the order that they start, so all that follows a call waits too.

    This API repeats each text and each call in later events, so those are mended as well.
    """

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        super().__init__(choices)
        self._count = 0  # of the items that the client has seen
        self._sequence_number: int | None = None  # of the next event
        self._first_id: Json = {}
        self._earlier: list[Json] | None = None  # the items that earlier attempts have shown
        self._held: list[WireFrame] = []
        self._items: list[_OutputItem] = []
        self._by_name: dict[object, _OutputItem] = {}

    def take(self, frame: WireFrame) -> list[WireFrame]:
        if self._earlier:
            frame = self._with_new_ids(frame)
        event = frame.event
        kind = _type_of(event)
        if not event:
            return [frame]
        if kind in _FIRST_EVENTS:
            if self._earlier is not None and self._first_id:
                return []
            self._first_id = {"id": object_at(event, "response").get("id")}
        ends_text = kind in (_TEXT_DONE, _PART_DONE, _DONE) and self._item_of(event).edits_text
        if (
            self._held
            or kind in _LAST_EVENTS
            or self._choices[0].turn.calls
            or _is_of_call(event)
            or (kind == _DONE and self._choices[0].has_unfinished_call())
            or (ends_text and self._choices[0].text.may_grow())
        ):
            if _ARGUMENTS not in kind:  # the turn has the arguments
                self._held.append(frame)
            return []
        return self._in_sequence(self._passed(frame))

    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        sent_calls: dict[str, Json] = {}  # each as its latest event has it
        for event in [frame.event for frame in self._held if _is_of_call(frame.event)]:
            sent_calls[_call_key(event)] = sent_calls.get(_call_key(event), {}) | event["item"]
        items = [object_at(frame.event, "item") for frame in self._held]
        matcher, frames = CallMatcher(_function_calls(deliveries[0], items), len(sent_calls)), []
        ends: list[Json] = []
        for frame in self._held:
            if _type_of(frame.event) in _LAST_EVENTS:
                ends.append(frame.event)
            elif not _is_of_call(frame.event):
                frames += self._passed(frame)
            elif sent := sent_calls.pop(_call_key(frame.event), None):
                call = matcher.match(sent.get("call_id") or sent.get("id"))
                frames += [] if call is None else self._new_item(call_item(call, sent))
        choice = self._choices[0]
        for item in [one for one in self._items if one.edits_text and not one.is_done][-1:]:
            frames += self._text(item, choice.text.take_rest())
        if text := choice.text.take_rest():
            frames += self._new_item(message_item(text_part(text)))
        for call in matcher.others():
            frames += self._new_item(call_item(call))
        for end in ends:
            response = self.stored(object_at(end, "response"), deliveries, usage)
            if self._earlier is not None:
                response |= self._first_id | {"output": [*self._earlier, *response["output"]]}
            frames.append(WireFrame(end | {"response": response}))
        return self._in_sequence(frames)

    def restart(self) -> list[WireFrame]:
        self._earlier = self._earlier or []
        events: list[Json] = []
        for item in self._items:
            if item.number is not None:
                self._earlier.append(_as_shown(item))
                events += [] if item.is_done else _closing_events(item)
        self._held, self._items, self._by_name = [], [], {}
        return self._in_sequence(list(map(WireFrame, events)))

    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        items, text = objects_at(body, "output"), deliveries[0].text
        calls = _function_calls(deliveries[0], items)
        matcher = CallMatcher(calls, sum(_type_of(item) == _FUNCTION for item in items))
        output, is_edited = [], text is not None
        for item in items:
            if _type_of(item) == _FUNCTION:
                if call := matcher.match(item.get("call_id") or item.get("id")):
                    output.append(call_item(call, item))
            elif not (is_edited and _is_answer(item)):
                output.append(item)
            elif text:  # the first message gets all of it
                parts = [one for one in objects_at(item, "content") if "text" in one]
                output.append(item | {"content": [text_part(text, *parts[:1])]})
                text = ""
        output += [message_item(text_part(text))] if text else []
        fields: Json = {"output": [*output, *map(call_item, matcher.others())]}
        if is_edited and "output_text" in body:
            fields["output_text"] = deliveries[0].text
        return body | fields | ({"usage": usage} if usage else {})

    def _with_new_ids(self, frame: WireFrame) -> WireFrame:
        """Some servers count their items in each response, and SDKs refuse an id given twice."""
        taken = [item.get("id") for item in self._earlier or ()]

        def renamed(source: Json, name: str) -> Json:
            is_taken = source.get(name) is not None and source[name] in taken
            return source | {name: f"{source[name]}_{len(taken)}"} if is_taken else source

        event = renamed(frame.event, "item_id")
        if item := object_at(event, "item"):
            event = event | {"item": renamed(item, "id")}
        if response := object_at(event, "response"):
            output = [renamed(one, "id") for one in objects_at(response, "output")]
            event = event | {"response": response | {"output": output}}
        return frame if event == frame.event else WireFrame(event)

    def _passed(self, frame: WireFrame) -> list[WireFrame]:
        """The client's events for one that is no part of a call."""
        event = frame.event
        kind = _type_of(event)
        if not ("output_index" in event or "item_id" in event or "item" in event):
            return [frame]
        item = self._item_of(event)
        if kind == _DONE:
            item.fields, item.is_done = object_at(event, "item"), True
        if not item.edits_text:
            return self._shown(item, frame)
        if kind == _TEXT_DELTA:
            return self._text(item, self._choices[0].text.take(event.get("delta")), frame)
        if kind in (_ADDED, _PART_ADDED) and item.number is None:
            item.waiting.append(frame)
            return []
        if kind not in (_TEXT_DONE, _PART_DONE, _DONE):
            return self._shown(item, frame)
        frames = self._text(
            item, self._choices[0].text.take_end_of_block(), part=_part_index(event)
        )
        if item.number is None:
            return frames  # all of its text was a call, or has gone elsewhere
        text, part = "".join(item.texts.get(_part_index(event), [])), object_at(event, "part")
        edited = event
        if kind == _TEXT_DONE:
            edited = event | {"text": text}
        elif kind == _DONE:
            edited = event | {"item": _as_shown(item)}
        elif "text" in part:
            edited = event | {"part": part | {"text": text}}
        return frames + self._shown(item, frame if edited == event else WireFrame(edited))

    def _text(
        self, item: _OutputItem, text: str, sent: WireFrame | None = None, part: int = 0
    ) -> list[WireFrame]:
        """The events that add this text to an item, in place of the delta that the server sent."""
        if not text:
            return []
        if sent is None:
            at = {"item_id": item.fields.get("id"), "output_index": None, "content_index": part}
            sent = WireFrame({"type": _TEXT_DELTA, **at, "delta": text, "logprobs": []})
        elif sent.event.get("delta") != text:
            sent = WireFrame(sent.event | {"delta": text})
        item.texts.setdefault(_part_index(sent.event), []).append(text)
        return self._shown(item, sent)

    def _item_of(self, event: Json) -> _OutputItem:
        """Servers leave out the index or the id, so an item is known by whichever it has."""
        fields = object_at(event, "item")
        given = (event.get("item_id"), fields.get("id"), event.get("output_index"))
        names = [name for name in given if isinstance(name, (str, int))]
        is_new = event.get("type") == _ADDED
        for name in () if is_new else names:
            if name in self._by_name:
                return self._by_name[name]
        is_text = _is_answer(fields) or _type_of(event) in (_TEXT_DELTA, _TEXT_DONE, _PART_ADDED)
        self._items.append(_OutputItem(fields, is_text and self._choices[0].edits_text))
        self._by_name.update(dict.fromkeys(names, self._items[-1]))
        return self._items[-1]

    def _shown(self, item: _OutputItem, frame: WireFrame) -> list[WireFrame]:
        """This event, after any of its item's that have waited, under the client's index."""
        if item.number is None:
            item.number = self._count
            self._count += 1
        frames, item.waiting = [*item.waiting, frame], []
        return [_at_index(one, item.number) for one in frames]

    def _new_item(self, item: Json) -> list[WireFrame]:
        self._count += 1
        return list(map(WireFrame, item_events(self._count - 1, item, lambda text: [text])))

    def _in_sequence(self, frames: list[WireFrame]) -> list[WireFrame]:
        numbered = []
        for frame in frames:
            given = frame.event.get("sequence_number")
            if self._sequence_number is None and isinstance(given, int):
                self._sequence_number = given
            if self._sequence_number is not None:
                if given != self._sequence_number:
                    frame = WireFrame(frame.event | {"sequence_number": self._sequence_number})
                self._sequence_number += 1
            numbered.append(frame)
        return numbered


def _type_of(source: Json) -> str:
    kind = source.get("type")
    return kind if isinstance(kind, str) else ""


def _is_of_call(event: Json) -> bool:
    return _type_of(object_at(event, "item")) == _FUNCTION


def _function_calls(delivery: Delivery, items: list[Json]) -> list[ClientCall]:
    """The verdict's calls, without those of custom and built-in tools."""
    others = [one for one in items if _type_of(one) != _FUNCTION and one.get("call_id")]
    return without_calls(delivery.calls, [item["call_id"] for item in others])


def _call_key(event: Json) -> str:
    item = event["item"]
    return repr(event.get("output_index", item.get("call_id") or item.get("id")))


def _is_answer(item: Json) -> bool:
    return item.get("type") == "message" and item.get("phase") != "commentary"


def _part_index(event: Json) -> int:
    return index_at(event, "content_index")


def _at_index(frame: WireFrame, index: int) -> WireFrame:
    """The frame with this `output_index`, if it has that field at all."""
    is_right = frame.event.get("output_index", index) == index
    return frame if is_right else WireFrame(frame.event | {"output_index": index})


def _as_shown(item: _OutputItem) -> Json:
    """An item with the text that the client was sent of it."""
    if not item.edits_text:
        return item.fields
    parts = objects_at(item.fields, "content") or [text_part("") for _ in item.texts]
    content = [
        part | {"text": "".join(item.texts.get(index, []))} if "text" in part else part
        for index, part in enumerate(parts)
    ]
    return item.fields | {"content": content}


def _closing_events(item: _OutputItem) -> list[Json]:
    """The events that end an item of an attempt that is given up."""
    at: Json = {"item_id": item.fields.get("id"), "output_index": item.number, "logprobs": []}
    texts = [
        {"type": _TEXT_DONE, **at, "content_index": part, "text": "".join(pieces)}
        for part, pieces in item.texts.items()
    ]
    return [*texts, {"type": _DONE, "output_index": item.number, "item": _as_shown(item)}]


def text_part(text: str, sent: Json | None = None) -> Json:
    return (sent or {"type": "output_text", "text": "", "annotations": []}) | {"text": text}


def message_item(part: Json) -> Json:
    message = {"type": "message", "id": "message", "role": "assistant"}
    return {**message, "status": "completed", "content": [part]}


def call_item(call: ClientCall, sent: Json | None = None) -> Json:
    """A call's item, with any other fields of the one that the server sent."""
    item = {"type": _FUNCTION} | (sent or {"id": f"fc_{call.id}", "status": "completed"})
    return item | {"call_id": call.id, "name": call.name, "arguments": call.arguments}


def item_events(index: int, item: Json, split: Callable[[str], list[str]]) -> list[Json]:
    """The events that stream one item, with its text in the pieces that `split` gives."""
    at: Json = {"output_index": index, "item_id": item.get("id")}
    holder = item
    empty: Json
    events: list[Json] = []
    if item["type"] == _FUNCTION:
        topic, key = _ARGUMENTS, "arguments"
        empty = {key: "", **({"status": "in_progress"} if "status" in item else {})}
    elif item["type"] == "reasoning":
        topic, key, holder = "reasoning_summary_text", "text", item["summary"][0]
        empty = {"summary": []}
        at["summary_index"] = 0
    else:
        holder, empty = item["content"][0], {"content": []}
        topic, key = holder["type"], "refusal" if "refusal" in holder else "text"
        at |= {"content_index": 0, "logprobs": []}
        events.append({"type": _PART_ADDED, **at, "part": {**holder, key: ""}})
    events.insert(0, {"type": _ADDED, "output_index": index, "item": item | empty})
    events += [
        {"type": f"response.{topic}.delta", **at, "delta": one} for one in split(holder[key])
    ]
    name = {"name": item["name"]} if item["type"] == _FUNCTION else {}
    events.append({"type": f"response.{topic}.done", **at, **name, key: holder[key]})
    return [*events, {"type": _DONE, "output_index": index, "item": item}]
