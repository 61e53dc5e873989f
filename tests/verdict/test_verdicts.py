"""The verdict table, salvage, reports and errors."""

import dataclasses
import json
import pickle

import pytest
from pydantic import BaseModel
from support.parsing import in_any_chunking, pushed

import jsonguard
from jsonguard import testing


class Line(BaseModel):
    name: str
    amount: int


class Order(BaseModel):
    lines: list[Line]


ORDER = '{"lines": [{"name": "a", "amount": 1}, {"name": "b", "amount": 12'
AB = {"properties": {"a": {}, "b": {}}}


@pytest.mark.parametrize(
    ("text", "schema", "reason", "status", "ending"),
    [
        ('{"a": 1}', None, None, "valid", "unknown"),
        ('{"a": 1}', None, "length", "valid", "token_limit"),
        ('{"a": 1}', None, "content_filter", "rejected", "content_filter"),
        ('{"a": 1}', None, "refusal", "rejected", "refusal"),
        ('{"a": 1', None, "stop", "rejected", "stop"),
        ("12", None, "stop", "valid", "stop"),
        ("12", None, "length", "rejected", "token_limit"),
        ("12\n", None, "length", "valid", "token_limit"),
        ("true", None, "length", "valid", "token_limit"),
        ('```json\n{"a": [1\n```', None, "stop", "repaired", "stop"),
        ('```json\n{"a": [1\n```', None, "length", "rejected", "token_limit"),
        ('```json\n{"a": 1,\n```', None, "stop", "rejected", "stop"),
        ('{"a": 1, "b": "x"', AB, "stop", "repaired", "stop"),
        ('{"a": 1, "b": "x"', AB, "length", "rejected", "token_limit"),
        ('{"a": 1, "b": "x"', AB, "pause_turn", "rejected", "unknown"),
        ('{"a": 1, "b": 2', AB, "stop", "rejected", "stop"),
        ('{"a": 1, "b": true', AB, "stop", "rejected", "stop"),
        ('{"a": "x"', AB, "stop", "rejected", "stop"),
        ('Given {"a": 1}:\n```json\n', None, "length", "rejected", "token_limit"),
        ('{"a": "x"', None, "stop", "rejected", "stop"),
    ],
)
def test_the_table(text, schema, reason, status, ending):
    result = in_any_chunking(text, schema, finish_reason=reason)
    assert (result.status, result.ending) == (status, ending)
    assert result.ok is (status != "rejected")


def test_a_filter_beats_partial():
    result = jsonguard.parse('["a", "b', finish_reason="SAFETY", partial="strings")
    assert (result.status, result.value, result.data) == ("rejected", None, ["a"])


@pytest.mark.parametrize(
    ("text", "data", "cut_path"),
    [
        ('{"a": 1, "b": 12', {"a": 1}, ("b",)),
        ('{"a": 1, "b', {"a": 1}, ()),
        ('{"a": 1,', {"a": 1}, ()),
        ('{"a": 1,25', {}, ("a",)),
        ('{"a": [1, tr', {"a": [1]}, ("a", 1)),
        ('{"a": "x", "b": [{"c": "y', {"a": "x"}, ("b", 0, "c")),
        ('{"a": {"b": 1}, "c": "{\\"d\\": 1}', {"a": {"b": 1}}, ("c",)),
    ],
)
def test_data_holds_finished_values_only(text, data, cut_path):
    result = in_any_chunking(text)
    assert (result.errors[0].kind, result.data, result.cut_path) == ("cut_off", data, cut_path)


def test_salvage_drops_back_to_what_fits():
    result = jsonguard.parse(ORDER, Order, partial="values")
    assert (result.status, result.ok, result.cut_path) == ("partial", False, ("lines", 1, "amount"))
    assert result.unwrap() == Order(lines=[Line(name="a", amount=1)])
    assert (
        jsonguard.parse('{"name": "a", "amount": 12', Line, partial="values").status == "rejected"
    )


@pytest.mark.parametrize(
    ("member", "kept"),
    [
        ({"type": "string"}, {"a": "12"}),
        ({"enum": ["12", "123"]}, {}),
        ({"type": "integer"}, {}),
        ({"type": "string", "format": "date"}, {}),
    ],
)
def test_only_free_text_is_kept_unfinished(member, kept):
    assert jsonguard.loads('{"a": "12', {"properties": {"a": member}}, partial="strings") == kept


