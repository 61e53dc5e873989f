"""What the markup of calls written as text does to a verdict."""

from dataclasses import replace
from typing import Any, Final, final

from ..config import Config
from ..grammar.repairs import RepairKind
from ..providers.deltas import End
from ..result import Problem, ProblemKind, Repair, Result, Status
from ..scan.call_formats.pieces import NOT_JSON
from ..scan.call_formats.search import holds_call, is_inside_call
from . import problems
from .problems import rejected

_OPTION_IS_OFF: Final = (
    "The model wrote a tool call as text, and such calls are read only with text_calls=True."
)
_NO_TOOLS: Final = (
    "The JSON is only a piece of a tool call that the model wrote as text. "
    "Such calls are read with tools=... and text_calls=True."
)
_LEFT_UNREAD: Final = (ProblemKind.LIMIT, ProblemKind.BLOCKED)


@final
class Markup:
    """What was noticed in the text around one call's arguments."""

    def __init__(self, start: int) -> None:
        self.start: Final = start
        self.end: int | None = None  # None until the reader has come to the end of the call
        self.is_named = False
        self.is_cut = False
        self.fault = ""  # why it cannot be read
        self.guesses: list[RepairKind] = []


def markup_problems(markup: Markup, end: End, text: str) -> list[Problem]:
    """Why this markup rules its call, or its turn, out."""
    if markup.fault:
        message = f"Cannot read a tool call that is written as text: {markup.fault}."
        return [Problem(ProblemKind.SYNTAX, message)]
    return _cut_off(end, text) if markup.is_cut else []


def _cut_off(end: End, text: str) -> list[Problem]:
    return problems.cut_off(end, text, None, "in a tool call's markup", has_position=False)


def with_markup(arguments: Result[Any], markup: Markup, end: End, config: Config) -> Result[Any]:
    """The verdict on a call's arguments, once the markup around them is counted in."""
    text = arguments.text
    if markup.fault:
        return rejected(
            _without_symptoms(arguments, markup, end), markup_problems(markup, end, text)
        )
    if (markup.is_cut or markup.end is None) and arguments.cut_path is None:
        if markup.end is None and not arguments.ok:
            return arguments  # a guard stopped the call, and has given its reason
        return replace(rejected(arguments, _cut_off(end, text)), cut_path=())
    for kind in markup.guesses:
        guess = Repair(kind, len(text), (), True)
        status = Status.REPAIRED if arguments.ok else arguments.status
        arguments = replace(arguments, status=status, repairs=(*arguments.repairs, guess))
        if kind in config.refused:
            arguments = rejected(arguments, [problems.refused_repair(guess, config, text)])
    return arguments


def _without_symptoms(arguments: Result[Any], markup: Markup, end: End) -> Result[Any]:
    """Arguments that break off at a fault in the markup seem to have much else wrong with them."""
    symptoms = [ProblemKind.NO_JSON, ProblemKind.SCHEMA, ProblemKind.MULTIPLE_VALUES]
    if markup.fault != NOT_JSON:
        symptoms.append(ProblemKind.SYNTAX)
    if not end.is_cut:
        symptoms.append(ProblemKind.CUT_OFF)
    errors = tuple([error for error in arguments.errors if error.kind not in symptoms])
    cut_path = arguments.cut_path if end.is_cut else None
    return replace(arguments, errors=errors, repairs=(), cut_path=cut_path)


def with_unread_calls(result: Result[Any], end: End, config: Config) -> Result[Any]:
    """With `tools` but not `text_calls`: a reply that holds a call is not one without calls."""
    text, tools = result.text, config.tools or {}
    if not tools or any(error.kind in _LEFT_UNREAD for error in result.errors):
        return result
    is_plain_answer = result.status is Status.VALID and config.schema is not None
    if is_plain_answer and not any(name in text for name in tools):
        return result
    if not holds_call(text, end, config):
        return result
    return rejected(result, [Problem(ProblemKind.TEXT_CALL, _OPTION_IS_OFF)])


def pieces_of_calls(text: str, starts: list[int], config: Config) -> list[Problem]:
    """Without `tools`: the values at these offsets are no answer if one lies inside a call."""
    is_piece = len(starts) > 0 and is_inside_call(text, starts, config)
    return [Problem(ProblemKind.TEXT_CALL, _NO_TOOLS)] if is_piece else []
