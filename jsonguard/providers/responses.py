"""OpenAI Responses."""

from collections.abc import Iterator
from typing import Any

from ..ending import Ending
from .base import (
    Provider,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    reasoning,
    text_at,
)
from .deltas import Call, Delta, Finish, Reasoning, Refusal

_TOPICS = (
    "output_text",
    "refusal",
    "function_call_arguments",
    "reasoning_text",
    "reasoning_summary_text",
)
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Provider):
    """`*.done` and the last event repeat all text, so they count only where no delta came."""

    REASONS = {
        Ending.STOP: "completed",
        Ending.TOKEN_LIMIT: "max_output_tokens",
        Ending.PROVIDER_ERROR: "failed",
    }

    def __init__(self, choice: int) -> None:
        super().__init__(choice)
        self._keys: dict[object, int] = {}  # each item's number, by its index and its ids
        self._count = 0
        self._commentary: set[int] = set()
        self._filled: set[int] = set()
        self._has_text = False

    @staticmethod
    def recognises(chunk: Any) -> bool:
        return text_at(chunk, "type").startswith("response.") or _is_stored(chunk)

    def read(self, chunk: Any) -> Iterator[Delta]:
        kind = text_at(chunk, "type")
        topic, _, stage = kind.removeprefix("response.").rpartition(".")
        if topic in _TOPICS:
            yield from self._content(chunk, topic, stage)
        elif topic == "output_item":
            item = get(chunk, "item")
            key = self._key(index_at(chunk, "output_index"), item, is_new=stage == "added")
            yield from self._item(item, key)
        elif kind in _LAST_EVENTS:
            yield from self._response(get(chunk, "response"), kind.removeprefix("response."))
        elif kind == "error" or (not kind and not _is_stored(chunk) and get(chunk, "error")):
            yield provider_error(chunk)
        elif not kind:
            yield from self._response(chunk, "")

    def _content(self, event: Any, topic: str, stage: str) -> Iterator[Delta]:
        key = self._key(index_at(event, "output_index"), event, is_new=False)
        if stage == "delta":
            piece = text_at(event, "delta")
        elif stage == "done" and key not in self._filled:
            piece = text_at(event, "text", "refusal", "arguments")
        else:
            return
        if not piece or key in self._commentary:
            return
        self._filled.add(key)
        if topic == "function_call_arguments":
            yield Call(key, arguments=piece)
        elif topic.startswith("reasoning"):
            yield Reasoning(piece)
        else:
            self._has_text = True
            yield Refusal(piece) if topic == "refusal" else piece

    def _item(self, item: Any, key: int) -> Iterator[Delta]:
        kind = get(item, "type")
        is_fresh = key not in self._filled
        if kind == "function_call":
            arguments = get(item, "arguments") if is_fresh else None
            if arguments:
                self._filled.add(key)
            yield Call(key, text_at(item, "call_id", "id"), text_at(item, "name"), arguments)
        elif kind == "reasoning" and is_fresh:
            for part in list_at(item, "content") or list_at(item, "summary"):
                self._filled.add(key)
                yield from reasoning(part, "text")
        elif kind == "message" and get(item, "phase") == "commentary":
            self._commentary.add(key)
        elif kind == "message" and is_fresh:
            for part in content_parts(get(item, "content")):
                if part:
                    self._filled.add(key)
                    self._has_text = True
                    yield part

    def _response(self, response: Any, status: str) -> Iterator[Delta]:
        had_text = self._has_text
        for index, item in enumerate(list_at(response, "output")):
            if not (had_text and get(item, "type") == "message"):
                yield from self._item(item, self._key(index, item, is_new=True))
        reason = text_at(get(response, "incomplete_details"), "reason")
        if reason := reason or text_at(response, "status") or status:
            yield Finish(reason)
        if error := get(response, "error"):
            yield provider_error(error)

    def _key(self, index: int | None, item: Any, *, is_new: bool) -> int:
        """Servers leave out the index or the id, so an item is known by whichever it has."""
        item_id = text_at(item, "item_id")
        ids = [item_id] if item_id else [text_at(item, "call_id"), text_at(item, "id")]
        names = [name for name in (*ids, index) if name is not None and name != ""]
        for name in names:
            if name in self._keys:
                key = self._keys[name]
                break
        else:
            key = self._count = self._count + (is_new or bool(names))
            self._keys.update(dict.fromkeys(names, key))
        return key


def _is_stored(response: Any) -> bool:
    items = get(response, "output")
    has_items = isinstance(items, list) and all(get(item, "type") for item in items)
    has_output = has_items and get(response, "status") is not None
    return get(response, "object") == "response" or has_output
