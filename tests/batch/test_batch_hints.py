"""A wrong or missing --field stops the run in its first rows, with the flags to use."""

import json
import re
import shlex

import pytest
from support.cli import run, strict_lines, write_lines
from support.stored import CUT, WHOLE, chat, openai_result

import jsonguard
from jsonguard.batch import parse_files, parse_rows

PROMPT = 'Answer like this: {"label": "SECRET"}'
ROWS = {
    "--field reply": {"prompt": PROMPT, "reply": WHOLE},
    "--field 'model output.raw'": {"name": "SECRET", "model output": {"raw": f"Voilà : {WHOLE}"}},
    "--field call.returned": {
        "call": {"sent": [{"role": "user", "content": WHOLE}], "returned": chat(WHOLE)}
    },
    "--field steps.-1.said": {"steps": [{"said": "Hm."}, {"said": WHOLE}]},
    "--field tries": {"n": 1, "tries": [WHOLE]},
}


@pytest.mark.parametrize("wrong", [[], ["--field", "typo"]])
@pytest.mark.parametrize("flags", ROWS)
def test_the_first_flags_suggested_read_the_file(tmp_path, flags, wrong):
    source = write_lines(tmp_path / "in.jsonl", [ROWS[flags]] * 3)
    done = run("batch", source, *wrong)
    assert (done.returncode, done.stdout, "SECRET" in done.stderr) == (2, b"", False)
    assert re.search(r"^  (--.*)", done.stderr, re.MULTILINE)[1] == flags
    again = run("batch", source, "--values", *shlex.split(flags))
    assert strict_lines(again.stdout) == [json.loads(WHOLE)] * 3


def test_all_the_flags_suggested_for_a_document_read_it():
    document = json.dumps({"runs": [{"items": [{"out": WHOLE}] * 2}]})
    suggested = re.findall(r"^  (--.*)", run("batch", stdin=document).stderr, re.MULTILINE)
    assert {run("batch", *flags.split(), stdin=document).returncode for flags in suggested} == {0}


def test_a_field_that_names_a_wrapper():
    done = run("batch", "--field", "out", stdin=json.dumps({"out": {"raw": CUT, "seconds": 3}}))
    assert (done.returncode, done.stdout) == (2, b"")
    assert "\n  --field out.raw\n" in done.stderr
    assert "--field out --parsed" in done.stderr


def test_a_log_needs_no_field():
    done = run("batch", "--field", "resp", stdin=json.dumps({"doc_id": 0, "resps": [[WHOLE]]}))
    assert "a log of lm-evaluation-harness, which needs no --field" in done.stderr


@pytest.mark.parametrize(
    "names", [{"field": "uot"}, {"field": "out", "finish_reason_field": "reasn"}, {}]
)
@pytest.mark.filterwarnings("error")
def test_a_mistake_is_reported_before_the_rest_is_read(names):
    rows = iter([{"out": WHOLE, "reason": "ended"}] * 1000)
    with pytest.raises(UserWarning, match="The rows have: out, reason"):
        next(parse_rows(rows, **names))
    assert len(list(rows)) > 700


def test_failed_requests_at_the_start_are_no_mistake(tmp_path):
    rows = [openai_result("busy", status=429)] * 300 + [openai_result("fine", WHOLE)]
    done = run("batch", write_lines(tmp_path / "in", rows), "--field", "response.body")
    assert (done.returncode, len(strict_lines(done.stdout))) == (1, 301)


