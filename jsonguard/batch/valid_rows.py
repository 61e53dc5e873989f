"""A shortcut to the report of the usual row, whose field is a valid JSON object that fits.

Such a row needs no turn and no `Result`. Its report differs from that of an earlier such row only
in its number, id and value. Any doubt leaves the row to `RowJudge`, and a property test checks that
the two agree.
"""

from collections.abc import Iterable
from typing import Any

from ..grammar.valid import decode_valid
from .read.fields import usual_keys
from .rows import InputRow, JudgedAnswer, OpenedRow, RowJudge, decoded

NumberedRow = tuple[int, InputRow]


def pick_out_valid(
    rows: Iterable[NumberedRow], judge: RowJudge
) -> tuple[list[JudgedAnswer], list[NumberedRow]]:
    """The answers of the rows that can take the shortcut, and the other rows."""
    if not _applies(judge):
        return [], list(rows)
    answers, others = [], []
    # For a row's keys and finish reasons, the report of the first such row if it was valid.
    first_reports: dict[tuple[Any, ...], dict[str, Any] | None] = {}
    for number, input_row in rows:
        record, value = _record_and_value(input_row, judge)
        first = None
        if value is not None:
            usual = usual_keys(keys := tuple(record))
            may_have_reason = usual.reasons or usual.metadata or judge.fields.reason
            kind = (keys, *judge.reasons([record], None)) if may_have_reason else keys
            if kind not in first_reports:
                first_reports[kind] = _valid_report(judge.open(input_row))
            first = first_reports[kind]
        if first is None:
            others.append((number, input_row))
            continue
        report = first.copy()
        report["row"], report["id"], report["value"] = number, judge.id_of(record), value
        report["repairs"], report["errors"], report["tool_calls"] = [], [], []
        answers.append(JudgedAnswer(OpenedRow(number, input_row[0], record, judge), report))
    return answers, others


def _applies(judge: RowJudge) -> bool:
    """False if the user's own code must see each answer, or the value is not the JSON."""
    config = judge.guard._config
    is_plain = config.schema is None or not config.schema.makes_objects
    has_one_value = config.wants_one_value and judge.fields.answer is not None
    return is_plain and has_one_value and config.on_result is None


def _record_and_value(input_row: InputRow, judge: RowJudge) -> tuple[Any, Any]:
    """The decoded row and the object in its field, or None twice if there is any doubt."""
    config, (_, given, guard_arguments) = judge.guard._config, input_row
    try:
        record = decoded(given)
        text = record.get(judge.fields.answer) if isinstance(record, dict) else None
        # A `<` may be markup that has leaked into a value.
        if guard_arguments or type(text) is not str or len(text) > config.max_chars or "<" in text:
            return None, None
        value = decode_valid(text, config.grammar)
        if type(value) is not dict or not value or judge.finder.in_wrapper(value) is not None:
            return None, None
        fit = config.fit(value, text)
    except Exception:  # `RowJudge` meets it too, and reports it
        return None, None
    return (record, value) if fit.ok and fit.value is value and not fit.repairs else (None, None)


def _valid_report(row: OpenedRow) -> dict[str, Any] | None:
    if row.earlier or row.log:
        return None  # more of such a row goes into its report
    report = row.verdicts()[0].report
    return report if report["status"] == "valid" and "text" not in report else None
