"""Which requests are written again, and how they are changed."""

import json

import pytest
from support.cli import run_process, strict_lines, write_lines
from support.stored import CUT, WHOLE, openai_result

import jsonguard
from jsonguard.batch import parse_files

QUESTION = {"role": "user", "content": "Label it."}
WRONG = '{"score": 1}'


def openai_request(custom_id, max_tokens=100):
    body = {"model": "small", "messages": [QUESTION], "max_completion_tokens": max_tokens}
    return {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def resubmitted(folder, requests, results, **options):
    parse_files(
        write_lines(folder / "results.jsonl", results),
        None,
        jsonguard.Guard({"required": ["label"], "additionalProperties": True}),
        requests=write_lines(folder / "requests.jsonl", requests),
        resubmit=folder / "again.jsonl",
        **options,
    )
    return strict_lines((folder / "again.jsonl").read_bytes())


def test_only_what_another_try_could_mend_is_sent_again(tmp_path):
    results = [
        openai_result("cut", '{"label": "po', "length"),
        openai_result("fine", WHOLE),
        openai_result("busy", status=429),
        openai_result("down", status=503),
        openai_result("bad request", status=400),
        openai_result("filtered", WHOLE, "content_filter"),
        openai_result("twice", WHOLE),
        openai_result("twice", status=429),
        openai_result("stray", CUT, "length"),
    ]
    ids = ["fine", "busy", "down", "bad request", "filtered", "twice", "lost", "cut", "busy"]
    write_lines(tmp_path / "results", results)
    write_lines(tmp_path / "requests", map(openai_request, ids))
    flags = "results --requests requests --resubmit again --summary summary --jobs 2".split()
    done = run_process("batch", *flags, cwd=tmp_path)
    assert strict_lines((tmp_path / "again").read_bytes()) == [
        *map(openai_request, ["busy", "down", "lost"]),
        openai_request("cut", max_tokens=200),
    ]
    assert json.loads((tmp_path / "summary").read_text())["resubmission"] == {
        "written": 4,
        "not_worth_it": 2,
        "missing": {"count": 1, "ids": ["lost"]},
        "repeated": {"count": 1, "ids": ["twice"]},
        "repeated_requests": {"count": 1, "ids": ["busy"]},
        "unrequested": {"count": 1, "ids": ["stray"]},
    }
    assert "written unchanged: lost\n  Repeated in the results: twice\n" in done.stderr


def anthropic(text, is_cut):
    reason = "max_tokens" if is_cut else "end_turn"
    return {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": reason}


def responses(text, is_cut):
    item = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    details = {"reason": "max_output_tokens"} if is_cut else None
    status = "incomplete" if is_cut else "completed"
    return {"object": "response", "output": [item], "status": status, "incomplete_details": details}


def gemini(text, is_cut):
    reason = "MAX_TOKENS" if is_cut else "STOP"
    return {"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": reason}]}


def converse(text, is_cut):
    reason = "max_tokens" if is_cut else "end_turn"
    return {"output": {"message": {"content": [{"text": text}]}}, "stopReason": reason}


