"""Cuts a streamed body into its events without losing their bytes, and writes new events."""

import codecs
import json
import re
from typing import Any, TypeAlias

import jiter
from pydantic_core import to_json

from ..providers.wire import WireFormat

Json: TypeAlias = dict[str, Any]

_FRAME_END = {"sse": re.compile(rb"\n\r?\n|\r\r"), "ndjson": re.compile(rb"\n")}
# Neither is an event. Readers of lines fail on an empty one, but JSON may begin with spaces.
KEEP_ALIVE = {"sse": b": keep-alive\n\n", "ndjson": b" "}


class WireFrame:
    """One event of a stream."""

    def __init__(self, event: Json, raw: bytes = b"") -> None:
        self.event = event  # empty for a comment, `[DONE]` and all else that is no JSON object
        self.raw = raw  # as the server sent it; empty for an event that we made or changed


class FrameReader:
    """Gives the bytes of each event, however the body is split."""

    def __init__(self, wire: WireFormat, max_bytes: int) -> None:
        self._find_end = _FRAME_END[wire].search
        self._usual_end = b"\n\n" if wire == "sse" else b"\n"
        self._max_bytes = max_bytes
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        """The events that this piece completes. An overlong one is given early, to be refused."""
        pending = self._pending
        if not pending and self._is_one_event(data):
            return [data]
        frames, start, searched = [], 0, max(0, len(pending) - 2)
        pending += data
        while end := self._find_end(pending, max(start, searched)):
            frames.append(bytes(pending[start : end.end()]))
            start = end.end()
        del pending[:start]
        return frames + self.finish() if len(pending) > self._max_bytes else frames

    def finish(self) -> list[bytes]:
        """What is left, which may be an event that lacks its line ends."""
        rest, self._pending = bytes(self._pending), bytearray()
        return [rest] if rest else []

    def _is_one_event(self, data: bytes) -> bool:
        """A live server sends one event at a time, which this shows sooner than a search would."""
        end = data.find(self._usual_end)
        return end >= 0 and end + len(self._usual_end) == len(data) and data.find(b"\r") < 0


def frame_of(raw: bytes, wire: WireFormat) -> WireFrame:
    """Parse the bytes of one event."""
    data = raw.removeprefix(codecs.BOM_UTF8)
    if wire == "sse":
        data = b"\n".join([line[5:] for line in data.splitlines() if line[:5] == b"data:"])
    event = decoded(data) if data else None
    return WireFrame(event if isinstance(event, dict) else {}, raw)


def decoded(data: bytes) -> Any:
    """The JSON value in a body or an event, or None if it has none."""
    try:
        return jiter.from_json(data)
    except ValueError:
        pass  # jiter also refuses deep nesting, and the half of an emoji that ends some tokens
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def encoded(body: Any) -> bytes:
    """JSON in ASCII, since some clients take U+2028 and its like for the end of a line."""
    try:
        return to_json(body, ensure_ascii=True)
    except ValueError:  # half of an emoji, or deep nesting
        return json.dumps(body, separators=(",", ":")).encode()


def bytes_of(frame: WireFrame, wire: WireFormat) -> bytes:
    """A frame as it goes to the client."""
    if frame.raw:
        return frame.raw
    if wire == "ndjson":
        return encoded(frame.event) + b"\n"
    name = frame.event.get("type")
    is_named = isinstance(name, str) and name.isascii() and name.isprintable()
    name_line = f"event: {name}\n".encode() if is_named else b""
    return name_line + b"data: %b\n\n" % encoded(frame.event)


def object_at(source: Json, name: str) -> Json:
    """A field that should be an object. Servers leave it out, or send something else."""
    value = source.get(name)
    return value if isinstance(value, dict) else {}


def index_at(source: Json, name: str = "index") -> int:
    """A field that should be an index. Servers leave it out where there is only one thing."""
    value = source.get(name)
    return value if type(value) is int else 0


def objects_at(source: Json, name: str) -> list[Json]:
    """The objects in a field that should be a list of them."""
    value = source.get(name)
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def without(source: Json, *names: str) -> Json:
    """A copy that lacks these fields."""
    return {name: value for name, value in source.items() if name not in names}
