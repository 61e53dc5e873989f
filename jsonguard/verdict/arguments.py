"""What a call's arguments must be beyond a good answer, since a call has effects.

They are one value, nothing beside it is dropped, and no markup has leaked into it.
"""

from ..grammar.patterns import LazyPattern
from ..grammar.repairs import GUESSES, Path, RepairKind
from ..grammar.values import same
from ..providers.deltas import End
from ..result import ProblemKind, Repair
from ..scan.candidates import Scan
from ..scan.markers import FENCE, SPECIAL_TOKEN
from .answer import judge_answer
from .findings import CallFindings
from .leaked_markup import find_leak, may_leak_into_arguments
from .verdict import Verdict

_WRAPPER_OR_WORD = LazyPattern(rf"\Anull|{FENCE.pattern}|{SPECIAL_TOKEN.pattern}|(?P<word>[^\W_])")


def judge_arguments(call: CallFindings, end: End) -> Verdict:
    """The verdict on the text of a call's arguments."""
    verdict = judge_answer(call.arguments, end, call.config)
    if call.is_free_text or verdict.cut_path is not None or call.arguments.stop is not None:
        return verdict
    is_whole = all(error.kind is ProblemKind.SCHEMA for error in verdict.errors)
    if is_whole and isinstance(verdict.data, dict) and may_leak_into_arguments(verdict.text):
        _take_out_markup(verdict)
    if verdict.ok and not verdict.log.is_empty():
        offset = _first_dropped(call.arguments.scan, verdict)
        if offset is not None:
            verdict.reject(verdict.wording.beside_arguments(offset))
    return verdict


def add_repair(verdict: Verdict, kind: RepairKind, offset: int = 0, path: Path = ()) -> None:
    """List a repair that was made outside the grammar and the schema, or refuse it."""
    repair = Repair(kind, offset, path, kind in GUESSES)
    verdict.other_repairs += (repair,)
    if kind in verdict.config.refused:
        verdict.reject(verdict.wording.refused_repair(repair))


def _take_out_markup(verdict: Verdict) -> None:
    config = verdict.config
    if config.repair == "none":
        return  # valid JSON is taken as it stands
    leak = find_leak(verdict.data, None if config.schema is None else config.schema.shape)
    if leak is None:
        return
    if leak.arguments is None:
        verdict.reject(verdict.wording.markup_in_arguments(leak.path))
        return
    fit = config.fit(leak.arguments)
    verdict.data, verdict.value = fit.data, fit.value
    verdict.errors = [verdict.wording.violation(one, 0, False) for one in fit.violations()]
    for kind, path in ((RepairKind.LEAKED_MARKUP, leak.path), *fit.repairs):
        add_repair(verdict, kind, path=path)


def _first_dropped(scan: Scan, verdict: Verdict) -> int | None:
    """The offset of the first thing beside the value that could mean something.

    Servers send `{}` or null beside the real arguments, or send these twice, which loses nothing.
    """
    start = verdict.starts[0]
    chosen = next((one.value for one in scan.candidates if one.start == start), None)
    spans = [(start, verdict.answer_end), *(scan.reasoning or ())]
    for one in scan.candidates:
        if one.is_closed() and (one.value == {} or same(one.value, chosen)):
            spans.append((one.start, one.end))
    at = 0
    for span_start, span_end in [*sorted(spans), (len(verdict.text), len(verdict.text))]:
        found = _WRAPPER_OR_WORD.finditer(verdict.text, at, max(at, span_start))
        if word := next((one for one in found if one["word"]), None):
            return word.start()
        at = max(at, span_end)
    return None
