"""What the grammar reports about a value as it grows, and the subscriptions that ask for it."""

from __future__ import annotations

from typing import Any, Final, final

from .repairs import Path

STARTED: Final = "started"  # a new candidate is shown; `value` says whether it opens the text
OPENED: Final = "open"  # a string or a container begins
TEXT: Final = "text"  # the open string gains these characters
DONE: Final = "done"  # a value is finished
RESET: Final = "reset"  # a repair replaces what was shown; at the root, None clears it all
# Every subscriber gets these two, whatever their path. They carry no value.
PROVISIONAL: Final = "provisional"  # a later string may change how this one's backslashes are read
SETTLED: Final = "settled"  # no string before this one can change any more

_ANY_INDEX: Final = "*"


@final
class Change:
    """One step in the growth of a value. `kind` is one of the constants above."""

    def __init__(self, kind: str, path: Path, value: Any, offset: int = 0) -> None:
        self.kind: Final = kind
        self.path: Final = path
        self.value: Final = value
        self.offset: Final = offset  # where the token that caused the change starts


@final
class Subscription:
    """The paths whose changes are wanted, as a tree with one node for each step.

    The grammar follows the tree as it opens containers, so a value on no subscribed path costs
    one test of a flag.
    """

    def __init__(self, is_wanted: bool = False, takes_all: bool = False) -> None:
        self.is_wanted = is_wanted  # the value at this node is wanted, and not only what it holds
        self._takes_all = takes_all
        self._children: dict[str | int, Subscription] = {}
        self._each_item: Subscription | None = None

    def child(self, step: str | int) -> Subscription | None:
        if self._takes_all:
            return self
        if self._each_item is not None and isinstance(step, int):
            return self._each_item
        return self._children.get(step)

    def has_children(self) -> bool:
        return self._takes_all or len(self._children) > 0

    def matches(self, path: Path) -> bool:
        node: Subscription | None = self
        for step in path:
            if node is None:
                return False
            node = node.child(step)
        return node is not None and node.is_wanted

    def find(self, value: Any) -> list[tuple[Path, Any]]:
        """Each wanted value in a finished document, with its path, in the order of the text."""
        found: list[tuple[Path, Any]] = []
        pending: list[tuple[Subscription, Path, Any]] = [(self, (), value)]
        while pending:
            node, path, value = pending.pop()
            if node.is_wanted:
                found.append((path, value))
            if isinstance(value, (dict, list)) and node.has_children():
                entries: Any = value.items() if isinstance(value, dict) else enumerate(value)
                inner = [(node.child(step), (*path, step), entry) for step, entry in entries]
                pending += [(child, at, entry) for child, at, entry in inner[::-1] if child]
        return found

    @staticmethod
    def to_pattern(steps: tuple[str, ...]) -> Subscription:
        """For a view's path, where `*` is any index and `2` is either an index or a key."""
        node = Subscription(is_wanted=True)
        for step in reversed(steps):
            parent = Subscription()
            parent._children[step] = node
            if step == _ANY_INDEX:
                parent._each_item = node
            elif step.isascii() and step.isdigit():
                parent._children[int(step)] = node
            node = parent
        return node

    @staticmethod
    def to_paths(paths: list[Path]) -> Subscription:
        """For these exact paths and all their ancestors."""
        root = Subscription(is_wanted=True)
        for path in paths:
            node = root
            for step in path:
                if step not in node._children:
                    node._children[step] = Subscription(is_wanted=True)
                node = node._children[step]
        return root


EVERYTHING: Final = Subscription(is_wanted=True, takes_all=True)
