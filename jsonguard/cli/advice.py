"""Turns the library's advice, which is written in Python, into the command's flags."""

import re

from ..options import Options

# Text in backticks or single quotes is the model's or the user's, so it is stepped over.
_OPTION = re.compile(
    rf"""`[^`]*`|(?<!\w)'[^']*'|(?<![\w./-])(?P<name>{"|".join(Options.__annotations__)})"""
    r"""(?:=(?P<value>"\w+"(?:(?:,| or) "\w+")*|\.\.\.|\w+)|(?![\w/-]|\.\w))"""
)
_PHRASES = {
    ", as Guard.retry does": "",
    "Pass a schema": "Pass --schema",
    "that `refuse`": "that --refuse",
    "are in result.errors": "are in --report",
}


def in_flags(message: str) -> str:
    """`partial="values"` becomes `--partial values`, and so for every option."""
    for python, command_line in _PHRASES.items():
        message = message.replace(python, command_line)
    return _OPTION.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    name, value = match["name"], match["value"]
    if name is None or (value is None and "_" not in name):
        return match[0]  # `partial` and `repair` are also plain words
    flag = name.replace("_", "-")
    if value in (None, "True", "..."):
        return f"--{flag}"
    return f"--no-{flag}" if value == "False" else f"--{flag} " + value.replace('"', "").lower()
