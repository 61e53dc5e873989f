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
        ("Sure: {'n': 1}", ["Sure: ", "'n'"]),
        ('{"pad": "' + "x y " * 500 + '", "n": NaN}', ["NaN", "NaN"]),
        ('{"n": 12', [""]),
    ],
)
def test_the_mark_is_on_the_fault_or_the_repair(text, marked):
    guard = jsonguard.Guard({"properties": {"n": {"type": "integer"}, "pad": {}}})
    assert marks(page_of([guard.parse(text).to_dict()])) == marked


def test_a_repair_is_shown_in_a_row_that_it_saved():
    page = page_of(parse_rows(["{'cut': 1"] * 5 + ["{'saved': 1}", "{'cut': 1"]))
    assert marks(page.partition('id="repairs"')[2]) == ["'saved'"]


def test_the_page_does_not_grow_with_the_rows():
    reports = list(parse_rows([WHOLE, CUT, "[" + "'x', " * 9000 + "]"]))
    assert len(page_of(reports * 100)) < len(page_of(reports * 3)) + 200 < 30_000


def test_several_files_are_compared_unless_a_field_is_named(tmp_path):
    for name in ("before", "after"):
        write_lines(tmp_path / "in", [{"out": WHOLE, "prompt": f"v{n}"} for n in range(2)])
        run("batch", "in", "--field", "out", "--keep", "prompt", "-o", name, cwd=tmp_path)

    def groups(*flags):
        page = run("report", "before", "after", *flags, cwd=tmp_path).stdout.decode()
        return re.findall(r"<div>(\w+)</div>", page)

    assert groups() == ["after", "before"] * 2
    assert groups("--group-by", "prompt") == ["v0", "v1"] * 2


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
