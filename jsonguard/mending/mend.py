"""Finds the edits that make a broken document readable, in an answer or inside a string."""

from typing import Any, Final, final

from ..grammar.document import document_over
from ..grammar.draft import CLOSED, UNPAIRED, Fault
from ..grammar.options import GrammarOptions
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind, RepairLog
from .bracket_search import BracketSearch, OutlineEnd
from .edits import Edit, EditedText
from .outline import CLOSERS, OPENERS, Token, outline
from .pairing import Budget, Pairing
from .scoring import SchemaNode

# To read a character is one step, and a search of a document with one slip takes under ten more.
_STEPS_PER_CHARACTER: Final = 30
_STEPS_FOR_ANY_TEXT: Final = 300_000

_CLOSING_FENCE: Final = LazyPattern(r"```++(?!\w)")
_MAX_TAIL: Final = 512
_WHITESPACE: Final = LazyPattern(r"\s+")
_TAIL_ENDS: Final = LazyPattern(r"\s*+(?:\Z|```|<)|[ \t\r]*+\n\s*+[A-Z][^\"\n]*+(?:\n|\Z)")

_SCALAR_AND_COMMA: Final = LazyPattern(r'(?:["\d]|true|false|null)\s*+,\s*+\Z')


@final
class Proposal:
    """The edits for one document, or why none can be trusted, or neither if it needs none."""

    def __init__(self, edits: list[Edit], end: int, fault: Fault | None = None) -> None:
        self.edits: Final = edits
        self.end: Final = end  # where the document ends, as far as it could be followed
        self.fault: Final = fault


@final
class Mender:
    """Mends the documents of one text. They share a budget, so the time stays linear."""

    def __init__(
        self, text: str, options: GrammarOptions, schema: SchemaNode | None, looks_whole: bool
    ) -> None:
        self._looks_whole: Final = looks_whole  # nothing about its end suggests a cut
        self._text: Final = text
        self._options: Final = options
        self._schema: Final = schema
        self._budget: Final = Budget(_STEPS_FOR_ANY_TEXT + _STEPS_PER_CHARACTER * len(text))

    def propose(self, start: int, *, in_fence: bool = False, is_part: bool = False) -> Proposal:
        """Mend the document at `start`. `is_part` says that other JSON may be open around it."""
        text = self._text
        refusal = Proposal([], start, Fault(start, (), UNPAIRED, False))
        if self._budget.steps < 0:
            return refusal
        tokens = outline(text, start, self._options)
        end = tokens[-1]
        self._budget.steps -= len(tokens) + end.end - start
        if edits := _edits_around_root(text, tokens):
            return Proposal(edits, max(end.start, edits[-1].end))
        if is_part or len(tokens) == 1:
            return Proposal([], start)  # a closer that is left over belongs to the JSON around it
        if Pairing(tokens, False, self._budget).is_sound():
            return Proposal([], end.start)
        symbols = [token.symbol for token in tokens]
        follows_item = _SCALAR_AND_COMMA.search(text, max(0, start - _MAX_TAIL), start)
        if follows_item and symbols.count("]") > symbols.count("["):
            return refusal  # the list may have begun in what was taken for prose
        for outline_end in self._possible_ends(tokens, in_fence):
            search = BracketSearch(tokens, self._schema, outline_end, self._budget)
            search.run()
            if search.fault is None or search.fault.message != UNPAIRED:
                return Proposal(search.edits, end.start, search.fault)
        return refusal

    def _possible_ends(self, tokens: list[Token], in_fence: bool) -> list[OutlineEnd]:
        """There is none if the outline broke off inside the document, as it then proves nothing."""
        last, end = tokens[-2:]
        if in_fence and _CLOSING_FENCE.match(self._text, end.start):
            return [OutlineEnd.WHOLE]
        ends = [OutlineEnd.UNKNOWN] if last.symbol in CLOSERS else []
        is_cut = end.end == len(self._text) and not self._looks_whole
        return [*ends, OutlineEnd.CUT] if is_cut else ends


def mend_string(
    text: str, options: GrammarOptions, schema: SchemaNode | None
) -> tuple[Any, RepairLog]:
    """The one whole value that `text` holds and its repairs, or ValueError."""
    try:
        return _read_whole(text, options)
    except ValueError:
        edits = Mender(text, options, schema, looks_whole=True).propose(0).edits
        if not edits:
            raise
    value, repairs = _read_whole(EditedText(text, edits).text, options)
    for edit in edits:
        repairs.add(edit.kind, edit.start, edit.path)
    return value, repairs


def _read_whole(text: str, options: GrammarOptions) -> tuple[Any, RepairLog]:
    document = document_over(text, options)
    rest = text[document.read(text, 0) :].strip()
    draft = document.draft
    is_whole = document.state == CLOSED and rest in ("", "}" * document.extra_closers)
    if not is_whole or draft.fault is not None or draft.pending_fault is not None:
        raise ValueError("the JSON is cut, or cannot be repaired")
    return draft.tree.root, draft.repairs


def _edits_around_root(text: str, tokens: list[Token]) -> list[Edit]:
    """Edits for a document whose brackets pair up, and that has something too many around it."""
    depth = 0
    for token in tokens:
        depth += (token.symbol in OPENERS) - (token.symbol in CLOSERS)
        if depth <= 0:
            if token.symbol not in CLOSERS:
                return []
            span = (text, tokens[0].start, token.end)
            return _repeated_tail(*span) or _surplus_braces(*span)
    return []


def _repeated_tail(text: str, start: int, end: int) -> list[Edit]:
    """An edit that drops the text after the value from `start` to `end`, if it repeats its end.

    The tail must hold more than closers, and only a fence, a tag or a sentence may follow it.
    """
    written = _WHITESPACE.sub("", text[max(start, end - 2 * _MAX_TAIL) : end])
    ahead = text[end : end + _MAX_TAIL]
    tail = ""
    for length, character in enumerate(ahead, 1):
        if character.isspace():
            continue
        tail += character
        if character == written[-1] and _TAIL_ENDS.match(text, end + length):
            # The model may also stutter, and write the same tail several times.
            unit = tail[: (tail + tail).find(tail, 1)]
            if written.endswith(unit) and len(unit) < len(written) and unit.strip("]}"):
                first = end + len(ahead) - len(ahead.lstrip())
                return [Edit(first, end + length, "", RepairKind.REPEATED_TAIL)]
    return []


def _surplus_braces(text: str, start: int, end: int) -> list[Edit]:
    """Edits that drop the outer braces of `{{{...}}}`, around the object from `start` to `end`."""
    if not (text.endswith("{{", 0, start) and text[start] == "{" and text.startswith("}}", end)):
        return []
    return [Edit(at, at + 2, "", RepairKind.DOUBLED_BRACES) for at in (start - 2, end)]
