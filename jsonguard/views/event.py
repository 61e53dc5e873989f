"""What `events()` yields."""

from dataclasses import dataclass
from typing import Any, Literal

from ..grammar.repairs import Path


@dataclass(frozen=True, slots=True)
class Event:
    """One change to the live value.

    `text` adds characters to the string at `path`, and `done` gives the finished value there.
    `reset` replaces what was shown at `path` with `value`; None clears it for a new start.
    """

    kind: Literal["text", "done", "reset"]
    path: Path
    value: Any
