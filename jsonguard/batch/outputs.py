"""Writes JSON that is safe to store and to print, in files that appear whole or not at all."""

import gzip
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from .inputs import STANDARD_STREAM, Source

# Lone surrogates have no UTF-8, and the rest can steer a terminal or split a line.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|Infinity|NaN')
_CONSTANTS = {"Infinity": "1e999", "NaN": "null"}
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, default=str)


def json_line(value: Any, *, indent: int | None = None) -> bytes:
    text = (
        json.dumps(value, ensure_ascii=False, indent=indent) if indent else _ENCODER.encode(value)
    )
    if "Infinity" in text or "NaN" in text:
        text = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), text)
    if not text.isprintable():
        text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    return f"{text}\n".encode()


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
    draft = path.with_name(f".{path.name[:100]}.{uuid4().hex[:8]}.tmp")
    drafts[draft] = path
    file = stack.enter_context(draft.open("xb"))
    if path.exists():
        draft.chmod(path.stat().st_mode)
    stack.callback(os.fsync, file.fileno())
    stack.callback(file.flush)
    if path.suffix.lower() == ".gz":
        return stack.enter_context(gzip.GzipFile(path.name, "wb", 6, file))
    return file
