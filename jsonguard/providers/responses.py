"""OpenAI Responses."""

from collections.abc import Iterator, Sequence
from typing import Any

from .base import Provider, content_parts, get, index_at, list_at, provider_error, text_at
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, Reasoning, Refusal
from .history import BlockKind, Message, Part, Reply, Writer

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# The kind of item that each topic of `*.delta` and `*.done` events belongs to.
_TOPICS: dict[str, BlockKind] = {
    "output_text": "text",
    "refusal": "text",
    "function_call_arguments": "call",
    "reasoning_text": "other",
    "reasoning_summary_text": "other",
}


class ResponsesWriter(Writer):
    """The history is a flat list of items, in which calls and their outputs have no role."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        items = [_written(part) for part in parts]
        while items and items[-1].get("type") == "reasoning":
            items.pop()  # the API refuses reasoning without the item that it led to
        return items

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [
            {
                "type": "function_call_output",
                "call_id": reply.call.required_id,
                "output": reply.text,
            }
            for reply in replies
        ]


def _written(part: Part) -> Message:
    fields = part.fields
    if fields.get("status") == "in_progress":
        fields = fields | {"status": "incomplete"}
    if call := part.call:
        item = {"type": "function_call", "call_id": call.required_id, "name": call.name}
        return fields | item | {"arguments": call.arguments_json}
    if part.kind == "other":
        return fields
    if not fields:
        return {"role": "assistant", "content": part.text}
    content = [fields_of(piece, "parsed") for piece in list_at(fields, "content")]
    if not content or "".join(text_at(piece, "text") for piece in content) != part.text:
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
    return {"role": "assistant"} | fields | {"content": content}


class Responses(Provider):
    """`*.done` and the last event repeat all text, so they count only where no delta came."""

    WRITER = ResponsesWriter()

    def __init__(self, choice: int, max_chars: int = 0) -> None:
        super().__init__(choice, max_chars)
        self._items: dict[object, OpenBlock] = {}  # each item, by its index and by its ids
        self._latest: OpenBlock | None = None
        self._commentary: set[OpenBlock] = set()
        self._filled: set[OpenBlock] = set()
        self._has_text = False
        self._has_reasoning = False

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return text_at(chunk, "type").startswith("response.") or _is_stored(chunk)

    def only_text(self, chunk: Any) -> object:
        try:
            if chunk.type == "response.output_text.delta":
                block = self._items.get(chunk.item_id)
                if block is not None and block.kind == "text" and block in self._filled:
                    return block.count(chunk.delta)
        except (AttributeError, TypeError):
            pass  # not the SDK's usual event
        return None

    def read(self, chunk: Any) -> Iterator[Delta]:
        kind = text_at(chunk, "type")
        topic, _, stage = kind.removeprefix("response.").rpartition(".")
        if topic in _TOPICS:
            yield from self._content(chunk, topic, stage)
        elif topic == "output_item":
            item, index = get(chunk, "item"), index_at(chunk, "output_index")
            block = self._block(index, item, _kind_of(item), is_new=stage == "added")
            yield from self._item(item, block, is_done=stage == "done")
        elif kind in _LAST_EVENTS:
            yield from self._response(get(chunk, "response"), kind.removeprefix("response."))
        elif kind == "response.created":
            self.note(text_at(get(chunk, "response"), "model"), None)
        elif kind == "error" or (not kind and not _is_stored(chunk) and get(chunk, "error")):
            yield provider_error(chunk)
        elif not kind:
            yield from self._response(chunk, "")

    def _content(self, event: Any, topic: str, stage: str) -> Iterator[Delta]:
        block = self._block(index_at(event, "output_index"), event, _TOPICS[topic], is_new=False)
        if stage == "delta":
            piece = text_at(event, "delta")
        elif stage == "done" and block not in self._filled:
            piece = text_at(event, "text", "refusal", "arguments")
        else:
            return
        if not piece or block in self._commentary:
            return
        if topic == "function_call_arguments":
            yield self._fill(block, Call(block, arguments=piece))
        elif topic == "output_text":
            yield self._fill(block, piece)
        else:
            yield self._fill(block, Refusal(piece) if topic == "refusal" else Reasoning(piece))

    def _item(self, item: Any, block: OpenBlock, *, is_done: bool) -> Iterator[Delta]:
        kind, is_fresh = get(item, "type"), block not in self._filled
        block.is_whole = block.is_whole or is_done
        if kind == "function_call":
            self.blocks.update(block, fields_of(item, "arguments", "parsed_arguments"))
            arguments = get(item, "arguments") if is_fresh else None
            is_incomplete = is_done and get(item, "status") == "incomplete"
            call_id, name = text_at(item, "call_id", "id"), text_at(item, "name")
            call = Call(block, call_id, name, arguments, is_incomplete)
            yield self._fill(block, call) if arguments else call
            return
        self.blocks.update(block, item)
        if kind == "message" and get(item, "phase") == "commentary":
            self._commentary.add(block)
        elif kind == "message" and is_fresh:
            for delta in filter(None, content_parts(get(item, "content"))):
                yield self._fill(block, delta)
        elif kind == "reasoning" and is_fresh:
            for part in [*list_at(item, "summary"), *list_at(item, "content")]:
                if text := text_at(part, "text"):
                    yield self._fill(block, Reasoning(text))

    def _fill(self, block: OpenBlock, delta: Delta) -> Delta:
        """Note that the item's content has come, so that its repetitions are skipped."""
        self._filled.add(block)
        if isinstance(delta, str):
            block.count(delta)
        self._has_text = self._has_text or isinstance(delta, (str, Refusal))
        self._has_reasoning = self._has_reasoning or isinstance(delta, Reasoning)
        return delta

    def _response(self, response: Any, status: str) -> Iterator[Delta]:
        self.note(text_at(response, "model"), get(response, "usage"))
        # Some servers give an item another id here, which must not make it count twice.
        seen = {"message": self._has_text, "reasoning": self._has_reasoning}
        for index, item in enumerate(list_at(response, "output")):
            if not seen.get(text_at(item, "type")):
                block = self._block(index, item, _kind_of(item), is_new=True)
                yield from self._item(item, block, is_done=True)
            elif known := self._items.get(text_at(item, "id")):
                known.is_whole = True
                self.blocks.update(known, item)
        reason = text_at(get(response, "incomplete_details"), "reason")
        if reason := reason or text_at(response, "status") or status:
            yield Finish(reason)
        if error := get(response, "error"):
            yield provider_error(error)

    def _block(self, index: int | None, item: Any, kind: BlockKind, *, is_new: bool) -> OpenBlock:
        """Servers leave out the index or the id, so an item is known by whichever it has."""
        item_id = text_at(item, "item_id")
        ids = [item_id] if item_id else [text_at(item, "call_id"), text_at(item, "id")]
        if not item_id and kind != "call":
            del ids[0]  # a server tool's call and its output share one `call_id`
        names = [name for name in (*ids, index) if name is not None and name != ""]
        unnamed = None if is_new or names else self._latest
        for block in (*map(self._items.get, names), unnamed):
            if block is not None and (block.kind == kind or block in self._commentary):
                return block
        self._latest = self.blocks.open(None, kind, is_whole=False)
        self._items.update(dict.fromkeys(names, self._latest))
        return self._latest


def _kind_of(item: Any) -> BlockKind:
    kind = get(item, "type")
    if kind == "message" and get(item, "phase") != "commentary":
        return "text"
    return "call" if kind == "function_call" else "other"


def _is_stored(response: Any) -> bool:
    items = get(response, "output")
    has_items = isinstance(items, list) and all(get(item, "type") for item in items)
    has_output = has_items and get(response, "status") is not None
    return get(response, "object") == "response" or has_output
