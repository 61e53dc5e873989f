"""Chooses where a document's missing, extra or wrong brackets belong.

At each bracket that does not pair up, `pairing.py` lists the single changes that would mend it, and
`scoring.py` counts what speaks against each. They are then narrowed down in this order:

1. A reading that overwrites a member is out.
2. The schema keeps the readings that fit it best.
3. The layout and the siblings' shapes keep those that are best by both. If they disagree, none is.
4. A common slip beats a rare one.
5. A list may well hold several types, so the siblings' types are weak evidence. They can cast doubt
   on any reading, but choose only among common slips, and only one that mixes no types at all.

If what is left gives one value, that is the reading. Otherwise the brackets are ambiguous.
"""

from __future__ import annotations

from collections import Counter
from enum import Enum, auto
from typing import Final, final

from ..grammar.draft import UNPAIRED, Fault
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind
from .edits import Edit
from .outline import CLOSERS, END, KEY, OPENERS, SCALAR, Token
from .pairing import BracketChange, Budget, Pairing
from .scoring import SchemaNode, Scorer

AMBIGUOUS: Final = "the brackets do not pair up, and can be mended in more than one way"
OVERWRITES: Final = "mending its brackets would overwrite a member"
OUTDENTED: Final = "a bracket is missing, and the indentation suggests that it belongs elsewhere"

# Each change is weighed on the tokens that the changes span, and on this many after them.
_TOKENS_AHEAD: Final = 1000
# The changes for one bracket may cost this many tokens to weigh, but some are always weighed.
_TOKENS_TO_WEIGH: Final = 60_000
_LEAST_WEIGHED: Final = 8

_COMMON: Final = 0
_UNCOMMON: Final = 1
_RARE: Final = 2
_UNRANKED: Final = 3  # neither beats another slip, nor is beaten
_PLURAL: Final = LazyPattern(r"(?i)(?:(?<![siu])s|list|array|data|children|people)\Z")


def names_a_list(key: str) -> bool:
    """Whether a key is a plural, or another English word for a list."""
    return _PLURAL.search(key) is not None


class OutlineEnd(Enum):
    """What is known about the end of a document."""

    WHOLE = auto()  # a closing fence shows that the model had finished
    UNKNOWN = auto()
    CUT = auto()  # only the brackets before the cut are mended, and the document stays open


@final
class _Option:
    def __init__(self, change: BracketChange, scorer: Scorer) -> None:
        self.change: Final = change
        self.objections: Final = scorer.objections
        self.outline: Final = "".join(scorer.symbols)


