"""Tables load with default settings in pandas, polars and DuckDB."""

import csv
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.cli import run, run_process, write_lines
from support.stored import CUT, WHOLE, chat, openai_result

import jsonguard
from jsonguard.batch import parse_files, parse_frame, parse_rows

LOADERS = {
    "pandas.parquet": lambda path: pa.table(pd.read_parquet(path)),
    "pandas.csv": lambda path: pa.table(pd.read_csv(path)),
    "polars.parquet": lambda path: pl.read_parquet(path).to_arrow(),
    "polars.csv": lambda path: pl.read_csv(path).to_arrow(),
    "duckdb.parquet": lambda path: pa.table(duckdb.read_parquet(str(path))),
    "duckdb.csv": lambda path: pa.table(duckdb.read_csv(str(path))),
}
ROWS_BEFORE_THE_SURPRISE = 21_000  # DuckDB settles the types by the first 20,480


def table_of(folder, rows, name="t.parquet", guard=None, **options):
    parse_files(write_lines(folder / "in.jsonl", rows), None, guard, table=folder / name, **options)
    return folder / name


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_columns(tmp_path):
    rows = [
        {**openai_result("00007", '{"label": "pos", "tags": ["a"]}'), "prompt": "v1"},
        {**openai_result("00008", "{'label': 'meh', 'n': NaN}"), "prompt": "v2", "status": 3},
    ]
    guard = jsonguard.Guard({"properties": {"label": {"enum": ["pos"]}}})
    path = table_of(tmp_path, rows, guard=guard, keep=["prompt", "status"])
    first, second = pl.read_parquet(path).to_dicts()
    assert {name: cell for name, cell in first.items() if cell is not None} == {
        "row": 1,
        "id": "00007",
        "file": str(tmp_path / "in.jsonl"),
        "status": "valid",
        "ok": True,
        "ending": "stop",
        "finish_reason": "stop",
        "guessed": False,
        "model": "small",
        "input_tokens": 10,
        "output_tokens": 9,
        "prompt": "v1",
        "value.label": "pos",
        "value.tags": '["a"]',
    }
    assert "The schema fails at label" in second["error"]
    names = ("error_kind", "error_path", "error_rule", "repairs", "input.status", "value.label")
    assert [second[name] for name in names] == [
        *("schema", "label", "enum", "quotes non_json_value", 3, None)
    ]


@pytest.fixture(scope="module")
def surprising(tmp_path_factory):
    """Tables whose last rows bring new columns, new types, and the first quotes and errors."""
    folder = tmp_path_factory.mktemp("tables")
    usual = {"mixed": 1, "number": 1, "digits": "12", "flag": True, "day": "2024-01-02", "big": 1}
    last = {"mixed": "high", "number": 1.5, "digits": "x", "flag": 2, "day": "soon", "big": 2**70}
    last |= {"late": 'a "b",\nc', "Number": [1], "odd": "\ud800\0"}
    rows = [json.dumps(usual)] * ROWS_BEFORE_THE_SURPRISE + ['{"tags": ["a", "b', json.dumps(last)]
    with pytest.warns(UserWarning, match="first cell of value.mixed, value.digits"):
        return {ending: table_of(folder, rows, f"t.{ending}") for ending in ("csv", "parquet")}


@pytest.mark.parametrize("loader", LOADERS)
def test_late_columns_and_changing_types(surprising, loader):
    table = LOADERS[loader](surprising[loader.partition(".")[2]])
    assert len(table) == ROWS_BEFORE_THE_SURPRISE + 2
    second, cut, last = table.take([1, len(table) - 2, len(table) - 1]).to_pylist()
    names = [f"value.{name}" for name in ("mixed", "number", "digits", "flag", "day", "big")]
    assert [second[name] for name in names] == ["1", 1.0, "12", "true", "2024-01-02", "1"]
    assert [last[name] for name in names] == ["high", 1.5, "x", "2", "soon", str(2**70)]
    assert (last["value.late"], cut["error_path"], cut["ok"]) == ('a "b",\nc', "tags.1", False)
    assert "[1]" in last.values()  # DuckDB renames a column that differs from another only in case


