"""Whether `...`, or a comment in place of entries, has left something out of an answer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..grammar.patterns import LazyPattern
from ..grammar.repairs import Path, RepairKind, RepairLog
from ..scan.candidates import Candidate
from ..schema.fit import Fit

if TYPE_CHECKING:
    from ..schema.base import Schema
    from ..schema.shape import Shape

_LIST_GOES_ON = LazyPattern(r"\s*+(?:[,，]\s*+(?:\Z|```|~~~)|[,，]?\s*+(?:\.\.\.|…))")
_IN_PLACE_OF_VALUES = LazyPattern(
    r"[ \t\r]*+[,，\n]\s*+(?:(?://\s*+)?(?:\.\.\.|…)|(?<=\n)//.*+\s*+(?:\Z|```|~~~))"
)


def first_omission(log: RepairLog, fit: Fit, schema: Schema | None) -> Path | None:
    """The first container of the fitted value that may lack entries, if there is any.

    `log` has the grammar's repairs, at the paths where the model wrote them. One is an ellipsis.
    """
    tally = log.tallies[RepairKind.ELLIPSIS]
    for _, written in tally.places:
        path = fit.repaired_path(written)
        # A wrapper that was taken off has no place in the schema, and may have held anything.
        is_kept = fit.written_path(path) == written
        if schema is None or not is_kept or not _is_full(fit.data, path, schema.layout):
            return path
    return () if tally.count > len(tally.places) else None


def promises_more_items(candidate: Candidate, text: str) -> bool:
    """Whether a dangling comma, or any sign of left-out items, follows the value."""
    is_open = _LIST_GOES_ON.match(text, candidate.end) is not None
    return is_open or precedes_omission(candidate, text)


def precedes_omission(candidate: Candidate, text: str) -> bool:
    """Whether an ellipsis, or a comment that ends the row, stands where the next value would."""
    return _IN_PLACE_OF_VALUES.match(text, candidate.end) is not None


def _is_full(value: Any, path: Path, layout: Shape) -> bool:
    """Whether the schema has room for nothing more in the container at `path`."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return False
    if not isinstance(value, (dict, list)):
        return False
    return all(
        len(value) >= branch.max_items
        if isinstance(value, list)
        else bool(branch.properties) and branch.properties <= value.keys()
        for branch in layout.at(path).branches_for(value)
    )
