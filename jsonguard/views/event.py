"""What `events()` yields. Callers meet these classes, so they are not compiled with the views."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..grammar.repairs import Path


@dataclass(frozen=True, slots=True)
class CallStart:
    """A tool call whose arguments have yet to come. Nothing about it has been checked."""

    id: str | None
    name: str


@dataclass(frozen=True, slots=True)
class Event:
    """One change to the live value, or with `turn=True` anything else that the model writes.

    `text` adds characters to the string at `path`, and `done` gives the finished value there.
    `reset` replaces what was shown at `path` with `value`; None clears it for a new start.

    `prose` and `reasoning` give new text, and `retract` gives the end of the prose so far, which
    has turned out to be reasoning or the answer. `call_start` gives a call's `id` and `name`, and
    `call` the `ToolCall` once it is fit to run; the path of both is the call's index.
    """

    kind: Literal["text", "done", "reset", "prose", "reasoning", "retract", "call_start", "call"]
    path: Path
    value: Any
    is_repeat: bool = field(default=False, compare=False, repr=False)
    """Whether this is a `done` for a value that earlier events have already given in full."""
