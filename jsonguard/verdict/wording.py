"""Puts the facts of each problem into words: for a log, for the model, or for the command line.

A sentence is a row of parts. A plain string is always said. A `_Quote` may hold the model's text,
and gives the words to say in its place, so each problem has one wording with excerpts and one
without. A log gets the one that `excerpts` asks for, and the model always gets the full one.
Only advice names options, so only advice has a second wording for the command line.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from typing import Final, final

from ..ending import RUNAWAYS, Ending
from ..excerpts import dotted, excerpt_at, line_and_column, printable
from ..grammar.draft import Fault
from ..grammar.patterns import LazyPattern
from ..grammar.repairs import Path
from ..monitors.stop import Stop
from ..options.config import Config
from ..providers.deltas import UNKNOWN_END, End
from ..providers.endings import cause_of
from ..result import (
    NO_ADVICE,
    Advice,
    AnswerWarning,
    Problem,
    ProblemKind,
    Repair,
    WarningKind,
    masked_path,
)
from ..schema.fit import Violation

_CAUSES = {
    Ending.TOKEN_LIMIT: "The output hit the token limit",
    Ending.WHITESPACE: "The output ran away into endless whitespace",
    Ending.REPETITION: "The output ran away into a loop",
    Ending.DISCONNECTED: "The connection dropped",
    Ending.STALLED: "The stream stalled for longer than idle_timeout",
    Ending.PROVIDER_ERROR: "The provider failed",
    Ending.ABORTED: "The output was stopped",
    Ending.STOP: "The provider reports a normal end, but the output stops",
}

_REMEDIES = {
    Ending.TOKEN_LIMIT: "Raise the token limit",
    Ending.UNKNOWN: "Raise the token limit",
    # Some servers report a normal end for an answer that the limit has cut.
    Ending.STOP: "Check the token limit and ask again",
}

_KNOWN_CAUSE = LazyPattern(
    r"(?i)overloaded|busy|rate[ _-]?limit|too many requests|quota|timed out|time-?out|unavailable"
    r"|bad gateway|(?:internal )?server[ _]error|context[ _](?:length|window)|out of memory"
    r"|api[ _]key|unauthorized|permission|not found|billing|capacity"
)

# What advice names, as Python and the command line each write it.
_AS_RETRY_DOES = Advice(", as Guard.retry does", "")
_LIMITS = Advice("max_depth or max_chars", "--max-depth or --max-chars")
_MULTIPLE = Advice('multiple="first", "last" or "all"', "--multiple first, last or all")
_PARTIAL = Advice('partial="values"', "--partial values")
_TEXT_CALLS = Advice("text_calls=True", "--text-calls")
_TOOLS = Advice("tools=...", "--tools")
_TOOLS_AND_TEXT_CALLS = Advice("tools=... and text_calls=True", "--tools and --text-calls")


class CutPlace(StrEnum):
    """Where a cut fell, in the words that follow its cause."""

    BEFORE_JSON = "before any JSON"
    IN_JSON = "before the JSON closes"
    IN_BARE_LIST = "in a list without brackets"
    AMONG_VALUES = "with more values possibly to come"
    BEFORE_LAST_VALUE = "in a row of values, so the last one is not known"
    AFTER_DRAFT = "with its only JSON among prose, where it may be a draft"
    IN_REASONING = "while the model was still reasoning"
    AFTER_COMMA = "after a comma, with more values to come"
    IN_LATER_VALUE = "inside a later JSON value"
    IN_LATER_BLOCK = "inside a later block"
    BEFORE_CALLS = "before any tool call"
    AMONG_CALLS = "with more tool calls possibly to come"
    IN_LAST_CALL = "in the last tool call"
    IN_MARKUP = "in a tool call's markup"


_OUTSIDE_TEXT = (CutPlace.AMONG_CALLS, CutPlace.IN_MARKUP)


@final
class _Quote:
    def __init__(self, words: str, otherwise: str = "") -> None:
        self.words: Final = words
        self.otherwise: Final = otherwise


@final
class Wording:
    """Words the problems of one text, which ended in one way."""

    def __init__(self, config: Config, text: str = "", end: End = UNKNOWN_END) -> None:
        self._config = config
        self._text = text
        self._end = end
        self._masks: dict[Path, Path] = {(): ()}

    # How the turn ended.

    def ending(self) -> list[Problem]:
        """What rules an output out whatever it holds."""
        end = self._end
        reason = f" ({printable(end.finish_reason)})" if end.finish_reason else ""
        if end.ending is Ending.CONTENT_FILTER:
            words = f"A content filter stopped the output{reason}."
            return [self._problem(ProblemKind.BLOCKED, words)]
        if end.ending is Ending.REFUSAL:
            said = _Quote(f": `{printable(end.refusal)}`", ".") if end.refusal else "."
            refused = "The model refused"
            return [self._problem(ProblemKind.BLOCKED, refused, said, excerpt=end.refusal)]
        detail = printable(end.error or "", 400)
        if end.is_unreadable:
            fault = _Quote(detail, detail.partition(": ")[0])  # it quotes only after a colon
            parts = "The stream cannot be read: ", fault, "."
            return [self._problem(ProblemKind.PROVIDER, *parts, excerpt=end.error)]
        if end.declared_bad:
            words = f"The provider declared its output unusable{reason}."
            said = _Quote(f" {detail}".rstrip())
            return [self._problem(ProblemKind.PROVIDER, words, said, excerpt=end.error)]
        return []

    def stop(self, stop: Stop | None) -> list[Problem]:
        """Why a monitor's stop rules the answer out. A runaway does not: it is only a cut."""
        if stop is not None and stop.fault is not None:
            return [self.fault(stop.fault)]
        if stop is not None and stop.violation is not None:
            return [self.violation(stop.violation, stop.violation_offset)]
        return []

    def cut_off(self, place: CutPlace, path: Path = ()) -> list[Problem]:
        """The cut, after the provider's own error if that was its cause."""
        end, offset = self._end, len(self._text)
        cause = _CAUSES.get(end.ending, "The output stops")
        if end.ending is Ending.DISCONNECTED and end.exception is not None:
            cause = cause_of(end.exception)
        elif end.ending is Ending.UNKNOWN and end.is_cut_short:
            cause = f"The provider ended the output ({printable(end.finish_reason or '')})"
        position = "" if place in _OUTSIDE_TEXT else self._position(offset)
        parts = f"{cause} {place}", self._inside(", in", path), position, "."
        cut = self._problem(ProblemKind.CUT_OFF, *parts, path=path, offset=offset)
        return [self._provider_error(), cut] if end.ending is Ending.PROVIDER_ERROR else [cut]

    def omission(self, path: Path) -> Problem:
        """The model wrote `...` or a comment in place of entries."""
        parts = "The output leaves out entries", self._inside(" of", path)
        words = ": `...` or a comment stands where they should be written in full."
        return self._problem(ProblemKind.CUT_OFF, *parts, words, path=path)

    def not_over(self) -> Problem:
        """The turn is paused, or is still running."""
        reason = printable(self._end.finish_reason or "")
        words = f"The turn is not over ({reason}), so it has no answer yet."
        return self._problem(ProblemKind.CUT_OFF, words, offset=len(self._text))

    def bad_join(self, reason: str) -> Problem:
        """A reply cannot be taken as the rest of a cut answer."""
        return self._problem(ProblemKind.CUT_OFF, reason)

    # What the text holds.

    def no_json(self) -> Problem:
        """The text holds no answer."""
        start = self._text[:400].strip()[:60]
        if not start:
            return self._problem(ProblemKind.NO_JSON, "The output is empty.")
        parts = "The output holds no JSON answer", _Quote(f"; it starts `{printable(start)}`"), "."
        return self._problem(ProblemKind.NO_JSON, *parts, excerpt=start)

    def only_mentioned(self, offset: int) -> Problem:
        """The text has JSON, but does not give it as its answer."""
        words = "The output holds no JSON answer, only a value that may be an example"
        return self._problem(ProblemKind.NO_JSON, words, self._position(offset), ".", offset=offset)

    def fault(self, fault: Fault) -> Problem:
        """The grammar gave up, or the text is past a limit."""
        kind = ProblemKind.LIMIT if fault.is_limit else ProblemKind.SYNTAX
        path = () if fault.is_limit else fault.path
        position = self._position(fault.offset) if fault.offset <= len(self._text) else ""
        parts = "Cannot read the JSON", self._inside(" in", path), f": {fault.message}", position
        return self._problem(kind, *parts, ".", path=path, offset=fault.offset)

    def unpaired_quotes(self, path: Path) -> Problem:
        """A string seems open only because of the quotes in it."""
        parts = "The string at ", self._path(path), " has unescaped quotes that do not pair up."
        return self._problem(ProblemKind.SYNTAX, *parts, path=path)

    def too_deep(self) -> Problem:
        """A schema library ran out of stack."""
        words = "The nesting is too deep to check within Python's stack."
        return self._problem(ProblemKind.LIMIT, words)

    def refused_repair(self, repair: Repair) -> Problem:
        """The text needs a repair that the caller does not allow."""
        is_listed = repair.kind in self._config.refuse
        option = "the refuse option" if is_listed else f"the repair option ({self._config.repair})"
        nature = "a guess" if repair.guess else "a repair"
        words = f"The output needs {nature} ({repair.kind}) that {option} does not allow"
        parts = words, self._position(repair.offset), "."
        return self._problem(ProblemKind.SYNTAX, *parts, path=repair.path, offset=repair.offset)

    def multiple_values(self, count: int, offset: int) -> Problem:
        """Several values could be the answer. `offset` is that of the second."""
        words = f"The output holds {count} different values; the second is at "
        parts = words, self._position(offset, "", ""), "."
        return self._problem(ProblemKind.MULTIPLE_VALUES, *parts, offset=offset)

    def corrected(self, offset: int) -> Problem:
        """Words after the answer take it back."""
        parts = "The words after the JSON correct it or take it back", self._position(offset), "."
        return self._problem(ProblemKind.MULTIPLE_VALUES, *parts, offset=offset)

    def violation(self, violation: Violation, offset: int, has_position: bool = True) -> Problem:
        """The value breaks a rule of its schema."""
        reason = _Quote(
            printable(violation.quoting or violation.message), printable(violation.message)
        )
        position = self._position(offset) if has_position else ""
        parts = "The schema fails at ", self._path(violation.path), ": ", reason, position, "."
        return self._problem(
            ProblemKind.SCHEMA,
            *parts,
            path=violation.path,
            offset=offset,
            keyword=violation.keyword,
        )

    def leak_in_answer(self, path: Path) -> Problem:
        """A string of the answer runs on into the markup of a tool call."""
        parts = "The string at ", self._path(path), " runs on into the markup of a tool call."
        return self._problem(ProblemKind.SYNTAX, *parts, path=path)

    def call_markup(self, path: Path) -> AnswerWarning:
        """A string of an accepted value holds the markup of a tool call."""
        words = "A string of the value holds the markup of a tool call."
        return AnswerWarning(WarningKind.CALL_MARKUP, path, words)

    # Tool calls.

    def in_call(self, problem: Problem, number: int, name: str) -> Problem:
        """A problem of one call, as the list of calls names it."""
        shown = printable(name, 80)
        is_offered = name in (self._config.tools or ())
        return self._problem(
            problem.kind,
            _Quote(shown, shown if is_offered else f"Call {number + 1}"),
            ": ",
            _Quote(problem.worded(excerpts=True), problem.worded(excerpts=False)),
            path=(number, *problem.path),
            offset=problem.offset,
            keyword=problem.keyword,
            excerpt=problem.excerpt,
            safe_path=(number, *problem.safe_path),
        )

    def unknown_tool(self, name: str, tools: Iterable[str]) -> Problem:
        """The call names no tool that was offered."""
        called = _Quote(f"called `{printable(name, 80)}`", "of that name")
        names = printable(", ".join(tools))
        parts = "There is no tool ", called, f"; the tools are: {names}." if names else "."
        return self._problem(ProblemKind.UNKNOWN_TOOL, *parts, excerpt=name)

    def arguments_not_an_object(self) -> Problem:
        """No tool can be run with these arguments."""
        return self._problem(ProblemKind.SCHEMA, "The arguments of a tool call must be an object.")

    def multiple_calls(self, count: int) -> Problem:
        """Without `tools`, only one call can be the answer."""
        words = f"The response holds {count} tool calls, and no single answer."
        return self._problem(ProblemKind.MULTIPLE_VALUES, words)

    def repeated_call(self) -> Problem:
        """The call is part of a loop."""
        words = (
            "The output ran away into a loop of tool calls, and this one repeats an earlier call."
        )
        return self._problem(ProblemKind.CUT_OFF, words)

    def beside_arguments(self, offset: int) -> Problem:
        """The text of the arguments holds more than their one value."""
        words = "The arguments must be one JSON object, with nothing beside it"
        parts = words, self._position(offset), "."
        return self._problem(ProblemKind.MULTIPLE_VALUES, *parts, offset=offset)

    def arguments_left_in_text(self) -> Problem:
        """The provider's call lacks an argument that stands in the message's text."""
        words = "Some of the call's arguments were left in the text beside it."
        return self._problem(ProblemKind.MULTIPLE_VALUES, words)

    def markup_in_arguments(self, path: Path) -> Problem:
        """Markup has leaked into the arguments, and has no one reading."""
        parts = "The markup of a tool call has leaked into the arguments", self._inside(" at", path)
        return self._problem(ProblemKind.SYNTAX, *parts, ".", path=path)

    def answer_beside_call(self) -> Problem:
        """Without `tools`, a call is the answer only if the text gives no other."""
        words = "The response holds an answer in its text, and a tool call with another."
        return self._problem(ProblemKind.MULTIPLE_VALUES, words)

    def empty_turn(self) -> Problem:
        """With `tools`, the model did nothing."""
        return self._problem(ProblemKind.NO_JSON, "The reply holds no tool call and no text.")

    def lost_call(self) -> Problem:
        """The end reason tells of a call that did not arrive."""
        words = "The provider says that the model called a tool, but the reply holds no call."
        return self._problem(ProblemKind.NO_JSON, words)

    def incomplete_call(self) -> Problem:
        """The provider says that the call was cut."""
        words = "The provider marks this call as incomplete."
        return self._problem(ProblemKind.CUT_OFF, words, offset=len(self._text))

    def unproven_call(self) -> Problem:
        """A cut would not show in these arguments."""
        words = (
            "The arguments came already parsed, "
            "and no normal finish reason shows that they are whole."
        )
        return self._problem(ProblemKind.CUT_OFF, words, offset=len(self._text))

    def unreadable_markup(self, fault: str) -> Problem:
        """The markup of a call that is written as text has a fault."""
        words = f"Cannot read a tool call that is written as text: {fault}."
        return self._problem(ProblemKind.SYNTAX, words)

    def unmade_call(self, doubt: str) -> Problem:
        """The text holds a call that must not run, or that the caller did not ask to have read."""
        words = "The model wrote a tool call as text, instead of making the call."
        if self._config.text_calls or self._config.is_for_arguments:
            words = f"A tool call that is written as text was not run, since {doubt}."
        return self._problem(ProblemKind.TEXT_CALL, words)

    def piece_of_call(self) -> Problem:
        """Without `tools`, the value lies inside a call."""
        words = "The JSON is only a piece of a tool call that the model wrote as text."
        return self._problem(ProblemKind.TEXT_CALL, words)

    # What to do.

    def advice(
        self, errors: Sequence[Problem], has_part: bool, has_calls: bool, has_omission: bool
    ) -> Advice:
        """What the caller can try next. `has_part` says that some of a cut answer is finished."""
        kinds = {problem.kind for problem in errors}
        if ProblemKind.BLOCKED in kinds:
            return _advice("Change the request: sending it again will get the same answer.")
        if kinds <= {ProblemKind.SCHEMA, ProblemKind.UNKNOWN_TOOL}:
            return _advice("Ask again with these problems as feedback{}.", _AS_RETRY_DOES)
        if self._end.ending in RUNAWAYS:
            return _advice('Ask for compact JSON, and make sure that the prompt says "JSON".')
        if ProblemKind.LIMIT in kinds:
            return _advice("Ask for a smaller answer, or raise the limit if it is {}.", _LIMITS)
        if has_omission and self._end.is_clean:
            return _advice("Ask again for every entry{}.", _AS_RETRY_DOES)
        if ProblemKind.CUT_OFF in kinds:
            return self._advice_on_cut(has_part and not has_calls, kinds)
        if ProblemKind.TEXT_CALL in kinds and self._config.text_calls:
            return _advice("Ask again for a proper call{}.", _AS_RETRY_DOES)
        if ProblemKind.TEXT_CALL in kinds:
            options = _TOOLS_AND_TEXT_CALLS if self._config.tools is None else _TEXT_CALLS
            return _advice("Pass {}, or have the server parse the model's tool calls.", options)
        if has_calls and self._config.tools is not None:
            return _advice("Ask again with these problems as feedback{}.", _AS_RETRY_DOES)
        if ProblemKind.MULTIPLE_VALUES in kinds and has_calls:
            return _advice("Pass {} to get every call.", _TOOLS)
        if ProblemKind.MULTIPLE_VALUES in kinds:
            return _advice("Ask for one value, or choose with {}.", _MULTIPLE)
        return _advice("Ask again for JSON alone{}.", _AS_RETRY_DOES)

    def _advice_on_cut(self, has_part: bool, kinds: set[ProblemKind]) -> Advice:
        remedy = _REMEDIES.get(self._end.ending, "Send the request again")
        may_salvage = self._config.partial == "reject" and not self._config.is_for_arguments
        if has_part and may_salvage and kinds <= {ProblemKind.CUT_OFF, ProblemKind.PROVIDER}:
            return _advice(remedy + ", or keep the finished part with {}.", _PARTIAL)
        return _advice(f"{remedy}.")

    # The parts of a sentence.

    def _provider_error(self) -> Problem:
        end = self._end
        if not end.error:
            words = f"The provider reported: {printable(end.finish_reason or 'no reason given')}"
            return self._problem(ProblemKind.PROVIDER, words)
        # A provider's message may quote the model or the prompt, so only a known cause is named.
        cause = _KNOWN_CAUSE.search(end.error)
        in_brief = f": {cause[0]}" if cause else " a failure, which `excerpt` quotes."
        said = _Quote(f": {printable(end.error, 400)}", in_brief)
        return self._problem(ProblemKind.PROVIDER, "The provider reported", said, excerpt=end.error)

    def _masked(self, path: Path) -> Path:
        if path not in self._masks:
            self._masks[path] = masked_path(path, self._config)
        return self._masks[path]

    def _path(self, path: Path) -> _Quote:
        return _Quote(dotted(path), dotted(self._masked(path)))

    def _inside(self, lead: str, path: Path) -> str | _Quote:
        """The path after `lead`, unless nothing but `*` and indexes would be left of it."""
        if not path:
            return ""
        full, known = f"{lead} {dotted(path)}", self._masked(path)
        if known == path:
            return full
        has_name = any(isinstance(step, str) and step != "*" for step in known)
        return _Quote(full, f"{lead} {dotted(known)}" if has_name else "")

    def _position(self, offset: int, opener: str = " (", closer: str = ")") -> _Quote:
        line, column = line_and_column(self._text, offset)
        place = f"{opener}line {line}, column {column}"
        excerpt = excerpt_at(self._text, offset)
        near = f", near `{printable(excerpt)}`" if excerpt else ""
        return _Quote(place + near + closer, place + closer)

    def _problem(
        self,
        kind: ProblemKind,
        *parts: str | _Quote,
        path: Path = (),
        offset: int | None = None,
        keyword: str | None = None,
        excerpt: str | None = None,
        safe_path: Path | None = None,
    ) -> Problem:
        full = safe = ""
        for part in parts:
            full += part if isinstance(part, str) else part.words
            safe += part if isinstance(part, str) else part.otherwise
        if excerpt is None and offset is not None:
            excerpt = excerpt_at(self._text, offset)
        message = full if self._config.excerpts else safe
        safe_path = safe_path or self._masked(path)
        return Problem(kind, message, path, offset, keyword, excerpt or None, safe_path, full, safe)


@cache
def _advice(sentence: str, named: Advice = NO_ADVICE) -> Advice:
    return Advice(sentence.format(named.in_python), sentence.format(named.on_command_line))
