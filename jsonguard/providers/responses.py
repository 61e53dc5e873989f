"""OpenAI Responses, and Realtime, whose responses have the same items and events."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

from .base import (
    Provider,
    Shortcut,
    as_text,
    content_parts,
    get,
    index_at,
    list_at,
    provider_error,
    text_at,
)
from .blocks import OpenBlock, fields_of
from .deltas import Call, Delta, Finish, OtherOutput, ProviderError, Reasoning, Refusal
from .fragments import FreeText, is_same_json
from .history import BlockKind, Message, Part, Reply, SentCall, Writer, without_last

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")
# The kind of item that each topic of `*.delta` and `*.done` events belongs to.
_TOPICS: dict[str, BlockKind] = {
    "output_text": "text",
    "text": "text",
    "output_audio_transcript": "text",
    "refusal": "text",
    "function_call_arguments": "call",
    "reasoning_text": "other",
    "reasoning_summary_text": "other",
}
_FUNCTION, _CUSTOM = "function_call", "custom_tool_call"
# The calls to built-in tools that an application runs, and the field that holds their arguments.
_BUILT_INS = {"shell_call": "action", "local_shell_call": "action", "apply_patch_call": "operation"}
_LEFT_TO_APPLICATION = (_CUSTOM, *_BUILT_INS, "computer_call")
_REALTIME_EVENTS = ("session.created", "session.updated", "conversation.item.", "rate_limits.")
_IDS = ("call_id", "id")
_CONFLICT = "the final arguments of a tool call differ from those that were streamed"


class ResponsesWriter(Writer):
    """The history is a flat list of items, in which calls and their outputs have no role."""

    def turn(self, parts: Sequence[Part]) -> list[Message]:
        items = [_written(part) for part in parts]
        return without_last(items, lambda item: item.get("type") == "reasoning")

    def replies(self, replies: Sequence[Reply]) -> list[Message]:
        return [_output_item(reply) for reply in replies]


def _output_item(reply: Reply) -> Message:
    kind = reply.call_fields.get("type", _FUNCTION)
    item = {"type": f"{kind}_output", "call_id": reply.call.required_id} | reply.echoed("caller")
    if kind == "shell_call":
        return item | {"output": _shell_outputs(reply)}
    if kind == "apply_patch_call":
        item["status"] = "failed" if reply.is_error else "completed"
    content = reply.blocks(
        lambda text: {"type": "input_text", "text": text},
        lambda image: {"type": "input_image", "image_url": _data_url(*image)},
    )
    return item | {"output": content if content and kind not in _BUILT_INS else reply.text}


def _data_url(mime_type: str, base64: str) -> str:
    return f"data:{mime_type};base64,{base64}"


def _shell_outputs(reply: Reply) -> list[Any]:
    """The API's own list, with an entry for each command, or else one entry made of the text."""
    outputs = reply.output
    if isinstance(outputs, list) and outputs and all(get(one, "outcome") for one in outputs):
        return outputs
    stdout, stderr = ("", reply.text) if reply.is_error else (reply.text, "")
    outcome = {"type": "exit", "exit_code": int(reply.is_error)}
    return [{"stdout": stdout, "stderr": stderr, "outcome": outcome}]


def _call_item(call: SentCall, fields: dict[str, Any]) -> Message:
    kind = fields.get("type", _FUNCTION)
    item = fields | {"type": kind, "call_id": call.required_id}
    if kind in _BUILT_INS:
        # The API checks these arguments, so a rejected call goes back as it came.
        return item | ({_BUILT_INS[kind]: call.arguments} if call.arguments else {})
    if kind == _CUSTOM:
        return item | {"name": call.name, "input": text_at(call.arguments, "input")}
    return item | {"name": call.name, "arguments": call.arguments_json}


