"""Runs `jsonguard serve` as a user would, in a process of its own."""

import socket
import subprocess
import sys
import tempfile
import time

import httpx2


class Proxy:
    def __init__(self, upstream, *flags):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, trust_env=False, timeout=30)
        self._log = tempfile.NamedTemporaryFile("w+")  # noqa: SIM115
        command = ["-m", "jsonguard", "serve", "--upstream", upstream, "--port", str(self.port)]
        with open(self._log.name, "a") as log:
            self.process = subprocess.Popen([sys.executable, "-P", *command, *flags], stderr=log)

    def __enter__(self):
        if not self.wait_until(self._is_healthy):
            self.process.kill()
            raise AssertionError(f"the proxy did not start: {self.log()}")
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self._log.close()

    def log(self):
        self._log.seek(0)
        return self._log.read()

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline and self.process.poll() is None:
            if condition():
                return True
            time.sleep(0.05)
        return False

    def _is_healthy(self):
        try:
            return self.http.get("/healthz").status_code == 200
        except httpx2.TransportError:
            return False
