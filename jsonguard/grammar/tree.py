"""The value that the grammar is building, and the changes that it reports to subscribers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, final

from .changes import DONE, OPENED, RESET, TEXT, Change, Subscription
from .chars import CLOSE_BRACE
from .repairs import Path

if TYPE_CHECKING:
    from mypy_extensions import i64

# A frame uses only one of its two containers. These fill the other field, and are never written to.
_NO_MEMBERS: Final[dict[str, Any]] = {}
_NO_ITEMS: Final[list[Any]] = []


@final
class Frame:
    """An open container. The outermost frame stands for the text around the root: no closer."""

    def __init__(
        self, parent: Frame | None, closer: i64, members: dict[str, Any], items: list[Any]
    ) -> None:
        self.parent: Final = parent
        self.closer: Final = closer
        self.is_object: Final = closer == CLOSE_BRACE
        self.members: Final = members
        self.items: Final = items
        self.key = ""
        self.start: i64 = 0  # the offset of its opening bracket
        self.extra_braces: i64 = 0  # 1 if it was opened by a template's `{{`
        self.has_labels = False  # a comment has led up to one of its items
        self.subscription: Subscription | None = None  # if anything inside is subscribed to
        self.path: Path | None = None  # worked out when it is first needed

    def container(self) -> Any:
        return self.members if self.is_object else self.items

    def is_empty(self) -> bool:
        return not self.members and not self.items

    def newest_step(self) -> str | int:
        return self.key if self.is_object else len(self.items) - 1


@final
class Tree:
    """Each value joins its parent as it starts, so the root is always the live value."""

    def __init__(self, subscription: Subscription | None) -> None:
        self.root: Any = None
        self.top = Frame(None, 0, _NO_MEMBERS, _NO_ITEMS)
        self.depth: i64 = 0
        self.version: i64 = 0  # grows with each change to the value
        self.token_start: i64 = 0
        self.announce = subscription is not None  # whether the newest value may be subscribed to
        self.changes: list[Change] = []
        self._subscription = subscription
        self._string_path: Path | None = None  # of the open string, if it is subscribed to

    def add(self, value: object) -> None:
        top = self.top
        if top.is_object:
            top.members[top.key] = value
        elif self.depth > 0:
            top.items.append(value)
        else:
            self.root = value
        self.version += 1

    def add_finished(self, value: object) -> None:
        self.add(value)
        self.tell(DONE, value)

    def replace(self, value: object) -> None:
        """Overwrite the newest value."""
        top = self.top
        if top.is_object:
            top.members[top.key] = value
        elif self.depth > 0:
            top.items[-1] = value
        else:
            self.root = value

    def take_back(self) -> None:
        """Remove the newest member, whose number turned out to go on after a comma."""
        top = self.top
        del top.members[top.key]
        self.version += 1
        if self.announce:
            path = self.container_path()
            self.changes.append(Change(RESET, path, top.members.copy(), self.token_start))

    def revise(self, path: Path, value: str) -> None:
        """Overwrite a string that was finished earlier."""
        container = self.root
        for step in path[:-1]:
            container = container[step]
        container[path[-1]] = value
        self.version += 1
        if self._subscription is not None and self._subscription.matches(path):
            self.changes.append(Change(RESET, path, value, self.token_start))

    def open(self, closer: i64) -> None:
        if closer == CLOSE_BRACE:
            frame = Frame(self.top, closer, {}, _NO_ITEMS)
        else:
            frame = Frame(self.top, closer, _NO_MEMBERS, [])
        frame.start = self.token_start
        container = frame.container()
        self.add(container)
        self.tell(OPENED, container)
        self._enter(frame)

    def close(self) -> None:
        frame = self.top
        assert frame.parent is not None
        self.top = frame.parent
        self.depth -= 1
        if self._subscription is not None:
            self.announce = self.depth == 0 or self.top.subscription is not None
            self.tell(DONE, frame.container())

    def tell(self, kind: str, value: object) -> None:
        """Report a change to the newest value, if it is subscribed to."""
        if self.announce:
            subscription = self._newest_subscription()
            if subscription is not None and subscription.is_wanted:
                self.changes.append(Change(kind, self.newest_path(), value, self.token_start))

    def tell_string_opened(self) -> None:
        count = len(self.changes)
        self.tell(OPENED, "")
        self._string_path = self.changes[count].path if len(self.changes) > count else None

    def tell_text(self, piece: str) -> None:
        """Report that the open string has grown, if it is subscribed to."""
        if self.announce and self._string_path is not None:
            self.changes.append(Change(TEXT, self._string_path, piece, self.token_start))

    def tell_all(self, kind: str, path: Path) -> None:
        """Report a change to any subscriber, whichever paths it asked for."""
        if self._subscription is not None and self.depth > 0:
            self.changes.append(Change(kind, path, None, self.token_start))

    def unsubscribe(self) -> None:
        """Report no more changes."""
        self._subscription = None
        self.announce = False

    def frames(self) -> list[Frame]:
        """The open containers, outermost first."""
        frames: list[Frame] = []
        frame = self.top
        while frame.parent is not None:
            frames.append(frame)
            frame = frame.parent
        frames.reverse()
        return frames

    def newest_path(self) -> Path:
        return self.container_path() + (self.top.newest_step(),) if self.depth > 0 else ()

    def container_path(self) -> Path:
        top = self.top
        path = top.path
        if path is None:
            path = top.path = () if top.parent is None else _path_through(top.parent)
        return path

    def next_path(self) -> Path:
        """The path of the value that is about to start."""
        if self.depth == 0 or self.top.is_object:
            return self.newest_path()
        return (*self.container_path(), len(self.top.items))

    def _enter(self, frame: Frame) -> None:
        if self.announce:
            subscription = self._newest_subscription()
            if subscription is not None and subscription.has_children():
                frame.subscription = subscription
                frame.path = self.newest_path()
            else:
                self.announce = False
        self.top = frame
        self.depth += 1

    def _newest_subscription(self) -> Subscription | None:
        subscription = self.top.subscription
        if subscription is None:
            return self._subscription  # the newest value is the root
        return subscription.child(self.top.newest_step())


def _path_through(frame: Frame) -> Path:
    """The path of the newest value in this container."""
    steps: list[str | int] = []
    while frame.parent is not None:
        steps.append(frame.newest_step())
        frame = frame.parent
    steps.reverse()
    return tuple(steps)


@final
class Position:
    """Where the text read so far ends, within the value. It is out of date once more is read."""

    def __init__(self, in_string: bool, passage_start: int | None, tree: Tree | None) -> None:
        self.in_string: Final = in_string  # or in a quoted key
        # A passage is one string or key, one block of reasoning, or the prose between two values.
        self.passage_start: Final = passage_start  # None if the text does not end in one
        self._tree: Final = tree

    def item_around(self, offset: int) -> Path | None:
        """The path of the newest item of the innermost value that has been open since `offset`.

        None if that value is not an array.
        """
        tree = self._tree
        if tree is None or (self.passage_start is not None and self.passage_start <= offset):
            return None
        frames = [frame for frame in tree.frames() if frame.start <= offset]
        if not frames or frames[-1].is_object:
            return None
        return tree.newest_path()[: len(frames)]
