"""What the commands share: the guard's options as flags, and the exit status."""

import argparse
import json
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from ..config import Config
from ..guard import Guard
from ..options import CHOICES, Options

ALL_OK, REJECTED, WRONG_CALL, PARTIAL = range(4)

_IMPORT_NAME = re.compile(r"[\w.]+:[\w.]+")
_HELP = {
    "repair": "which repairs to allow; safe refuses guesses",
    "partial": "what to keep of a cut answer",
    "multiple": "what to do with several different values",
    "backslashes": r"literal keeps the backslash of \frac and C:\temp",
    "choice": "which of a response's choices to read",
    "max_whitespace": "longest run of whitespace outside strings, or none",
    "max_repeat": "longest stretch of one repeated unit, or none",
    "max_text_repeat": "longest stretch of a string or prose that only repeats itself, or none",
    "max_depth": "deepest nesting",
    "max_chars": "longest answer",
}


def add_guard_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how answers are judged", argument_default=argparse.SUPPRESS)
    group.add_argument("--schema", metavar="FILE", help="a JSON Schema file, or module:Class")
    group.add_argument("--tools", metavar="FILE", help="a file of tool definitions, or module:name")
    group.add_argument("--text-calls", action="store_true", help="read tool calls written as text")
    group.add_argument("--fail-fast", action="store_true", help="stop a stream that cannot fit")
    group.add_argument(
        "--stop-counting", action="store_true", help="also stop text that repeats but for numbers"
    )
    group.add_argument(
        "--refuse", action="append", metavar="KIND", help="a repair not to make; may be repeated"
    )
    group.add_argument(
        "--no-excerpts", dest="excerpts", action="store_false", help="quote no text in messages"
    )
    defaults = Config()
    for name, purpose in _HELP.items():
        kind: dict[str, Any] = {"type": count_or_none, "metavar": "N"}
        if name in CHOICES:
            kind = {"choices": CHOICES[name]}
        flag = f"--{name.replace('_', '-')}"
        default = "as --max-repeat" if name == "max_text_repeat" else getattr(defaults, name)
        group.add_argument(flag, help=f"{purpose} (default: {default})", **kind)


def add_encoding(add_argument: Callable[..., object]) -> None:
    """Declare the flag that names the input's encoding."""
    add_argument("--encoding", default="utf-8", metavar="NAME", help="such as utf-16 or cp1252")


def count_or_none(text: str) -> int | None:
    return None if text.lower() == "none" else int(text)


def guard_from(arguments: argparse.Namespace) -> Guard[Any]:
    given = vars(arguments)
    options: Any = {name: given[name] for name in Options.__annotations__ if name in given}
    if "tools" in options:
        options["tools"] = _load(options["tools"])
    if "schema" not in given:
        return Guard(**options)
    if (schema := _load(given["schema"])) is None:
        raise ValueError(f"{given['schema']} holds null, which is not a schema")
    return Guard(schema, **options)


def exit_status(statuses: Container[str]) -> int:
    return REJECTED if "rejected" in statuses else PARTIAL if "partial" in statuses else ALL_OK


def _load(name: str) -> Any:
    if _IMPORT_NAME.fullmatch(name) and not os.path.exists(name):
        sys.path.insert(0, os.getcwd())  # as `python -m` does
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError) as error:
            raise ValueError(f"cannot import {name}: {error}") from None
    try:
        return json.loads(Path(name).read_bytes())
    except ValueError as error:
        raise ValueError(f"{name} is not valid JSON in UTF-8: {error}") from None
