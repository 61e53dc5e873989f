"""Writes JSON that is safe to store and to print, in files that appear whole or not at all."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from msgspec import json as fast_json

from ..read.inputs import COMPRESSIONS, STANDARD_STREAM, Source

# These can steer a terminal or split a line: U+007F to U+009F, U+2028 to U+202E, U+2066 to U+2069.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity|NaN')
_CONSTANTS = {"Infinity": "1e999", "NaN": "null"}
_encode_report = fast_json.Encoder(enc_hook=str).encode


def json_line(value: Any, *, indent: int | None = None) -> bytes:
    """Any value as JSON that every parser takes, with a line break after it."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    if "Infinity" in text or "NaN" in text:
        text = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), text)
    # A lone surrogate has no UTF-8, and Python's escape for it is also JSON's.
    return _made_safe(f"{text}\n".encode(errors="backslashreplace"))


def report_lines(reports: Iterable[dict[str, Any]]) -> bytes:
    """`json_line` of each report. Reports hold no infinite number, so a faster encoder will do."""
    lines = []
    for report in reports:
        try:
            lines.append(fast_json.format(_encode_report(report), indent=0))
        except (UnicodeEncodeError, TypeError):  # a lone surrogate, or a key that is no string
            lines.append(json_line(report)[:-1])
    return _made_safe(b"\n".join([*lines, b""]))


def _made_safe(data: bytes) -> bytes:
    # Looking for the first bytes alone is many times faster than the pattern.
    if b"\x7f" in data or b"\xc2" in data or b"\xe2" in data:
        return _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    return data


def check_targets(targets: Sequence[Source | None], inputs: set[tuple[int, int]]) -> None:
    """Refuse to write over an input, or two outputs to one file."""
    paths = [Path(t).resolve() for t in targets if t is not None and str(t) != STANDARD_STREAM]
    for path in paths:
        if path.is_file() and (path.stat().st_dev, path.stat().st_ino) in inputs:
            raise ValueError(f"{path} is an input, so it cannot be an output")
        if paths.count(path) > 1 and not path.is_char_device():
            raise ValueError(f"two outputs would go to {path}")
    if STANDARD_STREAM in map(str, targets) and os.path.isfile("/dev/stdout"):
        stat = os.stat("/dev/stdout")
        if (stat.st_dev, stat.st_ino) in inputs:
            raise ValueError("standard output goes to an input")


@contextmanager
def whole_or_not_at_all(targets: Sequence[Source | None]) -> Iterator[list[IO[bytes] | None]]:
    """Open each target under a hidden name. All get their real names only once all are on disk."""
    drafts: dict[Path, Path] = {}
    try:
        with ExitStack() as stack:
            yield [None if target is None else _open(target, drafts, stack) for target in targets]
        for draft, path in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def _open(target: Source, drafts: dict[Path, Path], stack: ExitStack) -> Any:
    if str(target) == STANDARD_STREAM:
        stack.callback(sys.stdout.buffer.flush)
        return sys.stdout.buffer
    path = Path(target)
    if path.exists() and not path.is_file():
        return stack.enter_context(path.open("wb"))  # a device or a pipe cannot be replaced
    path = path.resolve()
    if not path.parent.is_dir():
        raise ValueError(f"there is no folder {path.parent} to write {path.name} in")
    draft = path.with_name(f".{path.name[:100]}.{os.urandom(4).hex()}.tmp")
    drafts[draft] = path
    file = stack.enter_context(draft.open("xb"))
    if path.exists():
        draft.chmod(path.stat().st_mode)
    stack.callback(os.fsync, file.fileno())
    stack.callback(file.flush)
    if path.suffix.lower() in COMPRESSIONS:
        from xopen import xopen

        return stack.enter_context(xopen(file, "wb", threads=0, format=path.suffix.lower()[1:]))
    return file
