"""What the SDKs' stream objects need, beyond being iterated."""

from collections.abc import Iterator
from typing import Any

from .bedrock import is_envelope
from .registry import is_error_body, provider_of, response_around


def is_stored(source: Any) -> bool:
    """Whether this is a whole text or response, as against something that yields chunks."""
    if isinstance(source, (str, bytes, bytearray)):
        return True
    if isinstance(source, Iterator):
        return False
    if provider_of(source) is not None or response_around(source) is not None:
        return True
    return is_envelope(source) or is_error_body(source)


def stream_in(source: Any) -> Any:
    """The stream itself. Bedrock's streaming calls return it inside a dict."""
    if not isinstance(source, dict):
        return source
    is_from_boto3 = "ResponseMetadata" in source or "contentType" in source
    if is_from_boto3 and "body" in source and not is_envelope(source):
        return source["body"]
    return source.get("stream", source)
