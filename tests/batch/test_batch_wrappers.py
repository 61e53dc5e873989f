"""Whatever a program stored around an answer is opened, wherever it stands, and never passes."""

import json
from types import SimpleNamespace
from typing import Annotated

import pandas as pd
import pyarrow as pa
import pytest
from pydantic import AfterValidator
from support.cli import strict_lines, write_lines
from support.data import outside
from support.stored import CUT, WHOLE, chat, openai_result, outcome

import jsonguard
from jsonguard import testing
from jsonguard.batch import parse_files, parse_rows
from jsonguard.batch.answers import texts_in
from jsonguard.batch.read.fields import decode_stored
from jsonguard.batch.read.messages import RESPONSE_KEYS, is_response
from jsonguard.cli.saved import judge_saved


def message(text):
    return {"role": "assistant", "content": text}


def blocks(text):
    return [{"type": "text", "text": text}]


def gemini(text):
    return {"content": {"role": "model", "parts": [{"text": text}]}}


def call(text):
    return {"name": "label", "arguments": text}


def anthropic(text):
    return {"type": "message", **message(blocks(text)), "stop_reason": "end_turn"}


WRAPPERS = {
    "response": chat,
    "response without a reason": lambda text: {"choices": [{"message": message(text)}]},
    "OpenAI result": lambda text: openai_result("a", text),
    "its response": lambda text: openai_result("a", text)["response"],
    "Anthropic's result": lambda text: {"type": "succeeded", "message": anthropic(text)},
    "Gemini result": lambda text: {"key": "a", "response": {"candidates": [gemini(text)]}},
    "Bedrock result": lambda text: {"recordId": "a", "modelOutput": anthropic(text)},
    "Bedrock's Llama": lambda text: {"modelOutput": {"generation": text, "stop_reason": "stop"}},
    "message": message,
    "message of blocks": lambda text: message(blocks(text)),
    "Bedrock message": lambda text: message([{"text": text}]),
    "Gemini message": lambda text: gemini(text)["content"],
    "conversation": lambda text: [{"role": "user", "content": "[0]"}, message(text)],
    "choice": lambda text: chat(text)["choices"][0],
    "choices": lambda text: chat(text)["choices"],
    "candidates": lambda text: [gemini(text)],
    "output items": lambda text: [
        {"type": "reasoning", "summary": []},
        {"type": "message", **message([{"type": "output_text", "text": text}])},
    ],
    "blocks": blocks,
    "one sample": lambda text: [text],
    "pipeline output": lambda text: [{"generated_text": text}],
    "own record": lambda text: {"text": text, "finish_reason": "stop", "seconds": 3},
    "tool call": lambda text: {"id": "c", "type": "function", "function": call(text)},
    "gateway's envelope": lambda text: {"statusCode": 200, "body": json.dumps(chat(text))},
    "vLLM's output": lambda text: {"outputs": [{"text": text, "finish_reason": "stop"}]},
    "LangChain's result": lambda text: {
        "generations": [[{"text": text, "generation_info": {"finish_reason": "stop"}}]]
    },
    "JSON string": json.dumps,
    "a sample for each prompt": lambda text: [[text]],
    "OpenTelemetry's messages": lambda text: [
        {"role": "assistant", "parts": [{"type": "text", "content": text}]}
    ],
    "OpenTelemetry's call": lambda text: {
        "role": "assistant",
        "parts": [{"type": "reasoning", "content": "[0]"}, {"type": "tool_call", **call(text)}],
    },
    "LangChain's callback": lambda text: {
        **message(""),
        "additional_kwargs": {"tool_calls": [WRAPPERS["tool call"](text)]},
    },
    "LangChain's dump": lambda text: {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", "AIMessage"],
        "kwargs": {"content": text, "type": "ai"},
    },
    "promptfoo's response": lambda text: {"output": text, "tokenUsage": {"total": 9}},
}


