"""What a verdict means for a client that never sees it. docs/frameworks.md has these as a table."""

from typing import Any, NamedTuple

from ..ending import Ending
from ..providers.deltas import End
from ..providers.endings import end_of
from ..result import MalformedError, Problem, ProblemKind, Result, Status, error_for
from .json_text import json_of, value_of

# The reply is not all that the model meant to say.
_UNFINISHED = frozenset([ProblemKind.CUT_OFF, ProblemKind.BLOCKED, ProblemKind.PROVIDER])
# Frameworks check these themselves, and tell the model what was wrong.
_LEFT_TO_THE_CLIENT = frozenset([ProblemKind.SCHEMA, ProblemKind.UNKNOWN_TOOL])
_ABOUT_PROSE = frozenset([ProblemKind.NO_JSON, ProblemKind.TEXT_CALL])

_NOT_REWRITTEN = "The reply needs a repair, and this API's replies are not rewritten."


class ClientCall(NamedTuple):
    """A tool call as the client gets it."""

    id: str | None
    name: str
    arguments: str  # JSON text


def would_mislead(
    result: Result[Any], *, is_prose: bool, text_calls: bool, may_be_call: bool
) -> bool:
    """Whether no part of a reply may be given. Prose may be given even if it is cut.

    `may_be_call` is false if a fault in the syntax can only be that of plain JSON in the text.
    """
    kinds = _kinds_of(result)
    if _is_paused(result):
        return False
    if result.tool_calls:
        return bool(kinds - _LEFT_TO_THE_CLIENT)
    if ProblemKind.TEXT_CALL in kinds:
        return text_calls or bool(kinds & _UNFINISHED)
    if text_calls and may_be_call and ProblemKind.SYNTAX in kinds:
        return True
    if is_prose:
        return False
    # A fault in the syntax may come before a cut, and is then the only problem that is named.
    is_clean = End(result.ending, result.finish_reason).is_clean
    return bool(kinds & _UNFINISHED) or (ProblemKind.SYNTAX in kinds and not is_clean)


def is_worth_a_retry(result: Result[Any], *, is_json: bool, knows_tools: bool) -> bool:
    """Prose is never asked for again, nor is a call to a tool that only the server knows."""
    kinds = _kinds_of(result)
    is_checked = is_json or result.tool_calls or ProblemKind.TEXT_CALL in kinds
    may_be_sound = kinds == {ProblemKind.UNKNOWN_TOOL} and not knows_tools
    return bool(is_checked) and not (result.ok or may_be_sound or _is_paused(result))


def cause_of_error(result: Result[Any]) -> Problem:
    """The problem for which a rejected reply was withheld, and not one that a client may get."""
    return min(result.errors, key=lambda problem: problem.kind in _LEFT_TO_THE_CLIENT)


def client_calls(result: Result[Any]) -> list[ClientCall]:
    """Raises a `GuardError` if any of the calls cannot be given."""
    return [
        ClientCall(one.id, one.name, _json_for(one.result, result)) for one in result.tool_calls
    ]


def client_answer(result: Result[Any]) -> str | None:
    """The JSON for a request that asked for it, or None if the model wrote prose in its place."""
    is_prose = bool(result.errors) and _kinds_of(result) <= _ABOUT_PROSE
    return None if is_prose or _is_paused(result) else _json_for(result, result)


def check_as_it_stands(result: Result[Any], *, has_written_calls: bool) -> None:
    """For an API that we do not rewrite: raise if a lenient parser could misread the reply."""
    repaired = [call.result for call in result.tool_calls if call.result.repairs]
    is_broken = any(value_of(one.text) is None for one in repaired)
    if has_written_calls or is_broken or (result.ok and _is_guessed(result)):
        raise MalformedError(_NOT_REWRITTEN, result)


def _json_for(result: Result[Any], turn: Result[Any]) -> str:
    """The text of an answer or of a call's arguments. Raises the turn's error if it has none."""
    if result.status is Status.VALID:
        return result.text
    if result.status is Status.REJECTED:
        if result.cut_path is not None or _kinds_of(result) - _LEFT_TO_THE_CLIENT:
            raise error_for(turn)
        if value_of(result.text) is not None:
            return result.text
        if _is_guessed(result):
            raise error_for(turn)  # a guess that gives a misfit is likely to be wrong
    return json_of(result.data, result.text)


def _is_paused(result: Result[Any]) -> bool:
    """Whether the turn is only unfinished, as after `pause_turn` or in a queued Response."""
    is_not_over = result.ending is Ending.UNKNOWN and end_of(result.finish_reason).is_not_over
    return is_not_over and bool(_kinds_of(result) & _UNFINISHED) and result.cut_path is None


def _is_guessed(result: Result[Any]) -> bool:
    return any(repair.guess for repair in result.repairs)


def _kinds_of(result: Result[Any]) -> set[ProblemKind]:
    return {problem.kind for problem in result.errors}
