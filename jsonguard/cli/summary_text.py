"""The summary of a batch, as it is printed at the end."""

from collections import Counter
from typing import Any

from ..batch.summary import Summary, commonest_first, commonest_values, percent
from ..excerpts import printable

_BAR_WIDTH = 20
_LINES_A_SECTION = 10
_GROUPS_SHOWN = 20
_VALUES_SHOWN = 3
_IDS_SHOWN = 10
_NAME_CHARS = 48
_ODD_IDS = {
    "missing": "Missing from the results, and so written unchanged",
    "repeated": "Repeated in the results",
    "repeated_requests": "Repeated in the requests",
    "unrequested": "Not among the requests",
}


def summary_text(summary: Summary, is_unicode: bool) -> str:
    """Bar charts of the counts, then the failures, the groups and the requests to send again."""
    skipped = f", and {summary.skipped:,} skipped as no generation" if summary.skipped else ""
    sections = [
        [f"{summary.rows:,} row{'' if summary.rows == 1 else 's'}{skipped}"],
        *_charts(summary),
        _failures(summary),
        _groups(summary),
        _resubmission(summary.resubmission) if summary.resubmission else [],
    ]
    if summary.first_rejection:
        sections.append([f"The first rejection is {summary.first_rejection}"])
    if summary.unreadable:
        causes = (f"  {printable(name)}: {cause}" for name, cause in summary.unreadable.items())
        sections.append(["These inputs could not be read to their end", *causes])
    text = "\n\n".join("\n".join(lines) for lines in sections if lines)
    return text if is_unicode else text.replace("█", "#").replace("×", "x")


def _charts(summary: Summary) -> list[list[str]]:
    counts: dict[str, Counter[str]] = {
        "Statuses": summary.statuses,
        "Endings": summary.endings,
        "Commonest repairs": summary.repairs,
        "Guesses in accepted rows": summary.guesses,
        "Warnings": summary.warnings,
    }
    shown = {title: commonest_first(found)[:_LINES_A_SECTION] for title, found in counts.items()}
    width = max((len(name) for entries in shown.values() for name, _ in entries), default=0)

    def line(name: str, rows: int) -> str:
        bar = "█" * max(1, round(rows / summary.rows * _BAR_WIDTH))
        return f"  {name:<{width}}  {bar:<{_BAR_WIDTH}} {percent(rows, summary.rows):>6}  {rows:,}"

    return [[title, *(line(*entry) for entry in found)] for title, found in shown.items() if found]


def _failures(summary: Summary) -> list[str]:
    failures = commonest_first(summary.failures)
    if not failures:
        return []
    lines, width = ["Why rows were rejected"], len(f"{failures[0][1]:,}")
    for failure, rows in failures[:_LINES_A_SECTION]:
        values = commonest_values(summary, failure)[:_VALUES_SHOWN]
        described = ", ".join([str(failure), *(f"{value} ×{count:,}" for value, count in values)])
        lines.append(f"  {rows:>{width},}  {described}")
    return lines + _more(len(failures) - _LINES_A_SECTION)


def _groups(summary: Summary) -> list[str]:
    if not summary.groups:
        return []
    statuses = [s for s in ("valid", "repaired", "partial", "rejected") if summary.statuses[s]]
    rows = [["Group", "rows", *statuses, "commonest failure"]]
    for name in sorted(
        sorted(summary.groups, key=lambda g: -summary.groups[g].rows)[:_GROUPS_SHOWN]
    ):
        group = summary.groups[name]
        shares = [percent(group.statuses[status], group.rows) for status in statuses]
        worst = [f"{failure} ×{count:,}" for failure, count in commonest_first(group.failures)[:1]]
        rows.append(
            [f"  {printable(name, _NAME_CHARS)}", f"{group.rows:,}", *shares, "".join(worst)]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), failure]).rstrip()
        for name, *figures, failure in rows
    ]
    return lines + _more(len(summary.groups) - _GROUPS_SHOWN)


def _resubmission(found: dict[str, Any]) -> list[str]:
    lines = [f"Requests to send again: {found['written']:,}"]
    if found["not_worth_it"]:
        lines.append(f"  Left out, since they would fail again: {found['not_worth_it']:,}")
    for name, title in _ODD_IDS.items():
        if count := found[name]["count"]:
            ids = ", ".join(
                printable(each, _NAME_CHARS) for each in found[name]["ids"][:_IDS_SHOWN]
            )
            more = f" and {count - _IDS_SHOWN:,} more" if count > _IDS_SHOWN else ""
            lines.append(f"  {title}: {ids}{more}")
    return lines


def _more(count: int) -> list[str]:
    return [f"  {count:,} more are in --summary FILE"] if count > 0 else []