def in_each_place(held):
    """The outcome in a field, in a cell as JSON and as Python prints it, and in a saved file."""
    texts = [held] if isinstance(held, str) else [json.dumps(held), str(held)]
    if texts_in(held):
        del texts[0]  # as JSON, that could be the model's own list
    reports = [
        *parse_rows([{"out": each} for each in (held, *texts)], field="out"),
        *parse_rows([held, *texts]),
        *(judge_saved(text, jsonguard.Guard()).to_dict() for text in texts),
    ]
    (first, *others) = map(outcome, reports)
    assert others == [first] * len(others)
    return first


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapper_is_opened_wherever_it_stands(name):
    assert in_each_place(WRAPPERS[name](WHOLE)) == ("valid", json.loads(WHOLE))
    assert in_each_place(WRAPPERS[name](CUT)) == ("rejected", "cut_off")


@pytest.mark.parametrize(
    ("held", "kind"),
    [
        (chat(WHOLE, "content_filter"), "blocked"),
        (chat("12", "length")["choices"][0], "cut_off"),
        ({"text": "12", "finish_reason": "length"}, "cut_off"),
        (openai_result("a", status=429), "provider"),
        (openai_result("a", status=429)["response"], "provider"),
        ({"type": "expired"}, "provider"),
        ({"statusCode": 429, "body": "Too many requests"}, "provider"),
        ({"error": {"message": "no", "code": 429}}, "provider"),
        (repr(json.dumps(chat(CUT)).encode()), "no_json"),
        ({"error": {"message": "no", "type": "server_error"}}, "provider"),
        ("Error code: 429 - {'error': {'message': 'Rate limit reached'}}", "provider"),
        ('litellm.RateLimitError: {"retry": true}', "provider"),
        (f"ChatCompletion(id='c', choices=[Choice(content='{WHOLE}')])", "no_json"),
        (message("I cannot help with that."), "no_json"),
        ([{"role": "user", "content": WHOLE}], "no_json"),
        ([message(WHOLE), {"role": "user", "parts": [{"text": WHOLE}]}], "no_json"),
        (
            {
                **message(""),
                "tool_calls": [{"id": "c", "name": "label", "args": json.loads(WHOLE)}],
                "additional_kwargs": {"tool_calls": [WRAPPERS["tool call"](CUT)]},
            },
            "cut_off",
        ),
        ({**message("12"), "finish_reason": "length"}, "cut_off"),
        ([f"Here it is: {CUT}"], "cut_off"),
    ],
)
@pytest.mark.filterwarnings("ignore:the (field|rows)")
def test_what_holds_no_usable_answer_says_why(held, kind):
    assert in_each_place(held) == ("rejected", kind)


@pytest.mark.parametrize(
    "answer",
    [
        {"path": "package.json", "content": WHOLE},
        {"content": "A plain sentence."},
        {"type": "expired", "since": 2020},
        {"status_code": 404, "meaning": "not found"},
        {"key": "a", "status": "open"},
        {"request": {"days": 3}, "status": "approved"},
        {"key": "a", "error": "a typo in line 3"},
        {"status": "completed", "output": [1]},
        {"role": "engineer", "content": "x"},
        {"role": "user", "content": "Hello"},
        {"choices": [{"text": "a"}]},
        {"error": "none"},
        {"data": [message("Hello")], "result": {"type": "expired"}, "body": "[1]"},
        {"type": "error", "message": "An unused variable", "line": 3},
        ["[1] Smith 2020", "[2] Jones 2021"],
        [{"type": "text", "text": "Name", "required": True}],
        {"answer": "[1, 2]"},
        {"answer": "{'a': 1}"},
        {"text": WHOLE},
        {"output": "[1]", "end_reason": "error"},
        {"response": WHOLE, "done": True},
        {"choices": [{"text": WHOLE}]},
        {"response": "Hello", "stop_reason": None},
        {"text": "42", "end_reason": "caller hung up"},
        [WHOLE],
        {},
        [],
    ],
)
def test_an_answer_that_only_resembles_a_wrapper_is_left_alone(answer):
    written, *_ = parse_rows(
        [{"out": text} for text in (json.dumps(answer), "1", "2")], field="out"
    )
    (parsed,) = parse_rows([{"out": answer}], field="out", parsed=True)
    assert outcome(written) == outcome(parsed) == ("valid", answer)


