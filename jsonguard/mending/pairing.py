"""Finds the single changes that would let an outline's brackets pair up again.

Only the order of the symbols counts here. `scoring.py` says which change is the likely one.
"""

from __future__ import annotations

from typing import Final, final

from .outline import CLOSER_OF, CLOSERS, END, KEY, OPENERS, SCALAR, Token

_OTHER_KIND: Final = {"}": "]", "]": "}", "{": "[", "[": "{"}


@final
class BracketStack:
    """The open containers, and whether a value is due.

    Equal stacks are one object, so two readings that have come to agree can share their work.
    """

    def __init__(
        self, closer: str, outer: BracketStack | None, after_value: BracketStack | None
    ) -> None:
        self.closer: Final = closer  # of the innermost container, and empty outside the root
        self.outer: Final = outer  # what that closer leads to
        self._after_value: Final = after_value  # set while a value is due
        self._next: Final[dict[str, BracketStack | None]] = {}

    def after(self, symbol: str) -> BracketStack | None:
        """The stack that follows `symbol`, or None if it cannot stand here."""
        if symbol not in self._next:
            self._next[symbol] = self._follow(symbol)
        return self._next[symbol]

    def is_finished(self) -> bool:
        """Whether the root has been closed."""
        return self.outer is None and self._after_value is None

    def closers(self) -> str:
        """The closers of all open containers, innermost first. None can stand before a value."""
        closers = ""
        stack = self
        while stack.outer is not None and stack._after_value is None:
            closers += stack.closer
            stack = stack.outer
        return closers

    def _follow(self, symbol: str) -> BracketStack | None:
        after_value = self if self.closer == "]" else self._after_value
        if symbol == KEY:
            return (
                BracketStack("}", self.outer, self) if self.closer and after_value is None else None
            )
        if symbol in CLOSERS:
            return self.outer if symbol == self.closer and self._after_value is None else None
        if symbol in OPENERS and after_value is not None:
            return BracketStack(CLOSER_OF[symbol], after_value, None)
        return after_value if symbol == SCALAR else None


@final
class BracketChange:
    """Puts the brackets `added` in place of `removed` tokens, from the token at `index` on."""

    def __init__(self, index: int, removed: int, added: str) -> None:
        self.index: Final = index
        self.removed: Final = removed
        self.added: Final = added


@final
class Budget:
    """The steps that are left for one text. It keeps the time linear, whatever the text holds."""

    def __init__(self, steps: int) -> None:
        self.steps = steps


@final
class Pairing:
    """Follows an outline from one misplaced bracket to the next, as changes are made to it."""

    def __init__(self, tokens: list[Token], is_cut: bool, budget: Budget) -> None:
        self._is_cut: Final = is_cut  # so containers may still be open at the end
        self.whole: Final = len(tokens)  # how far a reading gets if nothing more is misplaced
        self._tokens: Final = tokens
        self._budget: Final = budget
        self._start = 0  # the first token after the latest change
        self._stack = BracketStack("", None, BracketStack("", None, None))  # before that token
        self._reaches: Final[dict[tuple[int, BracketStack], int]] = {}
        self._surplus_from: Final = _surplus_closers(tokens)

    def is_sound(self) -> bool:
        """Whether the outline begins with a whole value, and no closer after it is left over."""
        stacks = self._stacks()
        index = len(stacks) - 1
        is_followed = self._tokens[index].symbol == KEY or self._surplus_from[index] > 0
        return stacks[-1].is_finished() and not is_followed

    def misplaced(self) -> int:
        """The index of the first token that cannot stand where it does."""
        return self._start + len(self._stacks()) - 1

    def furthest_changes(self) -> tuple[list[BracketChange], int]:
        """The changes that get furthest past the first misplaced token, and how far that is."""
        stacks = self._stacks()
        best: list[BracketChange] = []
        furthest = self._start + len(stacks)
        for offset, stack in enumerate(stacks):
            for change in self._changes_at(self._start + offset, stack):
                reach = self._reach(change.index + change.removed, _after(stack, change.added))
                if reach > furthest:
                    best, furthest = [change], reach
                elif reach == furthest:
                    best.append(change)
            if self._budget.steps < 0:
                return [], furthest
        return best, furthest

    def make(self, change: BracketChange) -> None:
        """Go on from after `change`."""
        stack = _after(self._stacks()[change.index - self._start], change.added)
        assert stack is not None
        self._start, self._stack = change.index + change.removed, stack

    def _stacks(self) -> list[BracketStack]:
        """The stack before each token, from the latest change to the first misplaced token."""
        stacks: list[BracketStack] = []
        stack: BracketStack | None = self._stack
        while stack is not None:
            symbol = self._tokens[self._start + len(stacks)].symbol
            stacks.append(stack)
            stack = stack.after(symbol)
        self._budget.steps -= len(stacks)
        return stacks

    def _changes_at(self, index: int, stack: BracketStack) -> list[BracketChange]:
        symbol = self._tokens[index].symbol
        if symbol == END:
            closers = "" if self._is_cut else stack.closers()
            return [BracketChange(index, 0, closers)] if closers else []
        # An added bracket must not invent an empty container among the entries of another.
        before = self._tokens[index - 1].symbol
        changes: list[BracketChange] = []
        if symbol not in CLOSERS or before == KEY:
            changes.append(BracketChange(index, 0, "{" if symbol == KEY or symbol == "}" else "["))
        ends_member = symbol in CLOSERS or (symbol == KEY and self._tokens[index].commas > 0)
        if stack.closer and (before not in OPENERS or ends_member):
            changes.append(BracketChange(index, 0, stack.closer))
        if symbol in _OTHER_KIND:
            changes += [BracketChange(index, 1, ""), BracketChange(index, 1, _OTHER_KIND[symbol])]
            if symbol in CLOSERS and self._tokens[index + 1].symbol == _OTHER_KIND[symbol]:
                changes.append(BracketChange(index, 2, _OTHER_KIND[symbol] + symbol))
        return changes

    def _reach(self, index: int, stack: BracketStack | None) -> int:
        """The index of the first token from `index` on that is misplaced, or else `whole`."""
        if stack is None:
            return -1
        passed: list[tuple[int, BracketStack]] = []
        while True:
            reach = self._reaches.get((index, stack), -1)
            if reach >= 0:
                break
            token = self._tokens[index]
            following = stack.after(token.symbol)
            if following is None:
                may_end = token.commas == 0 if stack.is_finished() else self._is_cut
                is_whole = may_end and token.symbol == END
                reach = self.whole if is_whole else index
                break
            passed.append((index, stack))
            index, stack = index + 1, following
        for state in passed:
            self._reaches[state] = reach
        self._budget.steps -= len(passed) + 1
        return reach


def _after(stack: BracketStack, symbols: str) -> BracketStack | None:
    for symbol in symbols:
        following = stack.after(symbol)
        if following is None:
            return None
        stack = following
    return stack


def _surplus_closers(tokens: list[Token]) -> list[int]:
    """For each token, how many closers from there on have no opener from there on."""
    counts: list[int] = []
    count = 0
    for token in reversed(tokens):
        count = max(0, count + (token.symbol in CLOSERS) - (token.symbol in OPENERS))
        counts.append(count)
    return counts[::-1]
