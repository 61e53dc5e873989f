"""Rewrites the replies of Ollama's chat."""

from collections.abc import Mapping

from .base import CallMatcher, Rewriter, arguments_object
from .choice import Choice, Delivery
from .frames import Json, WireFrame, object_at, objects_at, without
from .rules import ClientCall


class OllamaRewriter(Rewriter):
    """Holds the calls and the `done` line."""

    def __init__(self, choices: Mapping[int, Choice]) -> None:
        super().__init__(choices)
        self._last: Json = {}
        self._calls: list[Json] = []
        self._end: WireFrame | None = None

    def take(self, frame: WireFrame) -> list[WireFrame]:
        line, choice = frame.event, self._choices[0]
        message = edited = object_at(line, "message")
        self._last = line if message else self._last
        if message.get("tool_calls"):
            self._calls += objects_at(message, "tool_calls")
            edited = without(edited, "tool_calls")
        content = message.get("content")
        if content and choice.edits_text and (text := choice.text.take(content)) != content:
            edited = edited | {"content": text}
        has_words = edited.get("content") or edited.get("thinking")
        if line.get("done") and not choice.is_plain_prose():
            blank = without(edited, "thinking") | {"content": ""}
            self._end = frame if blank == message else WireFrame(line | {"message": blank})
            return [self._line(edited)] if has_words else []
        if edited is message:
            return [frame]
        return [WireFrame(line | {"message": edited})] if has_words else []

    def release(self, deliveries: Mapping[int, Delivery], usage: Json | None) -> list[WireFrame]:
        choice, frames = self._choices[0], []
        if text := choice.text.take_rest():
            frames.append(self._line({"content": text}))
        if calls := _mended_calls(self._calls, deliveries[0].calls):
            frames.append(self._line({"content": "", "tool_calls": calls}))
        if self._end is not None:
            frames.append(WireFrame(self._end.event | usage) if usage else self._end)
        return frames

    def restart(self) -> list[WireFrame]:
        self._calls, self._end = [], None
        return []

    def stored(self, body: Json, deliveries: Mapping[int, Delivery], usage: Json | None) -> Json:
        message, (text, calls) = dict(object_at(body, "message")), deliveries[0]
        if text is not None:
            message["content"] = text
        if calls:
            message["tool_calls"] = _mended_calls(objects_at(message, "tool_calls"), calls)
        return body | {"message": message} | (usage or {})

    def _line(self, fields: Json) -> WireFrame:
        head = {name: self._last[name] for name in ("model", "created_at") if name in self._last}
        return WireFrame(head | {"message": {"role": "assistant", **fields}, "done": False})


def tool_call(call: ClientCall, sent: Json) -> Json:
    """An element of `tool_calls`, with any other fields of the one that the server sent."""
    function = {"name": call.name, "arguments": arguments_object(call)}
    return sent | {"function": object_at(sent, "function") | function}


def _mended_calls(sent: list[Json], calls: list[ClientCall]) -> list[Json]:
    matcher = CallMatcher(calls, len(sent))
    mended = [tool_call(call, one) for one in sent if (call := matcher.match(one.get("id")))]
    return mended + [tool_call(call, {"id": call.id}) for call in matcher.others()]
