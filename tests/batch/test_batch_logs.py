"""Logs of evaluation and tracing tools are read with no flags."""

import json
import sys

import pandas as pd
import pytest
from support.cli import strict_lines, write_lines
from support.data import outside
from support.stored import CUT, WHOLE, outcome

from jsonguard.batch import parse_files, parse_rows

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

VALUE = json.loads(WHOLE)
QUESTION = {"role": "user", "content": 'Like this: {"label": "neg"}'}


def read(path, tmp_path):
    summary = parse_files(path, tmp_path / "out.jsonl")
    return strict_lines((tmp_path / "out.jsonl").read_bytes()), summary


def inspect_sample(number, content="", reason="stop", **fields):
    message = {"role": "assistant", "content": content, **fields}
    output = {"model": "small", "choices": [{"message": message, "stop_reason": reason}]}
    output["usage"] = {"input_tokens": 10, "output_tokens": 9}
    scores = {"match": {"value": float("nan")}}
    return {"id": number, "epoch": 1, "input": [QUESTION], "output": output, "scores": scores}


CALL = {"id": "c", "type": "function", "function": "label", "arguments": VALUE}
BLOCKS = [{"type": "reasoning", "reasoning": "[0]"}, {"type": "text", "text": WHOLE}]
NO_OUTPUT = {"output": {"model": "", "choices": []}, "error": {"message": "Timed out"}}
INSPECT = [
    (inspect_sample(1, WHOLE), VALUE),
    (inspect_sample(2, "12", "max_tokens"), "cut_off"),
    (inspect_sample(3, WHOLE, "content_filter"), "blocked"),
    (inspect_sample(4, BLOCKS), VALUE),
    (inspect_sample(5, reason="tool_calls", tool_calls=[CALL]), VALUE),
    (inspect_sample(6, tool_calls=[{**CALL, "arguments": {}, "parse_error": "Bad"}]), "syntax"),
    (inspect_sample(7) | NO_OUTPUT, "provider"),
    (inspect_sample(8, WHOLE) | {"error": {"message": "The scorer failed"}}, VALUE),
    (inspect_sample(9, [{"type": "text", "text": WHOLE, "refusal": True}]), "blocked"),
]


@pytest.mark.parametrize("form", ["indented", "one line", "deflate", "zstandard", "in a folder"])
def test_inspect(tmp_path, form):
    samples = [sample for sample, _ in INSPECT]
    log = {"version": 2, "eval": {"task": "labels"}, "results": {"scores": []}, "samples": samples}
    (folder := tmp_path / "logs").mkdir()
    if form in ("deflate", "zstandard"):
        method = zipfile.ZIP_DEFLATED if form == "deflate" else zipfile.ZIP_ZSTANDARD
        with zipfile.ZipFile(path := folder / "log.eval", "w", method) as archive:
            archive.writestr("header.json", "{}")
            for sample in samples:
                archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    else:
        indent = None if form == "one line" else 2
        (path := folder / "log.json").write_text(json.dumps(log, indent=indent))
    reports, _ = read(folder if form == "in a folder" else path, tmp_path)
    assert [(r["id"], outcome(r)[1]) for r in reports] == [(s["id"], end) for s, end in INSPECT]
    assert (reports[0]["model"], reports[0]["usage"]["output_tokens"]) == ("small", 9)


def test_lm_evaluation_harness(tmp_path):
    def sample(number, resps, second_argument):
        arguments = {"gen_args_0": {"arg_0": "Label it.", "arg_1": second_argument}}
        return {"doc_id": number, "target": WHOLE, "arguments": arguments, "resps": resps}

    samples = [
        sample(0, [[WHOLE]], {"until": []}),
        sample(1, [[CUT, "Sorry."]], {"until": []}),
        sample(2, [[["-1.5", "False"]], [["-0.5", "True"]]], " yes"),
    ]
    reports, summary = read(write_lines(tmp_path / "samples.jsonl", samples), tmp_path)
    found = [(report["id"], outcome(report)[1]) for report in reports]
    assert (found, summary.skipped) == ([(0, VALUE), (1, "cut_off"), (1, "no_json")], 1)


OPENAI_CALL = {"id": "c", "type": "function", "function": {"name": "label", "arguments": WHOLE}}
PROMPTFOO = [
    ({"output": WHOLE, "finishReason": "stop"}, VALUE),
    ({"output": VALUE}, VALUE),  # promptfoo parses it when it has asked for a schema
    ({"output": ["red"]}, ["red"]),
    ({"output": 12, "finishReason": "length"}, "cut_off"),
    ({"output": [OPENAI_CALL], "finishReason": "tool_calls"}, VALUE),
    ({"output": {"name": "label", "arguments": CUT}}, "cut_off"),
    ({"output": WHOLE, "isRefusal": True}, "blocked"),
    ({"error": "API error: 429"}, "provider"),
    (None, "provider"),
]