@pytest.mark.parametrize(
    ("answer", "schema"),
    [
        (message("Hello"), dict[str, str]),
        ([message("Hello")], list[dict[str, str]]),
        ([{"role": "user", "content": "Hello"}], list[dict[str, str]]),
        ([WHOLE, CUT], list[str]),
        (WHOLE, str),
        ({"type": "expired"}, {"properties": {"type": {"enum": ["expired", "live"]}}}),
        ({"response": {"status_code": 404}}, {"properties": {"response": {}, "path": {}}}),
        ({"content": WHOLE}, {"properties": {"content": {"type": "string"}}}),
    ],
)
def test_a_schema_may_ask_for_what_looks_like_a_wrapper(answer, schema):
    (report,) = parse_rows([{"out": json.dumps(answer)}], jsonguard.Guard(schema), field="out")
    assert outcome(report) == ("valid", answer)


TOTAL = {"properties": {"total": {"type": "integer"}}, "required": ["total"]}


@pytest.mark.filterwarnings("ignore:the field 'out' holds neither")
@pytest.mark.parametrize("schema", [None, TOTAL, {"properties": {"id": {}, "total": {}}}, {}])
@pytest.mark.parametrize(
    "held",
    [
        {"trace": [{"raw": CUT}]},
        {"id": 1, "reply": "Désolé, non."},
        {"total": 9, "reply": CUT},
        [{"raw": WHOLE}],
        [[["-1.25", "False"]]],
        [1, 2],
        [],
    ],
)
def test_any_other_container_is_no_answer(held, schema):
    (report,) = parse_rows([{"out": held}], jsonguard.Guard(schema), field="out")
    assert (outcome(report), report["text"]) == (("rejected", "no_json"), "")


@pytest.mark.parametrize(
    ("held", "schema", "status"),
    [
        ({"total": 5}, TOTAL, "valid"),
        ({"total": "x"}, TOTAL, "rejected"),
        ({"total": 5, "note": "as asked"}, TOTAL, "valid"),
        ([{"total": 5}], {"items": TOTAL}, "valid"),
        ([], {"items": TOTAL}, "valid"),
    ],
)
def test_a_container_is_the_answer_if_the_schema_names_its_keys(held, schema, status):
    guard = jsonguard.Guard(schema)
    (in_field,) = parse_rows([{"out": held}], guard, field="out")
    (whole_row,) = parse_rows([held], guard, field=".")
    assert outcome(in_field) == outcome(whole_row) == (status, held if in_field["ok"] else "schema")


def test_a_row_that_has_the_right_answer_beside_the_models_is_not_the_answer():
    rows = [{"total": 5}, {"total": 5, "reply": "No."}]
    assert [report["ok"] for report in parse_rows(rows, jsonguard.Guard(TOTAL))] == [True, False]


def two_choices(first, second):
    response = chat(first)
    response["choices"].append({**chat(second, "length")["choices"][0], "index": 1})
    return response


@pytest.mark.parametrize(
    "fields",
    [
        {"out": two_choices("12", "13")},
        {"out": two_choices("12", "13")["choices"]},
        {
            "out": {
                "outputs": [
                    {"text": "12", "stop_reason": "stop"},
                    {"text": "13", "stop_reason": "length"},
                ]
            }
        },
        {"out": ["12", "13"], "finish_reasons": ["stop", "length"]},
        {
            "out": [
                {"text": "12", "finish_reason": "stop"},
                {"text": "13", "finish_reason": "length"},
            ]
        },
        {"out": {"candidates": [gemini("12"), {**gemini("13"), "finishReason": "MAX_TOKENS"}]}},
    ],
)
def test_each_sample_or_choice_gets_a_report(fields):
    found = parse_rows([{"id": "a", **fields}, {"id": "b", "out": "1"}], field="out")
    assert [(r["row"], r["id"], r.get("sample"), *outcome(r)) for r in found] == [
        (1, "a", 0, "valid", 12),
        (1, "a", 1, "rejected", "cut_off"),
        (2, "b", None, "valid", 1),
    ]