@pytest.mark.parametrize("schema", [None, {"properties": {"score": {}}}])
@pytest.mark.parametrize("printed", [json.dumps, str])
@pytest.mark.parametrize(
    ("wrap", "path"),
    [
        (lambda text: {"raw": text, "prompt": "SECRET"}, "out.raw"),
        (lambda text: {"texte": text, "latencyMs": 3}, "out.texte"),
        (lambda text: {"call": {"completion": text}}, "out.call.completion"),
        (lambda text: {"svar": text}, "out.svar"),
        (lambda text: {"llm": chat(text), "n": 1}, "out.llm"),
        (lambda text: {"response": text, "done": True}, "out.response"),
    ],
)
def test_a_wrapper_that_was_stored_as_text_stops_the_run(wrap, path, printed, schema):
    rows = [{"out": printed(wrap(text))} for text in (WHOLE, f"Voici : {CUT}", "Non.")]
    guard = jsonguard.Guard(schema)
    for some in (rows, rows[:1], rows[1:2]):
        with pytest.raises(ValueError, match=f"pass --field {path}. "):
            next(parse_rows(some, guard, field="out"))
    assert [report["ok"] for report in parse_rows(rows, guard, field=path)] == [True, False, False]


def test_a_list_of_outputs_that_was_stored_as_text_stops_the_run():
    rows = "\n".join(json.dumps({"out": json.dumps([text])}) for text in (CUT, "No."))
    done = run("batch", "--field", "out", stdin=rows)
    assert (done.returncode, done.stdout, "pass --field out.0. " in done.stderr) == (2, b"", True)


@pytest.mark.parametrize("before", [10, 255, 300])
def test_each_file_is_checked_for_such_a_wrapper(tmp_path, before):
    write_lines(tmp_path / "a.jsonl", [{"out": WHOLE}] * before)
    write_lines(tmp_path / "b.jsonl", [{"out": json.dumps({"raw": CUT})}] * 3)
    with pytest.raises(ValueError, match=r"pass --field out\.raw"):
        parse_files(tmp_path, None, field="out")


def test_the_first_row_of_a_sheet_with_no_header_is_not_quoted(tmp_path):
    (tmp_path / "in.csv").write_text(f"7,sk-{'SECRET' * 7},Is this SECRET?,[1]\n" * 3)
    done = run("batch", tmp_path / "in.csv", "--field", "out")
    assert ("The rows have: 7, ..." in done.stderr, "SECRET" in done.stderr) == (True, False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "how", [{"parsed": True}, {"guard": jsonguard.Guard({"properties": {"response": {}}})}]
)
def test_the_user_can_say_that_the_model_wrote_the_wrapper(how):
    rows = [{"out": json.dumps({"response": WHOLE})}] * 3
    assert [r["value"] for r in parse_rows(rows, field="out", **how)] == [{"response": WHOLE}] * 3


@pytest.mark.parametrize("place", ["row", "saved file", "encoded twice"])
def test_such_a_wrapper_is_noticed_wherever_it_stands(tmp_path, place):
    wrapper = json.dumps({"svar": CUT})
    if place == "saved file":
        (tmp_path / "1.json").write_text(wrapper)
    else:
        row = wrapper if place == "row" else {"out": json.dumps(wrapper)}
        write_lines(tmp_path / "in.jsonl", [row])
    wrong, right = ("out", "out.svar") if place == "encoded twice" else (None, "svar")
    with pytest.raises(ValueError, match=f"pass --field {right}. "):
        parse_files(tmp_path, None, field=wrong)
    assert parse_files(tmp_path, None, field=right).errors == {"cut_off": 1}


@pytest.mark.parametrize("text", ['total = df["price"].sum()', 'd = {"a": 1}\nprint(d)'])
def test_brackets_in_code_are_no_sign_of_a_wrapper(text):
    (report,) = parse_rows([{"out": json.dumps({"reply": text})}], field="out")
    assert report["value"] == {"reply": text}


def test_a_call_may_have_its_arguments_as_text():
    guard = jsonguard.Guard(tools={"label": {}}, text_calls=True)
    (report,) = parse_rows([json.dumps({"name": "label", "arguments": WHOLE})], guard)
    assert report["value"][0]["arguments"] == json.loads(WHOLE)


def test_records_that_only_resemble_a_logs_get_a_hint_too():
    row = {"prompt": "Label it.", "provider": "openai", "success": True, "reply": WHOLE}
    assert "\n  --field reply\n" in run("batch", stdin=json.dumps(row)).stderr
