"""All that is done for one block of rows. It runs in the worker, which leaves the writer little."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..result import plain_value
from .blocks import Block
from .read.fields import MISSING, describe_fields, lookup, usual_model
from .rows import RowParser, Verdict
from .summary import Summary, summarise
from .write.outputs import json_line, report_lines
from .write.resubmit import Outcome, outcome_of
from .write.table import Row, table_row


class FieldSearch(NamedTuple):
    """Whether the rows so far have the fields that the caller named."""

    found: frozenset[str] = frozenset()
    instead: str | None = None  # what the first row that should have had them has

    def joined(self, later: "FieldSearch") -> "FieldSearch":
        """The outcome over these rows and later ones."""
        return FieldSearch(self.found | later.found, self.instead or later.instead)


class Done(NamedTuple):
    """What one block gives. Parts that nobody asked for are empty."""

    reports: list[dict[str, Any]]
    output: bytes
    rejects: bytes
    table_rows: list[Row]
    outcomes: list[Outcome]
    summary: Summary
    fields: FieldSearch
    is_last: bool


@dataclass(frozen=True)
class Work:
    """How rows are judged, and which outputs are wanted."""

    parser: RowParser
    keep: Sequence[str] = ()
    group_by: str | None = None
    wants: frozenset[str] = frozenset()  # of: reports, lines, values, rejects, table, outcomes

    def __call__(self, block: Block) -> Done:
        parser, wants = self.parser, self.wants
        verdicts = [parser(row) for _, row in block.rows]
        reports = [
            {"row": number, "id": verdict.id, **verdict.result.to_dict()}
            for number, verdict in enumerate(verdicts, block.first_number)
        ]
        rows = list(zip((file for file, _ in block.rows), verdicts, reports, strict=True))
        if self.keep or self.group_by is not None:
            for row in rows:
                self._add_fields(*row)
        output = report_lines(reports) if "lines" in wants else b""
        if "values" in wants:
            kept = (verdict for _, verdict, report in rows if report["status"] != "rejected")
            output = b"".join(json_line(plain_value(verdict.result)) for verdict in kept)
        return Done(
            reports if "reports" in wants else [],
            output,
            b"".join(_reject_line(*row) for row in rows) if "rejects" in wants else b"",
            [_table_row(*row) for row in rows] if "table" in wants else [],
            list(filter(None, map(outcome_of, verdicts))) if "outcomes" in wants else [],
            summarise(reports, quotes_values=parser.quotes_model_text),
            self._search_fields(verdicts),
            block.is_last,
        )

    def named_fields(self) -> list[str]:
        """The fields that some row must have. `file` and `model` need not come from a row."""
        parser = self.parser
        grouping = None if self.group_by in ("file", "model") else self.group_by
        kept = [name for name in self.keep if name != "model"]
        names = [parser.field, parser.id_field, parser.finish_reason_field, grouping, *kept]
        return [name for name in names if name is not None]

    def missing_fields(self, search: FieldSearch) -> str | None:
        """A complaint about the named fields that no row has, if there are any."""
        missing = [repr(name) for name in self.named_fields() if name not in search.found]
        if not missing or search.instead is None:
            return None
        return f"no row has the field {' or '.join(missing)}. {search.instead}"

    def _search_fields(self, verdicts: list[Verdict]) -> FieldSearch:
        found = frozenset(
            name
            for name in self.named_fields()
            if any(_cell(verdict, name) is not MISSING for verdict in verdicts)
        )
        # A failed request or an unreadable line cannot be expected to have any field.
        complete = (verdict.record for verdict in verdicts if verdict.is_complete_row)
        return FieldSearch(found, next(map(_describe_first, complete), None))

    def _add_fields(self, file: str | None, verdict: Verdict, report: dict[str, Any]) -> None:
        def cell(name: str) -> Any:
            if (found := _cell(verdict, name)) is not MISSING:
                return found
            return {"file": file, "model": _model(verdict, report)}.get(name)

        if self.keep:
            report["kept"] = {name: cell(name) for name in self.keep}
        if self.group_by is not None:
            report["group"] = cell(self.group_by)


def _cell(verdict: Verdict, name: str) -> Any:
    """A field of the row, or of the earlier report that the row was taken from."""
    found = lookup(verdict.record, name)
    return lookup(verdict.report, name) if found is MISSING and verdict.report else found


def _describe_first(record: Any) -> str:
    cells = record.values() if isinstance(record, dict) else []
    holds_rows = any(isinstance(cell, (list, dict)) for cell in cells)
    hint = " If one of them holds the rows, name it with --rows-at." if holds_rows else ""
    return f"As for the first row, {describe_fields(record)}.{hint}"


def _model(verdict: Verdict, report: dict[str, Any]) -> Any:
    return report.get("model") or usual_model(verdict.record)


def _table_row(file: str | None, verdict: Verdict, report: dict[str, Any]) -> Row:
    return table_row(report, file, _model(verdict, report))


def _reject_line(_file: str | None, verdict: Verdict, report: dict[str, Any]) -> bytes:
    return json_line({**report, "input": verdict.record}) if report["status"] == "rejected" else b""
