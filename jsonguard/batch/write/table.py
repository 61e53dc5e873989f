"""Flattens reports into a table whose every column has one type.

The columns and their types are known only after the last row, so the rows wait in a temporary file.
"""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

from ...excerpts import dotted
from ...providers.base import as_text
from ..read.frames import import_pyarrow

# Each column's type when none of its cells is set.
_COLUMNS: dict[str, type] = {
    "row": int,
    "id": str,
    "file": str,
    "status": str,
    "ok": bool,
    "ending": str,
    "finish_reason": str,
    "error_kind": str,
    "error_path": str,
    "error_rule": str,
    "error": str,
    "repairs": str,
    "guessed": bool,
    "warnings": str,
    "model": str,
    "input_tokens": int,
    "output_tokens": int,
}
_VALUE = "value"
_MAX_VALUE_COLUMNS = 500  # models invent keys without end
_MAX_NAME_CHARS = 200
_EXACT_IN_A_FLOAT = 2**53
_EXACT_IN_A_COLUMN = 2**63
_ROW_GROUP_BYTES = 1 << 23

Row = dict[str, Any]


class _WideInt(int):
    """Marks a column that has an integer which a float would round."""


def table_row(report: dict[str, Any], file: str | None, model: Any) -> Row:
    """The cells of one report. Those that would be empty are left out."""
    row = {name: report[name] for name in ("row", "id", "status", "ok", "ending", "finish_reason")}
    row["file"], row["model"] = file, model
    row["guessed"] = any(repair["guess"] for repair in report["repairs"])
    for name in ("repairs", "warnings"):
        if report.get(name):
            row[name] = " ".join(dict.fromkeys(entry["kind"] for entry in report[name]))
    for error in report["errors"][:1]:
        row["error_kind"], row["error"] = error["kind"], error["message"]
        row["error_path"] = dotted(error["path"]) if error["path"] else None
        row["error_rule"] = error.get("keyword")
    if usage := report.get("usage"):
        row["input_tokens"], row["output_tokens"] = usage["input_tokens"], usage["output_tokens"]
    for name, cell in report.get("kept", {}).items():
        row[_kept_column(name)] = cell
    if isinstance(value := report["value"], dict):
        row.update({f"{_VALUE}.{name}": cell for name, cell in value.items()})
    elif value is not None:
        row[_VALUE] = value
    return row


class Table:
    """Gathers rows, then gives them back with every cell in its column's type."""

    def __init__(self, keep: Sequence[str]) -> None:
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._blocks = 0
        names = [*_COLUMNS, *map(_kept_column, keep)]
        self._seen: dict[str, set[type]] = {name: set() for name in names}
        self._max_columns = len(self._seen) + _MAX_VALUE_COLUMNS

    def close(self) -> None:
        """Remove the temporary file."""
        self._waiting.close()

    def add(self, rows: list[Row]) -> None:
        """Take the next rows."""
        for row in rows:
            if not row.keys() <= self._seen.keys():
                self._make_room_for(row)
            for name, cell in row.items():
                if cell is not None:
                    self._seen[name].add(_type_of(cell))
        pickle.dump(rows, self._waiting)
        self._blocks += 1

    def types(self) -> dict[str, type]:
        """Each column's type: bool, int, float, or str for text, JSON and any mixture."""
        return {
            name: _common_type(seen) if seen else _COLUMNS.get(name, str)
            for name, seen in self._seen.items()
        }

    def blocks(self) -> Iterator[list[list[Any]]]:
        """The rows from the start, a block at a time. A block is a list of columns."""
        types = self.types()
        self._waiting.seek(0)
        for _ in range(self._blocks):
            rows = pickle.load(self._waiting)
            yield [_as(kind, [row.get(name) for row in rows]) for name, kind in types.items()]

    def header(self) -> list[str]:
        """The names of the columns."""
        return [_as_text(name) for name in self._seen]

    def to_arrow(self) -> Any:
        """The whole table in memory, as a `pyarrow.Table`."""
        return import_pyarrow().Table.from_batches(self._record_batches(), self._arrow_schema())

    def write_parquet(self, file: IO[bytes]) -> None:
        """Write the table, in row groups that are large enough to read well."""
        arrow, schema = import_pyarrow(), self._arrow_schema()
        with import_pyarrow("pyarrow.parquet").ParquetWriter(file, schema) as writer:
            group, size = [], 0
            for batch in self._record_batches():
                group.append(batch)
                size += batch.nbytes
                if size >= _ROW_GROUP_BYTES:
                    writer.write_table(arrow.Table.from_batches(group))
                    group, size = [], 0
            if group:
                writer.write_table(arrow.Table.from_batches(group))

    def _arrow_schema(self) -> Any:
        names = {bool: "bool", int: "int64", float: "float64", str: "string"}
        types = [names[kind] for kind in self.types().values()]
        return import_pyarrow().schema(list(zip(self.header(), types, strict=True)))

    def _record_batches(self) -> Iterator[Any]:
        arrow, schema = import_pyarrow(), self._arrow_schema()
        return (arrow.record_batch(columns, schema=schema) for columns in self.blocks())

    def _make_room_for(self, row: Row) -> None:
        """Add the row's new columns. Fields that get none go into `value`, as one object."""
        rest = {}
        for name in [name for name in row if name not in self._seen]:
            is_full = len(self._seen) >= self._max_columns or len(name) > _MAX_NAME_CHARS
            if is_full and name != _VALUE:
                rest[name.removeprefix(f"{_VALUE}.")] = row.pop(name)
            else:
                self._seen[name] = set()
        if rest:
            row[_VALUE] = rest
            self._seen.setdefault(_VALUE, set())


def _kept_column(name: str) -> str:
    is_taken = name.lower() in _COLUMNS or name.lower().partition(".")[0] == _VALUE
    return f"input.{name}" if is_taken else name


def _type_of(cell: Any) -> type:
    kind = type(cell)
    if kind is int and not -_EXACT_IN_A_FLOAT <= cell <= _EXACT_IN_A_FLOAT:
        return _WideInt if -_EXACT_IN_A_COLUMN <= cell < _EXACT_IN_A_COLUMN else str
    return kind


def _common_type(seen: set[type]) -> type:
    if seen == {bool}:
        return bool
    return int if seen <= {int, _WideInt} else float if seen <= {int, float} else str


def _as(kind: type, cells: list[Any]) -> list[Any]:
    if kind is str:
        return [c if c is None or (type(c) is str and c.isascii()) else _as_text(c) for c in cells]
    return [cell if cell is None else float(cell) for cell in cells] if kind is float else cells


def _as_text(cell: Any) -> str:
    """Text stays as it is, and JSON values are written out. A lone surrogate has no UTF-8."""
    text = as_text(cell) if isinstance(cell, (str, int, float, list, dict)) else str(cell)
    return text.encode(errors="backslashreplace").decode()