def test_choices_count_their_usage_once_and_one_can_be_named(tmp_path):
    rows = [two_choices(WHOLE, CUT)]
    assert ["usage" in report for report in parse_rows(rows)] == [True, False]
    assert [report["ok"] for report in parse_rows(rows, jsonguard.Guard(choice=0))] == [True]
    parse_files(write_lines(tmp_path / "in.jsonl", rows), None, rejects=tmp_path / "bad")
    again = parse_files(tmp_path / "bad", None, jsonguard.Guard(partial="values"))
    assert again.statuses == {"partial": 1}


@pytest.mark.parametrize("printed", [str, json.dumps])
def test_a_cell_can_hold_a_list_of_outputs_only_as_text(tmp_path, printed):
    cells = [printed([f"Voici : {CUT}"]), printed(["red"]), str({"error": "gave up"})]
    pd.DataFrame({"out": cells}).to_csv(tmp_path / "in.csv")
    parse_files(tmp_path / "in.csv", tmp_path / "out", field="out")
    found = [outcome(report)[1] for report in strict_lines((tmp_path / "out").read_bytes())]
    assert found == ["cut_off", ["red"], "provider"]


def test_a_prompt_is_not_taken_for_the_reply_that_never_came():
    asked = {"role": "user", "content": WHOLE}
    rows = [{"messages": [asked, message("[1]")]}, {"messages": [asked]}]
    assert [r["ok"] for r in parse_rows(rows, field="messages.-1.content")] == [True, False]


def test_a_streams_report_is_judged_again_by_how_it_ended():
    def dropped():
        yield "12"
        raise ConnectionError

    cut = jsonguard.stream(dropped()).result()
    stored = [cut.to_dict(), cut.to_dict(text=False), jsonguard.parse(WHOLE).to_dict(text=False)]
    assert [outcome(report) for report in parse_rows(stored)] == [
        ("rejected", "cut_off"),
        ("rejected", "no_json"),
        ("rejected", "no_json"),
    ]


def test_the_prose_in_a_report_of_calls_is_no_answer():
    response = testing.response(f"Like {WHOLE}:", calls=[("label", "{}")])
    report = jsonguard.parse(response, tools={"label": None}).to_dict()
    assert list(map(outcome, parse_rows([report]))) == [("rejected", "no_json")]


def test_only_the_last_line_of_a_traceback_is_quoted():
    logged = 'Traceback (most recent call last):\n  Client(key="SECRET")\nTimeoutError: slow\n'
    (report,) = parse_rows([logged], jsonguard.Guard(excerpts=True))
    assert report["errors"][0]["message"] == "The request failed: TimeoutError: slow"


def test_a_failed_sample_does_not_hide_the_others():
    assert [r["ok"] for r in parse_rows([{"out": [None, WHOLE]}], field="out")] == [False, True]


def test_a_providers_error_is_no_answer_even_if_the_schema_has_that_key():
    row = {"out": {"error": {"message": "Overloaded", "type": "server_error"}}}
    (report,) = parse_rows([row], jsonguard.Guard({"properties": {"error": {}}}), field="out")
    assert outcome(report) == ("rejected", "provider")


def test_a_logs_own_request_and_status_are_no_failure():
    row = {"request": {"messages": []}, "status": "ok", "out": json.loads(WHOLE)}
    assert [report["ok"] for report in parse_rows([row], field="out", parsed=True)] == [True]


