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


class BrokenWireError(Exception):
    """An event that cannot be read. Text is missing from the answer, so it must not be used."""

    def __init__(self, message: str, *, is_limit: bool = False) -> None:
        super().__init__(message)
        self.is_limit = is_limit


class Wire:
    def __init__(self, wire_format: WireFormat, max_chars: int) -> None:
        if wire_format not in ("sse", "ndjson"):
            raise ValueError(f'wire must be "sse" or "ndjson", not {wire_format!r}')
        self._is_sse = wire_format == "sse"
        self._max_bytes = max_chars + min(max_chars * _BYTES_A_CHARACTER, _ENVELOPE_BYTES)
        self._line = bytearray()
        self._data = bytearray()
        self._is_error_event = False
        self._after_return = False

    def feed(self, chunk: object) -> Iterator[Any]:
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

    def finish(self) -> Iterator[Any]:
        """The last event, which may lack its line ends. Half of one is a dropped connection."""
        try:
            yield from self._end_line()
            yield from self._dispatch()
        except BrokenWireError:
            return

    def _extend(self, piece: bytes) -> None:
        if len(self._line) + len(self._data) + len(piece) > self._max_bytes:
            message = f"one event is longer than max_chars allows ({self._max_bytes:,} bytes)"
            raise BrokenWireError(message, is_limit=True)
        self._line += piece

    def _end_line(self) -> Iterator[Any]:
        line, self._line = self._line.removeprefix(codecs.BOM_UTF8), bytearray()
        if not self._is_sse:
            self._data = line
            yield from self._dispatch()
        elif not line:
            yield from self._dispatch()
        elif line.startswith(b"data:"):
            self._data += line.removeprefix(b"data:") + b"\n"
        elif line.startswith(b"event:"):
            self._is_error_event = line.removeprefix(b"event:").strip() == b"error"
        elif line.startswith(b'{"error"'):  # sent in place of the stream
            self._data += line

    def _dispatch(self) -> Iterator[Any]:
        data, self._data = self._data.strip(), bytearray()
        is_error, self._is_error_event = self._is_error_event, False
        if not data or data == b"[DONE]":
            return
        try:
            event = json.loads(data.decode(errors="surrogatepass"))
        except UnicodeDecodeError:
            raise BrokenWireError("an event is not UTF-8") from None
        except (ValueError, RecursionError):
            event = data.decode(errors="replace")
            if not is_error:
                raise BrokenWireError(f"an event is not JSON: {event[:80]}") from None
        yield {"type": "error", "error": _error_in(event)} if is_error else event


def _error_in(event: Any) -> Any:
    return event.get("error", event) if isinstance(event, dict) else event
