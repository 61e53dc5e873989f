"""Which of the candidates in a text is the answer.

The steps, in order: leave out what reads as prose (`placement.py`), join values that can only be
one list, leave out echoed templates (`templates.py`), keep the best ranked, drop repeats, and apply
the `multiple` option to what is left.
"""

import json
from typing import Any

from ..config import Config
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..scan.candidates import Candidate
from ..schema.fit import Fit
from ..schema.salvage import without_items
from ..schema.shape import type_of
from .findings import TextFindings
from .placement import Likelihood, contenders
from .templates import without_templates
from .verdict import Verdict


class SchemaChecks:
    """SchemaChecks each candidate against the schema once, since that runs the user's code."""

    def __init__(self, found: TextFindings, config: Config) -> None:
        self._found = found
        self._config = config
        self._fits: dict[int, Fit] = {}  # by the candidate's offset

    def fit(self, candidate: Candidate) -> Fit:
        """The check of a candidate's whole value."""
        fit = self._found.fit or self._fits.get(candidate.start)
        if fit is None:
            source = None
            if candidate.is_closed() and candidate.repairs.is_empty():
                source = self._found.scan.text[candidate.start : candidate.end]
            fit = self._fits[candidate.start] = self.fit_part(candidate, candidate.value, source)
        return fit

    def fit_part(self, candidate: Candidate, data: Any, source: str | None = None) -> Fit:
        """The check of what was finished of a candidate."""
        skipped = self.skipped(candidate)
        if skipped:
            return self._config.fit(without_items(data, skipped))
        return self._config.fit(data, source)

    def skipped(self, candidate: Candidate) -> list[Path]:
        skipped = self._found.skipped
        return [] if skipped is None else skipped.get(candidate.start, [])


def select(
    candidates: list[Candidate], text: str, checks: SchemaChecks, verdict: Verdict
) -> tuple[list[Candidate], Fit | None]:
    repairs, config = verdict.log, verdict.config
    likely, likelihood = contenders(candidates, text)
    _note_unused(repairs, candidates, likely, RepairKind.PROSE)
    if likely and likelihood is Likelihood.ASIDE:
        repairs.add(RepairKind.INLINE_VALUE, likely[0].start)
    if len(likely) < 2:
        return likely, None

    joined = _as_one_list(likely, checks, config)
    if joined is not None:
        repairs.add(RepairKind.JOINED_VALUES, likely[0].start)
        return likely, joined
    # Where the caller takes several values, one that looks like a template may be one of them.
    are_items = config.multiple == "all" or _is_lone_item(likely[-1], checks)
    answers = likely if are_items else without_templates(likely, text)
    best = _best_ranked(answers, checks, config)
    _note_unused(repairs, likely, best, RepairKind.OUTRANKED_VALUE)
    chosen = _distinct(best[::-1] if config.multiple == "last" else best)
    _note_unused(repairs, best, chosen, RepairKind.DUPLICATE_VALUE)
    if config.multiple == "first" or config.multiple == "last":
        _note_unused(repairs, chosen, chosen[:1], RepairKind.MULTIPLE_VALUES)
        chosen = chosen[:1]
    elif config.multiple == "all" and len(chosen) > 1:
        repairs.add(RepairKind.MULTIPLE_VALUES, chosen[1].start)
    return chosen, None


def _as_one_list(candidates: list[Candidate], checks: SchemaChecks, config: Config) -> Fit | None:
    """The values as a list, if they stand side by side and only that fits the schema."""
    in_a_row = all(one.placement.follows_value for one in candidates[1:])
    if config.schema is None or not in_a_row or not all(one.is_closed() for one in candidates):
        return None
    if any(checks.fit(one).ok and not checks.fit(one).is_lone_item for one in candidates):
        return None
    fit = config.fit([one.value for one in candidates])
    return fit if fit.ok else None


def _best_ranked(rivals: list[Candidate], checks: SchemaChecks, config: Config) -> list[Candidate]:
    """One that fits the schema beats one that does not; then a fenced one beats a bare one."""
    # Values joined by commas are one list that lost its brackets: to pick one would drop the rest.
    is_list = any(one.placement.follows_value and one.placement.follows_comma for one in rivals)
    ranks = [
        # To pick one item of a list would drop the others too, so its fence does not count.
        (0, False)
        if _is_lone_item(one, checks)
        else (0 if is_list else _fitness(one, checks, config), one.placement.fenced)
        for one in rivals
    ]
    best = max(ranks)
    return [
        rival
        for rival, rank in zip(rivals, ranks, strict=True)
        # The model was cut while it wrote another answer, fenced or not.
        if rank == best or (rank[0] == best[0] and rival.is_cut() and rival.placement.stands_apart)
    ]


def _is_lone_item(candidate: Candidate, checks: SchemaChecks) -> bool:
    return candidate.is_closed() and checks.fit(candidate).is_lone_item


def _fitness(candidate: Candidate, checks: SchemaChecks, config: Config) -> int:
    """3 if it fits or still may, 2 if once reshaped, 1 if once bad items are skipped, else 0."""
    if config.schema is None:
        return 3
    if not candidate.is_closed():
        if type_of(candidate.value) in config.schema.shape.types:
            return 3
        return 2 if candidate.is_cut() and candidate.has_quotes and not candidate.is_scalar() else 0
    if not checks.fit(candidate).ok:
        return 0
    if checks.skipped(candidate):
        return 1
    return 2 if checks.fit(candidate).is_reshaped and config.multiple != "all" else 3


def _distinct(rivals: list[Candidate]) -> list[Candidate]:
    """The first of each group of identical values. One that is cut or broken equals no other."""
    if len(rivals) == 1:
        return rivals
    firsts: dict[object, Candidate] = {}
    for rival in rivals:
        key: object = json.dumps(rival.value, sort_keys=True) if rival.is_closed() else rival
        firsts.setdefault(key, rival)
    return list(firsts.values())


def _note_unused(
    repairs: RepairLog, found: list[Candidate], used: list[Candidate], kind: RepairKind
) -> None:
    if len(used) < len(found):
        kept = set(used)
        for candidate in found:
            if candidate not in kept:
                repairs.add(kind, candidate.start)
