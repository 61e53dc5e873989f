"""The verdict on each tool call, on a turn's calls together, and on calls left in its text."""

from dataclasses import replace

from ..ending import Ending
from ..grammar.repairs import RepairKind, RepairLog
from ..grammar.values import same
from ..options.config import Config
from ..providers.deltas import End
from ..result import Problem, ProblemKind, ToolCall
from ..scan.markers import is_inside_call
from ..scan.segments import NOT_JSON, Markup
from .answer import judge_answer
from .arguments import add_repair, judge_arguments
from .findings import CallFindings, Findings, TextFindings
from .left_arguments import reject_calls_that_lack_them
from .verdict import MAX_PROBLEMS, Verdict
from .wording import CutPlace, Wording

_NORMAL_END = End(Ending.STOP)
_LEFT_UNREAD = (ProblemKind.LIMIT, ProblemKind.BLOCKED)


def judge_calls(findings: Findings, config: Config) -> Verdict:
    """With `tools`, the answer is all the calls. Without, it is the only one."""
    verdicts = [judge_call(call, findings.end, config) for call in findings.calls]
    if verdicts and findings.words is not None and findings.calls[0].markup is None:
        reject_calls_that_lack_them(verdicts, findings.words)
    calls = tuple(
        ToolCall(call.id, call.name, verdict.result())
        for call, verdict in zip(findings.calls, verdicts, strict=True)
    )
    whole = Verdict(findings.text, findings.end, config)
    stop_problems = whole.wording.stop(findings.stop)
    if config.tools is None and len(calls) == 1 and not stop_problems:
        if not _has_other_answer(findings, verdicts[0], config):
            whole = verdicts[0]
            whole.tool_calls = calls
            return whole
        stop_problems = [whole.wording.answer_beside_call()]
    whole.tool_calls, whole.value = calls, list(calls)
    whole.data = [call.result.data for call in calls]
    whole.errors = whole.wording.ending() or stop_problems or _errors_of(calls, whole)
    if not (calls or whole.errors or findings.record.has_other_output):
        # An agent would take a turn with no call for the end of its work.
        if not findings.has_reply:
            whole.reject(whole.wording.empty_turn())
        elif findings.end.announces_calls:
            whole.reject(whole.wording.lost_call())
    cuts = [(n, *c.result.cut_path) for n, c in enumerate(calls) if c.result.cut_path is not None]
    whole.cut_path = cuts[0] if cuts else None
    repairs = [replace(r, path=(n, *r.path)) for n, c in enumerate(calls) for r in c.result.repairs]
    whole.other_repairs = tuple(repairs[:MAX_PROBLEMS])  # each call's own result has the rest
    if findings.has_copies:
        add_repair(whole, RepairKind.DUPLICATE_VALUE)
    return whole


def judge_finished_call(call: CallFindings, config: Config) -> Verdict:
    """The verdict on a call that is closed, and that the model went on from."""
    verdict = judge_arguments(call, _NORMAL_END)
    _check_name(verdict, call, config)
    return verdict


def judge_call(call: CallFindings, end: End, config: Config) -> Verdict:
    """The verdict on one call of a turn that ended in this way."""
    is_ruled_out = bool(Wording(config, "", end).ending())
    doubt = None if call.markup is not None else _reason_to_distrust(call, end, is_ruled_out)
    # Whatever cut the turn did not cut a closed call that more was written after.
    is_over = _is_closed(call.arguments) and not (call.is_last or doubt or is_ruled_out)
    early = call.early_verdict if is_over else None
    verdict = early or judge_arguments(call, _NORMAL_END if is_over else end)
    verdict.end = end
    if call.markup is not None:
        _apply_markup(verdict, call.markup)
    if call.is_last and end.ending is Ending.TOKEN_LIMIT:
        # Servers and SDKs close the arguments of a cut call, so looking closed proves nothing.
        _reject_as_cut(verdict, verdict.wording.cut_off(CutPlace.IN_LAST_CALL))
    if doubt is not None:
        _reject_as_cut(verdict, [doubt])
    if early is None:
        _check_name(verdict, call, config)
    if call.is_repeat:
        verdict.reject(verdict.wording.repeated_call())
    return verdict


def reject_calls_in_text(verdict: Verdict, findings: Findings, config: Config) -> None:
    """A text that holds a call, or a piece of one, which gave no `ToolCall` is no answer."""
    if findings.stray_markup is not None:
        problems = _markup_problems(findings.stray_markup, verdict.wording)
        is_unread = any(error.kind in _LEFT_UNREAD for error in verdict.errors)
        if problems and not (is_unread or verdict.wording.ending()):
            others = [error for error in verdict.errors if error.kind is not ProblemKind.NO_JSON]
            verdict.errors = problems + others
    elif config.tools is None and not (findings.calls or verdict.errors):
        starts = list(verdict.starts)
        if starts and is_inside_call(verdict.text, starts):
            verdict.reject(verdict.wording.piece_of_call())


