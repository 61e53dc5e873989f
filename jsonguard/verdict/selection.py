"""Which of the values in a text is the answer.

The steps, in order:

1. If the text marks its answer (`marks.py`), take what is marked. Otherwise take what is offered as
   an answer and not only mentioned (`placement.py`). Either way, add any later correction.
2. Join values that can only be one list.
3. Leave out echoes, templates and what is plainly about something else (`likeness.py`).
4. Count equal values once, and apply the `multiple` option. Several that remain are rivals.
5. See that the choice is no mere illustration, and that no words take it back (`corrections.py`).

Fitting the schema is never a reason to prefer one value to another that was meant to fit it.
"""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING, final

from ..grammar.repairs import RepairKind, RepairLog
from ..options.config import Config
from ..scan import markers
from ..scan.candidates import Candidate, Scan
from ..schema.fit import Fit
from . import likeness, unscanned
from .checks import SchemaChecks
from .corrections import find_correction
from .marks import Mark, find_marks
from .placement import Prose, Role

if TYPE_CHECKING:
    from ..schema.shape import Shape


@final
class Selection:
    """Several values are the items of `joined`, or all the values asked for, or else rivals."""

    def __init__(
        self, chosen: list[Candidate], joined: Fit | None = None, mention: Candidate | None = None
    ) -> None:
        self.chosen = chosen
        self.joined = joined  # the check of all the chosen as one list
        self.mention = mention  # if nothing is chosen, a value that was passed over
        self.repeated: Candidate | None = None  # the last of its copies and rivals
        self.is_part = False  # the words around it say that entries are left out
        self.corrected_at: int | None = None  # the offset of words that take the answer back


def select(
    candidates: list[Candidate], scan: Scan, checks: SchemaChecks, config: Config, log: RepairLog
) -> Selection:
    """Choose among the candidates, and log each one that is left out as a repair."""
    prose, marks = Prose(scan, candidates), find_marks(scan)
    has_no_choice = len(candidates) == 1 and not marks and config.multiple != "all"
    if has_no_choice and prose.is_set_apart(candidates[0]):
        selection = Selection(candidates)
    else:
        selection = _Selector(candidates, scan, prose, checks, config, log).select(marks)
    chosen = selection.chosen
    if not chosen:
        return selection
    if prose.is_illustration(chosen[0]):
        return Selection([], mention=chosen[0])
    last = selection.repeated or chosen[-1]
    words = prose.words_after(last) if last.is_closed() else ""
    selection.is_part = prose.is_called_a_part(chosen[0], words)
    if words and config.multiple != "first":
        answer = chosen[0].value if len(chosen) == 1 else [one.value for one in chosen]
        if (index := find_correction(answer, words)) is not None:
            selection.corrected_at = last.end + index
    return selection


