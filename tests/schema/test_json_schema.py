"""JSON Schema: the verdicts of jsonschema-rs, the gaps that we close, and the reasons we give."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonguard
from jsonguard.schema.base import FitOptions
from jsonguard.schema.coercion import coerce
from jsonguard.schema.prepare import prepare_schema
from jsonguard.schema.validators import Validator

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def reasons(data, schema):
    return [
        (v.path, v.keyword)
        for v in prepare_schema(schema).fit(data, FitOptions(may_repair=False)).violations()
    ]


@pytest.mark.parametrize(
    ("schema", "value", "fits"),
    [
        ({"pattern": "^[a-z]+$"}, "abc\n", False),
        ({"pattern": r"^\d+$"}, "١٢٣", False),
        ({"multipleOf": 0.01}, 19.99, True),
        ({"maximum": 2**64}, 2**64 + 1, False),
        ({"enum": [1]}, True, False),
        ({"patternProperties": {r"^\d$": {"type": "null"}}}, {"٣": 1}, True),
    ],
)
def test_the_whole_and_its_items_follow_the_specification(schema, value, fits):
    schema, text = {"type": "array", "items": schema}, json.dumps([value])
    assert jsonguard.parse(text, schema).ok == fits
    assert jsonguard.parse(text, schema, fail_fast=True).ok == fits
    items = jsonguard.stream([text], schema).items(invalid="skip")
    assert list(items) == ([value] if fits else [])


@pytest.mark.parametrize("uri", [DRAFT_7, DRAFT_7[:-1], DRAFT_7.replace("http", "https")])
def test_each_spelling_of_a_draft(uri):
    schema = {"$schema": uri, "items": [{"type": "null"}], "prefixItems": [False]}
    assert reasons([None], schema) == []
    assert reasons([1], schema) == [((0,), "type")]


def test_without_repairs_format_and_content_only_annotate():
    string = {"format": "email", "contentMediaType": "application/json", "maxLength": 3}
    assert reasons(["x", "long"], {"$schema": DRAFT_7, "items": string}) == [((1,), "maxLength")]


@pytest.mark.parametrize(
    ("schema", "text", "fits"),
    [
        ({"maximum": 10}, "1e999", False),
        ({"minimum": 0}, "-1e999", False),
        ({"minimum": 0}, "1e999", True),
        ({"type": "number"}, "1e999", True),
        ({"type": "integer"}, "1e999", False),
        ({"not": {"type": "number"}}, "1e999", False),
        ({"const": None}, "1e999", False),
        ({"type": "string", "maxLength": 1}, r'"\ud800"', True),
        ({"type": "string", "maxLength": 1}, r'"\ud800x"', False),
        ({"enum": ["a"]}, r'"\ud800"', False),
        ({"uniqueItems": True}, r'["\ud800", "\ud801"]', True),
        ({"additionalProperties": {"type": "null"}}, r'{"\ud800": 1}', False),
    ],
)
def test_infinities_and_lone_surrogates_are_checked(schema, text, fits):
    repair = "none" if "e999" in text else "all"  # by default, an overflow is itself rejected
    result = jsonguard.parse(f'{{"x": {text}}}', {"properties": {"x": schema}}, repair=repair)
    assert [(e.kind, e.path[0]) for e in result.errors] == ([] if fits else [("schema", "x")])


def test_data_too_deep_to_check_is_a_limit():
    def status(depth):
        result = jsonguard.parse(
            "[" * depth + "]" * depth, {"items": {"$ref": "#"}}, max_depth=depth
        )
        return [error.kind for error in result.errors]

    assert status(900) == []
    assert status(50_000) == ["limit"]


@pytest.mark.parametrize("text", ["[" * 600 + "]" * 600, "[" * 100_000])
def test_brackets_in_a_string_do_not_overflow_the_stack(text):
    schema = prepare_schema({"type": "array", "items": {"$ref": "#"}})
    assert not coerce(text, schema.shape).may_fit


def tree_schema():
    def node(kind):
        children = {"type": "array", "items": {"$ref": "#"}}
        properties = {"children": children, "size": {"type": "integer"}, "kind": {"const": kind}}
        return {"type": "object", "properties": properties, "required": list(properties)}

    return {"anyOf": [node(kind) for kind in "abcde"]}


def tree(depth, **leaf):
    value = {"children": [], "size": 1, "kind": "e"} | leaf
    for _ in range(depth):
        value = {"children": [value], "size": 1, "kind": "e"}
    return value


@pytest.mark.parametrize("leaf", [{"size": "1"}, {"size": "x"}, {"kind": "z"}])
def test_work_under_a_recursive_union_grows_with_the_depth(leaf, monkeypatch):
    asked, ask = [], Validator.accepts
    monkeypatch.setattr(Validator, "accepts", lambda *args: asked.append(1) or ask(*args))
    counts = []
    for depth in (10, 40):
        asked.clear()
        fit = prepare_schema(tree_schema()).fit(tree(depth, **leaf), FitOptions())
        paths = [path for _, path in fit.repairs] + [v.path for v in fit.violations()]
        assert paths == [("children", 0) * depth + tuple(leaf)]
        counts.append(len(asked))
    assert counts[1] < 5 * counts[0]


@pytest.mark.parametrize(
    ("schema", "data", "expected"),
    [
        ({"required": ["a", "b"]}, {}, [(("a",), "required"), (("b",), "required")]),
        ({"additionalProperties": False}, {"a": 1}, [((), "additionalProperties")]),
        ({"additionalProperties": {"enum": [1]}}, {"0": 2}, [(("0",), "enum")]),
        ({"anyOf": [{"type": "null"}, {"type": "string"}]}, 1, [((), "type")]),
        (
            {"anyOf": [{"type": "null"}, {"type": "string", "minLength": 2}]},
            "a",
            [((), "minLength")],
        ),
        ({"anyOf": [{"const": "a"}, {"const": "b"}]}, "c", [((), "enum")]),
        ({"oneOf": [{"minimum": 0}, {"maximum": 5}]}, 1, [((), "oneOf")]),
        (
            {"if": {"required": ["a"]}, "then": {"required": ["b"]}},
            {"a": 1},
            [(("b",), "required")],
        ),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, [(("b",), "dependentRequired")]),
        ({"propertyNames": {"maxLength": 1}}, {"ab": 1}, [(("ab",), "propertyNames")]),
        ({"contains": {"type": "null"}}, [1], [((), "contains")]),
        ({"unevaluatedProperties": False}, {"a": 1}, [((), "unevaluatedProperties")]),
        (
            {"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": True},
            1,
            [((), "exclusiveMinimum")],
        ),
    ],
)
def test_reasons(schema, data, expected):
    assert reasons(data, schema) == expected


def test_reasons_are_bounded():
    schema = prepare_schema({"items": {"enum": list(range(5_000))}})
    violations = schema.fit(["x" * 10_000] * 1_000, FitOptions(may_repair=False)).violations()
    assert len(violations) == 20
    assert max(len(violation.message) for violation in violations) < 250


def test_coercion_follows_anchors_and_nested_ids():
    inner = {
        "$id": "inner.json",
        "items": {"$ref": "#/$defs/n"},
        "$defs": {"n": {"type": "integer"}},
    }
    schema = {
        "$id": "https://example.com/outer.json",
        "properties": {"a/b ~": {"$ref": "inner.json"}, "c": {"$ref": "#flag"}},
        "$defs": {"inner": inner, "n": {"$anchor": "flag", "type": "boolean"}},
    }
    assert jsonguard.loads('{"a/b ~": ["1"], "c": "true"}', schema) == {"a/b ~": [1], "c": True}


KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)
SCHEMAS = st.recursive(
    st.sampled_from(
        [{"type": name} for name in ("null", "integer", "string", "array", "object")]
        + [{"minimum": 2}, {"enum": ["a", 1]}, {"required": ["a"]}, {"maxItems": 1}]
    ),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "properties": st.dictionaries(KEYS, inner, max_size=2),
            **dict.fromkeys(("items", "additionalProperties", "not"), inner),
            **dict.fromkeys(("allOf", "prefixItems"), st.lists(inner, min_size=1, max_size=2)),
        },
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(SCHEMAS, VALUES)
def test_reasons_agree_with_jsonschema(schema, data):
    errors = jsonschema.Draft202012Validator(schema).iter_errors(data)
    expected = {(tuple(error.absolute_path), error.validator) for error in errors}
    found = reasons(data, schema)
    assert {(path[:-1] if word == "required" else path, word) for path, word in found} == expected
