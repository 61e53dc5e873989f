"""What the commands share: the guard's options as flags, and the exit status."""

import argparse
import json
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Container
from dataclasses import Field
from pathlib import Path
from typing import Any

from ..guard import Guard
from ..options.settings import OPTIONS, check_options, choices_of

ALL_OK, REJECTED, WRONG_CALL, PARTIAL = range(4)

_IMPORT_NAME = re.compile(r"[\w.]+:[\w.]+")
# The flags whose value or default is not simply their option's.
_OWN_FORMS: dict[str, dict[str, Any]] = {
    "tools": {"metavar": "FILE", "help": "a file of tool definitions, or module:name"},
    "choice": {
        "type": int,
        "metavar": "N",
        "help": "which of a response's choices to read (default: the first, or in batch each)",
    },
    "refuse": {
        "action": "append",
        "metavar": "KIND",
        "help": "a repair not to make; may be repeated",
    },
}


def add_guard_options(parser: argparse.ArgumentParser, without: Container[str] = ()) -> None:
    """A flag for the schema, and for each option that means something on a command line."""
    group = parser.add_argument_group("how answers are judged", argument_default=argparse.SUPPRESS)
    if "schema" not in without:
        group.add_argument("--schema", metavar="FILE", help="a JSON Schema file, or module:Class")
    for name, option in OPTIONS.items():
        if name not in without and (form := _OWN_FORMS.get(name) or _form_of(option)):
            group.add_argument(as_flag(name), **form)


def _form_of(option: Field[Any]) -> dict[str, Any] | None:
    purpose = option.metadata["purpose"]
    with_default = f"{purpose} (default: {option.default})"
    if option.type is bool:
        return {"action": argparse.BooleanOptionalAction, "help": purpose}
    if choices := choices_of(option):
        return {"choices": choices, "help": with_default}
    if option.type is int:
        return {"type": int, "metavar": "N", "help": with_default}
    if option.type == int | None:
        return {"type": count_or_none, "metavar": "N|none", "help": with_default}
    return None


def add_encoding(add_argument: Callable[..., object]) -> None:
    """Declare the flag that names the input's encoding."""
    add_argument("--encoding", default="utf-8", metavar="NAME", help="such as utf-16 or cp1252")


def count_or_none(text: str) -> int | None:
    return None if text.lower() == "none" else int(text)


def guard_from(arguments: argparse.Namespace) -> Guard[Any]:
    """The guard that the flags describe."""
    given = vars(arguments)
    options: Any = {name: given[name] for name in OPTIONS if name in given}
    check_options(options, as_flag)
    options.setdefault("excerpts", sys.stderr.isatty())  # anywhere else, messages end up in a log
    if "tools" in options:
        options["tools"] = _load(options["tools"])
    if "schema" not in given:
        return Guard(**options)
    if (schema := _load(given["schema"])) is None:
        raise ValueError(f"{given['schema']} holds null, which is not a schema")
    return Guard(schema, **options)


def as_flag(name: str, value: object = None) -> str:
    """An option as it is written on a command line, where a switch takes no value."""
    flag = f"--{name.replace('_', '-')}"
    return f"{flag} {value}" if isinstance(value, str) else flag


def exit_status(statuses: Container[str]) -> int:
    """The status for the worst of these."""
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
