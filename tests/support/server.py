"""A loopback HTTP server that plays back bodies, and notices when its client hangs up."""

import json
import select
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    pieces: Iterable[bytes]
    content_type: str = "text/event-stream"
    status: int = 200
    breaks: bool = False  # drop the connection in place of ending the body
    waits: bool = False  # after the pieces, keep the body open until the client hangs up
    headers: dict = field(default_factory=dict)


def json_reply(body, status=200):
    return Reply([json.dumps(body).encode()], "application/json", status)


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.requests = []
        self.heads = []  # each request's method, target and headers
        self.hung_up = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def play(self, *replies):
        self.replies += replies

    def saw_hang_up(self):
        return self.hung_up.wait(10)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heads.append((self.command, self.path, self.headers))
        self.server.requests.append(json.loads(body or "null"))
        reply = self.server.replies.pop(0)
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        for header in reply.headers.items():
            self.send_header(*header)
        self.end_headers()
        try:
            for piece in reply.pieces:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
            if reply.waits:
                if select.select([self.connection], [], [], 20)[0] and not self.connection.recv(1):
                    self.server.hung_up.set()
            elif not reply.breaks:
                self.wfile.write(b"0\r\n\r\n")
        except OSError:
            self.server.hung_up.set()

    do_GET = do_POST

    def log_message(self, *_):
        pass
