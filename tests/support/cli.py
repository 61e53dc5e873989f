import contextlib
import io
import json
import subprocess
import sys
import warnings
from unittest import mock

from jsonguard.cli.main import main

# -P keeps the working directory from shadowing the jsonguard under test.
COMMAND = [sys.executable, "-P", "-m", "jsonguard"]


def run(*arguments, stdin=b"", cwd="."):
    """Runs the command in this process, which saves starting Python each time."""
    stdin = io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin)
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    streams = {"stdin": io.TextIOWrapper(stdin), "stdout": out, "stderr": err}
    with (
        mock.patch.multiple(sys, **streams, path=[*sys.path]),
        mock.patch("signal.signal"),
        mock.patch("gc.set_threshold"),
        warnings.catch_warnings(action="always", category=UserWarning),
        contextlib.chdir(cwd),
    ):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stopped:
            status = stopped.code
    return subprocess.CompletedProcess(
        arguments, status, out.buffer.getvalue(), err.buffer.getvalue().decode()
    )


def run_process(*arguments, stdin=b"", **how):
    """Runs the command in a process of its own, as workers and limits need."""
    stdin = stdin.encode() if isinstance(stdin, str) else stdin
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, **how)
    done.stderr = done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


def strict_lines(data):
    """Each line of UTF-8 as JSON that any parser would take."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in data.decode().splitlines()]


def write_lines(path, records):
    path.write_text("".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records), "utf-8")
    return path
