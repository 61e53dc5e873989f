"""What happened across a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..display import dotted
from ..report import FORMAT_VERSION
from ..result import ProblemKind, Result

# Models invent keys, so the distinct failing paths must be capped for memory to stay flat.
_MAX_PATHS = 1000
_COUNTS = ("statuses", "endings", "repairs", "errors", "schema_paths")


@dataclass
class Summary:
    """Counts of rows: a row counts once for each kind of repair, error or failing path in it."""

    statuses: Counter[str] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    schema_paths: Counter[str] = field(default_factory=Counter)
    first_rejection: str | None = None

    @property
    def rows(self) -> int:
        return self.statuses.total()

    def __add__(self, other: "Summary") -> "Summary":
        total = Summary(first_rejection=self.first_rejection or other.first_rejection)
        for name in _COUNTS:
            setattr(total, name, getattr(self, name) + getattr(other, name))
        if len(total.schema_paths) > _MAX_PATHS:
            total.schema_paths = Counter(dict(total.schema_paths.most_common(_MAX_PATHS)))
        return total

    def to_dict(self) -> dict[str, Any]:
        """The counts as JSON data, commonest first."""
        counts = {name: _commonest_first(getattr(self, name)) for name in _COUNTS}
        return {"format_version": FORMAT_VERSION, "rows": self.rows, **counts}


def count_row(summary: Summary, number: int, result: Result[Any]) -> None:
    summary.statuses[result.status.value] += 1
    summary.endings[result.ending.value] += 1
    if result.repairs:
        _count_once(summary.repairs, (repair.kind.value for repair in result.repairs))
    if result.errors:
        _count_once(summary.errors, (error.kind.value for error in result.errors))
        paths = (error.path for error in result.errors if error.kind is ProblemKind.SCHEMA)
        starred = (["*" if isinstance(step, int) else step for step in path] for path in paths)
        _count_once(summary.schema_paths, map(dotted, starred))
        if summary.first_rejection is None:
            summary.first_rejection = f"row {number}: {result.errors[0].message}"


def _count_once(counts: Counter[str], names: Iterable[str]) -> None:
    for name in sorted(set(names)):  # so that ties fall the same way in every run
        counts[name] += 1


def _commonest_first(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