# Each vendor's request for a token limit, and its result for an answer.
VENDORS = {
    "OpenAI Chat": (
        lambda n: openai_request("a", n),
        lambda text, is_cut: openai_result("a", text, "length" if is_cut else "stop"),
    ),
    "OpenAI Responses": (
        lambda n: {"custom_id": "a", "body": {"input": "Label it.", "max_output_tokens": n}},
        lambda *answer: {"custom_id": "a", "response": {"body": responses(*answer)}},
    ),
    "Anthropic": (
        lambda n: {"custom_id": "a", "params": {"messages": [QUESTION], "max_tokens": n}},
        lambda *answer: {"custom_id": "a", "result": {"message": anthropic(*answer)}},
    ),
    "Gemini": (
        lambda n: {
            "key": "a",
            "request": {
                "contents": [{"role": "user", "parts": [{"text": "Label it."}]}],
                "generationConfig": {"maxOutputTokens": n},
            },
        },
        lambda *answer: {"key": "a", "response": gemini(*answer)},
    ),
    "Bedrock": (
        lambda n: {
            "recordId": "a",
            "modelInput": {
                "messages": [{"role": "user", "content": [{"text": "Label it."}]}],
                "inferenceConfig": {"maxTokens": n},
            },
        },
        lambda *answer: {"recordId": "a", "modelOutput": converse(*answer)},
    ),
}


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize(("cap", "tokens"), [(None, 200), (150, 150), (50, 100)])
def test_a_cut_answer_gets_more_tokens(tmp_path, vendor, cap, tokens):
    request, result = VENDORS[vendor]
    found = resubmitted(tmp_path, [request(100)], [result('{"label": "po', True)], token_cap=cap)
    assert found == [request(tokens)]


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_wrong_answer_gets_feedback_in_the_vendors_shape(tmp_path, vendor):
    request, result = VENDORS[vendor]
    (again,) = resubmitted(tmp_path, [request(100)], [result(WRONG, False)])
    body = list(again.values())[-1]
    history = body.get("messages") or body.get("input") or body["contents"]
    assert [turn["role"] == "user" for turn in history] == [True, False, True]
    assert "Label it." in str(history[0])
    assert "The schema fails at label" in str(history[2])
    if vendor in ("Gemini", "Bedrock"):
        parts = "parts" if vendor == "Gemini" else "content"
        assert history[1][parts] == [{"text": WRONG}]
        assert list(history[2][parts][0]) == ["text"]


def test_a_file_of_results_is_not_taken_for_the_requests(tmp_path):
    results = [openai_result("a", CUT)]
    with pytest.raises(ValueError, match=r"row 1 of .* is no batch request"):
        resubmitted(tmp_path, results, results)
    assert not (tmp_path / "again.jsonl").exists()
    with pytest.raises(ValueError, match="--resubmit needs --requests"):
        parse_files(tmp_path / "results.jsonl", None, resubmit=tmp_path / "again.jsonl")


def test_results_without_ids_cannot_be_matched(tmp_path):
    with pytest.raises(ValueError, match="no result has an id"):
        resubmitted(tmp_path, [openai_request("a")], [WHOLE])


@pytest.mark.parametrize(
    ("error", "is_sent_again"),
    [("not_found_error", False), ("permission_error", False), ("overloaded_error", True)],
)
def test_a_request_that_anthropic_would_refuse_again_is_left_out(tmp_path, error, is_sent_again):
    request = VENDORS["Anthropic"][0](9)
    result = {"type": "errored", "error": {"type": "error", "error": {"type": error}}}
    found = resubmitted(tmp_path, [request], [{"custom_id": "a", "result": result}])
    assert found == [request] * is_sent_again


def test_each_row_is_judged_by_its_own_request(tmp_path):
    def asking(custom_id, **fields):
        request = openai_request(custom_id)
        return {**request, "body": request["body"] | fields}

    def format_of(schema):
        return {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}

    pay = {"name": "pay", "parameters": {"type": "object", "required": ["total"]}}
    requests = [
        asking("label", response_format=format_of({"required": ["label"]})),
        asking("total", response_format=format_of({"required": ["total"]})),
        asking("broken", response_format=format_of({"type": "no such type"})),
        asking("call", tools=[{"type": "function", "function": pay}]),
        asking("free"),
    ]
    results = [openai_result(request["custom_id"], WHOLE) for request in reversed(requests)]
    call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": WHOLE}}
    results[1]["response"]["body"]["choices"][0]["message"] |= {
        "content": None,
        "tool_calls": [call],
    }
    write_lines(tmp_path / "results", results)
    write_lines(tmp_path / "requests", requests)
    (tmp_path / "any.json").write_text("{}")

    def accepted(*flags):
        done = run_process("batch", "results", "--requests", "requests", *flags, cwd=tmp_path)
        return [report["id"] for report in strict_lines(done.stdout) if report["ok"]]

    assert accepted("--jobs", "2", "--resubmit", "again") == ["free", "label"]
    again = strict_lines((tmp_path / "again").read_bytes())
    assert [request["custom_id"] for request in again] == ["total", "call"]
    assert len(accepted("--schema", "any.json")) == 5
