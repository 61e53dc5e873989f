"""What the parts of the grammar share: its states, and what has been made of a value so far."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, final

from .changes import Subscription
from .options import GrammarOptions
from .repairs import Path, RepairKind, RepairLog
from .source import Cursor
from .tree import Frame, Tree
from .values import same

if TYPE_CHECKING:
    from mypy_extensions import i64

VALUE: Final = 0  # at the root, or after a colon
FIRST_ENTRY: Final = 1  # after an opening bracket
NEXT_ENTRY: Final = 2  # after a comma
AFTER_KEY: Final = 3
AFTER_VALUE: Final = 4
IN_STRING: Final = 5
IN_COMMENT: Final = 6
CLOSED: Final = 7

# How the open string is quoted.
PLAIN: Final = 0
TRIPLE: Final = 1  # """x""", as in Python
DOUBLED: Final = 2  # ""x"", as in a CSV cell
ESCAPED: Final = 3  # \"x\", as inside another JSON string

# What a rule returns in place of an index when it does not apply, so that the next is tried.
NO_MATCH: Final = -1

UNPAIRED: Final = "the brackets do not pair up"


@final
class Fault:
    """Why a value cannot be read, and where. `is_limit` says that it is only too large or deep."""

    def __init__(self, offset: i64, path: Path, message: str, is_limit: bool) -> None:
        self.offset = offset
        self.path = path
        self.message = message
        self.is_limit = is_limit


@final
class ProvisionalString:
    """A finished string or key whose control characters may turn out to be backslashes."""

    def __init__(
        self, path: Path, offset: int, raw: str, quote: str, value: str, is_key: bool
    ) -> None:
        self.path = path
        self.offset = offset
        self.raw = raw
        self.quote = quote
        self.value = value
        self.is_key = is_key


@final
class _ReplacedMember:
    """The value that a key had when it was given again."""

    def __init__(self, frame: Frame, fault: Fault) -> None:
        self.frame = frame
        self.key = frame.key
        self.value = frame.members[frame.key]
        self.fault = fault  # it stands if the key ends up with another value


@final
class Draft:
    """One value as far as it has been read: its tree, its repairs, and what its style has shown."""

    def __init__(
        self, cursor: Cursor, options: GrammarOptions, subscription: Subscription | None
    ) -> None:
        self.cursor: Final = cursor
        self.options: Final = options
        self.tree: Final = Tree(subscription)
        self.repairs: Final = RepairLog()
        self.fault: Fault | None = None
        self.latex_fault: Fault | None = None  # it stands unless a later string is LaTeX
        self._replaced: list[_ReplacedMember] = []
        self.opens_block = False  # no prose comes before it in its text or fence
        self.has_quotes = False  # a quoted key or item tells JSON from a bracket in prose
        self.has_bare_words = False
        self.knows_paths = True  # False while tokens are read apart from their brackets
        self.has_placeholder = False  # `<name>` or `...` where a value belongs
        self.has_bad_number = False  # it is infinite, or NaN, where it cannot be
        self.has_unconfirmed_number = False  # the newest value may go on after a comma: 1,250
        self.escapes_underscores = False  # its keys are written like\_this, as in Markdown
        self.doubles_quotes = False  # its keys are written ""like this"", as in a CSV cell
        self.backslash_evidence: i64 = 0  # the flags of rules/backslashes.py
        self.provisional: list[ProvisionalString] = []

    @property
    def pending_fault(self) -> Fault | None:
        """What rules the value out as it stands now, though the grammar could read on."""
        open_frames = set(self.tree.frames()) if self._replaced else set()
        for member in self._replaced:
            frame = member.frame
            is_unfinished = frame in open_frames and frame.key == member.key
            if not is_unfinished and not same(frame.members.get(member.key), member.value):
                return member.fault
        return self.latex_fault

    def note_repeated_key(self, offset: i64) -> None:
        """The open object has its newest key already."""
        if not self.options.trusts_valid_json:
            message = "a key is given twice, with different values"
            fault = Fault(offset, self.tree.newest_path(), message, False)
            self._replaced.append(_ReplacedMember(self.tree.top, fault))

    def note(self, kind: RepairKind, offset: i64) -> None:
        """Record a repair to the newest value."""
        if self.repairs.count(kind):
            self._place(kind, offset, self.tree.newest_path())

    def note_at(self, kind: RepairKind, offset: i64, path: Path) -> None:
        """Record a repair to a value that was finished earlier."""
        if self.repairs.count(kind):
            self._place(kind, offset, path)

    def note_in_container(self, kind: RepairKind, offset: i64) -> None:
        """Record a repair to the innermost open container."""
        if self.repairs.count(kind):
            self._place(kind, offset, self.tree.container_path())

    def _place(self, kind: RepairKind, offset: i64, path: Path) -> None:
        self.repairs.place(kind, offset, path)
        if kind in self.options.refused:
            self.tree.unsubscribe()

    def fail(self, offset: i64, message: str, is_limit: bool = False) -> None:
        """Give up on this candidate. Setting `waiting` makes the reading loop stop."""
        self.fault = Fault(offset, self.tree.container_path(), message, is_limit)
        self.cursor.waiting = True
