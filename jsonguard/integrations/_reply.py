"""Judges a model's reply from the bytes of its HTTP body, on their way to someone else. No I/O."""

import json
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

from ..config import Config
from ..ending import RUNAWAYS, Ending
from ..providers.registry import provider_of
from ..providers.request_bodies import ModelRequest
from ..providers.wire import WireFormat
from ..result import GuardError, ProblemKind, Result, RunawayError, error_for
from ..turn.turn import Turn

_WIRE_FORMATS: dict[str, WireFormat | None] = {
    "text/event-stream": "sse",
    "application/x-ndjson": "ndjson",
    "application/json": None,
}
# Our own guards stopped these, so the caller cannot be given the rest of the body.
_STOPPED_BY_US = RUNAWAYS | {Ending.STALLED}


class Reply:
    """The verdict comes before the last event is passed on, since many readers stop there."""

    def __init__(self, request: ModelRequest, config: Config, wire: WireFormat | None) -> None:
        self.is_over = False
        self.result: Result[Any] | None = None  # stays None if it proves not to be a model's reply
        self._needs_json = request.asks_for_json or request.requires_call
        self._turn = Turn(config, wire is not None, wire)
        self._stored_body = bytearray() if wire is None else None
        self._output_size = 0
        self._waited = 0.0  # seconds spent waiting for the server since the last new output
        self._has_stalled = False

    @staticmethod
    def to(request: ModelRequest, content_type: str, options: Mapping[str, Any]) -> "Reply | None":
        """None for a body of a type that we cannot read."""
        media_type = content_type.partition(";")[0].strip().lower()
        if media_type not in _WIRE_FORMATS:
            return None
        return Reply(request, _config_for(request, options), _WIRE_FORMATS[media_type])

    def feed(self, decoded: bytes, waiting_since: float) -> None:
        """Take the next piece of the body, which the server was asked for at `waiting_since`."""
        if self._stored_body is not None:
            self._stored_body += decoded
            return
        turn = self._turn
        turn.feed(decoded)
        if turn.config.idle_timeout is not None:
            self._note_wait(monotonic() - waiting_since, turn.config.idle_timeout)
        if turn.is_stopped() or self._has_last_event() or self._has_stalled:
            self.end()

    def must_hold(self) -> bool:
        """Whether to keep bytes back until the verdict, since the provider has reported a cut.

        Only the usage and the last event are still to come by then.
        """
        turn = self._turn
        return turn.has_reported_cut() and (self._needs_json or bool(turn.calls))

    def end(self) -> None:
        """No more of the body matters."""
        if self.is_over:
            return
        self.is_over = True
        if self._stored_body is not None:
            self._feed_stored(self._stored_body)
        result = self._turn.close()
        self.result = result if self._has_provider() else None

    def fail(self, error: Exception) -> None:
        """The connection broke."""
        self._turn.fail(error)
        self.end()

    def abandon(self) -> None:
        """The caller stopped reading."""
        self._turn.abandon()
        self.end()

    def error(self) -> GuardError | None:
        """Why the caller must not act on this reply. A whole answer is theirs to judge."""
        result = self.result
        if result is None:
            return None
        kinds = {problem.kind for problem in result.errors}
        was_stopped = self._turn.is_stopped() or self._has_stalled
        if was_stopped and (result.ending in _STOPPED_BY_US or ProblemKind.LIMIT in kinds):
            if result.ok:
                message = "The answer was finished, but the reply went on without ending."
                return RunawayError(f"{message} The answer is in error.result.", result)
            return error_for(result)
        # A paused turn is one that the framework will go on with, unless its JSON is cut.
        is_paused = result.ending is Ending.UNKNOWN and result.cut_path is None
        is_harmed = bool(kinds & {ProblemKind.CUT_OFF, ProblemKind.BLOCKED, ProblemKind.PROVIDER})
        if is_harmed and not is_paused and (self._needs_json or result.tool_calls):
            return error_for(result)
        return None

    def _has_provider(self) -> bool:
        return self._turn.decoder is not None and self._turn.decoder.has_provider()

    def _has_last_event(self) -> bool:
        return self._turn.decoder is not None and self._turn.decoder.has_last_event()

    def _note_wait(self, seconds: float, idle_timeout: float) -> None:
        size = self._turn.output_size()
        self._waited = self._waited + seconds if size == self._output_size else 0.0
        self._output_size = size
        if self._waited > idle_timeout and self._has_provider():
            self._turn.stall()
            self._has_stalled = True

    def _feed_stored(self, body: bytearray) -> None:
        try:
            response = json.loads(body)
        except (ValueError, RecursionError):
            return
        # Unless asked for server-sent events, Gemini sends its stream as one array.
        chunks = response if isinstance(response, list) else [response]
        if chunks and all(isinstance(one, dict) and provider_of(one) for one in chunks):
            for chunk in chunks:
                self._turn.feed(chunk)


def _config_for(request: ModelRequest, options: Mapping[str, Any]) -> Config:
    """Judge the reply by what its request asked for. Prose is a turn with no calls."""
    tools = request.tools if request.tools or not request.asks_for_json else None
    schema = (request.schema or True) if request.asks_for_json else None
    # The server took this request, so a definition that we cannot use must not make it fail.
    with suppress(TypeError, ValueError):
        return Config.of(schema, {"tools": tools, **options})
    return Config.of(None, options)
