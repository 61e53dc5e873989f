"""Tables load with default settings in pandas, polars and DuckDB."""

import csv
import json
from datetime import date
from decimal import Decimal
from typing import Literal
from unittest.mock import ANY

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import BaseModel, Field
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
pytestmark = pytest.mark.filterwarnings("ignore:CSV has no types")


def table_of(folder, rows, name="t.parquet", guard=None, **options):
    parse_files(write_lines(folder / "in.jsonl", rows), None, guard, table=folder / name, **options)
    return folder / name


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_columns(tmp_path):
    rows = [
        {**openai_result("00007", '{"label": "pos", "tags": ["a"]}'), "prompt": "v1"},
        {**openai_result("00008", "{'label': 'meh'}"), "prompt": "v2", "status": 3},
    ]
    guard = jsonguard.Guard(
        {"properties": {"label": {"enum": ["pos"]}, "tags": {"items": {"type": "string"}}}}
    )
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
        "value.tags": ["a"],
    }
    assert "The schema fails at label" in second["error"]
    names = ("error_kind", "error_path", "error_rule", "repairs", "input.status", "value.label")
    assert [second[name] for name in names] == [*("schema", "label", "enum", "quotes", "3", None)]


class Line(BaseModel):
    sku: str = Field(alias="SKU")
    price: Decimal
    weight: float | None = None


class Order(BaseModel):
    number: int
    paid: bool
    day: date
    state: Literal["open", "shut"]
    lines: list[Line]
    extras: dict[str, int] = {}
    replaces: "Order | None" = None


ORDER = {"number": 7, "paid": True, "day": "2024-01-02", "state": "open"}
ORDER["lines"] = [{"SKU": "007", "price": "1.10", "weight": 2}]


def test_the_schema_gives_the_columns_and_their_types(tmp_path):
    table = pq.read_table(table_of(tmp_path, [json.dumps(ORDER)], guard=jsonguard.Guard(Order)))
    assert {field.name: str(field.type) for field in table.schema if "value" in field.name} == {
        "value.number": "int64",
        "value.paid": "bool",
        "value.day": "string",
        "value.state": "string",
        "value.lines": "list<element: struct<SKU: string, price: string, weight: double>>",
        "value.extras": "string",
        "value.replaces": ANY,
        "raw_value": "string",
    }
    (row,) = table.to_pylist()
    assert (row["value.lines"], row["value.extras"], row["raw_value"]) == (
        ORDER["lines"],
        "{}",
        None,
    )


@pytest.mark.parametrize("loader", [name for name in LOADERS if "parquet" in name])
def test_every_partition_has_the_same_columns(tmp_path, loader):
    (tmp_path / "parts").mkdir()
    rows = {"a": [{"out": "Sorry."}], "b": [{"id": 2, "out": json.dumps(ORDER)}], "c": []}
    for name, part in rows.items():
        table_of(tmp_path, part, f"parts/{name}.parquet", jsonguard.Guard(Order), field="out")
    table = LOADERS[loader](tmp_path / "parts" / ("*" * ("pandas" not in loader)))
    assert table["value.number"].to_pylist() == [None, 7]


@pytest.mark.parametrize("loader", [name for name in LOADERS if "parquet" in name])
def test_without_a_schema_the_values_give_the_columns(tmp_path, loader):
    first = {"n": 1, "x": 1, "mixed": True, "wide": 2**60, "tags": ["a"]}
    last = {"n": 2**60, "x": 0.5, "mixed": 1, "wide": 0.5, "late": False}
    answers = [json.dumps(first), *["Sorry."] * 300, json.dumps(last), "[1]"]
    rows = [{"id": number, "out": text} for number, text in enumerate(answers)]
    table = LOADERS[loader](table_of(tmp_path, rows, field="out")).drop_columns("value.n")
    assert pq.read_table(tmp_path / "t.parquet")["value.n"].drop_null().to_pylist() == [1, 2**60]
    assert {n: table[n].drop_null().to_pylist() for n in table.column_names if "value" in n} == {
        "value.x": [1.0, 0.5],
        "value.mixed": ["true", "1"],
        "value.wide": [str(2**60), "0.5"],
        "value.tags": ['["a"]'],
        "value.late": [False],
        "value": ["[1]"],
    }
    assert table["id"][-1].as_py() == 302