@pytest.mark.parametrize(
    ("text", "options", "error", "words"),
    [
        (
            ORDER,
            {"finish_reason": "length"},
            jsonguard.TruncatedError,
            "token limit.*lines.1.amount.*line 1, column 66",
        ),
        ('{"a": 1', {"finish_reason": "stop"}, jsonguard.TruncatedError, "Check the token limit"),
        (
            testing.response(calls=[("f", '{"a": 1} {"a": 2}')]),
            {"tools": {"f": None}},
            jsonguard.MalformedError,
            "problems as feedback",
        ),
        (testing.response(calls=[("f", "{}")]), {"tools": []}, jsonguard.SchemaError, "`f`\\.\n"),
        ("{" + " " * 600, {}, jsonguard.RunawayError, "endless whitespace"),
        ("{}", {"finish_reason": "SAFETY"}, jsonguard.BlockedError, "content filter.*SAFETY"),
        ("Sorry.", {}, jsonguard.MalformedError, "no JSON.*Sorry"),
        ('{\n"a": ?}', {}, jsonguard.MalformedError, "line 2, column 6"),
        ("{'a': 1}", {"repair": "none"}, jsonguard.MalformedError, "quotes"),
        (
            '{"lines": [\n{"name": 1}]}',
            {"schema": Order},
            jsonguard.SchemaError,
            "lines.0.name.*line 2, column 10",
        ),
        (b'["\xff"]', {}, jsonguard.MalformedError, "not UTF-8"),
    ],
)
def test_errors_say_what_and_where(text, options, error, words):
    with pytest.raises(error, match=words) as caught:
        jsonguard.loads(text, excerpts=True, **options)
    assert pickle.loads(pickle.dumps(caught.value)).result == caught.value.result


def test_messages_hold_no_control_characters():
    message = jsonguard.parse('{"\x1b[2J\x9b": \x07}').errors[0].message
    assert message.isprintable()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"partials": "values"}, TypeError),
        ({"repair": "some"}, ValueError),
        ({"max_depth": 0}, ValueError),
        ({"max_repeat": "9"}, TypeError),
        ({"schema": "Order"}, TypeError),
        ({"schema": Line(name="a", amount=1)}, TypeError),
        ({"schema": {"type": "text"}}, ValueError),
        ({"schema": {"$ref": "#/$defs/none"}}, ValueError),
        ({"tools": [Line, Line]}, ValueError),
    ],
)
def test_a_callers_mistake_raises_at_once(options, error):
    with pytest.raises(error) as caught:
        jsonguard.Guard(**options)
    assert not isinstance(caught.value, jsonguard.GuardError)


@pytest.mark.parametrize("source", [None, 12, {"a": 1}, ["{}"]])
def test_a_source_of_unknown_shape(source):
    with pytest.raises(TypeError, match="cannot read"):
        jsonguard.parse(source)


@pytest.mark.parametrize("read", [jsonguard.parse, jsonguard.stream])
def test_the_keys_of_a_parsed_answer_stay_out_of_the_error(read):
    with pytest.raises(TypeError, match="cannot read") as caught:
        read({"Ada Lovelace": {"born": 1815}})
    assert "Ada" not in str(caught.value)


def test_a_result_is_frozen_and_a_parser_closes_once():
    parser = jsonguard.Parser()
    parser.feed("[]")
    result = parser.close()
    assert parser.close() is result
    with pytest.raises(ValueError, match="closed"):
        parser.feed("[]")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.value = 1


def test_bytes_cut_inside_a_character_are_a_cut():
    assert pushed(['["é'.encode()[:-1]], finish_reason="length").errors[0].kind == "cut_off"


def test_reports_of_format_1():
    """Users have stored these: a change to them needs a new format_version."""
    valid = {
        "format_version": 1,
        "status": "valid",
        "ok": True,
        "ending": "stop",
        "finish_reason": "stop",
        "value": {"name": "a", "amount": 1},
        "repairs": [],
        "errors": [],
        "cut_path": None,
        "refusal": None,
        "exception": None,
        "tool_calls": [],
    }
    assert (
        jsonguard.parse('{"name": "a", "amount": 1}', Line, finish_reason="stop").to_dict() == valid
    )
    report = jsonguard.parse("[None, 1").to_dict()
    assert report.keys() == {*valid, "text", "data"}
    assert (report["text"], report["data"], report["cut_path"]) == ("[None, 1", [None], [1])
    assert report["repairs"] == [
        {"kind": "literal", "offset": 1, "path": [0], "guess": False, "count": 1}
    ]
    assert report["errors"][0].keys() == {"kind", "message", "path", "offset"}


def test_a_report_is_json_even_for_a_huge_exponent():
    report = jsonguard.parse("[1e999]").to_dict()
    assert json.loads(json.dumps(report, allow_nan=False))["text"] == "[1e999]"


def test_a_guard_survives_pickling():
    guard = pickle.loads(pickle.dumps(jsonguard.Guard(Order, partial="values")))
    assert guard.parse(ORDER).status == "partial"
