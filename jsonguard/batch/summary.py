"""What happened across a run, counted from its reports in bounded memory."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ..excerpts import dotted, printable
from ..providers.base import as_text
from ..result import FORMAT_VERSION, Result

K = TypeVar("K")

NO_GROUP = "(none)"
OTHER_GROUPS = "(other)"

# Models invent keys and values without end, so all that is counted by their words has a limit.
_MAX_PATHS = 1000
_MAX_VALUES = 100
_MAX_GROUPS = 200
_VALUES_REPORTED = 5
_VALUE_CHARS = 60
_MESSAGE_CHARS = 120
_REPORT_KEYS = frozenset(["format_version", "status", "ending", "repairs", "errors"])
_COUNTS = ("statuses", "endings", "repairs", "errors", "schema_paths", "guesses", "warnings")


class FailureGroup(NamedTuple):
    """Like errors: a schema's rule at a path, or any other kind of error."""

    path: str | None  # with `*` for each index
    rule: str

    def __str__(self) -> str:
        return self.rule if self.path is None else f"{self.path}: {self.rule}"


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
    failures: Counter[FailureGroup] = field(default_factory=Counter)
    bad_values: dict[FailureGroup, Counter[str]] = field(default_factory=dict)
    groups: dict[str, Summary] = field(default_factory=dict)
    resubmission: dict[str, Any] | None = None
    guessed: int = 0  # the `ok` rows that rest on a guess
    skipped: int = 0  # a log's records that are no generation; they are not among the rows
    unreadable: dict[str, str] = field(default_factory=dict)  # each damaged input, with the cause

    @property
    def rows(self) -> int:
        """How many rows were counted."""
        return self.statuses.total()

    @property
    def reject_rate(self) -> float:
        """The share of the rows that were rejected, from 0 to 1."""
        return self.statuses["rejected"] / self.rows if self.rows else 0.0

    def add(self, result: Result[Any] | dict[str, Any]) -> None:
        """Count one more result, or its stored report from any release.

        Such counts end up in logs, so they never hold bad values. They hold keys that the model
        chose only if the result's guard has `excerpts`.
        """
        report: dict[str, Any]
        if isinstance(result, Result):
            config = result.provenance.config
            excerpts = config is not None and config.excerpts
            report = {**result.to_dict(text=excerpts), "data": None}
        elif is_countable(result):
            report, excerpts = result, False
        else:
            raise TypeError(f"expected a Result or its report, not this {type(result).__name__}")
        _count(self, [{"row": self.rows + 1, **report}], excerpts)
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
        extras: dict[str, Any] = {"guessed": self.guessed, "skipped": self.skipped}
        extras |= {"unreadable": self.unreadable, "groups": groups}
        extras |= {"resubmission": self.resubmission}
        return {**summary, "failures": failures, **{k: v for k, v in extras.items() if v}}


def summarise(reports: Sequence[dict[str, Any]], *, excerpts: bool) -> Summary:
    """Count some reports: all together, and by their `group` where they have one.

    Only with `excerpts` does it keep bad values, and keys that the model chose.
    """
    summary = Summary()
    _count(summary, reports, excerpts)
    members = defaultdict(list)
    for report in reports:
        if "group" in report:
            members[group_name(report["group"])].append(report)
    for name, found in members.items():
        _count(summary.groups.setdefault(name, Summary()), found, excerpts)
    return summary


def is_countable(report: Any) -> bool:
    """Whether this has what every release's reports have."""
    return isinstance(report, dict) and report.keys() >= _REPORT_KEYS


def failure_of(error: dict[str, Any], excerpts: bool) -> FailureGroup:
    """The group of one of a report's errors. Older reports have no `safe_path` or `keyword`."""
    if error["kind"] != "schema":
        return FailureGroup(None, error["kind"])
    steps = error["path"] if excerpts else error.get("safe_path", error["path"])
    path = dotted(["*" if isinstance(step, int) else step for step in steps])
    return FailureGroup(path, error.get("keyword") or "schema")


def group_name(value: Any) -> str:
    """The name under which the rows with this value in the grouping field are counted."""
    return NO_GROUP if value is None or value == "" else as_text(value)[:1000]


def merge(total: Summary, part: Summary) -> None:
    """Add `part` to `total`, which shares nothing with it afterwards."""
    for name in (*_COUNTS, "failures"):
        getattr(total, name).update(getattr(part, name))
    total.guessed += part.guessed
    total.skipped += part.skipped
    total.unreadable |= part.unreadable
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


def commonest_values(summary: Summary, failure: FailureGroup) -> list[tuple[str, int]]:
    """The few commonest bad values of one group of failures."""
    return commonest_first(summary.bad_values.get(failure, Counter()))[:_VALUES_REPORTED]


def percent(count: int, total: int) -> str:
    """A share that never rounds to none or all when it is neither."""
    share = count / total if total else 0.0
    if count in (0, total) or 0.1 <= share <= 0.99:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _count(summary: Summary, reports: Sequence[dict[str, Any]], excerpts: bool) -> None:
    summary.statuses.update([report["status"] for report in reports])
    summary.endings.update([report["ending"] for report in reports])
    for report in reports:
        if repairs := report["repairs"]:
            _count_once(summary.repairs, [repair["kind"] for repair in repairs])
            if report["status"] != "rejected":  # a guess matters only in a value that is used
                guesses = [repair["kind"] for repair in repairs if repair["guess"]]
                _count_once(summary.guesses, guesses)
                summary.guessed += bool(guesses) and report["status"] != "partial"
        if warnings := report.get("warnings"):
            _count_once(summary.warnings, [warning["kind"] for warning in warnings])
        if report["errors"]:
            _count_errors(summary, report, excerpts)


def _count_errors(summary: Summary, report: dict[str, Any], excerpts: bool) -> None:
    errors = report["errors"]
    found = [(failure_of(error, excerpts), _cause(report, error, excerpts)) for error in errors]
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


def _cause(report: dict[str, Any], error: dict[str, Any], excerpts: bool) -> str | None:
    """What tells this error from others of its group, short and safe to print."""
    if error["kind"] == "provider":
        return printable(error["message"], _MESSAGE_CHARS) or None
    if error["kind"] in ("cut_off", "blocked"):
        return None if report["ending"] == "unknown" else str(report["ending"])
    if error["kind"] != "schema" or not excerpts or (value := report.get("data")) is None:
        return None
    for step in error["path"]:
        is_item = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if not (is_item or (isinstance(value, dict) and step in value)):
            return None
        value = value[step]
    if isinstance(value, dict):
        text = "{" + ", ".join(value) + "}"  # what is wrong with an object is mostly its keys
    elif isinstance(value, list):
        text = f"a list of {len(value):,}"
    else:
        text = f"'{value}'" if isinstance(value, str) else json.dumps(value)
    return printable(text, _VALUE_CHARS)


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