@pytest.mark.parametrize("loader", [name for name in LOADERS if "parquet" in name])
def test_an_id_keeps_its_zeros_in_parquet(tmp_path, loader):
    path = table_of(tmp_path, [openai_result("00007", WHOLE)])
    assert LOADERS[loader](path)["id"].to_pylist() == ["00007"]


def test_an_id_keeps_its_zeros_in_csv_with_a_warning_about_readers_that_drop_them(tmp_path):
    with pytest.warns(UserWarning, match="00007"):
        path = table_of(tmp_path, [openai_result("00007", WHOLE)], "t.csv")
    assert LOADERS["duckdb.csv"](path)["id"].to_pylist() == [cells(path)[0]["id"]] == ["00007"]


def test_model_text_never_becomes_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    rows = [{"id": text, "out": json.dumps({"a": text, "n": -1})} for text in [*formulas, "-5"]]
    found = cells(table_of(tmp_path, rows, "t.csv", field="out"))
    expected = [f"'{text}" for text in formulas] + ["-5"]
    assert [row["value.a"] for row in found] == [row["id"] for row in found] == expected
    assert found[0]["value.n"] == "-1"


def test_what_has_no_column_of_its_own_is_in_value(tmp_path):
    rows = ["[1, 2]", *(json.dumps({"a": 1, f"invented {n}": n}) for n in range(600))]
    table = pl.read_parquet(table_of(tmp_path, rows))
    assert table.width < 520
    assert (table["value"][0], table["value"][-1]) == ("[1, 2]", '{"invented 599": 599}')
    assert table["value.a"].sum() == 600


@pytest.mark.parametrize("loader", LOADERS)
def test_no_rows_make_an_empty_table(tmp_path, loader):
    table = LOADERS[loader](table_of(tmp_path, [], loader))
    assert (len(table), table.column_names[:2]) == (0, ["row", "id"])


def test_the_command(tmp_path):
    rows = [{"out": WHOLE, "a": 1, "b": {"c": 2}, "model_name": "large"}]
    write_lines(tmp_path / "in.jsonl", rows)
    flags = "in.jsonl --field out --keep a,b.c --jobs 2 --table".split()
    assert run_process("batch", *flags, "t.csv", cwd=tmp_path).returncode == 0
    (row,) = cells(tmp_path / "t.csv")
    assert [row[name] for name in ("file", "model", "a", "b.c")] == ["in.jsonl", "large", "1", "2"]
    assert "must end in .parquet or .csv" in run("batch", *flags, "t.xlsx", cwd=tmp_path).stderr


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_gives_a_frame_of_its_own_kind(make):
    frame = make({"id": ["00007", "8", "9"], "out": [WHOLE, CUT, None], "n": [1, 2, 3]})
    table = parse_frame(frame, field="out", keep=["n"])
    assert type(table) is type(frame)
    assert pa.table(table).select(["id", "error_kind", "n", "value.score"]).to_pydict() == {
        "id": ["00007", "8", "9"],
        "error_kind": [None, "cut_off", "no_json"],
        "n": [1, 2, 3],
        "value.score": [12, None, None],
    }
    assert [report["ok"] for report in parse_rows(frame, field="out")] == [True, False, False]
    with pytest.raises(ValueError, match="no row has the field 'typo'"):
        parse_frame(frame, field="typo")


def test_a_pandas_frame_keeps_its_index_and_may_mix_types():
    frame = pd.DataFrame({"out": [WHOLE, chat(CUT), pd.NA]}, index=["x", "y", "z"])
    joined = frame.join(parse_frame(frame, field="out"))
    assert joined["ok"].to_dict() == {"x": True, "y": False, "z": False}


def test_numpy_arrays_in_rows_are_lists():
    (row,) = pa.Table.from_pylist([chat("[1]")]).to_pandas().to_dict("records")
    assert isinstance(row["choices"], np.ndarray)
    assert [report["value"] for report in parse_rows([row])] == [[1]]
