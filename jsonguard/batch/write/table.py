"""Flattens reports into a table, whose columns come from the schema or else from the values."""

import csv
import importlib
import io
import json
import pickle
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, TypeAlias

from ...excerpts import dotted
from ...guard import Guard
from ...providers.base import as_text
from ...schema.shape import Shape
from ..read.inputs import FORMATS, FileName, ending_of
from ..read.tables import import_extra, library_of
from ..rows import JudgedAnswer, RowJudge

# A name in `_ARROW_TYPES`, a list of the type of its items, or a dict of the types of its members.
ColumnType: TypeAlias = "str | list[ColumnType] | dict[str, ColumnType]"
TableRow: TypeAlias = dict[str, Any]
RowWriter: TypeAlias = Callable[[list[TableRow]], None]

_ARROW_TYPES = {
    "boolean": "bool",
    "integer": "int64",
    "number": "float64",
    "string": "string",
    "json": "string",
}
_VERDICT_COLUMNS: dict[str, ColumnType] = {
    "row": "integer",
    "id": "string",
    "sample": "integer",
    "file": "string",
    "status": "string",
    "ok": "boolean",
    "ending": "string",
    "finish_reason": "string",
    "error_kind": "string",
    "error_path": "string",
    "error_rule": "string",
    "error": "string",
    "repairs": "string",
    "guessed": "boolean",
    "warnings": "string",
    "model": "string",
    "input_tokens": "integer",
    "output_tokens": "integer",
}
_VALUE, _RAW_VALUE = "value", "raw_value"
_INFERRED = "inferred"  # the type of a column until all of its cells have been seen
_MAX_INFERRED_COLUMNS = 500  # models invent keys without end
_MAX_NAME_CHARS = 200
_MAX_NESTED_TYPES = 2000  # references can make a small schema stand for a huge tree
_EXACT_IN_A_FLOAT = 2**53
_EXACT_IN_AN_INTEGER = 2**63
_ROW_GROUP_BYTES = 1 << 23

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?")
# Control characters, and those that turn the direction of text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Columns:
    """The table's columns with their types, and the cells that a report has in them.

    When the schema gives the value's columns, ids and kept fields are text, so that all the files
    of a run have the same columns. A data frame is in one piece, so it keeps their types.
    """

    def __init__(self, judge: RowJudge, is_frame: bool = False) -> None:
        self._value_type = _value_type(judge.guard)
        input_type = _INFERRED if is_frame or self._value_type == "json" else "string"
        self.types = _VERDICT_COLUMNS | {"id": input_type}
        self.types |= {_kept_column(name): input_type for name in judge.fields.keep}
        if self._value_type != "json":
            self.types |= _by_column(self._value_type) | {_RAW_VALUE: "json"}

    def rows(self, answers: Iterable[JudgedAnswer]) -> list[TableRow]:
        """The cells of each answer, each in its column's type. Empty ones may be left out."""
        return [self._row(each.report, each.row.file, each.model()) for each in answers]

    def _row(self, report: dict[str, Any], file: str | None, model: Any) -> TableRow:
        cells = {**report, **(report.get("usage") or {}), "file": file, "model": model}
        cells["guessed"] = any(repair["guess"] for repair in report["repairs"])
        for name in ("repairs", "warnings"):
            kinds = dict.fromkeys(entry["kind"] for entry in report.get(name) or ())
            cells[name] = " ".join(kinds) or None
        for error in report["errors"][:1]:
            cells["error_kind"], cells["error"] = error["kind"], error["message"]
            cells["error_path"] = dotted(error["path"]) if error["path"] else None
            cells["error_rule"] = error.get("keyword")
        cells = {name: cells.get(name) for name in _VERDICT_COLUMNS}
        cells |= {_kept_column(name): cell for name, cell in report.get("kept", {}).items()}
        row = {name: _typed(cell, self.types[name], []) for name, cell in cells.items()}
        return row if report["value"] is None else row | self._value_cells(report["value"])

    def _value_cells(self, value: Any) -> TableRow:
        if self._value_type == "json":
            return {name: _typed(cell, _INFERRED, []) for name, cell in _by_column(value).items()}
        left_out: list[Any] = []
        cells = _by_column(_typed(value, self._value_type, left_out))
        return cells | {_RAW_VALUE: _as_json(value)} if left_out else cells


