"""JSONTestSuite and the JSON Schema Test Suite."""

import json

import pytest
from support.data import outside
from support.parsing import assert_same, pushed

import jsonguard
from jsonguard.schema.base import FitOptions
from jsonguard.schema.prepare import prepare_schema

DRAFTS = {"draft7": "http://json-schema.org/draft-07/schema#", "draft2020-12": None}


def files(pattern):
    return [
        (path.name, path.read_bytes()) for path in sorted(outside("JSONTestSuite").glob(pattern))
    ]


def both_ways(body, **options):
    return jsonguard.parse(body, **options), pushed([bytes([byte]) for byte in body], **options)


def test_what_must_parse():
    for name, body in files("y_*.json"):
        loses_a_member = name == "y_object_duplicated_key.json"
        for result in both_ways(body, repair="none" if loses_a_member else "all"):
            assert result.status == "valid", name
            assert_same(result.value, json.loads(body))


def test_what_is_not_json():
    for name, body in files("n_*.json"):
        assert all(result.status != "valid" for result in both_ways(body)), name
        assert all(result.status == "rejected" for result in both_ways(body, repair="none")), name


def test_what_is_not_utf_8():
    for name, body in files("n_*.json"):
        if body.decode(errors="ignore").encode() != body:
            assert all("not UTF-8" in result.errors[0].message for result in both_ways(body)), name


def schema_cases(draft):
    for path in sorted((outside("JSON-Schema-Test-Suite") / draft).glob("*.json")):
        for group in json.loads(path.read_bytes()):
            schema = group["schema"]
            if "localhost:1234" in json.dumps(schema):
                continue
            if DRAFTS[draft] and isinstance(schema, dict):
                schema = {"$schema": DRAFTS[draft], **schema}
            for case in group["tests"]:
                yield (path.name, group["description"], case["description"]), schema, case


@pytest.mark.parametrize("draft", DRAFTS)
def test_json_schema(draft):
    cases = list(schema_cases(draft))
    assert len(cases) > 800
    for name, schema, case in cases:
        text = json.dumps(case["data"])
        result = jsonguard.parse(text, schema, repair="none")
        assert result.ok == case["valid"], name
        assert result.ok or {error.kind for error in result.errors} == {"schema"}, name
        for repair in ("none", "all"):
            if jsonguard.parse(text, schema, repair=repair).status == "valid":
                assert pushed([text], schema, repair=repair, fail_fast=True).ok, name


@pytest.mark.parametrize("draft", DRAFTS)
def test_the_parts_of_a_valid_value_are_valid(draft):
    for name, document, case in schema_cases(draft):
        if case["valid"] and isinstance(data := case["data"], (dict, list)):
            schema = prepare_schema(document)
            for step in data if isinstance(data, dict) else range(len(data)):
                assert (
                    schema.part(schema.layout.child(step))
                    .fit(data[step], FitOptions(may_repair=False))
                    .ok
                ), name


@pytest.mark.parametrize("draft", DRAFTS)
def test_every_violation_names_its_keyword(draft):
    for name, document, case in schema_cases(draft):
        violations = (
            prepare_schema(document).fit(case["data"], FitOptions(may_repair=False)).violations()
        )
        assert bool(violations) != case["valid"], name
        assert all(violation.keyword for violation in violations), name