def test_without_excerpts_no_message_quotes_a_row():
    def refuse(name):
        raise KeyError(name)

    guard = jsonguard.Guard(list[Annotated[str, AfterValidator(refuse)]], excerpts=False)
    rows = ['["Jo Lee"]', {"Jo Lee": 1}, "Error code: 400 - Jo Lee", "[]"]
    assert [report["errors"][0]["message"] for report in [*parse_rows(rows, guard)][:3]] == [
        "Checking this row raised KeyError.",
        "The row's shape is unknown. Name the answer with --field.",
        "The request failed.",
    ]
    (raised,) = parse_rows(rows[:1], guard)
    assert (raised["text"], raised["exception"]) == (rows[0], "KeyError: 'Jo Lee'")
    assert judge_saved(rows[2], guard).errors[0].message == "The request failed."


def test_the_quick_look_at_keys_lets_no_recorded_response_by():
    bodies = [path.read_text("utf-8") for path in outside("recordings").rglob("*.json")]
    responses = [body for body in map(decode_stored, bodies) if is_response(body)]
    assert len(responses) > 100
    assert [list(body) for body in responses if RESPONSE_KEYS.isdisjoint(body)] == []


def test_a_captured_stream_in_a_field_is_read_as_one():
    chunk = {"choices": [{"index": 0, "delta": {"content": "12"}, "finish_reason": "length"}]}
    (report,) = parse_rows([{"out": f"data: {json.dumps(chunk)}\n\n"}], field="out")
    assert (report["ending"], report["ok"]) == ("token_limit", False)


@pytest.mark.parametrize("missing", ["None", "nan", "NULL", "N/A", "", None, float("nan")])
def test_a_missing_value_is_no_answer(missing):
    assert [outcome(r) for r in parse_rows([{"out": missing}], field="out")] == [
        ("rejected", "no_json")
    ]


@pytest.mark.parametrize(
    ("held", "kind"),
    [
        (None, "no_json"),
        (float("nan"), "no_json"),
        (TimeoutError(WHOLE), "provider"),
        (SimpleNamespace(text=CUT), "no_json"),
        (pa.scalar(CUT), "no_json"),
    ],
)
def test_a_python_object_is_not_an_answer_by_its_printed_form(held, kind):
    _, as_row = parse_rows([WHOLE, held])
    _, in_field = parse_rows([{"out": WHOLE}, {"out": held}], field="out")
    assert outcome(as_row) == outcome(in_field) == ("rejected", kind)


@pytest.mark.parametrize("stored", [str, str.encode])
def test_a_row_that_is_text_must_have_the_named_field(stored):
    rows = [{"id": 1, "out": WHOLE}, {"id": 2, "out": CUT}, {"id": 3, "error": None}]
    found = parse_rows([stored(json.dumps(row)) for row in rows], field="out")
    assert [(report["id"], report["ok"]) for report in found] == [(1, True), (2, False), (3, False)]


@pytest.mark.parametrize("arguments", [("1.jsonl",), ({"1": CUT},), ([WHOLE], TOTAL)])
def test_a_name_is_no_list_of_rows_and_a_schema_is_no_guard(arguments):
    with pytest.raises(TypeError, match="expected a"):
        next(parse_rows(*arguments))


def test_an_empty_answer_beside_a_logged_error_is_a_failed_request():
    rows = [
        {"status": "failure", "out": {}, "error_str": "RateLimitError"},
        {"status": "failure", "out": "{}"},
        {"status": "failed", "out": WHOLE},  # as an evaluation marks a wrong answer
    ]
    first, second, third = parse_rows(rows, jsonguard.Guard(excerpts=True), field="out")
    assert first["errors"][0]["message"] == "The request failed: RateLimitError"
    assert (outcome(second), third["status"]) == (("rejected", "provider"), "valid")