class _Inference:
    """Finds the columns and the types that the schema leaves open, from every row."""

    def __init__(self, columns: Columns) -> None:
        self._given = columns.types
        self._seen: dict[str, set[str]] = {
            name: set() for name, kind in columns.types.items() if kind == _INFERRED
        }
        self._max_columns = len(self._seen) + _MAX_INFERRED_COLUMNS

    def add(self, row: TableRow) -> None:
        """Note a row's cells. Fields for which there is no room are moved to its `value`."""
        surplus = {}
        for name in [name for name in row if name not in self._seen and name not in self._given]:
            has_room = len(self._seen) < self._max_columns and len(name) <= _MAX_NAME_CHARS
            if has_room or name == _VALUE:
                self._seen[name] = set()
            else:
                surplus[name.removeprefix(f"{_VALUE}.")] = row.pop(name)
        if surplus:
            row[_VALUE] = _as_json(surplus)
            self._seen.setdefault(_VALUE, set())
        for name, cell in row.items():
            if name in self._seen and cell is not None:
                self._seen[name].add(_type_of_cell(cell))

    def types(self) -> dict[str, ColumnType]:
        """All of the columns. One whose cells have no other type in common is text."""
        return self._given | {name: _common_type(seen) for name, seen in self._seen.items()}

    def converted(self, rows: Iterable[TableRow]) -> list[TableRow]:
        """The rows with each cell in its column's type."""
        types = self.types()
        return [
            row | {name: _typed(row[name], types[name], []) for name in row if name in self._seen}
            for row in rows
        ]


def as_frame(columns: Columns, rows: list[TableRow], original: Any) -> Any:
    """The rows as a frame of the original's library. A pandas frame gives them its index."""
    inference = _Inference(columns)
    for row in rows:
        inference.add(row)
    table, library = _as_arrow(inference.types(), inference.converted(rows)), library_of(original)
    if library == "pandas":
        return table.to_pandas().set_axis(original.index.take([row["row"] - 1 for row in rows]))
    return importlib.import_module("polars").from_arrow(table) if library == "polars" else table


@contextmanager
def table_writer(columns: Columns, name: FileName, file: IO[bytes]) -> Iterator[RowWriter]:
    """A function that takes the next rows. If types must be inferred, the rows wait on disk."""
    if FORMATS.get(ending_of(name)) == "parquet":
        import_extra("pyarrow")  # so that a lack of it shows before the rows are judged
        open_writer = _parquet_writer
    elif ending_of(name) == ".csv":
        open_writer = _csv_writer
    else:
        raise ValueError(f"the table's name must end in .parquet or .csv, and {name} does not")
    if _INFERRED not in columns.types.values():
        with open_writer(columns.types, file) as write:
            yield write
        return
    inference = _Inference(columns)
    with TemporaryFile() as waiting:

        def hold(rows: list[TableRow]) -> None:
            for row in rows:
                inference.add(row)
            pickle.dump(rows, waiting)

        yield hold
        waiting.seek(0)
        with open_writer(inference.types(), file) as write:
            while waiting.peek(1):
                write(inference.converted(pickle.load(waiting)))


@contextmanager
def _parquet_writer(types: dict[str, ColumnType], file: IO[bytes]) -> Iterator[RowWriter]:
    """The rows go out in row groups that are large enough to read well."""
    if len({name.casefold() for name in types}) < len(types):
        message = "some columns differ only in letter case, so DuckDB will rename them"
        warnings.warn(message, stacklevel=2)
    arrow, waiting = import_extra("pyarrow"), [_as_arrow(types, [])]
    size = 0

    def write(rows: list[TableRow]) -> None:
        nonlocal size
        waiting.append(_as_arrow(types, rows))
        size += waiting[-1].nbytes
        if size >= _ROW_GROUP_BYTES:
            writer.write_table(arrow.concat_tables(waiting))
            del waiting[1:]
            size = 0

    with import_extra("pyarrow.parquet").ParquetWriter(file, waiting[0].schema) as writer:
        yield write
        writer.write_table(arrow.concat_tables(waiting))


@contextmanager
def _csv_writer(types: dict[str, ColumnType], file: IO[bytes]) -> Iterator[RowWriter]:
    def write(rows: list[TableRow], quoting: Any = csv.QUOTE_MINIMAL) -> None:
        text = io.StringIO()
        cells = ([_as_csv_cell(row.get(name)) for name in types] for row in rows)
        csv.writer(text, quoting=quoting).writerows(cells)
        file.write(text.getvalue().encode(errors="backslashreplace"))

    # DuckDB takes the quote character from the first rows, so the header shows it one.
    write([{name: name for name in types}], csv.QUOTE_ALL)
    yield write
    warnings.warn(
        "CSV has no types, so its readers take the text 02134 for a number and NA for a missing "
        "value. Have them read it as text, or write a .parquet table.",
        stacklevel=2,
    )


