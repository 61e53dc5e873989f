"""What a request asks for, which is what its reply is judged by."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any
from uuid import uuid4

from ..options.config import Config
from ..providers.request_bodies import read_request
from ..providers.tools import read_tool
from ..providers.wire import WireFormat
from ..retry.policy import Resume, Retries
from ..schema.base import Schema
from ..schema.prepare import prepare_schema, prepare_tools
from .frames import Json, decoded, encoded, objects_at

OLLAMA_PATHS = ("/api/chat", "/api/generate")

# An agent sends the same tools with every request, and a program has few such sets.
_KEPT_CONFIGS = 64
_MAX_KEPT_BYTES = 1_000_000
_TOOL_LIST = re.compile(rb'"tools": ?(?=\[\s*+\{)')
_SET_ASIDE = uuid4().hex  # stands in a parsed body for its tools, and is in no real one

_WIRE_FORMATS: dict[str, WireFormat] = {
    "text/event-stream": "sse",
    "application/x-ndjson": "ndjson",
}
_UNLABELLED = ("", "text/plain")  # the media types of a server that sets none
# With these, an SDK or its server goes on by itself with a reply that was cut or refused.
_RECOVERY_FIELDS = ("resumption", "fallbacks", "fallback_credit_token")
_RECOVERY_HEADERS = {
    "x-stainless-helper": "fallback-refusal-middleware",
    "x-goog-api-client": "google-genai-sdk",
}


@dataclass(frozen=True, slots=True)
class GuardedRequest:
    """A request for a model's reply."""

    content: bytes
    body: Json  # its tools may have been set aside, so to send it again, parse `content`
    path: str
    config: Config
    asks_for_json: bool
    needs_json: bool  # it asks for JSON or forces a call, so prose is no answer to it
    attempts: int
    resume: Resume | None
    client_recovers: bool  # the client has its own way to finish a cut or refused reply

    @property
    def is_editable(self) -> bool:
        """False for a bare completion, and for a reply that the client may itself go on from."""
        has_prompt = isinstance(self.body.get("prompt"), (str, list))  # and not a stored one's id
        is_completion = has_prompt and "messages" not in self.body
        return not (is_completion or self.client_recovers)

    def wire_format(self, media_type: str) -> WireFormat | None:
        """How the reply is streamed, if it is. Not every server labels its stream."""
        if media_type in _WIRE_FORMATS:
            return _WIRE_FORMATS[media_type]
        if self.path.endswith(OLLAMA_PATHS):
            return "ndjson" if self.body.get("stream") is not False else None
        return "sse" if self.body.get("stream") and media_type in _UNLABELLED else None

    def is_answered_in_json(self, media_type: str) -> bool:
        """Whether a reply that is not streamed is JSON. SDKs read it so whatever its label."""
        is_unlabelled_reply = media_type in _UNLABELLED and "model" in self.body
        return media_type == "application/json" or is_unlabelled_reply


