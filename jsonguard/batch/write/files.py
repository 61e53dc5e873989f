"""Opens output files, which appear whole or not at all and never replace an input."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..read.inputs import COMPRESSIONS, STANDARD_STREAM, FileName, is_url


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
def whole_or_not_at_all(targets: Sequence[FileName | None]) -> Iterator[dict[FileName, Any]]:
    """Open each target in a hidden folder beside it. None is put in place until all are written."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as folders:
        with ExitStack() as files:
            names = dict.fromkeys(name for name in targets if name is not None)
            yield {name: _open(name, drafts, folders, files) for name in names}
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
