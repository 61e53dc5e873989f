"""A shortcut to the report of the usual row, whose field is a valid JSON object that fits.

Such a row needs no turn and no `Result`. Its report differs from that of the last such row only in
its number, id and value. Any doubt leaves the row to `RowJudge`, and a property test checks that
the two agree.
"""

from math import isinf
from typing import Any

from ..grammar.valid import decode_valid
from ..schema.floats import largest_float
from .read.logs import log_format_of
from .rows import RowJudge, decoded, is_report


class ValidRows:
    """The shortcut for one block of rows."""

    def __init__(self, judge: RowJudge) -> None:
        self._judge = judge
        self._field = judge.fields.answer
        self._config = judge.guard._config
        # For a row's keys and finish reasons, the report of the first such row if it was valid.
        self._first_reports: dict[tuple[Any, ...], dict[str, Any] | None] = {}

    @staticmethod
    def suits(judge: RowJudge) -> bool:
        """False if the user's own code must see each answer, or the value is not the JSON."""
        config = judge.guard._config
        is_plain = config.schema is None or not config.schema.makes_objects
        has_one_value = config.wants_one_value and judge.fields.answer is not None
        return is_plain and has_one_value and config.on_result is None

    def report(self, number: int, row: Any) -> dict[str, Any] | None:
        """The row's report, or None if it must go the long way."""
        judge = self._judge
        try:
            record = decoded(row)
            value = self._value_of(record.get(self._field)) if isinstance(record, dict) else None
        except Exception:  # the long way meets it too, and reports it
            return None
        if value is None:
            return None
        like = (*record, tuple(judge.reasons([record], None)))
        if like not in self._first_reports:
            self._first_reports[like] = self._first_report(row, record)
        if (first := self._first_reports[like]) is None:
            return None
        report = first.copy()
        report["row"], report["id"], report["value"] = number, judge.id_of(record), value
        report["repairs"], report["errors"], report["tool_calls"] = [], [], []
        return report

    def _value_of(self, text: Any) -> Any:
        config = self._config
        # Markup may have leaked into a value.
        if type(text) is not str or len(text) > config.max_chars or "<" in text:
            return None
        value = decode_valid(text, config.grammar)
        if type(value) is not dict or not value or self._judge.finder.in_wrapper(value) is not None:
            return None
        if config.repair == "none" and isinf(largest_float(value)):
            return None  # a report cannot hold it as it was read
        fit = config.fit(value, text)
        return value if fit.ok and fit.value is value and not fit.repairs else None

    def _first_report(self, row: Any, record: dict[Any, Any]) -> dict[str, Any] | None:
        if is_report(record) or log_format_of(record):
            return None
        (judged,) = self._judge.verdicts(self._judge.open(row))
        report = {"row": None, "id": None, **judged.result.to_dict()}
        return report if report["status"] == "valid" and "text" not in report else None
