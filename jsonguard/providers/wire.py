"""A raw HTTP body, split anywhere, as the JSON events in it."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

WireFormat: TypeAlias = Literal["sse", "ndjson"]

_LINE_END = re.compile(rb"\r\n|\r|\n")
# An event may repeat the whole answer, with each character as a six-byte escape.
_BYTES_A_CHARACTER = 6
_ENVELOPE_BYTES = 1 << 20
_SSE_FIELDS = (b"data", b"event", b"id", b"retry", b"error")
_LAST_EVENTS = (
    "message_stop",
    "message-end",
    "response.completed",
    "response.incomplete",
    "response.failed",
    "response.done",
)
KEEP_ALIVES = ("ping", "keepalive", "keep-alive", "heartbeat")


class BrokenWireError(Exception):
    """An event that cannot be read. Text is missing from the answer, so it must not be used."""

    def __init__(self, message: str, *, is_limit: bool = False) -> None:
        super().__init__(message)
        self.is_limit = is_limit


class Wire:
    """Reads server-sent events or lines of JSON.

    A server that fails sends an ordinary JSON body in place of the stream, or in the middle of it.
    So lines that are not part of the format are gathered, and read as one more event.
    """

    def __init__(self, wire_format: WireFormat, max_chars: int) -> None:
        if wire_format not in ("sse", "ndjson"):
            raise ValueError(f'wire must be "sse" or "ndjson", not {wire_format!r}')
        self.has_last_event = False  # some APIs have none, and just end the body
        self._is_sse = wire_format == "sse"
        self._max_bytes = max_chars + min(max_chars * _BYTES_A_CHARACTER, _ENVELOPE_BYTES)
        self._line = bytearray()
        self._data = bytearray()
        self._stray = bytearray()
        self._event_name = ""
        self._after_return = False

    def feed(self, chunk: object) -> Iterator[Any]:
        """The events that this piece of the body completes."""
        if isinstance(chunk, str):
            chunk = chunk.encode(errors="surrogatepass")
        if not isinstance(chunk, (bytes, bytearray, memoryview)):
            raise TypeError(f"with wire=..., chunks are bytes or str, not {type(chunk).__name__}")
        if not chunk:
            return
        body = bytes(chunk)
        if self._after_return:
            body = body.removeprefix(b"\n")
        self._after_return = body.endswith(b"\r")
        *lines, rest = _LINE_END.split(body)
        for line in lines:
            self._extend(line)
            yield from self._end_line()
        self._extend(rest)

    def is_between_events(self) -> bool:
        """Whether what comes next is read as it would be at the start of a body."""
        is_waiting = self._line or self._data or self._stray or self._event_name
        return not (is_waiting or self._after_return)

    def finish(self) -> Iterator[Any]:
        """The last event, which may lack its line ends. Half of one is a dropped connection."""
        opens_object = self._line.lstrip().removeprefix(codecs.BOM_UTF8).startswith(b"{")
        if not (self._is_sse or opens_object):
            self._stray, self._line = self._stray + self._line, bytearray()
        try:
            yield from self._end_line()
            yield from self._dispatch()
        except BrokenWireError:
            return
        yield from self._dispatch_stray()

    def _extend(self, piece: bytes) -> None:
        if len(self._line) + len(self._data) + len(self._stray) + len(piece) > self._max_bytes:
            message = f"one event is longer than max_chars allows ({self._max_bytes:,} bytes)"
            raise BrokenWireError(message, is_limit=True)
        self._line += piece

    def _end_line(self) -> Iterator[Any]:
        line, self._line = bytes(self._line).removeprefix(codecs.BOM_UTF8), bytearray()
        if self._is_sse:
            yield from self._sse_line(line)
        elif self._stray or line.strip() in (b"{", b"[", b"[{"):  # the start of indented JSON
            self._stray += line + b"\n"
        else:
            self._data += line
            yield from self._dispatch()

    def _sse_line(self, line: bytes) -> Iterator[Any]:
        name, _, value = line.partition(b":")
        if not line:
            yield from self._dispatch()
        elif name in (b"data", b"error"):  # older llama.cpp servers put an error in its own field
            if self._stray:
                yield from self._dispatch_stray()
            self._data += value + b"\n"
            self._event_name = "error" if name == b"error" else self._event_name
        elif name == b"event":
            self._event_name = value.strip().decode(errors="replace")
        elif not any(field.startswith(name) for field in _SSE_FIELDS):
            # A comment has an empty name, and a line that was cut may have only the start of one.
            self._stray += line + b"\n"

    def _dispatch(self) -> Iterator[Any]:
        data, self._data = self._data.strip(), bytearray()
        name, self._event_name = self._event_name, ""
        if not data or data == b"[DONE]":
            self.has_last_event = self.has_last_event or bool(data)
            return
        try:
            event = json.loads(data.decode(errors="surrogatepass"))
        except UnicodeDecodeError:
            raise BrokenWireError("an event is not UTF-8") from None
        except (ValueError, RecursionError):
            event = data.decode(errors="replace")
            if name in KEEP_ALIVES:
                return
            if name != "error":
                raise BrokenWireError(f"an event is not JSON: {event[:80]}") from None
        if name == "error":
            error = event.get("error", event) if isinstance(event, dict) else event
            yield {"type": "error", "error": error}
        else:
            yield from event if isinstance(event, list) else [event]
            if isinstance(event, dict) and event.get("type") in _LAST_EVENTS:
                self.has_last_event = True

    def _dispatch_stray(self) -> Iterator[Any]:
        text, self._stray = self._stray.decode(errors="replace").strip(), bytearray()
        try:
            body = json.loads(text or "[]")
        except (ValueError, RecursionError):
            body = text
        # Unless asked for server-sent events, Gemini sends its stream as one array.
        yield from body if isinstance(body, list) else [body]
