"""A shortcut to the report of the usual row, whose field is a valid JSON object that fits.

Such a row needs no turn and no `Result`. Its report differs from that of the last such row only in
its number, id and value. Any doubt leaves the row to `RowJudge`, and a property test checks that
the two agree.
"""

from typing import Any

from ..grammar.valid import decode_valid
from ..grammar.values import copied, same
from .read.logs import log_format_of
from .rows import RowJudge, decoded, is_report


class ValidRows:
    """The shortcut for one block of rows."""

    def __init__(self, judge: RowJudge) -> None:
        self._judge = judge
        self._field = judge.fields.answer
        self._config = judge.guard._config
        self._by_reasons: dict[tuple[str, ...], dict[str, Any] | None] = {}

    @staticmethod
    def suits(judge: RowJudge) -> bool:
        """False if the user's own code must see each answer, or the value is not the JSON."""
        config = judge.guard._config
        is_plain = config.schema is None or not config.schema.makes_objects
        return is_plain and config.wants_one_value and config.on_result is None

    def report(self, number: int, row: Any) -> dict[str, Any] | None:
        """The row's report, or None if it must go the long way."""
        try:
            record = decoded(row)
            text = record.get(self._field) if isinstance(record, dict) and self._field else None
            value = self._value_of(text) if type(text) is str else None
        except Exception:  # the long way meets it too, and reports it
            return None
        if value is None or is_report(record) or log_format_of(record):
            return None
        reasons = tuple(self._judge.reasons([record], None))
        if reasons not in self._by_reasons:
            first = {"row": None, "id": None, **self._judge(row)[0].result.to_dict()}
            is_usual = first["status"] == "valid" and "text" not in first
            self._by_reasons[reasons] = first if is_usual else None
        if (shared := self._by_reasons[reasons]) is None:
            return None
        report = shared.copy()
        report["row"], report["id"], report["value"] = number, self._judge.id_of(record), value
        report["repairs"], report["errors"], report["tool_calls"] = [], [], []
        return report

    def _value_of(self, text: str) -> dict[str, Any] | None:
        config = self._config
        if len(text) > config.max_chars or "<" in text:  # markup may have leaked into a value
            return None
        value = decode_valid(text, config.grammar)
        if type(value) is not dict or not value or self._judge.finder.in_wrapper(value) is not None:
            return None
        fit = config.fit(value, text)
        # A number too large for a float is not reported as it was read.
        return value if fit.ok and not fit.repairs and same(value, copied(value, True)) else None