@pytest.mark.parametrize("name", ["results.json", "results.jsonl"])
def test_promptfoo(tmp_path, name):
    shared = {"promptIdx": 0, "provider": {"id": "openai:small"}, "error": "An assertion failed"}
    rows = [{"testIdx": n, "response": r, **shared} for n, (r, _) in enumerate(PROMPTFOO)]
    document = {"evalId": "e", "results": {"version": 3, "prompts": [{}], "results": rows}}
    reports, _ = read(
        write_lines(tmp_path / name, rows if "l" in name[-1] else [document]), tmp_path
    )
    assert [outcome(report)[1] for report in reports] == [expected for _, expected in PROMPTFOO]
    assert {report["model"] for report in reports} == {"openai:small"}


def observation(kind, output, **fields):
    return {
        "id": "o",
        "traceId": "t",
        "type": kind,
        "input": [QUESTION],
        "output": output,
        **fields,
    }


def otel(text, **fields):
    return {"role": "assistant", "parts": [{"type": "text", "content": text}], **fields}


@pytest.mark.parametrize("form", ["trace", "api", "array", "csv"])
def test_langfuse(tmp_path, form):
    cut = {"attributes": {"gen_ai.response.finish_reasons": ["length"]}}
    rows = [
        observation("SPAN", WHOLE),
        observation("GENERATION", json.dumps([otel(WHOLE, finish_reason="stop")])),
        observation("GENERATION", [otel("12")], metadata=json.dumps(cut)),
        observation(
            "GENERATION", [otel("1", finish_reason="stop"), otel("2", finish_reason="length")]
        ),
        observation("TOOL", WHOLE),
        observation("GENERATION", None, level="ERROR", statusMessage="Rate limit"),
    ]
    documents = {"trace": {"trace": {}, "observations": rows}, "api": {"data": rows}, "array": rows}
    if form == "csv":
        pd.DataFrame(rows).to_csv(path := tmp_path / "export.csv")
    else:
        (path := tmp_path / "export.json").write_text(json.dumps(documents[form]))
    reports, summary = read(path, tmp_path)
    assert [outcome(report)[1] for report in reports] == [
        VALUE,
        "cut_off",
        1,
        "cut_off",
        "provider",
    ]
    assert (summary.rows, summary.to_dict()["skipped"]) == (5, 2)


def test_a_field_may_be_named_in_a_log():
    rows = [observation("SPAN", WHOLE), observation("GENERATION", WHOLE)]
    assert [report["row"] for report in parse_rows(rows, field="output")] == [2]


@pytest.mark.parametrize(
    ("name", "endings", "accepted", "skipped"),
    [
        ("inspect.json", {"stop": 3}, 0, 0),
        ("inspect.eval", {"stop": 1}, 0, 0),
        ("lm_eval_samples.jsonl", {"unknown": 10}, 0, 0),
        ("langfuse_pydantic-ai-tools.json", {"stop": 4}, 1, 8),
        ("langfuse_langgraph-python.json", {"unknown": 2}, 1, 7),
        ("langfuse_microsoft-agent.json", {"unknown": 2}, 1, 2),
    ],
)
def test_real_logs(tmp_path, name, endings, accepted, skipped):
    reports, summary = read(outside("logs") / name, tmp_path)
    assert (summary.endings, summary.skipped) == (endings, skipped)
    assert summary.statuses["valid"] + summary.statuses["repaired"] == accepted
    assert all(report["id"] is not None for report in reports)
    assert all(report.get("text") or report["tool_calls"] for report in reports)


SETTINGS = {"api_key": "SECRET"}
HEADERS = {
    "inspect.json": {
        "version": 2,
        "status": "started",
        "eval": SETTINGS,
        "plan": {},
        "samples": [],
    },
    "results.json": {"results": {}, "configs": SETTINGS, "n-shot": {}},
    "promptfoo.json": {"evalId": "e", "results": {"results": []}, "config": SETTINGS},
}


@pytest.mark.parametrize("name", HEADERS)
def test_a_log_with_no_generations_is_no_answer(tmp_path, name):
    (tmp_path / name).write_text(json.dumps(HEADERS[name], indent=2))
    for source in (tmp_path, tmp_path / name):
        summary = parse_files(source, None)
        assert (summary.rows, summary.skipped) == (0, 1)


def test_the_files_beside_a_log_are_no_answers(tmp_path):
    for folder in ("in/run", "in/answers"):
        (tmp_path / folder).mkdir(parents=True)
    failed = {**HEADERS["inspect.json"], "status": "error", "error": {"message": "No credit"}}
    files = {
        "answers/1.txt": "[1]",
        "config.yaml": "api_key: SECRET",
        "run/failed.json": json.dumps(failed),
        "run/listing.json": json.dumps(SETTINGS),
        "run/samples.jsonl": json.dumps({"doc_id": 0, "resps": [["[2]"]]}),
    }
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    summary = parse_files(tmp_path / "in", tmp_path / "out")
    assert (summary.statuses, summary.skipped) == ({"valid": 2, "rejected": 1}, 2)
    assert "SECRET" not in (tmp_path / "out").read_text()
