"""Writes JSON that is safe to store and to print, in files that appear whole or not at all."""

import json
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..read.inputs import COMPRESSIONS, STANDARD_STREAM, FileName, is_url

# These can steer a terminal or split a line: U+007F to U+009F, U+2028 to U+202E, U+2066 to U+2069.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity|NaN')
_CONSTANTS = {"Infinity": "1e999", "NaN": "null"}


def json_line(value: Any, *, indent: int | None = None) -> bytes:
    """Any value as JSON that every parser takes, with a line break after it."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    if "Infinity" in text or "NaN" in text:
        text = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), text)
    # A lone surrogate has no UTF-8, and Python's escape for it is also JSON's.
    return _made_safe(f"{text}\n".encode(errors="backslashreplace"))


def report_lines(reports: Iterable[dict[str, Any]]) -> bytes:
    """`json_line` of each report. Reports hold no infinite number, so a faster encoder will do."""
    import msgspec  # `repair` has no use for it

    encode, add_spaces = msgspec.json.Encoder(enc_hook=str).encode, msgspec.json.format
    lines = []
    for report in reports:
        try:
            lines.append(add_spaces(encode(report), indent=0))
        except (ValueError, RecursionError):  # a lone surrogate, or very deep nesting
            lines.append(json_line(report)[:-1])
    return _made_safe(b"\n".join([*lines, b""]))


def _made_safe(data: bytes) -> bytes:
    # Looking for the first bytes alone is many times faster than the pattern.
    if b"\x7f" in data or b"\xc2" in data or b"\xe2" in data:
        return _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    return data


def check_targets(targets: Sequence[FileName | None], inputs: Iterable[FileName]) -> None:
    """Refuse to write over an input, or two outputs to one file. A missing input raises too."""
    read = {_identity(name, 0) for name in inputs if not is_url(name)} - {None}
    named = [target for target in targets if target is not None]
    paths = [Path(target).resolve() for target in named if target != STANDARD_STREAM]
    for target in named:
        if (target == STANDARD_STREAM or os.path.exists(target)) and _identity(target, 1) in read:
            raise ValueError(f"{target} is an input, so it cannot be an output")
    for path in paths:
        if paths.count(path) > 1 and not path.is_char_device():
            raise ValueError(f"two outputs would go to {path}")
        if not path.parent.is_dir():
            raise ValueError(f"there is no folder {path.parent} to write {path.name} in")


def _identity(name: FileName, standard_stream: int) -> tuple[int, int] | None:
    """What tells one ordinary file from another, whatever links lead to them."""
    found = os.stat(standard_stream if name == STANDARD_STREAM else name)
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None


@contextmanager
def whole_or_not_at_all(targets: Sequence[FileName | None]) -> Iterator[list[Any]]:
    """Open each target in a hidden folder beside it. None is put in place until all are written."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as folders:
        with ExitStack() as files:
            yield [target and _open(target, drafts, folders, files) for target in targets]
        for draft, path in drafts.items():
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)


def _open(target: FileName, drafts: dict[Path, Path], folders: ExitStack, files: ExitStack) -> Any:
    if target == STANDARD_STREAM:
        files.callback(sys.stdout.buffer.flush)
        return sys.stdout.buffer
    path = Path(target)
    if path.is_file() or not path.exists():  # a device or a pipe cannot be replaced
        final = path.resolve()
        folder = folders.enter_context(TemporaryDirectory(".tmp", ".jsonguard-", final.parent))
        drafts[path := Path(folder, path.name)] = final
    if path.suffix.lower() not in COMPRESSIONS:
        return files.enter_context(path.open("wb"))
    from xopen import xopen

    return files.enter_context(xopen(path, "wb", threads=0, format=path.suffix.lower()[1:]))