@final
class BracketSearch:
    """Mends the brackets of one outline. `run` leaves either `edits` or a `fault`."""

    def __init__(
        self, tokens: list[Token], shape: SchemaNode | None, end: OutlineEnd, budget: Budget
    ) -> None:
        self.edits: Final[list[Edit]] = []
        self.fault: Fault | None = None
        self._tokens: Final = tokens
        self._end: Final = end
        self._budget: Final = budget
        self._pairing: Final = Pairing(tokens, end is OutlineEnd.CUT, budget)
        self._settled: Final = Scorer(tokens, shape)
        self._changes: Final[list[BracketChange]] = []
        self._schema_chose = False

    def run(self) -> None:
        """Mend each misplaced bracket in turn."""
        pairing = self._pairing
        if self._end is OutlineEnd.CUT and self._tokens[pairing.misplaced()].symbol == END:
            return  # nothing is wrong but that the text stops
        reach = 0
        while reach < pairing.whole:
            misplaced = pairing.misplaced()
            changes, reach = pairing.furthest_changes()
            changes = [change for change in changes if self._agrees_with_earlier(change)]
            change = self._choose(changes, misplaced, reach) if changes else UNPAIRED
            if isinstance(change, str):
                self._fail(misplaced, change)
                return
            self._make(change)
        self._settled.read_to(len(self._tokens) - 1)
        objections = self._settled.objections
        if objections.overwritten > 0:
            self._fail(self._changes[0].index, OVERWRITES)
        elif objections.outdented > 0 and not self._schema_chose:
            self._fail(self._changes[0].index, OUTDENTED)

    def _fail(self, index: int, message: str) -> None:
        self.edits.clear()
        self.fault = Fault(self._tokens[index].start, (), message, False)

    def _make(self, change: BracketChange) -> None:
        settled, tokens = self._settled, self._tokens
        settled.read_to(change.index)
        self._budget.steps -= settled.depth()
        path = settled.container_path()
        settled.make(change)
        self._pairing.make(change)
        self._changes.append(change)
        start = end = tokens[change.index].start
        new = change.added
        if change.removed:
            kind = RepairKind.WRONG_BRACKET if new else RepairKind.EXTRA_BRACKET
            end = tokens[change.index + change.removed - 1].end
        else:
            kind = RepairKind.MISSING_BRACKET
            if new in OPENERS:
                path = settled.container_path()
            else:
                start = end = tokens[change.index - 1].end  # before any comma or comment
        self.edits.append(Edit(start, end, new, kind, path))

    def _agrees_with_earlier(self, change: BracketChange) -> bool:
        """A model repeats a slip. Opposite slips in one document more likely mean a wrong guess."""
        if not self._changes:
            return True
        earlier = self._changes[-1]
        slips = {self._slip(self._changes[0]), self._slip(earlier), self._slip(change)}
        if len(slips) == 1 or slips in ({"+}", "}"}, {"-}", "}"}):
            return True
        spans_all = earlier.index == 0 and self._tokens[change.index].symbol == END
        if spans_all and slips == {"+{", "+}"}:
            return True  # the members were written with no braces around them
        # Within one run of closers, only the number that is closed in the end matters.
        between = (self._tokens[index].symbol for index in range(earlier.index, change.index))
        return slips <= {"+}", "-}", "}"} and all(symbol in CLOSERS for symbol in between)

    def _slip(self, change: BracketChange) -> str:
        """`+` adds, `-` removes and no sign replaces; `{` is any opener, and `}` any closer."""
        bracket = (change.added or self._tokens[change.index].symbol)[0]
        sign = "+" if not change.removed else "" if change.added else "-"
        return sign + ("{" if bracket in OPENERS else "}")

    def _choose(
        self, changes: list[BracketChange], misplaced: int, reach: int
    ) -> BracketChange | str:
        """The one likely change, or else why there is none."""
        may_be_cut = self._tokens[misplaced].symbol == END and self._end is OutlineEnd.UNKNOWN
        if len(changes) == 1 and not may_be_cut:
            return changes[0]
        end = min(reach, changes[-1].index + _TOKENS_AHEAD, len(self._tokens) - 1)
        self._settled.read_to(changes[0].index)
        cost = end - changes[0].index + self._settled.depth() + 1
        tried, left_out = self._least_usual(changes, max(_LEAST_WEIGHED, _TOKENS_TO_WEIGH // cost))
        self._budget.steps -= cost * len(tried)
        if self._budget.steps < 0:
            return AMBIGUOUS
        options = [self._weigh(change, end) for change in tried]
        best = self._narrow(options, misplaced)
        if isinstance(best, str):
            return best
        if self._context(best.change) in left_out:
            return AMBIGUOUS
        if may_be_cut and not self._rules_out_cut(best, end):
            return UNPAIRED
        return best.change

    def _weigh(self, change: BracketChange, end: int) -> _Option:
        scorer = self._settled.branch()
        scorer.make(change)
        scorer.read_to(end)
        return _Option(change, scorer)

    def _narrow(self, options: list[_Option], misplaced: int) -> _Option | str:
        whole = [one for one in options if one.objections.overwritten == 0]
        if not whole:
            return OVERWRITES
        least = min([one.objections.against_schema() for one in whole])
        fitting = [one for one in whole if one.objections.against_schema() == least]
        violations = min([one.objections.violations for one in fitting])
        # The layout speaks for any reading that the schema does not rule out.
        allowed = [one for one in options if one.objections.violations <= violations]
        self._schema_chose = self._schema_chose or len(allowed) < len(options)
        layout = min([one.objections.layout for one in allowed])
        unlike = min([one.objections.unlike for one in fitting])
        likely = [
            one
            for one in fitting
            if one.objections.layout <= layout and one.objections.unlike == unlike
        ]
        if not likely:
            return AMBIGUOUS
        least_mixed = min([one.objections.mixed for one in likely])
        is_uniform = self._settled.objections.mixed == 0 and least_mixed == 0
        if self._may_be_stray(likely, misplaced) or (
            not is_uniform and self._may_have_lost_list(likely)
        ):
            return AMBIGUOUS
        commonest = min([self._rarity(one.change, misplaced) for one in likely])
        likely = [
            one for one in likely if self._rarity(one.change, misplaced) in (commonest, _UNRANKED)
        ]
        if all(one.objections.mixed > least_mixed for one in likely):
            return AMBIGUOUS
        if is_uniform and commonest == _COMMON:
            likely = [one for one in likely if one.objections.mixed == 0]
        return likely[-1] if len({one.outline for one in likely}) == 1 else AMBIGUOUS

    def _may_be_stray(self, options: list[_Option], misplaced: int) -> bool:
        """Whether an opener is as likely one too many as its closer is to be missing.

        That is so for a `{` between members that would make one object with no key twice, and for
        a `[` around the whole of one object.
        """
        tokens = self._tokens
        removed = [one.change.index for one in options if self._slip(one.change) == "-{"]
        if (
            misplaced in removed
            and tokens[misplaced].commas > 0
            and tokens[misplaced].symbol == "{"
        ):
            return any(one.change.added == "}" for one in options)
        is_around_object = 0 in removed and (tokens[0].symbol, tokens[1].symbol) == ("[", "{")
        return is_around_object and any(one.change.added == "]" for one in options)

    def _may_have_lost_list(self, options: list[_Option]) -> bool:
        """Whether a surplus `]` after a scalar may close a list whose `[` was lost.

        Where types are mixed anyway, nothing speaks against one more list.
        """
        return any(one.change.added == "[" and not one.change.removed for one in options) and any(
            self._slip(one.change) == "-}" and self._tokens[one.change.index - 1].symbol == SCALAR
            for one in options
        )

    def _rules_out_cut(self, best: _Option, end: int) -> bool:
        """Whether the schema or the layout is against the text as the start of a longer one."""
        change, tokens = best.change, self._tokens
        if tokens[change.index].symbol == END:
            return False
        if change.index == 0 and tokens[0].symbol == "[" != tokens[1].symbol:
            return False  # a list in place of its one item is more likely a list that was cut
        as_cut = self._settled.branch()
        as_cut.read_to(end)
        if best.objections.against_schema() < as_cut.objections.against_schema():
            return True
        # Valid JSON may be laid out oddly, so only a flawless layout with a closer added counts.
        return not change.removed and best.objections.layout == 0 < as_cut.objections.layout

    def _rarity(self, change: BracketChange, misplaced: int) -> int:
        """Models lose closers and miscount runs of brackets. They seldom slip in any other way."""
        slip, index, tokens = self._slip(change), change.index, self._tokens
        if slip == "+}" or slip == "}":
            return _COMMON
        # Before the first token, the index wraps round to END.
        before, symbol, after = tokens[index - 1], tokens[index].symbol, tokens[index + 1].symbol
        if slip == "-}":
            if index + 1 == misplaced and after not in CLOSERS + END:
                # It ends the root too early, but a list may as well be an item of another list.
                return _COMMON if after == KEY else _UNCOMMON
            return _COMMON if before.symbol in CLOSERS or after in CLOSERS else _UNCOMMON
        if slip == "-{" and symbol in (before.symbol, after):
            return _COMMON
        if before.symbol != KEY:
            return _UNCOMMON if slip == "+{" else _RARE
        # One square bracket beside one value: only the key can say whether a list was meant.
        # It may cast doubt, as in `"tags": "a"]` and `"age": [3`, but it settles nothing.
        is_plural = names_a_list(before.name)
        casts_doubt = is_plural and symbol != "[" if slip == "+{" else not is_plural
        return _UNRANKED if casts_doubt else _RARE

    def _least_usual(
        self, changes: list[BracketChange], most: int
    ) -> tuple[list[BracketChange], set[str]]:
        """The `most` changes whose surroundings are rarest, and the surroundings of the rest.

        In a long and regular document, the slip is at the place that looks like no other.
        """
        if len(changes) <= most:
            return changes, set()
        contexts = [self._context(change) for change in changes]
        counts = Counter(contexts)
        ranked = sorted([(counts[context], -number) for number, context in enumerate(contexts)])
        numbers = [-negated for _, negated in ranked]
        tried = [changes[number] for number in sorted(numbers[:most])]
        return tried, {contexts[number] for number in numbers[most:]}

    def _context(self, change: BracketChange) -> str:
        nearby = self._tokens[max(0, change.index - 2) : change.index + 2]
        written = "".join([f"{token.symbol}{token.indent}" for token in nearby])
        return f"{written} {change.removed}{change.added}"