@final
class _Selector:
    def __init__(
        self,
        candidates: list[Candidate],
        scan: Scan,
        prose: Prose,
        checks: SchemaChecks,
        config: Config,
        log: RepairLog,
    ) -> None:
        self._candidates = candidates
        self._scan = scan
        self._text = scan.text
        self._checks = checks
        self._config = config
        self._shape = None if config.schema is None else config.schema.layout
        self._log = log
        self._prose = prose
        self._roles = prose.roles()

    def select(self, marks: list[Mark]) -> Selection:
        """Go through the steps that the module describes."""
        found = (self._marked(marks) if marks else None) or self._offered()
        if len(found) < 2 and (word := self._whole_reply_as_word(found)) is not None:
            if word.repairs.is_empty():
                self._log.add(RepairKind.PROSE, word.end)  # for what stands around it
            return Selection([word])
        if not found:
            return Selection([], mention=next(iter(self._roles), None))
        kept = set(found)
        for one in self._candidates:
            if one not in kept:
                is_data = self._roles.get(one, Role.WEAK) is not Role.WEAK
                kind = RepairKind.OUTRANKED_VALUE if is_data else RepairKind.PROSE
                self._log.add(kind, one.start)
        if self._config.multiple == "all":
            found = _in_order(found + unscanned.unreadable_records(self._text, found))
        if len(found) == 1:
            return Selection(found)
        if (joined := self._as_one_list(found)) is not None:
            self._log.add(RepairKind.JOINED_VALUES, found[0].start)
            return Selection(found, joined)
        if self._config.multiple == "all":
            return Selection(self._records(found))
        return self._answers(found)

    # What the text puts forward.

    def _marked(self, marks: list[Mark]) -> list[Candidate]:
        starts = [one.start for one in self._candidates]
        offered = [one for one, role in self._roles.items() if role is Role.ANSWER]
        objects = [one for one in offered if isinstance(one.value, dict)]
        has_object = any(one.has_quotes for one in objects)
        members = likeness.members_as_text([one.value for one in objects])
        found: list[Candidate] = []
        for mark in marks:
            inside = self._candidates[
                bisect_left(starts, mark.start) : bisect_left(starts, mark.end)
            ]
            if mark.is_box and has_object and not any(one.has_quotes for one in inside):
                continue  # an interval or a vector in the working, beside the JSON
            # `<answer>B</answer>` may only say again one member of an object.
            if inside or self._text[mark.start : mark.end].strip().lower() not in members:
                found += self._inside(mark, inside, mark is marks[-1])
        if not found:
            return []
        # A model that corrects itself does not always mark the new value.
        later = [one for one in offered if one.start > found[-1].start]
        return found + self._corrections(found[-1], later)

    def _inside(self, mark: Mark, inside: list[Candidate], is_last: bool) -> list[Candidate]:
        """The values in a mark. What cannot be read there still outranks all that is not marked."""
        text, config = self._text, self._config
        if len(inside) == 1 and unscanned.fills(inside[0], mark, text):
            return inside
        if values := [one for one in inside if one in self._roles]:
            return values
        if is_last and (skipped := unscanned.value_in_code(text, mark, config)) is not None:
            return [skipped]
        if mark.is_answer_tag or self._shape is not None:
            word = unscanned.bare_value(text, mark.start, mark.end, config)
            if word is not None and self._fits(word):
                return [word]
        if is_last and self._is_unreadable_answer(mark):
            return [unscanned.unreadable(mark.start, "what is marked as the answer is not JSON")]
        return []

    def _is_unreadable_answer(self, mark: Mark) -> bool:
        if mark.is_box or not self._roles:
            return False  # a box of mathematics is no attempt at JSON
        start = unscanned.start_of_value(self._text, mark.start, mark.end)
        if self._text.startswith(("{", "["), start, mark.end):
            return True
        # Words in answer tags replace the values before them, unless the sentence goes on after
        # the tags, and so only speaks of them.
        after = self._text[mark.end : mark.end + markers.MARKER_CHARS].partition(">")[2]
        is_spoken_of = after.partition("\n")[0].strip()[:1].isalpha()
        is_last_word = next(reversed(self._roles)).start < mark.start
        return mark.is_answer_tag and is_last_word and not is_spoken_of

    def _offered(self) -> list[Candidate]:
        roles = self._roles
        takes_all = self._config.multiple == "all"
        # A caller who expects several values may well get a record that is only mentioned.
        wanted = (Role.ANSWER, Role.MENTION) if takes_all and len(roles) > 1 else (Role.ANSWER,)
        found = [one for one in roles if roles[one] in wanted]
        found = found or [one for one in roles if roles[one] is Role.WEAK]
        if not found:
            return []
        first = found[0]
        is_weak = roles[first] is Role.WEAK and not first.placement.starts_line
        if first.is_closed() and (is_weak or self._prose.runs_on(first)):
            self._log.add(RepairKind.INLINE_VALUE, first.start)
        kept = set(found)
        others = [one for one in roles if one not in kept and roles[one] is not Role.EXAMPLE]
        if takes_all:
            found += [one for one in others if one.placement.starts_line]
            others = [one for one in others if not one.placement.starts_line]
        later = [one for one in others if one.start > found[-1].start]
        return _in_order(found + self._corrections(found[-1], later))

    def _corrections(self, answer: Candidate, later: list[Candidate]) -> list[Candidate]:
        """Those of the later values that may take the answer back, and are not quoted from it."""
        alike = [
            one
            for one in later
            if likeness.are_alike(one.value, answer.value) or (one.is_cut() and one.has_quotes)
        ]
        parts = likeness.parts_of(answer.value) if alike else set()
        return [one for one in alike if likeness.identity_of(one.value) not in parts]

    def _whole_reply_as_word(self, found: list[Candidate]) -> Candidate | None:
        """`positive` for an enum, or `12,111` for an integer, where that is the whole reply."""
        if self._shape is None or (found and (found[0].has_quotes or self._fits(found[0]))):
            return None
        start = self._scan.reasoning[-1][1] if self._scan.reasoning else 0
        word = unscanned.bare_value(self._text, start, len(self._text), self._config)
        return word if word is not None and self._fits(word) else None

    # What is left of several.

    def _as_one_list(self, found: list[Candidate]) -> Fit | None:
        """The values as a list, if they stand side by side and only that fits the schema."""
        in_a_row = all(one.placement.follows_value for one in found[1:])
        if self._shape is None or not in_a_row or not all(one.is_closed() for one in found):
            return None
        if any(self._fits(one) and not self._checks.fit(one).is_lone_item for one in found):
            return None
        fit = self._checks.fit_together(found)
        return fit if fit.ok else None

    def _records(self, found: list[Candidate]) -> list[Candidate]:
        """For `multiple="all"`. A record stays even if it is bad, or equals another."""
        records = found[1:] if likeness.is_schema_of(found[0].value, found[1].value) else found
        self._note_unused(found, records, RepairKind.OUTRANKED_VALUE)
        if len(records) > 1:
            self._log.add(RepairKind.MULTIPLE_VALUES, records[1].start)
        return records

    def _answers(self, found: list[Candidate]) -> Selection:
        multiple = self._config.multiple
        rivals = found
        # Values joined by commas are one list that lost its brackets, so none is left out.
        if not any(one.placement.follows_value and one.placement.follows_comma for one in found):
            rivals = self._without_unrelated(self._without_echoes(found))
        self._note_unused(found, rivals, RepairKind.OUTRANKED_VALUE)
        chosen = self._distinct(rivals[::-1] if multiple == "last" else rivals)
        self._note_unused(rivals, chosen, RepairKind.DUPLICATE_VALUE)
        if multiple != "reject":
            self._note_unused(chosen, chosen[:1], RepairKind.MULTIPLE_VALUES)
            chosen = chosen[:1]
        selection = Selection(chosen)
        selection.repeated = rivals[-1]
        return selection

    def _without_echoes(self, found: list[Candidate]) -> list[Candidate]:
        """Leave out the schema, templates, and the parts that an answer was put together from."""
        answers = [one for one in found if not self._is_template(one)]
        if len(answers) > 1 and likeness.is_schema_of(answers[-1].value, answers[-2].value):
            answers.pop()
        if not answers:
            return found
        answer = answers[-1]
        if answer.is_closed() and self._checks.fit(answer).is_lone_item:
            return found  # each may be an item of one list
        parts = likeness.parts_of(answer.value)

        def is_echo(one: Candidate) -> bool:
            is_before = one.start < answer.start
            if likeness.is_schema_of(one.value, answer.value):
                return True
            if is_before and one.is_closed() and likeness.identity_of(one.value) in parts:
                return True
            if not (self._is_template(one) and likeness.is_filled_in_by(one.value, answer.value)):
                return False
            # After the answer, `[3, ...]` may be the rest of it.
            may_be_data = self._fits(one) and not one.has_bare_words
            return is_before or likeness.holds_only_placeholders(one.value, may_be_data)

        return [one for one in found if one is answer or not is_echo(one)]

    def _is_template(self, candidate: Candidate) -> bool:
        return likeness.is_template(candidate, self._text, self._fits(candidate))

    def _without_unrelated(self, found: list[Candidate]) -> list[Candidate]:
        """Leave out each value that fails the schema because it was never meant to fit it."""
        if self._shape is None:
            return found
        rivals: list[Candidate] = []
        previous = found[0]
        for one in found:
            # With words before it, a later value may be a correction whatever its keys are.
            may_correct = bool(rivals) and self._prose.has_words_between(previous, one)
            if self._fits(one) or _is_meant_for(one, self._shape, bool(rivals), may_correct):
                rivals.append(one)
            previous = one
        return rivals or found

    def _distinct(self, rivals: list[Candidate]) -> list[Candidate]:
        """The first of each group of equal values. One that is cut or broken equals no other."""
        firsts: dict[object, Candidate] = {}
        for one in rivals:
            is_comparable = one.is_closed() and len(rivals) > 1
            key = likeness.identity_of(self._checks.fit(one).data) if is_comparable else one
            firsts.setdefault(key, one)
        return list(firsts.values())

    def _fits(self, candidate: Candidate) -> bool:
        return candidate.is_closed() and self._checks.fit(candidate).ok

    def _note_unused(self, found: list[Candidate], used: list[Candidate], kind: RepairKind) -> None:
        kept = set(used)
        for candidate in found:
            if candidate not in kept:
                self._log.add(kind, candidate.start)


def _in_order(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: one.start)


def _is_meant_for(candidate: Candidate, shape: Shape, is_later: bool, may_correct: bool) -> bool:
    """Whether a value that does not fit still has the form of an answer."""
    value = candidate.value
    has_type = shape.takes_type_of(value)
    if not candidate.is_closed():
        return has_type or candidate.has_quotes or value is None
    names = shape.properties | (shape.child(0).properties if "array" in shape.types else set())
    keys = likeness.keys_of(value)
    if not (names and keys):
        return has_type
    if not is_later:
        return 2 * len(keys & names) > len(keys)  # the prompt's input may share a key or two
    return not keys.isdisjoint(names) or (has_type and may_correct)
