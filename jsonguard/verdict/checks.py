"""Checks each candidate against the schema at most once, since a check runs the user's code."""

from typing import Any, final

from ..config import Config
from ..grammar.repairs import Path
from ..scan.candidates import Candidate
from ..schema.fit import Fit
from ..schema.salvage import without_items
from .findings import TextFindings


@final
class Checks:
    def __init__(self, evidence: TextFindings, config: Config) -> None:
        self._evidence = evidence
        self._config = config
        self._fits: dict[int, Fit] = {}  # by the candidate's offset

    def fit(self, candidate: Candidate) -> Fit:
        """The check of a candidate's whole value."""
        fit = self._evidence.fit or self._fits.get(candidate.start)
        if fit is None:
            source = None
            if candidate.is_closed() and candidate.repairs.is_empty():
                source = self._evidence.scan.text[candidate.start : candidate.end]
            fit = self._fits[candidate.start] = self.fit_part(candidate, candidate.value, source)
        return fit

    def fit_part(self, candidate: Candidate, data: Any, source: str | None = None) -> Fit:
        """The check of what was finished of a candidate."""
        skipped = self.skipped(candidate)
        if skipped:
            return self._config.fit(without_items(data, skipped))
        return self._config.fit(data, source)

    def skipped(self, candidate: Candidate) -> list[Path]:
        skipped = self._evidence.skipped
        return [] if skipped is None else skipped.get(candidate.start, [])