def _written(part: Part) -> Message:
    fields = part.fields
    if fields.get("status") == "in_progress":
        fields = fields | {"status": "incomplete"}
    if part.call:
        return _call_item(part.call, fields)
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

    def __init__(self, choice: int, max_chars: int, tools: Container[str]) -> None:
        super().__init__(choice, max_chars, tools)
        self._items: dict[object, OpenBlock] = {}  # each item, by its index and by its ids
        self._latest: OpenBlock | None = None
        self._commentary: set[OpenBlock] = set()
        self._filled: set[OpenBlock] = set()
        self._streamed: dict[OpenBlock, list[str]] = {}  # the arguments or input of each call
        self._closed: set[OpenBlock] = set()  # the calls whose wrapping we have closed
        self._left_to_application: set[OpenBlock] = set()
        self._has_text = False
        self._has_reasoning = False

    @staticmethod
    def recognises(chunk: Any) -> bool:
        kinds = ("response.", *_REALTIME_EVENTS)
        return text_at(chunk, "type").startswith(kinds) or _is_stored(chunk)

    def only_text(self, chunk: Any) -> object:
        try:
            if chunk.type == "response.output_text.delta":
                block = self._items.get(chunk.item_id)
                if block is not None and block.kind == "text" and block in self._filled:
                    return block.count(chunk.delta)
        except (AttributeError, TypeError):
            pass  # not the SDK's usual event
        return None

    def shortcut_after(self, event: dict[str, Any]) -> Shortcut | None:
        topic, _, stage = text_at(event, "type").removeprefix("response.").rpartition(".")
        block = self._items.get(text_at(event, "item_id"))
        if stage != "delta" or block is None or block.kind != _TOPICS.get(topic):
            return None
        if not text_at(event, "delta") or block in self._commentary or topic == "refusal":
            return None
        if block.kind == "call":
            return Shortcut("delta", partial(self._more_arguments, block))
        is_text = block.kind == "text"
        return Shortcut("delta", block.count if is_text else Reasoning, is_text)

    def read(self, chunk: Any) -> Iterator[Delta]:
        kind = text_at(chunk, "type")
        topic, _, stage = kind.removeprefix("response.").rpartition(".")
        if topic in _TOPICS:
            yield from self._content(chunk, topic, stage)
        elif topic == "custom_tool_call_input":
            yield from self._custom_input(chunk, stage)
        elif topic == "output_item":
            item, index = get(chunk, "item"), index_at(chunk, "output_index")
            block = self._block(index, item, self._kind_of(item), is_new=stage == "added")
            yield from self._item(item, block, is_done=stage == "done")
        elif kind in _LAST_EVENTS:
            yield from self._response(get(chunk, "response"), kind.removeprefix("response."))
        elif kind == "response.created":
            self.note(text_at(get(chunk, "response"), "model"), None)
        elif kind == "error" or (not kind and not _is_stored(chunk) and get(chunk, "error")):
            yield provider_error(chunk)
        elif not kind:
            yield from self._response(chunk, "")
        elif "_call" in topic:
            yield self.other_output(text_at(chunk, "delta"))
        elif stage == "delta":
            yield OtherOutput()  # audio, in which silence would look like a loop

    def has_unfinished_call(self) -> bool:
        return not all(block.is_whole for block in self._left_to_application)

    def _content(self, event: Any, topic: str, stage: str) -> Iterator[Delta]:
        block = self._block(index_at(event, "output_index"), event, _TOPICS[topic], is_new=False)
        if block.kind == "call":
            if stage == "delta":
                yield self._more_arguments(block, text_at(event, "delta"))
            else:
                yield from self._final_arguments(block, get(event, "arguments"))
            return
        if stage == "delta":
            piece = text_at(event, "delta")
        elif stage == "done" and block not in self._filled:
            piece = text_at(event, "text", "refusal", "transcript")
        else:
            return
        if not piece:
            return
        if block in self._commentary:
            yield OtherOutput(piece if stage == "delta" else "")
        elif topic == "refusal":
            yield self._fill(block, Refusal(piece))
        else:
            yield self._fill(block, piece if block.kind == "text" else Reasoning(piece))

    def _custom_input(self, event: Any, stage: str) -> Iterator[Delta]:
        block = self._items.get(text_at(event, "item_id"))
        block = block or self._items.get(index_at(event, "output_index")) or self._latest
        if block is None or block.kind != "call":
            yield self.other_output(text_at(event, "delta"))
        elif stage == "delta":
            yield self._more_arguments(block, text_at(event, "delta"))
        else:
            yield from self._final_arguments(block, get(event, "input"))

    def _more_arguments(self, block: OpenBlock, piece: str) -> Call:
        self._streamed.setdefault(block, []).append(piece)
        is_custom = block.fields.get("type") == _CUSTOM
        return Call(block, arguments=FreeText.escaped(piece) if is_custom else piece)

    def _final_arguments(self, block: OpenBlock, arguments: Any) -> Iterator[Delta]:
        """They supply what the deltas left out. If the two disagree, neither can be trusted."""
        final = "" if arguments is None else as_text(arguments)
        streamed = "".join(self._streamed.get(block, ()))
        if final.startswith(streamed):
            yield self._more_arguments(block, final[len(streamed) :])
        # The deltas may have come twice or as snapshots, and some servers end with a dummy.
        elif not (final == "{}" or streamed.endswith(final) or is_same_json(streamed, final)):
            yield ProviderError(_CONFLICT, declared_bad=True, is_unreadable=True)

    def _call(self, item: Any, block: OpenBlock, *, is_done: bool) -> Iterator[Delta]:
        kind, is_new = text_at(item, "type"), "type" not in block.fields
        self.blocks.update(block, fields_of(item, "arguments", "parsed_arguments", "input"))
        block.fields["type"] = kind
        self._streamed.setdefault(block, [])
        call = Call(block, text_at(item, "call_id", "id"), _tool_of(item))
        yield call._replace(is_incomplete=is_done and get(item, "status") == "incomplete")
        # An opening with no closing keeps a call that never finishes from passing as a whole one.
        if is_new and kind != _FUNCTION:
            opening = FreeText.OPENING if kind == _CUSTOM else "{"
            yield Call(block, arguments=opening, is_free_text=kind == _CUSTOM)
        if kind in _BUILT_INS:
            closing = as_text(fields_of(get(item, _BUILT_INS[kind])))[1:]
        else:
            closing = FreeText.CLOSING if kind == _CUSTOM else ""
            arguments = get(item, "arguments", "input")
            if is_done or arguments not in ("{}", {}):  # a start event may hold a dummy
                yield from self._final_arguments(block, arguments)
        if is_done and block not in self._closed:
            self._closed.add(block)
            yield Call(block, arguments=closing)

    def _item(self, item: Any, block: OpenBlock, *, is_done: bool) -> Iterator[Delta]:
        kind, is_fresh = get(item, "type"), block not in self._filled
        block.is_whole = block.is_whole or is_done
        if block.kind == "call":
            yield from self._call(item, block, is_done=is_done)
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
        elif kind not in ("message", "reasoning"):
            yield self.other_output()
            if kind in _LEFT_TO_APPLICATION:
                block.is_whole = is_done and get(item, "status") != "incomplete"
                self._left_to_application.add(block)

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
        streamed = dict.fromkeys(self._streamed)
        for index, item in enumerate(list_at(response, "output")):
            if self._kind_of(item) == "call":
                yield from self._item(item, self._block_of_listed(item, streamed), is_done=True)
            elif not seen.get(text_at(item, "type")):
                block = self._block(index, item, self._kind_of(item), is_new=True)
                yield from self._item(item, block, is_done=True)
            elif known := self._items.get(text_at(item, "id")):
                known.is_whole = True
                self.blocks.update(known, item)
        details = get(response, "incomplete_details", "status_details")
        reason = text_at(details, "reason") if get(details, "type") != "cancelled" else ""
        reason = reason or text_at(response, "status") or status
        if reason == "completed" and self.has_unfinished_call():
            reason = "incomplete"  # nothing else would show that such a call was cut
        if reason:
            yield Finish(reason)
        if error := get(response, "error") or get(details, "error"):
            yield provider_error(error)

    def _block_of_listed(self, item: Any, streamed: dict[OpenBlock, None]) -> OpenBlock:
        """The block of a call in the last event's list. Each streamed call is matched only once."""
        by_id = (self._items.get(text_at(item, name)) for name in _IDS)
        known = [one for one in by_id if one is not None and one in streamed]
        block = min(known, key=partial(_is_another_call, item), default=None)
        if block is None:  # a gateway may have given it new ids
            first = next(iter(streamed), None)
            names = (None, "", get(item, "name"))
            block = first if first and first.fields.get("name") in names else None
        if block is None:
            return self.blocks.open(None, "call", is_whole=False)
        del streamed[block]
        return block

    def _kind_of(self, item: Any) -> BlockKind:
        """A custom or built-in tool's call is one of the caller's only if that tool is offered."""
        kind = text_at(item, "type")
        if kind == "message" and get(item, "phase") != "commentary":
            return "text"
        is_hosted = text_at(get(item, "environment"), "type").startswith("container")
        is_offered = (kind == _CUSTOM or kind in _BUILT_INS) and _tool_of(item) in self.tools
        return "call" if kind == _FUNCTION or (is_offered and not is_hosted) else "other"

    def _block(self, index: int | None, item: Any, kind: BlockKind, *, is_new: bool) -> OpenBlock:
        """Servers leave out the index or the id, so an item is known by whichever it has."""
        item_id = text_at(item, "item_id")
        ids = [item_id] if item_id else [text_at(item, "call_id"), text_at(item, "id")]
        if not item_id and kind != "call":
            del ids[0]  # a server tool's call and its output share one `call_id`
        names = [name for name in (*ids, index) if name is not None and name != ""]
        unnamed = None if is_new or names else self._latest
        for block in (*map(self._items.get, names), unnamed):
            if block is None or (is_new and _is_another_call(item, block)):
                continue
            if block.kind == kind or block in self._commentary:
                return block
        self._latest = self.blocks.open(None, kind, is_whole=False)
        self._items.update(dict.fromkeys(names, self._latest))
        return self._latest


def _is_another_call(item: Any, block: OpenBlock) -> bool:
    """Some servers give every call the same index, or the same one of its two ids."""
    is_announced = block.kind == "call" and "type" in block.fields
    return is_announced and any(get(item, key) != block.fields.get(key) for key in _IDS)


def _tool_of(item: Any) -> str:
    kind = text_at(item, "type")
    return kind.removesuffix("_call") if kind in _BUILT_INS else text_at(item, "name")


def _is_stored(response: Any) -> bool:
    items = get(response, "output")
    has_items = isinstance(items, list) and all(get(item, "type") for item in items)
    has_output = has_items and get(response, "status") is not None
    return get(response, "object") in ("response", "realtime.response") or has_output
