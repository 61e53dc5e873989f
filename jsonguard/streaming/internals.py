"""All that relies on other libraries' private names, for want of a public way.

Where a library has changed, each function does nothing. tests/streaming/test_internals.py then
fails.
"""

import sys
from contextlib import suppress
from typing import Any

# The HTTP/1 clients under httpx and urllib3. Such a connection carries one response at a time,
# so shutting it down harms no other request, as it would with HTTP/2 or any other protocol.
_HTTP1_MODULES = ("._sync.http11", "urllib3.response", "http.client")


def raw_stream_of(opened: Any) -> Any:
    """What to read from a stream manager that we entered, and that nobody else can read.

    The manager's own stream parses the answer again on each chunk. Where that fails it raises,
    and the chunk is lost. The raw stream beneath it does neither.
    """
    return getattr(opened, "__dict__", {}).get("_raw_stream", opened)


def stream_behind(opened: Any, error: Exception) -> Any:
    """The raw stream to go on reading after `error`, or None.

    A manager that the caller entered validates a cut answer, and so raises, before it has read
    why the answer ended. The raw stream beneath it still holds the reason.
    """
    if type(error).__name__ != "ValidationError":
        return None
    return getattr(opened, "_raw_stream", None)


def shut_down_connection(thread_id: int) -> None:
    """Shut down the HTTP/1 connection that a thread of ours is blocked on, if it is.

    Closing a response neither wakes a blocked read nor tells the server. httpx has a public way to
    a response's socket, but the clients of Gemini, Ollama and LangChain hide the response inside a
    generator. The thread's stack leads to the socket in all of them.
    """
    import socket
    import traceback

    innermost = sys._current_frames().get(thread_id)
    if innermost is None:
        return
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(innermost))
    if any(module.endswith(_HTTP1_MODULES) for module in modules):
        reader = innermost.f_locals.get("self")
        connection = getattr(reader, "_sock", reader)
        if isinstance(connection, socket.socket):
            with suppress(OSError):
                # A TLS socket's own `shutdown` would discard state that the read still uses.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
