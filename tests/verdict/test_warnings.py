"""What is suspect in valid JSON, the `refuse` and `excerpts` options, and the advice in errors."""

import dataclasses
import json
import pickle
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict
from support.parsing import in_any_chunking

import jsonguard

BOOK = {"properties": {"shelf": {"type": "string"}, "args": {"type": "string"}}}


def response(*calls, reason="tool_calls"):
    made = [{"id": "1", "function": {"name": name, "arguments": text}} for name, text in calls]
    return {"choices": [{"message": {"tool_calls": made}, "finish_reason": reason}]}


@pytest.mark.parametrize(
    ("text", "schema", "kind", "path"),
    [
        (r'{"a": "\frac{1}{2}"}', None, "control_character", ("a",)),
        (r'["so 2 \times 3"]', None, "control_character", (0,)),
        (r'["$x \to y$"]', None, "control_character", (0,)),
        (r'["$a \neq b$"]', None, "control_character", (0,)),
        (r'"\boxed{3}"', None, "control_character", ()),
        (r'{"to": "C:\temp"}', None, "control_character", ("to",)),
        (r'{"to": "D:\notes\tuesday"}', None, "control_character", ("to",)),
        ('{"a": 1, "a": 2}', None, "duplicate_key", ("a",)),
        ('Sure:\n[{"t": "x: y", "a": [1], "a": [2]}]', None, "duplicate_key", (0, "a")),
        ('{"a": "Done.</a>\\n</invoke>"}', None, "call_markup", ("a",)),
        ('[{"title": "x"}]', {"items": BOOK}, "no_known_property", (0,)),
        ('{"args": "{\\"shelf\\": \\"x\\"}"}', BOOK, "json_in_string", ("args",)),
    ],
)
def test_suspect_values_are_accepted_with_a_warning(text, schema, kind, path):
    result = in_any_chunking(text, schema)
    assert result.ok
    assert [(warning.kind, warning.path) for warning in result.warnings] == [(kind, path)]
    assert pickle.loads(pickle.dumps(result)).warnings == result.warnings
    assert result.to_dict()["warnings"][0]["kind"] == kind


@pytest.mark.parametrize(
    "value",
    [
        {"code": "def f():\n\ttext = 1\n\treturn text\n", "table": "a\tto\ttop\r\nb"},
        {"note": "Costs $5.\nequal to $6\nnext", "list": "A:\nnew things", "math": "\\theta"},
        {"a": {"k": 1}, "b": {"k": 2}, "url": "http://x:80", "html": "<b>x</b>"},
        {},
    ],
)
def test_ordinary_values_get_none(value):
    assert jsonguard.parse(f"Here: {json.dumps(value)}", {"type": "object"}).warnings == ()


def test_a_key_given_twice_alike_is_harmless():
    assert jsonguard.parse('{"a": {"b": 1}, "a": {"b": 1}}').warnings == ()


def test_the_warning_names_the_option_that_helps():
    text = r'["\theta"]'
    assert 'backslashes="literal"' in jsonguard.parse(text).warnings[0].message
    assert jsonguard.parse(text, backslashes="literal").warnings == ()


def test_warnings_of_calls_and_of_several_values_have_their_index():
    twice = '{"a": 1, "a": 2}'
    calls = jsonguard.parse(response(("f", "{}"), ("f", twice)), tools={"f": None})
    values = jsonguard.parse(f'{{"b": 1}}\n{twice}', multiple="all")
    assert [warning.path for warning in calls.warnings + values.warnings] == [(1, "a"), (1, "a")]


def test_warnings_are_worked_out_only_when_read():
    result = jsonguard.parse('{"a": 1, "a": 2}', dict[str, int])
    assert "warnings" not in vars(result)
    assert json.dumps(dataclasses.asdict(result))
    assert dataclasses.replace(result, finish_reason="stop").warnings == result.warnings != ()


