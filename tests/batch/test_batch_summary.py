"""Why rows fail, by group, and the exit status for CI."""

import json
from collections import Counter

import pytest
from support.cli import run, write_lines
from support.data import rows as corpus_rows
from support.stored import CUT, openai_result

import jsonguard
from jsonguard.batch import Summary, parse_files

SCHEMA = {
    "required": ["label"],
    "properties": {"label": {"enum": ["pos", "neg"]}, "tags": {"items": {"maxLength": 3}}},
}
ANSWERS = {
    "small": ['{"label": "neutral"}'] * 212 + ['{"label": "meh"}'] * 30 + ["{}"] * 8,
    "large": ['{"label": "pos"}'] * 740
    + ['{"label": "pos", "tags": ["long", "long"]}'] * 6
    + ['{"label": "pos", "n": "a 27" tv"}'] * 4,
}


@pytest.fixture
def folder(tmp_path):
    for model, texts in ANSWERS.items():
        write_lines(tmp_path / model, [openai_result("a", text, model=model) for text in texts])
    (tmp_path / "schema").write_text(json.dumps(SCHEMA))
    return tmp_path


def test_failures_are_grouped_by_path_and_rule(folder):
    summary = parse_files(
        [folder / name for name in ANSWERS], None, jsonguard.Guard(SCHEMA, excerpts=True)
    )
    assert summary.to_dict()["failures"] == [
        {"path": "label", "rule": "enum", "rows": 242, "values": {"'neutral'": 212, "'meh'": 30}},
        {"path": "label", "rule": "required", "rows": 8, "values": {}},
        {"path": "tags.*", "rule": "maxLength", "rows": 6, "values": {"'long'": 6}},
    ]
    assert (summary.guesses, summary.reject_rate) == ({"inner_quote": 4}, 0.256)
    assert (summary + summary).to_dict()["failures"][0]["values"]["'meh'"] == 60


@pytest.mark.parametrize("group_by", ["file", "model", "response.body.model"])
def test_groups_are_compared(folder, group_by):
    done = run(
        "batch", *ANSWERS, "--schema", "schema", "--group-by", group_by, "--excerpts", cwd=folder
    )
    lines = [" ".join(line.split()) for line in done.stderr.splitlines()]
    assert "242 label: enum, 'neutral' ×212, 'meh' ×30" in lines
    assert "small 250 0% 0% 100% label: enum ×242" in lines
    assert "large 750 99% 0.5% 0.8% tags.*: maxLength ×6" in lines


def test_other_failures_are_grouped_by_kind_with_their_cause(tmp_path):
    rows = [openai_result("a", CUT, "length"), *[openai_result("b", status=429)] * 2]
    assert parse_files(
        write_lines(tmp_path / "in", rows), None, jsonguard.Guard(excerpts=False)
    ).to_dict()["failures"] == [
        {
            "path": None,
            "rule": "provider",
            "rows": 2,
            "values": {"The request failed with HTTP 429.": 2},
        },
        {"path": None, "rule": "cut_off", "rows": 1, "values": {"token_limit": 1}},
    ]


@pytest.mark.parametrize(("rate", "status"), [("0.25", 0), ("25%", 0), ("0.24", 1), ("25", 2)])
def test_the_reject_rate_sets_the_exit_status(rate, status):
    done = run("batch", "--max-reject-rate", rate, stdin='"[1]"\n"[2]"\n"[3]"\n"[4, 5"')
    assert done.returncode == status


def test_invented_keys_values_and_groups_are_counted_in_bounded_room(tmp_path):
    rows = [{"out": json.dumps({"a": f"x{n}", f"k{n}": "x"}), "n": n} for n in range(2500)]
    guard = jsonguard.Guard({"additionalProperties": {"type": "null"}}, excerpts=True)
    summary = parse_files(
        write_lines(tmp_path / "in", rows), None, guard, field="out", group_by="n"
    )
    assert (len(summary.to_dict()["failures"]), len(summary.groups)) == (1000, 201)
    assert len(summary.failures) <= 2000
    assert max(map(len, summary.bad_values.values())) <= 200
    assert sum(summary.groups.values(), Summary()).rows == 2500


def test_an_application_counts_its_own_results():
    summary, guard = Summary(), jsonguard.Guard(SCHEMA)
    for text in ['{"label": "pos"}', '{"label": "neg",}', '{"label": "Jo Lee"}']:
        summary.add(guard.parse(text, finish_reason="stop"))
    summary.add(guard.stream(['{"label": ', '"po']).result())
    assert summary.statuses == {"valid": 1, "repaired": 1, "rejected": 2}
    assert (summary.endings["stop"], summary.repairs) == (3, {"trailing_comma": 1})
    assert summary.first_rejection.startswith("row 3: The schema fails at label")
    assert summary.to_dict()["failures"] == [
        {"path": None, "rule": "cut_off", "rows": 1, "values": {}},
        {"path": "label", "rule": "enum", "rows": 1, "values": {}},
    ]
    with pytest.raises(TypeError, match="expected a Result"):
        summary.add({"status": "valid"})


@pytest.mark.parametrize("excerpts", [False, True])
def test_the_models_keys_and_values_are_counted_only_with_excerpts(tmp_path, excerpts):
    guard = jsonguard.Guard(dict[str, dict[str, int]], excerpts=excerpts)
    text = '{"Jo Lee": {"born in Oslo": "a secret"}}'
    one_by_one = Summary()
    one_by_one.add(guard.parse(text))
    for summary in (one_by_one, parse_files(write_lines(tmp_path / "in", [text]), None, guard)):
        said = f"{summary!r} {summary.to_dict()}"
        assert [words in said for words in ("Jo Lee", "Oslo", "secret")] == [excerpts] * 3
        assert summary.schema_paths == {"Jo Lee.born in Oslo" if excerpts else "*.*": 1}


@pytest.mark.parametrize("name", ["format1.jsonl", "format1_a2abd28.jsonl"])
def test_stored_reports_of_earlier_releases_are_counted(name):
    reports, summary = corpus_rows(name), Summary()
    reports = [*reports, {**reports[0], "warnings": [{"kind": "no_longer_written"}]}]
    for report in reports:
        summary.add(report)
    assert summary.statuses == Counter(report["status"] for report in reports)
    assert summary.repairs.keys() == {each["kind"] for r in reports for each in r["repairs"]}
    assert summary.warnings["no_longer_written"] == 1


@pytest.mark.parametrize("stdin", ["", "[]", '{"traceId": "t", "type": "SPAN"}'])
def test_no_rows_fail_the_reject_rate(stdin):
    assert run("batch", "--max-reject-rate", "1%", stdin=stdin).returncode == 1


def test_a_failure_that_starts_late_is_still_counted():
    summary, guard = (
        Summary(),
        jsonguard.Guard({"additionalProperties": {"type": "null"}}, excerpts=True),
    )
    for block in range(250):
        summary.add(guard.parse(json.dumps({f"k{block}.{n}": 1 for n in range(10)})))
    for _ in range(3):
        summary.add(guard.parse('{"late": 1}'))
    assert len(summary.failures) <= 2000
    assert summary.schema_paths.most_common(1) == [("late", 3)]


def test_model_text_cannot_steer_the_terminal():
    row = json.dumps({"out": '{"\\u001b[2J": 1', "g": "\x1b[2J"})
    done = run("batch", "--field", "out", "--group-by", "g", stdin=row)
    assert all(line.isprintable() for line in done.stderr.splitlines())
