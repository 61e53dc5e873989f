"""Files as people save them give the same rows, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import os
import zipfile
from unittest import mock

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.cli import run, strict_lines
from support.stored import CUT, WHOLE, chat, outcome

from jsonguard.batch import UnreadableInputError, parse_files, parse_rows
from jsonguard.batch.read import json_files

RECORDS = [
    {"id": "a", "out": '{"n": "x\u2028y;é\\n"}', "why": "stop"},
    {"id": "b", "out": "```json\n{'n': 2}\n```", "why": "stop"},
    {"id": "c", "out": "12", "why": "length"},
    {"id": "d", "out": json.dumps(["x" * 200_000]), "why": ""},
]
FIELDS = {"field": "out", "id_field": "id", "finish_reason_field": "why"}
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS).encode()
BOM = b"\xef\xbb\xbf"


def as_csv(**dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, RECORDS[0], **dialect)
    writer.writeheader()
    writer.writerows(RECORDS)
    return text.getvalue().encode()


def as_parquet():
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), file, row_group_size=3)
    return file.getvalue()


def as_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("sheet1.xml", "<sheet/>")
    return file.getvalue()


SAVED = {
    "clean.jsonl": LINES,
    "windows.jsonl": BOM + LINES.replace(b"\n", b"\r\n\r\n").rstrip(),
    "packed.jsonl.gz": gzip.compress(BOM + LINES),
    "packed.jsonl.bz2": bz2.compress(LINES),
    "PACKED.JSONL.XZ": lzma.compress(LINES),
    "packed.jsonl.zst": pa.compress(LINES, "zstd", asbytes=True),
    "bedrock.jsonl.out": LINES,
    "lines.json": LINES,
    "array.json": BOM + b"\n" + json.dumps(RECORDS, indent=2).encode(),
    "indented.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "indented.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS).encode(),
    "array.jsonl": json.dumps(RECORDS, indent=2).encode(),
    "one to a line.jsonl": b"[\n" + LINES.rstrip().replace(b"\n", b",\n") + b"\n]",
    "pandas.json": pd.DataFrame(RECORDS).to_json().encode(),
    "rows.parquet": as_parquet(),
    "comma.csv": as_csv(),
    "spaced.csv": as_csv(lineterminator="\r\n  \r\n"),
    "excel.csv": BOM + as_csv(delimiter=";") + b";;\r\n",
    "hinted.csv": b"sep=;\r\n" + as_csv(delimiter=";"),
    "titled.csv": b"Run 12; out,,\n,,\n" + as_csv(),
    "capitals.csv": as_csv().replace(b"id,out,why", b"ID,Out,WHY"),
    "one line.json": json.dumps(RECORDS).encode(),
    "scores.json": json.dumps([{**record, "score": math.nan} for record in RECORDS]).encode(),
    "tabs.tsv.gz": gzip.compress(as_csv(delimiter="\t")),
}


def reports(tmp_path, name, body, **options):
    (tmp_path / name).write_bytes(body)
    parse_files(tmp_path / name, tmp_path / "out.jsonl", **options)
    return strict_lines((tmp_path / "out.jsonl").read_bytes())


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(tmp_path, name):
    found = reports(tmp_path, name, SAVED[name], **FIELDS)
    assert [(r["row"], r["id"], r["status"]) for r in found] == [
        (1, "a", "valid"),
        (2, "b", "repaired"),
        (3, "c", "rejected"),
        (4, "d", "valid"),
    ]
    assert found == list(parse_rows(RECORDS, **FIELDS))


@pytest.mark.parametrize("name", ["clean.jsonl", "array.json", "excel.csv"])
@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_another_encoding_is_read_when_it_is_named(tmp_path, name, encoding):
    body = SAVED[name].decode("utf-8-sig").encode(encoding)
    found = reports(tmp_path, name, body, encoding=encoding, **FIELDS)
    assert found == list(parse_rows(RECORDS, **FIELDS))


def test_rows_under_a_key(tmp_path):
    body = json.dumps({"meta": {"n": 4}, "run": {"data": RECORDS}}).encode()
    found = reports(tmp_path, "in.json", body, rows_at="run.data", **FIELDS)
    assert found == list(parse_rows(RECORDS, **FIELDS))
    with pytest.raises(ValueError, match="no rows in an array at 'data'"):
        reports(tmp_path, "in.json", body, rows_at="data")
    with pytest.raises(ValueError, match=r"--rows-at run\.data --field out"):
        reports(tmp_path, "in.json", body, field="out")


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("wide.jsonl", LINES.decode().encode("utf-16"), "not UTF-8 text.*such as utf-16"),
        ("wide.csv", as_csv().decode().encode("utf-16-le"), "not UTF-8"),
        ("latin.csv", "id,out,why\n1,é,".encode("latin-1"), "not UTF-8 text. Name its encoding"),
        ("other.csv", b"My export\nid,answer,why\n1,2,3", "field 'out' .*have: id, answer, why"),
        ("open.csv", b'id,out,why\n1,"{', "bad quoting"),
        ("twice.csv", b"id,out,out,why\n1,2,3,4", "several columns called 'out'"),
        (
            "spark.csv",
            as_csv(escapechar="\\", doublequote=False, quoting=csv.QUOTE_ALL),
            "bad quoting",
        ),
        ("cut.json", json.dumps(RECORDS).encode()[:-9], "after row 3"),
        ("one line.jsonl", SAVED["one line.json"], "--from array --field out"),
        ("fenced.json", b"```json\n" + SAVED["indented.json"], "does not start as JSON"),
        ("answer.txt", b"A draft:\n" + LINES, "give its folder"),
        ("export.txt", as_csv(), "Name its format with --from"),
        ("labels.json", pd.DataFrame(RECORDS).set_index("id").to_json().encode(), "neither text"),
        ("cut.jsonl.gz", gzip.compress(LINES)[:-20], "ended before"),
        ("cut.parquet", as_parquet()[:-20], "magic bytes"),
        ("book.xlsx", as_zip(), "cannot read .*book.xlsx"),
        ("book.csv", as_zip(), "not UTF-8"),
        ("packed.jsonl", gzip.compress(LINES), "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, name, body, cause):
    with pytest.raises(ValueError, match=cause):
        reports(tmp_path, name, body, **FIELDS)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["clean.jsonl", "array.json", "comma.csv", "rows.parquet"])
@pytest.mark.parametrize("option", [*FIELDS, "keep", "group_by"])
def test_a_field_that_no_row_has_is_an_error(tmp_path, name, option):
    with pytest.raises(ValueError, match=r"'typo'.*id, out, why"):
        reports(tmp_path, name, SAVED[name], **{**FIELDS, option: "typo"})
    assert os.listdir(tmp_path) == [name]


def test_a_misspelt_flag_prints_no_verdict():
    done = run("batch", "--field", "out", "--finish-reason-field", "whi", stdin=LINES)
    assert (done.returncode, done.stdout) == (2, b"")
    assert "no row has the field 'whi'" in done.stderr
    with pytest.warns(UserWarning, match="no row has the field 'whi'"):
        list(parse_rows(RECORDS, field="out", finish_reason_field="whi"))


def test_the_name_of_the_file_can_be_kept(tmp_path):
    found = reports(tmp_path, "in.jsonl", LINES, field="out", keep=["file"])
    assert {report["kept"]["file"] for report in found} == {str(tmp_path / "in.jsonl")}


def test_a_field_may_first_appear_late(tmp_path):
    body = b'{"out": "1"}\n' * 600 + b'{"out": "1", "why": "length"}'
    found = reports(tmp_path, "in.jsonl", body, field="out", finish_reason_field="why")
    assert [report["ok"] for report in found] == [True] * 600 + [False]


def test_the_delimiter_is_the_one_that_gives_the_columns(tmp_path):
    body = b"id;prompt (en, de, fr);out\na;p;[1, 2]"
    assert [outcome(r) for r in reports(tmp_path, "in.csv", body, field="out")] == [
        ("valid", [1, 2])
    ]


def test_a_space_after_each_comma(tmp_path):
    body = b'id, "out", why\na, "[1, 2]", stop\nb, 12, length'
    found = reports(tmp_path, "in.csv", body, **FIELDS)
    assert [outcome(r) for r in found] == [("valid", [1, 2]), ("rejected", "cut_off")]


def test_an_empty_cell_in_a_lone_column_is_a_row(tmp_path):
    found = reports(tmp_path, "in.csv", b'out\n[1]\n\n"  "\n""\nnull\n[2]\n\n', field="out")
    assert [report["ok"] for report in found] == [True, False, False, False, False, True]


def test_an_unreadable_row_is_kept_among_the_rejects_and_the_run_goes_on(tmp_path):
    lines = [b'{"cut": ', b'"\xff"', b"[" * 5000, b'{"prompt": 1}', b'"[1]"']
    found = reports(tmp_path, "in.jsonl", b"\n".join(lines), rejects=tmp_path / "bad")
    assert [report["ok"] for report in found] == [False] * 4 + [True]
    kept = [reject["input"] for reject in strict_lines((tmp_path / "bad").read_bytes())]
    assert kept == ['{"cut":', '"\udcff"', "[" * 5000, {"prompt": 1}]


def test_the_traps_of_a_json_array(tmp_path):
    body = b'[{"out": {"n": [123456789012345678901234567890, 0.5, "\\ud800"]}}]'
    (report,) = reports(tmp_path, "in.json", body, field="out", parsed=True)
    assert report["value"] == {"n": [123456789012345678901234567890, 0.5, "\ud800"]}


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=60)
@given(
    st.lists(VALUES, min_size=1, max_size=4), VALUES, st.integers(1, 9), st.sampled_from([None, 1])
)
def test_a_document_gives_the_same_rows_in_reads_of_any_size(rows, other, size, indent):
    text = json.dumps({"a": other, "run": {"rows": rows}, "z": other}, indent=indent)

    def read(text):
        pieces = [text[start : start + size] for start in range(0, len(text), size)]
        return [json.loads(row) for row in json_files.document_rows(pieces, "run.rows")]

    with mock.patch.object(json_files, "_READ_CHARS", 1):
        assert json.dumps(read(text)) == json.dumps(rows)
        with pytest.raises(ValueError, match="not valid JSON"):
            read(text[:-size])


def test_lines_that_are_lists_are_rows_on_standard_input_too():
    talk = [{"role": "user", "content": '{"n": 0}'}, {"role": "assistant", "content": WHOLE}]
    done = run("batch", "--values", stdin=f"{json.dumps(talk)}\n" * 2)
    assert strict_lines(done.stdout) == [json.loads(WHOLE)] * 2


def test_a_workbook_gives_the_rows_of_each_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "on this run"])
    for title, rows in {"May": [[7, WHOLE, "stop"], [8, 12, "length"]], "June": [[9]]}.items():
        sheet = book.create_sheet(title)
        for row in [[f"Answers of {title}"], [], ["ID", "Out", "why"], *rows, []]:
            sheet.append(row)
    book.save(tmp_path / "in.xlsx")
    parse_files(tmp_path / "in.xlsx", tmp_path / "out", **FIELDS)
    assert [(r["id"], *outcome(r)) for r in strict_lines((tmp_path / "out").read_bytes())] == [
        (7, "valid", json.loads(WHOLE)),
        (8, "rejected", "cut_off"),
        (9, "rejected", "no_json"),
    ]


def test_a_damaged_input_does_not_discard_the_others(tmp_path):
    bodies = {"a.jsonl": LINES, "b.json": json.dumps(RECORDS).encode()[:-9], "c.csv": as_csv()}
    for name, body in bodies.items():
        (tmp_path / name).write_bytes(body)
    done = run("batch", *bodies, "--field", "out", "-o", "out", cwd=tmp_path)
    assert (done.returncode, "b.json: it is not valid JSON after row 3" in done.stderr) == (2, True)
    ids = [report["id"] for report in strict_lines((tmp_path / "out").read_bytes())]
    assert "".join(ids) == "abcd" + "abc" + "abcd"
    with pytest.raises(UnreadableInputError, match=r"b\.json") as caught:
        parse_files([tmp_path / name for name in bodies], None, field="out")
    assert caught.value.summary.rows == 11


def test_a_folder_is_a_row_for_each_file_unless_the_file_holds_rows(tmp_path):
    folder = tmp_path / "saved"
    (folder / "more").mkdir(parents=True)
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "_SUCCESS").touch()
    (folder / "a.txt").write_text("Here: [1, 2]")
    (folder / "b.json").write_text('[{"name": "Ann"}]')
    (folder / "c.json").write_text(json.dumps([{"id": n, "out": WHOLE} for n in (1, 2)]))
    (folder / "more" / "d.json").write_text(json.dumps(chat("[3", "length"), indent=2))
    parse_files(folder, tmp_path / "out")
    assert [(r["id"], *outcome(r)) for r in strict_lines((tmp_path / "out").read_bytes())] == [
        ("a.txt", "repaired", [1, 2]),
        ("b.json", "valid", [{"name": "Ann"}]),
        (1, "rejected", "no_json"),
        (2, "rejected", "no_json"),
        ("more/d.json", "rejected", "cut_off"),
    ]
    (folder / "more" / "d.json").write_text(json.dumps({"out": WHOLE}, indent=2))
    (folder / "e.txt").write_text(json.dumps({"out": CUT}))
    (folder / "f.json").write_text(json.dumps([{"id": 3, "out": WHOLE}]))
    parse_files(folder, tmp_path / "out", field="out")
    accepted = [r["id"] for r in strict_lines((tmp_path / "out").read_bytes()) if r["ok"]]
    assert accepted == [1, 2, 3, "more/d.json"]


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zst"])
def test_an_output_is_compressed_by_its_ending(tmp_path, ending):
    (tmp_path / "in.jsonl").write_bytes(LINES)
    parse_files(tmp_path / "in.jsonl", tmp_path / f"out.jsonl.{ending}", **FIELDS)
    path = tmp_path / f"out.jsonl.{ending}"
    lines = lzma.decompress(path.read_bytes()) if ending == "xz" else pa.input_stream(path).read()
    assert [report["id"] for report in strict_lines(lines)] == ["a", "b", "c", "d"]


def test_an_output_whose_ending_says_otherwise_gets_a_warning(tmp_path):
    done = run("batch", "-o", tmp_path / "out.parquet", stdin='"[1]"')
    assert "warning" in done.stderr
    assert "out.parquet gets JSON Lines" in done.stderr
    assert strict_lines((tmp_path / "out.parquet").read_bytes())[0]["value"] == [1]
