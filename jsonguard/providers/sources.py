"""What the SDKs' stream objects need, beyond being iterated."""

from collections.abc import Iterator
from typing import Any

from .registry import provider_of


def is_stored(source: Any) -> bool:
    """Whether this is a whole text or response, as against something that yields chunks."""
    if isinstance(source, (str, bytes, bytearray)):
        return True
    return not isinstance(source, Iterator) and provider_of(source) is not None


def stream_in(source: Any) -> Any:
    """The stream itself. Bedrock's `converse_stream` returns it inside a dict."""
    return source["stream"] if isinstance(source, dict) and "stream" in source else source


def stream_behind(opened: Any, error: Exception) -> Any:
    """The raw stream to go on reading after `error`, or None.

    An SDK's stream manager validates a cut answer, and so raises, before it has read why the
    answer ended. The raw stream beneath it still holds the reason.
    """
    if type(error).__name__ != "ValidationError":
        return None
    return getattr(opened, "_raw_stream", None)
