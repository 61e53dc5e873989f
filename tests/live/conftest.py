"""Runs llama.cpp's server on loopback. `make live` fetches the server and makes the model."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from support.data import ROOT

CACHE = ROOT / ".cache"


class Llama:
    def __init__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        template = Path(__file__).with_name("tools_template.jinja")
        flags = f"--host 127.0.0.1 --port {port} -t 1 -np 1 -c 8192 --jinja --offline".split()
        command = [CACHE / "llama/bin/llama-server", "-m", CACHE / "smollm2-135m.gguf", *flags]
        self.process = subprocess.Popen(
            [*command, "--chat-template-file", template],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def get(self, path):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            self.url + path
        ) as response:
            return json.load(response)

    def wait_until(self, condition, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and self.process.poll() is None:
            with contextlib.suppress(OSError):
                if condition():
                    return True
            time.sleep(0.05)
        return False

    def goes_idle(self):
        return self.wait_until(lambda: not self.get("/slots")[0]["is_processing"], 10)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def llama():
    running = Llama()
    try:
        assert running.wait_until(lambda: running.get("/health"), 120), "llama-server did not start"
        yield running
    finally:
        running.kill()