class RequestReader:
    """The options of a guarded client, checked once and applied to each of its requests."""

    def __init__(self, options: Mapping[str, Any], attempts: int, resume: Resume | None) -> None:
        self._has_own_tools = options.get("tools") is not None
        tools = options["tools"] if self._has_own_tools else []
        checked = Config.of(None, {**options, "tools": tools})
        self._config = replace(checked, on_result=None)  # the transport calls it, and may await it
        Retries(self._config, attempts, resume)  # which checks the two
        if resume is not None and attempts == 1:
            raise ValueError("resume needs attempts of 2 or more, since it is a second request")
        self._attempts, self._resume = attempts, resume
        self._kept_config = lru_cache(_KEPT_CONFIGS)(self._config_for)
        self._tool_lists: tuple[bytes, ...] = ()  # the latest ones, as the client wrote them

    def read(self, path: str, headers: Mapping[str, str], content: bytes) -> GuardedRequest | None:
        """None if this is no request for a model's reply."""
        is_compressed = headers.get("content-encoding", "identity") != "identity"
        # A compressed request is taken to ask for nothing, so its reply is still checked.
        body, tool_list = ({"messages": []}, b"") if is_compressed else self._parsed(content)
        asked = read_request(body)
        if asked is None:
            return None
        schema = (asked.schema or True) if asked.asks_for_json else None
        forbids_calls = body.get("tool_choice") in ("none", {"type": "none"})
        definitions = encoded([schema, [] if forbids_calls else asked.tools + _added_tools(body)])
        is_small = len(definitions) + len(tool_list) < _MAX_KEPT_BYTES
        prepare = self._kept_config if is_small else self._config_for
        has_helper = any(word in headers.get(name, "") for name, word in _RECOVERY_HEADERS.items())
        recovers = has_helper or any(map(body.get, _RECOVERY_FIELDS))
        can_ask_again = not is_compressed and body.get("n") in (None, 1)
        return GuardedRequest(
            content,
            body,
            path,
            prepare(definitions, tool_list),
            asked.asks_for_json,
            asked.asks_for_json or asked.requires_call,
            self._attempts if can_ask_again else 1,
            self._resume,
            recovers,
        )

    def _parsed(self, content: bytes) -> tuple[Any, bytes]:
        """The body with its list of tools set aside, and the bytes of that list.

        To parse the same tools for each request would cost as much as to judge a short reply.
        """
        if found := _TOOL_LIST.search(content):
            with suppress(ValueError, RecursionError):
                start = found.end()
                tool_list = self._tool_list_at(content, start)
                rest = content[start + len(tool_list) :]
                body = decoded(content[:start] + encoded([_SET_ASIDE]) + rest)
                if isinstance(body, dict) and body.get("tools") == [_SET_ASIDE]:
                    return body, tool_list
        return decoded(content), b""

    def _tool_list_at(self, content: bytes, start: int) -> bytes:
        for known in self._tool_lists:
            if content.startswith(known, start):
                return known
        text = content[start:].decode()
        tool_list = text[: json.JSONDecoder().raw_decode(text)[1]].encode()
        if len(tool_list) < _MAX_KEPT_BYTES:
            self._tool_lists = (tool_list, *self._tool_lists)[:_KEPT_CONFIGS]
        return tool_list

    def _config_for(self, definitions: bytes, tool_list: bytes) -> Config:
        """The server has taken this request, so a schema that we cannot use allows any JSON."""
        schema, offered = decoded(definitions)
        if _SET_ASIDE in offered:
            offered.remove(_SET_ASIDE)
            offered[:0] = decoded(tool_list)
        tools = self._config.tools if self._has_own_tools else _usable_tools(offered)
        try:
            prepared = prepare_schema(schema)
        except (TypeError, ValueError):
            prepared = prepare_schema(True)
        text_calls = self._config.text_calls and bool(tools)
        return replace(self._config, schema=prepared, tools=tools, text_calls=text_calls)


def _added_tools(body: Json) -> list[Json]:
    """Responses can offer more tools in mid-conversation, such as those that a search found."""
    kinds = ("tool_search_output", "additional_tools")
    items = [item for item in objects_at(body, "input") if item.get("type") in kinds]
    return [tool for item in items for tool in objects_at(item, "tools")]


def _usable_tools(offered: list[Any]) -> Mapping[str, Schema | None]:
    """A tool whose schema we cannot use keeps its name, or its calls might go to a similar one."""
    with suppress(TypeError, ValueError):
        return prepare_tools(offered)
    schemas: dict[str, Any] = {}
    for tool in offered:
        with suppress(TypeError, ValueError):
            for name, schema in read_tool(tool):
                # Of two schemas under one name, we cannot tell which the server has kept.
                is_only_one = schemas.get(name, schema) == schema
                schemas[name] = schema if is_only_one and _is_usable(schema) else None
    return prepare_tools(schemas)


def _is_usable(schema: Any) -> bool:
    try:
        prepare_tools({"tool": schema})
    except (TypeError, ValueError):
        return False
    return True