@pytest.mark.parametrize(
    "fields",
    [
        {"ID": "a", "Finish_Reason": "length"},
        {"Custom-Id": "a", "stop_reason": "max_tokens"},
        {"recordId": "a", "finishReason": "MAX_TOKENS"},
        {"request_id": "a", "Finish Reason": ["length"], "stop_reason": None},
        {"uuid": "a", "meta_info": {"finish_reason": {"type": "length"}}},
        {"metadata": '{"id": "a", "done_reason": "length"}'},
        {"id": "a", "choice.finish_reason": "length"},
        {"key": "the right answer", "id": "a", "finish_reasons": ["stop", "length"]},
    ],
)
def test_usual_spellings_of_the_id_and_the_finish_reason(fields):
    (report,) = parse_rows([{"Out": "12", **fields}], field="out")
    assert (report["id"], report["ending"], report["ok"]) == ("a", "token_limit", False)


@pytest.mark.parametrize("stored", [dict, json.dumps])
def test_a_path_into_a_response_finds_its_finish_reason(stored):
    row = {"body": stored(chat("12", "length"))}
    (report,) = parse_rows([row], field="body.choices.-1.message.content")
    assert (report["text"], report["ending"], report["ok"]) == ("12", "token_limit", False)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (
            {"custom_id": "k", "response": {"status_code": 400, "body": None}},
            " with HTTP 400: boom",
        ),
        ({"metadata": {"key": "k"}}, ": boom"),
        ({"recordId": "k", "error": {"errorCode": 400, "errorMessage": "boom"}}, ": boom"),
    ],
    ids=["vLLM", "Gemini inline", "Bedrock"],
)
@pytest.mark.parametrize("field", [None, "response"])
def test_a_failed_request_has_its_id_and_the_vendors_words(row, words, field):
    rows = [{"error": {"code": 3, "message": "boom"}, **row}]
    (report,) = parse_rows(rows, jsonguard.Guard(excerpts=True), field=field)
    assert (report["id"], report["ending"]) == ("k", "provider_error")
    assert report["errors"][0]["message"] == f"The request failed{words}"


@pytest.mark.parametrize("field", [None, "input", "text", "out", "input.out"])
def test_rejected_rows_stay_rejected_when_their_file_is_read_again(tmp_path, field):
    rows = [{"id": 1, "out": CUT}, {"id": 2, "out": "12", "why": "length"}, {"id": 3, "x": 1}]
    source = write_lines(tmp_path / "in.jsonl", [*rows, {"id": 4, "out": chat(CUT)}])
    source.write_text(source.read_text() + "{id: 5, out: '[]'}\n")
    parse_files(source, None, field="out", finish_reason_field="why", rejects=tmp_path / "bad")
    again = parse_files(tmp_path / "bad", tmp_path / "out", field=field)
    assert again.statuses == {"rejected": 5}
    assert [r["id"] for r in strict_lines((tmp_path / "out").read_bytes())] == [1, 2, 3, 4, None]


@pytest.mark.parametrize("field", [None, "input"])
def test_rejected_rows_can_be_judged_again_with_other_options(tmp_path, field):
    rows = [openai_result("cut", CUT, "length"), openai_result("busy", status=429), CUT]
    parse_files(write_lines(tmp_path / "in.jsonl", rows), None, rejects=tmp_path / "bad")
    again = parse_files(tmp_path / "bad", None, jsonguard.Guard(partial="values"), field=field)
    assert (again.statuses, again.errors) == ({"partial": 2, "rejected": 1}, {"provider": 1})


@pytest.mark.parametrize("field", [None, "text"])
def test_a_report_of_no_answer_stays_rejected_when_it_is_read_again(field):
    rows = [{"out": "None"}, {"out": "Error code: 429"}, {"out": CUT}, {"out": WHOLE}]
    reports = list(parse_rows(rows, field="out"))
    for report in reports[:2]:
        report["text"] = '{"api_key": "SECRET"}'  # release 0.2 had the whole row there
    again = list(parse_rows(reports, field=field))
    assert list(map(outcome, again)) == list(map(outcome, reports))
    assert "SECRET" not in json.dumps(again)
