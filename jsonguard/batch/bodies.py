"""One saved output: plain text, a response body, or a captured stream."""

import codecs
import json
from typing import Any, Literal, TypeAlias

from ..guard import Guard
from ..providers.base import get
from ..providers.deltas import Finish
from ..providers.ollama import Ollama
from ..providers.registry import ErrorBody, provider_of
from ..result import Result

BodyFormat: TypeAlias = Literal["text", "response", "sse", "ndjson"]


def parse_body(
    body: bytes, guard: Guard[Any], form: BodyFormat | None = None, finish_reason: str | None = None
) -> Result[Any]:
    body = body.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    form = form or _guess_format(body)
    if form == "text":
        return guard.parse(body, finish_reason=finish_reason)
    if form == "response":
        response = _json_or_none(body)
        if not isinstance(response, dict):
            raise ValueError("a response body must be one JSON object")
        return guard.parse(response, finish_reason=finish_reason)
    if finish_reason is not None:
        raise ValueError("a captured stream carries its own finish reason")
    return guard.stream([body], wire=form).result()


def is_response(value: Any) -> bool:
    """Whether this is a provider's response, and not an answer that has keys like `choices`."""
    provider = provider_of(value) if isinstance(value, dict) else None
    if provider is ErrorBody:
        return get(value.get("error"), "type", "status") is not None
    if provider is None:
        return False
    return "object" in value or any(isinstance(delta, Finish) for delta in provider(0).read(value))


def _guess_format(body: bytes) -> BodyFormat:
    lines = body.lstrip().split(b"\n", 32)
    if lines[0].startswith((b"data:", b"event:", b":", b"id:", b"retry:")):
        events = (_json_or_none(line[5:]) for line in lines if line.startswith(b"data:"))
        if any(isinstance(event, dict) and provider_of(event) for event in events):
            return "sse"
    if not lines[0].startswith(b"{"):
        return "text"
    if is_response(_json_or_none(body)):
        return "response"
    first = _json_or_none(lines[0])
    return "ndjson" if Ollama.recognises(first) and "model" in first else "text"


def _json_or_none(body: bytes) -> Any:
    try:
        return json.loads(body.decode())
    except (ValueError, RecursionError):
        return None
