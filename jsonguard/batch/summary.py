"""What happened across a run, counted from its reports in bounded memory."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..providers.base import as_text
from ..result import FORMAT_VERSION, Result
from .failures import Failure, bad_value, failure_of

K = TypeVar("K")

NO_GROUP = "(none)"
OTHER_GROUPS = "(other)"

# Models invent keys and values without end, so all that is counted by their words has a limit.
_MAX_PATHS = 1000
_MAX_VALUES = 100
_MAX_GROUPS = 200
_VALUES_REPORTED = 5
_COUNTS = ("statuses", "endings", "repairs", "errors", "schema_paths", "guesses", "warnings")


@dataclass
class Summary:
    """Counts of rows. A row counts once for each kind of repair, error or warning in it.

    docs/reports.md describes the fields.
    """

    statuses: Counter[str] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    schema_paths: Counter[str] = field(default_factory=Counter)
    first_rejection: str | None = None
    guesses: Counter[str] = field(default_factory=Counter)
    warnings: Counter[str] = field(default_factory=Counter)
    failures: Counter[Failure] = field(default_factory=Counter)
    bad_values: dict[Failure, Counter[str]] = field(default_factory=dict)
    groups: dict[str, Summary] = field(default_factory=dict)
    resubmission: dict[str, Any] | None = None

    @property
    def rows(self) -> int:
        """How many rows were counted."""
        return self.statuses.total()

    @property
    def reject_rate(self) -> float:
        """The share of the rows that were rejected, from 0 to 1."""
        return self.statuses["rejected"] / self.rows if self.rows else 0.0

    def add(self, result: Result[Any]) -> None:
        """Count one more result. No bad values are kept, since such counts end up in logs."""
        if not isinstance(result, Result):
            raise TypeError(f"expected a Result, not {type(result).__name__}")
        _count(self, [{"row": self.rows + 1, **result.to_dict()}], quotes_values=False)
        _forget_rarest(self)

    def __add__(self, other: Summary) -> Summary:
        total = Summary()
        merge(total, self)
        merge(total, other)
        return total

    def to_dict(self) -> dict[str, Any]:
        """The counts as JSON data, commonest first."""
        counts = {name: dict(commonest_first(getattr(self, name))[:_MAX_PATHS]) for name in _COUNTS}
        failures = [
            {**failure._asdict(), "rows": rows, "values": dict(commonest_values(self, failure))}
            for failure, rows in commonest_first(self.failures)[:_MAX_PATHS]
        ]
        summary = {"format_version": FORMAT_VERSION, "rows": self.rows, **counts}
        groups = {name: group.to_dict() for name, group in self.groups.items()}
        extras = {"groups": groups, "resubmission": self.resubmission}
        return {**summary, "failures": failures, **{k: v for k, v in extras.items() if v}}


def summarise(reports: Sequence[dict[str, Any]], *, quotes_values: bool = True) -> Summary:
    """Count some reports: all together, and by their `group` where they have one."""
    summary = Summary()
    _count(summary, reports, quotes_values)
    members = defaultdict(list)
    for report in reports:
        if "group" in report:
            members[group_name(report["group"])].append(report)
    for name, found in members.items():
        _count(summary.groups.setdefault(name, Summary()), found, quotes_values)
    return summary


def group_name(value: Any) -> str:
    """The name under which the rows with this value in the grouping field are counted."""
    return NO_GROUP if value is None or value == "" else as_text(value)[:1000]


def merge(total: Summary, part: Summary) -> None:
    """Add `part` to `total`, which shares nothing with it afterwards."""
    for name in (*_COUNTS, "failures"):
        getattr(total, name).update(getattr(part, name))
    total.first_rejection = total.first_rejection or part.first_rejection
    for failure, values in part.bad_values.items():
        total.bad_values.setdefault(failure, Counter()).update(values)
        _keep_commonest(total.bad_values[failure], _MAX_VALUES)
    _forget_rarest(total)
    for name, group in part.groups.items():
        has_room = name in total.groups or len(total.groups) < _MAX_GROUPS
        merge(total.groups.setdefault(name if has_room else OTHER_GROUPS, Summary()), group)


def commonest_first(counts: Counter[K]) -> list[tuple[K, int]]:
    """Like `most_common`, but ties fall the same way whatever the order of the rows."""
    return sorted(counts.items(), key=lambda item: (-item[1], str(item[0])))


def commonest_values(summary: Summary, failure: Failure) -> list[tuple[str, int]]:
    """The few commonest bad values of one group of failures."""
    return commonest_first(summary.bad_values.get(failure, Counter()))[:_VALUES_REPORTED]


def percent(count: int, total: int) -> str:
    """A share that never rounds to none or all when it is neither."""
    share = count / total if total else 0.0
    if count in (0, total) or 0.1 <= share <= 0.99:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _count(summary: Summary, reports: Sequence[dict[str, Any]], quotes_values: bool) -> None:
    summary.statuses.update([report["status"] for report in reports])
    summary.endings.update([report["ending"] for report in reports])
    for report in reports:
        if repairs := report["repairs"]:
            _count_once(summary.repairs, [repair["kind"] for repair in repairs])
            if report["status"] != "rejected":  # a guess matters only in a value that is used
                _count_once(summary.guesses, [each["kind"] for each in repairs if each["guess"]])
        if warnings := report.get("warnings"):
            _count_once(summary.warnings, [warning["kind"] for warning in warnings])
        if report["errors"]:
            _count_errors(summary, report, quotes_values)


def _count_errors(summary: Summary, report: dict[str, Any], quotes_values: bool) -> None:
    errors = report["errors"]
    found = [(failure_of(e), bad_value(report, e) if quotes_values else None) for e in errors]
    _count_once(summary.errors, [error["kind"] for error in errors])
    _count_once(summary.failures, [failure for failure, _ in found])
    _count_once(summary.schema_paths, [failure.path for failure, _ in found if failure.path])
    for failure, value in dict.fromkeys(found):
        if value is not None:
            if failure not in summary.bad_values:
                summary.bad_values[failure] = Counter()
            summary.bad_values[failure][value] += 1
    if summary.first_rejection is None:
        summary.first_rejection = f"row {report.get('row')}: {errors[0]['message']}"


def _count_once(counts: Counter[K], names: Iterable[K]) -> None:
    for name in dict.fromkeys(names):
        counts[name] += 1


def _forget_rarest(summary: Summary) -> None:
    _keep_commonest(summary.schema_paths, _MAX_PATHS)
    for failure in _keep_commonest(summary.failures, _MAX_PATHS):
        summary.bad_values.pop(failure, None)


def _keep_commonest(counts: Counter[K], limit: int) -> list[K]:
    """Drop all but the commonest entries, and return those dropped.

    It waits until there are twice too many, so that a new entry has time to become common.
    """
    rarest = [key for key, _ in counts.most_common()[limit:]] if len(counts) > 2 * limit else []
    for key in rarest:
        del counts[key]
    return rarest