def _errors_of(calls: tuple[ToolCall, ...], whole: Verdict) -> list[Problem]:
    wording, end, tools = whole.wording, whole.end, whole.config.tools
    errors = [
        wording.in_call(error, number, call.name)
        for number, call in enumerate(calls)
        for error in call.result.errors
    ]
    if tools is not None and end.ending is Ending.ABORTED and errors:
        return errors  # They say why the turn was stopped, which a cut would only hide.
    if tools is None:
        errors.append(wording.multiple_calls(len(calls)))
    elif end.is_cut and not any(error.kind is ProblemKind.CUT_OFF for error in errors):
        # Only a normal end shows that the list of calls is complete.
        errors[:0] = wording.cut_off(CutPlace.AMONG_CALLS if calls else CutPlace.BEFORE_CALLS)
    elif not calls and end.is_not_over:
        errors.append(wording.not_over())
    return errors


def _has_other_answer(findings: Findings, call: Verdict, config: Config) -> bool:
    """Whether the text answers too, or tries to, so that the one call cannot stand for it."""
    words = findings.words
    if words is None or not words.scan.candidates:
        return False
    answer = judge_answer(words, _NORMAL_END, config)
    if answer.ok:
        return not same(answer.data, call.data)
    return any(one.has_quotes and one.placement.starts_line for one in words.scan.candidates)


def _check_name(verdict: Verdict, call: CallFindings, config: Config) -> None:
    for kind in call.repairs:
        add_repair(verdict, kind)
    if config.tools is None:
        return
    if not call.is_offered:
        verdict.reject(verdict.wording.unknown_tool(call.name, config.tools))
    elif verdict.ok and not isinstance(verdict.data, dict):
        verdict.reject(verdict.wording.arguments_not_an_object())


def _reason_to_distrust(call: CallFindings, end: End, is_ruled_out: bool) -> Problem | None:
    """Why the arguments cannot be trusted even if they are closed."""
    wording = Wording(call.config, call.arguments.text)
    if call.is_incomplete:
        return wording.incomplete_call()
    if not call.is_unproven or end.ending is Ending.STOP or is_ruled_out:
        return None
    # The last call before a token limit is rejected anyway, with that as the cause.
    return None if call.is_last and end.ending is Ending.TOKEN_LIMIT else wording.unproven_call()


def _is_closed(arguments: TextFindings) -> bool:
    candidates = arguments.scan.candidates
    if arguments.stop is not None or any(candidate.is_cut() for candidate in candidates):
        return False
    return any(candidate.is_closed() for candidate in candidates)


def _reject_as_cut(verdict: Verdict, reasons: list[Problem]) -> None:
    """The arguments count as cut, however whole they look."""
    if verdict.cut_path is None:
        verdict.cut_path = ()
        verdict.reject(*reasons)


def _markup_problems(markup: Markup, wording: Wording) -> list[Problem]:
    if markup.doubt:
        return [wording.unmade_call(markup.doubt)]
    if markup.fault:
        return [wording.unreadable_markup(markup.fault)]
    return wording.cut_off(CutPlace.IN_MARKUP) if markup.is_cut else []


def _apply_markup(verdict: Verdict, markup: Markup) -> None:
    """Add what the markup around a written call showed: a fault, a cut, a doubt or guesses."""
    wording = verdict.wording
    if markup.fault:
        _drop_follow_on_errors(verdict, markup)
        verdict.reject(wording.unreadable_markup(markup.fault))
    elif (markup.is_cut or markup.end is None) and verdict.cut_path is None:
        # With no end and an error, a guard stopped the call and has given its reason.
        if markup.end is not None or verdict.ok:
            _reject_as_cut(verdict, wording.cut_off(CutPlace.IN_MARKUP))
    elif markup.doubt:
        verdict.reject(wording.unmade_call(markup.doubt))
    else:
        for kind in markup.guesses:
            add_repair(verdict, kind, len(verdict.text))


def _drop_follow_on_errors(verdict: Verdict, markup: Markup) -> None:
    """Arguments that break off at a fault in the markup seem to have much else wrong with them."""
    follow_on = [ProblemKind.NO_JSON, ProblemKind.SCHEMA, ProblemKind.MULTIPLE_VALUES]
    if markup.fault != NOT_JSON:
        follow_on.append(ProblemKind.SYNTAX)
    if not verdict.end.is_cut:
        follow_on.append(ProblemKind.CUT_OFF)
        verdict.cut_path = None
    verdict.errors = [error for error in verdict.errors if error.kind not in follow_on]
    verdict.log = RepairLog()