def test_fields_past_the_limit_on_columns_stay_together(tmp_path):
    answer = {f"k{number}": number for number in range(502)}
    (row,) = cells(table_of(tmp_path, [json.dumps(answer)], "t.csv"))
    assert (row["value.k499"], row["value"]) == ("499", '{"k500": 500, "k501": 501}')


@pytest.mark.parametrize(
    "value",
    [{"n": 2**70}, {"x": 2**60}, {"n": 1, "extra": 2}, {"inner": {"a": 1, "extra": 2}}, [1]],
)
def test_a_value_that_its_columns_cannot_hold_is_kept_whole(tmp_path, value):
    inner = {"properties": {"a": {"type": "integer"}}}
    types = {"n": {"type": "integer"}, "x": {"type": "number"}, "inner": inner}
    guard = jsonguard.Guard({"properties": types}, repair="none")
    table = pl.read_parquet(table_of(tmp_path, [json.dumps(value), '{"n": 1.0}'], guard=guard))
    assert table["raw_value"].to_list() == [json.dumps(value), None]
    assert table["value.n"][1] == 1


def test_columns_that_differ_only_in_case_get_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="only in letter case"):
        table_of(tmp_path, ['{"n": 1}', '{"N": 2}'])


@pytest.mark.parametrize("loader", [name for name in LOADERS if "parquet" in name])
def test_an_id_keeps_its_zeros_in_parquet(tmp_path, loader):
    path = table_of(tmp_path, [openai_result("00007", WHOLE)])
    assert LOADERS[loader](path)["id"].to_pylist() == ["00007"]


def test_csv_keeps_text_as_it_is_and_warns_of_readers_that_guess(tmp_path):
    answer = {"zip": "02134", "country": "NA", "name": "\u202eabc\0", "tags": ['a "b",\nc']}
    guard = jsonguard.Guard({"properties": {key: {"type": "string"} for key in list(answer)[:3]}})
    with pytest.warns(UserWarning, match="CSV has no types"):
        path = table_of(tmp_path, [openai_result("00007", json.dumps(answer))], "t.csv", guard)
    (row,) = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
    found = [row[name] for name in ("id", "value.zip", "value.country", "value.name")]
    assert found == ["00007", "02134", "NA", "\\u202eabc\\u0000"]
    assert json.loads(row["raw_value"]) == answer


def test_model_text_never_becomes_a_formula(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    rows = [{"id": text, "out": json.dumps({"a": text, "n": -1})} for text in [*formulas, "-5"]]
    guard = jsonguard.Guard({"properties": {"a": {"type": "string"}, "n": {"type": "integer"}}})
    found = cells(table_of(tmp_path, rows, "t.csv", guard, field="out"))
    expected = [f"'{text}" for text in formulas] + ["-5"]
    assert [row["value.a"] for row in found] == [row["id"] for row in found] == expected
    assert found[0]["value.n"] == "-1"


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
    frame = pd.DataFrame({"out": [WHOLE, chat(CUT), pd.NA, [CUT, WHOLE]]}, index=list("wxyz"))
    joined = frame.join(parse_frame(frame, field="out"))
    assert list(joined["ok"].items()) == list(
        zip("wxyzz", [True, False, False, False, True], strict=True)
    )


def test_numpy_arrays_in_rows_are_lists():
    (row,) = pa.Table.from_pylist([chat("[1]")]).to_pandas().to_dict("records")
    assert isinstance(row["choices"], np.ndarray)
    assert [report["value"] for report in parse_rows([row])] == [[1]]
