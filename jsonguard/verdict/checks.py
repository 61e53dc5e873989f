"""The checks of one text's values against the schema."""

from typing import Any, final

from ..grammar.repairs import Path
from ..options.config import Config
from ..scan.candidates import Candidate
from ..schema.fit import Fit
from .findings import TextFindings
from .salvage import without_items


@final
class SchemaChecks:
    """Checks each candidate against the schema once, since that runs the user's code."""

    def __init__(self, found: TextFindings, config: Config) -> None:
        self._found = found
        self._config = config
        self._fits: dict[tuple[int, int], Fit] = {}  # by the offset and the identity of a value

    def fit(self, candidate: Candidate) -> Fit:
        """The check of a candidate's whole value."""
        if self._config.schema is None and self._found.skipped is None:
            return Fit(candidate.value, candidate.value)
        key = candidate.start, id(candidate.value)
        fit = self._found.fit or self._fits.get(key)
        if fit is None:
            source = None
            is_as_written = candidate.repairs.is_empty() and self._found.scan.edited is None
            if is_as_written and candidate.is_closed():
                source = self._found.scan.text[candidate.start : candidate.end]
            fit = self._fits[key] = self.fit_part(candidate, candidate.value, source)
        return fit

    def fit_part(self, candidate: Candidate, data: Any, source: str | None = None) -> Fit:
        """The check of what was finished of a candidate."""
        skipped = self.skipped(candidate)
        text = source or self._found.scan.text[candidate.start : candidate.end]
        if skipped:
            return self._config.fit(without_items(data, skipped), None, text)
        return self._config.fit(data, source, text)

    def fit_together(self, items: list[Candidate]) -> Fit:
        """The check of several candidates as the items of one list."""
        text = self._found.scan.text[items[0].start : items[-1].end]
        return self._config.fit([item.value for item in items], None, text)

    def skipped(self, candidate: Candidate) -> list[Path]:
        skipped = self._found.skipped
        return [] if skipped is None else skipped.get(candidate.start, [])
