"""Detects a turn that makes the same tool calls again and again."""

from typing import Final, final

from .runaways import repeat_length

# As with the items of an array, three equal calls can be honest however long they are.
_HONEST_COPIES: Final = 3


@final
class RepeatedCalls:
    """Measures the row of calls, at the end of a turn, that each repeat an earlier call."""

    def __init__(self, max_repeat: int | None) -> None:
        self.start = 0  # the index of the row's first call
        self._max_repeat = max_repeat
        self._count = 0
        self._length = 0  # of the names and arguments in the row
        self._copies: dict[tuple[str, str], int] = {}
        self._newest_copies = 0

    def add(self, name: str, arguments: str) -> None:
        """Count a call that the model has finished."""
        call = (name, arguments or "{}")
        self._newest_copies = self._copies[call] = self._copies.get(call, 0) + 1
        self._count += 1
        self._length += len(name) + len(call[1])
        if self._newest_copies == 1:
            self.start = self._count
            self._length = 0

    def is_runaway(self, live: bool) -> bool:
        """Whether the row is long enough to stop a live turn, or else to explain a cut one."""
        limit = self._max_repeat
        if limit is None or self._newest_copies <= _HONEST_COPIES:
            return False
        return self._length >= repeat_length(limit, live)
