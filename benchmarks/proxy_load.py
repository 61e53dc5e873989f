"""Holds many streams open through `jsonguard serve`, and through a pass-through with no guard.

    python benchmarks/proxy_load.py [--streams 1000] [--events 120] [--waves 1]

This process is both the upstream and all the clients. Every stream gets one event, and none gets
its next before all have arrived, so each event is a read of its own however busy the machine is.
Only the proxy's own process is measured.
"""

import argparse
import asyncio
import json
import os
import resource
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import psutil
import workloads
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import StreamingResponse
from starlette.routing import Route

from jsonguard import testing

TOKEN = 4  # characters
RECORDS = workloads.RECORDS_SCHEMA
TOOLS = [{"type": "function", "function": {"name": "save", "parameters": RECORDS}}]
FORMAT = {"type": "json_schema", "json_schema": {"name": "records", "schema": RECORDS}}


def pass_through():
    """The least that a proxy on these libraries can do."""
    transport = httpx2.AsyncHTTPTransport(limits=httpx2.Limits(max_connections=None))

    async def forward(request):
        url = os.environ["UPSTREAM"] + request.url.path
        sent = httpx2.Request("POST", url, content=await request.body())
        response = await transport.handle_async_request(sent)
        kind, close = response.headers["content-type"], BackgroundTask(response.aclose)
        return StreamingResponse(response.stream, media_type=kind, background=close)

    return Starlette(routes=[Route("/{path:path}", forward, methods=["POST"])])


def replies(events):
    """For each kind of reply: what its request adds, and its events."""
    document = workloads.DOCUMENTS["records"](events * TOKEN)
    prose = " ".join(f"Line {number} says little." for number in range(events))[: len(document)]
    return {
        "Prose": ({"tools": TOOLS}, testing.chunks(prose)),
        "A tool call": ({"tools": TOOLS}, testing.chunks(calls=[("save", document)])),
        "JSON with a schema": ({"response_format": FORMAT}, testing.chunks(document)),
    }


class Wave:
    """Some streams that are all open at once."""

    def __init__(self, streams):
        self.streams, self.writers, self.all_open = streams, [], asyncio.Event()

    async def answer(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n")
        writer.write(b"transfer-encoding: chunked\r\nconnection: close\r\n\r\n")
        self.writers.append(writer)
        if len(self.writers) == self.streams:
            self.all_open.set()

    async def run(self, port, request, events, process):
        """Returns the proxy's memory after a tenth of the events, and before the last one."""
        body = json.dumps({"messages": [], "stream": True, **request}).encode()
        head = (
            b"POST /v1/chat/completions HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n"
        )
        clients = [await asyncio.open_connection("127.0.0.1", port) for _ in range(self.streams)]
        for _, writer in clients:
            writer.write(head % len(body) + body)
        await self.all_open.wait()
        for reader, _ in clients:
            assert b" 200 " in await reader.readuntil(b"\r\n\r\n")
        memory = []
        for number, event in enumerate(events):
            self._send(f"data: {json.dumps(event)}\n\n".encode())
            for reader, _ in clients:
                await reader.readuntil(b"\n\n\r\n")
            if number in (len(events) // 10, len(events) - 1):
                memory.append(process.memory_info().rss)
        self._send(b"data: [DONE]\n\n", b"0\r\n\r\n")
        for reader, _ in clients:
            assert b"[DONE]" in await reader.readuntil(b"\r\n0\r\n\r\n")
        for writer in [*self.writers, *(writer for _, writer in clients)]:
            writer.close()
        self.writers, self.all_open = [], asyncio.Event()
        return memory

    def _send(self, data, after=b""):
        for writer in self.writers:
            writer.write(b"%x\r\n%b\r\n%b" % (len(data), data, after))


async def measure(is_guarded, request, events, streams, waves):
    """Microseconds of CPU for each event, and the memory in each wave."""
    wave, warm_up = Wave(streams), min(streams, 5)
    upstream = await asyncio.start_server(wave.answer, "127.0.0.1", 0, backlog=2 * streams)
    url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    bare = ["uvicorn", "--factory", "proxy_load:pass_through", "--app-dir", Path(__file__).parent]
    command = ["jsonguard", "serve", "--upstream", url] if is_guarded else bare
    process = psutil.Popen(
        [sys.executable, "-P", "-m", *command, "--port", str(port)],
        env=os.environ | {"UPSTREAM": url},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while not process.net_connections() and process.poll() is None:
            await asyncio.sleep(0.2)
        wave.streams = warm_up
        await wave.run(port, request, events, process)
        wave.streams, start = streams, sum(process.cpu_times()[:2])
        memory = [await wave.run(port, request, events, process) for _ in range(waves)]
        return (sum(process.cpu_times()[:2]) - start) / (
            streams * waves * len(events)
        ) * 1e6, memory
    finally:
        process.kill()
        process.wait()
        upstream.close()


def megabytes(memory):
    return "; ".join(f"{early / 1e6:.0f} to {late / 1e6:.0f}" for early, late in memory)


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("streams", 1000), ("events", 120), ("waves", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    size = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 10_240), most_files))
    print("| Reply | Pass-through, µs an event | Proxy | Ratio | Pass-through, MB | Proxy, MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, (request, events) in replies(size.events).items():
        # The two run side by side, so that both meet the same noise.
        (bare, bare_memory), (guarded, memory) = await asyncio.gather(
            *(measure(one, request, events, size.streams, size.waves) for one in (False, True))
        )
        cells = f"{bare:.0f} | {guarded:.0f} | {guarded / bare:.2f}×"
        print(f"| {name} | {cells} | {megabytes(bare_memory)} | {megabytes(memory)} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