def test_a_refused_repair_rejects_and_is_named():
    result = in_any_chunking("[1, 2, ...]", refuse=["ellipsis"])
    assert (result.status, result.errors[0].kind) == ("rejected", "syntax")
    assert "(ellipsis) that `refuse` does not allow" in result.errors[0].message
    assert jsonguard.loads("[1, 2,]", refuse=[jsonguard.RepairKind.ELLIPSIS]) == [1, 2]


def test_items_never_yields_what_a_refused_repair_made():
    answer = jsonguard.stream(['[1, "2", 3]'], list[int], refuse={"coerced_scalar"})
    assert list(answer.items(invalid="skip")) == [1, 3]


@pytest.mark.parametrize(("refuse", "error"), [("ellipsis", TypeError), (["dots"], ValueError)])
def test_a_wrong_refuse_raises_at_once(refuse, error):
    with pytest.raises(error, match="ellipsis"):
        jsonguard.Guard(refuse=refuse)


class Patient(BaseModel):
    model_config = ConfigDict(extra="forbid")
    ward: Literal["a", "b"]


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("SECRET has no JSON", {}),
        ('{"SECRET": "SECRET', {"finish_reason": "length"}),
        ('{"SECRET": ?SECRET}', {}),
        ('{"ward": "SECRET", "SECRET": 1}', {"schema": Patient}),
        ('{"ward": "SECRET", "SECRET": 1}', {"schema": Patient.model_json_schema()}),
        ('["SECRET"] ["SECRET 2"]', {}),
        ("['SECRET']", {"repair": "none"}),
        ('[[["SECRET"]]]', {"max_depth": 2}),
        ({"choices": [{"message": {"refusal": "SECRET"}, "finish_reason": "stop"}]}, {}),
        ({"error": {"message": "Failed on SECRET", "type": "server_error"}}, {}),
        (response(("SECRET", "{}"), ("Patient", '{"SECRET": 1}')), {"tools": [Patient]}),
        (response(("f", '{"ward": "SECRET"}')), {"schema": Patient}),
    ],
)
def test_without_excerpts_no_message_quotes_the_model(source, options):
    plain = jsonguard.parse(source, **options)
    assert "SECRET" in str(plain.errors)
    with pytest.raises(jsonguard.GuardError) as caught:
        jsonguard.loads(source, excerpts=False, **options)
    result = caught.value.result
    errors = [*result.errors, *(e for call in result.tool_calls for e in call.result.errors)]
    assert "SECRET" not in str(caught.value) + "".join(error.message for error in errors)
    assert [(e.kind, e.path) for e in result.errors] == [(e.kind, e.path) for e in plain.errors]


def test_without_excerpts_a_message_still_says_what_and_where():
    (error,) = jsonguard.parse('{\n"ward": "x"}', Patient, excerpts=False).errors
    assert error.message == "The schema fails at ward, by the rule `enum` (line 2, column 9)."


def test_without_excerpts_warnings_and_skipped_items_quote_nothing():
    (warning,) = jsonguard.parse(r'{"SECRET": "\theta"}', excerpts=False).warnings
    answer = jsonguard.stream(['[{"ward": "a", "SECRET": 1}]'], list[Patient], excerpts=False)
    assert list(answer.items(invalid="skip")) == []
    assert "SECRET" not in warning.message + answer.skipped[0].message
    assert "heta" not in warning.message


@pytest.mark.parametrize(
    ("source", "options", "advises_partial"),
    [
        ("[1, 2, 3", {}, True),
        ("[1, 2, 3", {"partial": "values", "schema": {"minItems": 3}}, False),
        ("[1", {}, False),
        ("Maybe [1, 2] or", {}, False),
        (response(("f", '{"a": 1, "b'), reason="length"), {}, False),
        (response(("f", '{"a": 1, "b'), reason="length"), {"tools": {"f": None}}, False),
    ],
)
def test_partial_is_advised_only_where_it_could_help(source, options, advises_partial):
    with pytest.raises(jsonguard.TruncatedError) as caught:
        jsonguard.loads(source, finish_reason="length", **options)
    assert ('partial="values"' in str(caught.value)) is advises_partial
