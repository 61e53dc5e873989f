"""What an application's tools return, as replies: any value, an exception, or an MCP result."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from .base import get, list_at, text_at
from .blocks import fields_of
from .history import Image, Reply, SentCall

# Every API that has images takes these.
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MCP_BLOCKS = ("text", "image", "audio", "resource", "resource_link")
_MCP_KEYS = frozenset(
    "content isError is_error structuredContent structured_content resultType result_type "
    "_meta meta".split()
)
# Some APIs have no flag for a failure, so the words say it too.
_FAILED = "The tool failed."


def reply_with(call: SentCall, output: Any) -> Reply:
    """The reply to a call that was run."""
    if isinstance(output, BaseException):
        return Reply(call, f"{_FAILED} {type(output).__name__}: {output}".removesuffix(": "), True)
    if not _is_mcp_result(output):
        return Reply(call, _as_data(output))
    blocks = list_at(output, "content")
    content = [one for one in map(_mcp_content, blocks) if one]
    structured = get(output, "structured_content", "structuredContent")
    # A server should repeat its structured result in a text block, but need not.
    if structured is not None and not any(get(block, "type") == "text" for block in blocks):
        content.append(json.dumps(_as_data(structured), ensure_ascii=False))
    if is_error := get(output, "is_error", "isError") is True:
        content.insert(0, _FAILED)
    texts = [one if isinstance(one, str) else _left_out(one.mime_type) for one in content]
    has_images = any(isinstance(one, Image) for one in content)
    return Reply(call, "\n".join(texts), is_error, tuple(content) if has_images else ())


def _as_data(output: Any) -> Any:
    return to_jsonable_python(output, fallback=str)


def _is_mcp_result(output: Any) -> bool:
    if not isinstance(output, dict):
        return any(kind.__name__ == "CallToolResult" for kind in type(output).__mro__)
    blocks = output.get("content")
    if not isinstance(blocks, list) or not output.keys() <= _MCP_KEYS:
        return False
    return bool(blocks or len(output) > 1) and all(get(b, "type") in _MCP_BLOCKS for b in blocks)


def _mcp_content(block: Any) -> str | Image:
    if get(block, "type") == "resource_link":
        return json.dumps(_as_data(fields_of(block)), ensure_ascii=False)
    body = get(block, "resource") or block
    if get(body, "text") is not None:
        return text_at(body, "text")
    mime_type = text_at(body, "mime_type", "mimeType")
    is_image = mime_type in _IMAGE_TYPES
    return Image(mime_type, text_at(body, "data", "blob")) if is_image else _left_out(mime_type)


def _left_out(mime_type: str) -> str:
    return f"[The tool returned {mime_type or 'binary'} content, which cannot be shown here.]"
