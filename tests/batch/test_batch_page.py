"""What the report page holds. tests/browser checks how it looks."""

import html
import json
import re

import pytest
from support.cli import run, write_lines
from support.data import CORPUS, rows
from support.stored import CUT, WHOLE

import jsonguard
from jsonguard.batch import parse_rows


def page_of(reports, *flags):
    done = run("report", *flags, stdin="\n".join(map(json.dumps, reports)))
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def marks(page):
    return [html.unescape(text) for text in re.findall(r"<mark>(.*?)</mark>", page, re.DOTALL)]


def test_every_fault_and_repair_of_the_first_releases_reports_is_shown():
    page, reports = page_of(rows("format1.jsonl")), rows("format1.jsonl")
    shown = {int(number) for number in re.findall(r"<b>Row (\d+)</b>", page)}
    assert shown >= {report["row"] for report in reports if report["status"] != "valid"}
    assert f"{sum(report['ok'] for report in reports)} of {len(reports)}" in page


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ('{"n": "many"}', ['"many"']),
        ("Sure: {'n': 1}", ["Sure", "'n"]),
        ('{"pad": "' + "x y " * 500 + '", "n": None}', ["None", "None"]),
        ('{"n": 12', [""]),
    ],
)
def test_the_mark_is_on_the_fault_or_the_repair(text, marked):
    guard = jsonguard.Guard({"properties": {"n": {"type": "integer"}, "pad": {}}})
    assert marks(page_of([guard.parse(text).to_dict()])) == marked


def test_a_repair_is_shown_in_a_row_that_it_saved():
    page = page_of(parse_rows(["{'cut': 1"] * 5 + ["{'saved': 1}", "{'cut': 1"]))
    assert marks(page.partition('id="repairs"')[2]) == ["'saved"]


def test_the_page_does_not_grow_with_the_rows():
    reports = list(parse_rows([WHOLE, CUT, "[" + "'x', " * 9000 + "]"]))
    assert len(page_of(reports * 100)) < len(page_of(reports * 3)) + 200 < 30_000


def test_several_files_are_compared_unless_a_field_is_named(tmp_path):
    for name in ("before", "after"):
        write_lines(tmp_path / "in", [{"out": WHOLE, "prompt": "v0"}, {"out": CUT, "prompt": "v1"}])
        run("batch", "in", "--field", "out", "--keep", "prompt", "-o", name, cwd=tmp_path)

    def groups(*flags):
        page = run("report", "before", "after", *flags, cwd=tmp_path).stdout.decode()
        return re.findall(r"<div>(\w+)</div>", page)

    assert groups() == ["after", "before"]
    assert groups("--group-by", "prompt") == ["v0", "v1"]


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({"format_version": 2}, [], "format 2, which needs a later release"),
        ({"errors": [{}]}, [], "a report is damaged"),
        ({}, ["--group-by", "typo"], "no report has the field 'typo'"),
    ],
)
def test_what_cannot_be_shown_is_named(change, flags, cause):
    done = run("report", *flags, stdin=json.dumps(jsonguard.parse(WHOLE).to_dict() | change))
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, b"", True)


def test_raw_outputs_are_not_taken_for_reports():
    assert "is not a report" in run("report", CORPUS / "outputs.jsonl").stderr


def test_every_kind_in_the_last_releases_reports_is_shown():
    reports = rows("format1_a2abd28.jsonl")
    page = page_of(reports)
    assert f"{sum(report['ok'] for report in reports)} of {len(reports)}" in page
    kinds = {warning["kind"] for report in reports for warning in report.get("warnings", [])}
    assert kinds
    assert all(f"<b>{kind.replace('_', ' ').capitalize()}</b>" in page for kind in kinds)


def test_only_the_rejects_hold_the_rest_of_a_row(tmp_path):
    private = {"api_key": "SECRET-KEY", "prompt": "SECRET PROMPT", "lang": "sv"}
    failed = [{"out": None, "error": "timeout"}, {"out": {"raw": "SECRET"}}, {}, {"out": CUT}]
    folder = tmp_path / "SECRET project"
    folder.mkdir()
    source = write_lines(folder / "in.jsonl", [row | private for row in failed])
    source.write_text(source.read_text() + json.dumps(private)[:-1])
    flags = "--field out --keep lang --excerpts -o out.jsonl --rejects bad.jsonl --table t.csv"
    done = run("batch", "in.jsonl", *flags.split(), cwd=folder)
    written = [(folder / name).read_text() for name in ("out.jsonl", "t.csv")]
    pages = [run("report", folder / name).stdout.decode() for name in ("out.jsonl", "bad.jsonl")]
    assert ["SECRET" in text for text in (done.stderr, *written, *pages)] == [False] * 5
    assert ("timeout" in pages[0], '"lang": "sv"' in written[0]) == (True, True)
    assert (folder / "bad.jsonl").read_text().count("SECRET-KEY") == 5


def test_a_whole_row_in_an_older_report_stays_off_the_page():
    (report,) = parse_rows([{"out": None, "error": "timeout"}], field="out")
    assert "SECRET" not in page_of([report | {"text": '{"api_key": "SECRET"}'}])


def test_without_excerpts_the_page_has_no_text():
    schema = {"properties": {"n": {"type": "integer"}}, "additionalProperties": {"type": "null"}}
    texts = ['{"n": "SECRET"}', '{"SECRET": 1}', "SECRET", "SECRET: {'SECRET': None}", '{"SECRET']
    guard = jsonguard.Guard(schema, excerpts=True)
    reports = list(parse_rows([{"id": "SECRET", "out": t} for t in texts], guard, field="out"))
    older = {**reports[1], "errors": [{"kind": "schema", "message": "SECRET", "path": ["SECRET"]}]}
    page = page_of([*reports, older], "--no-excerpts")
    assert ("SECRET" in page, "<pre>" in page, "<code>n</code>" in page) == (False, False, True)
    assert "SECRET" in page_of(reports)


def test_the_page_says_how_many_usable_rows_rest_on_a_guess():
    sure, guessed = jsonguard.parse("[1,]").to_dict(), jsonguard.parse("[1,]").to_dict()
    guessed["repairs"][0]["guess"] = True
    assert "1 of those (25%) rests on a guess" in page_of([sure] * 3 + [guessed])
    assert "None of those rests on a guess" in page_of([sure])


def test_a_chart_needs_something_to_show_and_a_small_rejected_share_has_its_label():
    page = page_of(parse_rows([WHOLE] * 99 + [CUT]))
    assert ('id="endings"' in page, "1.0% rejected" in page) == (False, True)
    assert 'class="chart"' not in page_of(parse_rows([WHOLE]))


def test_examples_come_from_different_groups():
    reports = [jsonguard.parse(CUT).to_dict() | {"group": name} for name in "aaaaabbbbcd"]
    assert re.findall(r"<b>Row (\d+)</b>", page_of(reports)) == ["1", "6", "10"]


def test_each_failure_has_a_next_step():
    report = jsonguard.parse("").to_dict()
    errors = [{**report["errors"][0], "kind": kind} for kind in [*jsonguard.ProblemKind, "new"]]
    steps = re.findall(r"Next step:</b> (\w.*)</span>", page_of([report | {"errors": errors}]))
    assert len(steps) == len(errors)