def _as_csv_cell(cell: Any) -> Any:
    """An apostrophe, a spreadsheet's own mark for text, keeps a cell from running as a formula."""
    if not isinstance(cell, (str, list, dict)):
        return cell
    text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", as_text(cell))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _kept_column(name: str) -> str:
    start = name.lower().partition(".")[0]
    is_taken = name.lower() in _VERDICT_COLUMNS or start in (_VALUE, _RAW_VALUE)
    return f"input.{name}" if is_taken else name


def _by_column(value: Any) -> dict[str, Any]:
    """An object has a column for each of its members, and any other value has one column."""
    if isinstance(value, dict):
        return {f"{_VALUE}.{key}": member for key, member in value.items()}
    return {_VALUE: value}


def _value_type(guard: Guard[Any]) -> ColumnType:
    config = guard._config
    if config.schema is None or config.tools is not None:
        return "json"
    kind = _type_of(config.schema.layout, (), iter(range(_MAX_NESTED_TYPES)))
    return [kind] if config.multiple == "all" and kind != "json" else kind


def _type_of(shape: Shape, outer: tuple[Shape, ...], room: Iterator[int]) -> ColumnType:
    """The type that holds every value of this shape. A shape within itself has none but JSON.

    `outer` has the shapes that this one is in. Each container uses up an item of `room`.
    """
    types, inside = shape.named_types - {"null"}, (*outer, shape)
    if types == {"integer", "number"}:
        return "number"
    if len(types) == 1 and types <= _ARROW_TYPES.keys():
        return min(types)
    if types and types <= _ARROW_TYPES.keys() and "string" in types:
        return "string"  # as for a Decimal, which may be written as a number too
    if shape in outer or next(room, None) is None:
        return "json"
    if types == {"array"} and not any(branch.positions for branch in shape.branches):
        return [_type_of(shape.child(0), inside, room)]
    if types != {"object"}:
        return "json"
    members: dict[str, ColumnType] = {}
    for names in (names for branch in shape.branches for names in branch.keyword("properties")):
        for key in (key for key in names if key not in members):
            naming = [branch for branch in shape.branches if key in branch.properties]
            members[key] = _type_of(shape.child_among(naming, key), inside, room)
    return members or "json"


def _typed(value: Any, kind: ColumnType, left_out: list[Any]) -> Any:
    """The value in a column's type. What the type cannot hold exactly goes to `left_out`."""
    if value is None or (kind == _INFERRED and type(value) in (bool, int, float)):
        return value
    if kind in ("string", _INFERRED):
        is_json = isinstance(value, (str, int, float, list, dict))
        return _encodable(as_text(value) if is_json else str(value))
    if kind == "json":
        return _as_json(value)
    if isinstance(kind, dict) and isinstance(value, dict):
        left_out += value.keys() - kind.keys()
        return {key: _typed(value[key], kind[key], left_out) for key in kind if key in value}
    if isinstance(kind, list) and isinstance(value, list):
        return [_typed(item, kind[0], left_out) for item in value]
    if kind == "boolean" and type(value) is bool:
        return value
    if kind == "number" and type(value) is float:
        return value
    if kind == "number" and type(value) is int and abs(value) <= _EXACT_IN_A_FLOAT:
        return float(value)
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    if kind == "integer" and is_whole and abs(value) < _EXACT_IN_AN_INTEGER:
        return int(value)
    left_out.append(value)
    return None


def _type_of_cell(cell: Any) -> str:
    if type(cell) is int and abs(cell) > _EXACT_IN_A_FLOAT:
        return "wide integer" if abs(cell) < _EXACT_IN_AN_INTEGER else "string"
    return {bool: "boolean", int: "integer", float: "number"}.get(type(cell), "string")


def _common_type(seen: set[str]) -> str:
    """Booleans, integers or floats if every cell is exact as such, and else text."""
    if seen == {"boolean"}:
        return "boolean"
    if seen and seen <= {"integer", "wide integer"}:
        return "integer"
    return "number" if seen and seen <= {"integer", "number"} else "string"


def _as_arrow(types: dict[str, ColumnType], rows: list[TableRow]) -> Any:
    arrow = import_extra("pyarrow")
    arrays = [arrow.array([row.get(n) for row in rows], _arrow_type(types[n])) for n in types]
    return arrow.table(arrays, names=list(map(_encodable, types)))


def _arrow_type(kind: ColumnType) -> Any:
    arrow = import_extra("pyarrow")
    if isinstance(kind, dict):
        return arrow.struct({key: _arrow_type(member) for key, member in kind.items()})
    if isinstance(kind, list):
        return arrow.list_(_arrow_type(kind[0]))
    return arrow.type_for_alias(_ARROW_TYPES[kind])


def _as_json(value: Any) -> str:
    return _encodable(json.dumps(value, ensure_ascii=False))


def _encodable(text: str) -> str:
    """A lone surrogate has no UTF-8, so it is written as an escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
