"""Measure throughput on this machine, whole and in tokens."""

import argparse
import json
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

from ..batch.read.inputs import read_whole
from ..batch.write.lines import json_line
from ..guard import Guard
from ..turn import turn
from .options import ALL_OK, add_encoding, add_guard_options, guard_from
from .saved import judge_saved

_TOKEN_CHARS = 4
_REPEATS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    parser.add_argument("file", nargs="?", help="one saved output; default: a built-in sample")
    add_encoding(parser.add_argument)
    add_guard_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    guard = guard_from(arguments)
    text = _sample() if arguments.file is None else _answer_text(arguments)
    if not text:
        raise ValueError(f"{arguments.file} holds no text to measure")
    tokens = [text[start : start + _TOKEN_CHARS] for start in range(0, len(text), _TOKEN_CHARS)]
    # A tripped guard ignores the rest, which must not count as parsed.
    read = _stream(guard, tokens).text
    tokens = tokens[: -(-len(read) // _TOKEN_CHARS)]
    whole_seconds = _seconds(lambda: guard.parse(text))
    stream_seconds = _seconds(lambda: _stream(guard, tokens))
    report = {
        "compiled": is_compiled(),
        "status": guard.parse(text).status,
        "characters": len(text),
        "whole": {"MB/s": _rate(text, whole_seconds)},
        "streamed": {
            "MB/s": _rate(read, stream_seconds),
            "ns/token": round(stream_seconds / len(tokens) * 1e9),
            "tokens": len(tokens),
        },
    }
    sys.stdout.buffer.write(json_line(report, indent=2))
    if not is_compiled():
        print("The core is interpreted; install with a C compiler to speed it up.", file=sys.stderr)
    return ALL_OK


def is_compiled() -> bool:
    """Whether the core runs as compiled code."""
    return not str(turn.__file__).endswith(".py")


def _answer_text(arguments: argparse.Namespace) -> str:
    saved = read_whole(arguments.file, arguments.encoding)
    return judge_saved(saved, Guard(max_whitespace=None, max_repeat=None)).text


def _stream(guard: Guard[Any], tokens: list[str]) -> Any:
    parser = guard.parser()
    for token in tokens:
        parser.feed(token)
        _ = parser.value
    return parser.close()


def _seconds(work: Callable[[], object]) -> float:
    """The CPU time of one call: the best of a few rounds of at least 0.2 seconds."""
    timer = timeit.Timer(work, timer=time.process_time)
    calls, _ = timer.autorange()
    return min(timer.repeat(_REPEATS, calls)) / calls


def _rate(text: str, seconds: float) -> float:
    return round(len(text.encode(errors="surrogatepass")) / seconds / 1e6, 2)


def _sample() -> str:
    lines = [
        {"id": n, "name": f"part {n * 7919}", "price": n * 1.25, "paid": n % 3 == 0, "note": None}
        for n in range(900)
    ]
    return json.dumps({"lines": lines}, indent=2)
