"""pydantic: no conversion goes unlogged, and a user's validator runs as seldom as it can."""

import collections
import datetime
import decimal
import enum
import json
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, NotRequired

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    AnyUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    OnErrorOmit,
    Secret,
    TypeAdapter,
    create_model,
)
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

import jsonguard
from jsonguard.schema.base import FitOptions
from jsonguard.schema.prepare import prepare_schema, prepare_tools


def fit(data, schema):
    return prepare_schema(schema).fit(data, FitOptions())


def model(field=..., **config):
    return create_model("Model", zip_code=(int, field), __config__=ConfigDict(**config))


class Pair(NamedTuple):
    number: int
    flag: bool = True


class Extras(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, int]


BY_NAME = model(alias_generator=to_camel, populate_by_name=True)
CHOICES = model(Field(validation_alias=AliasChoices("zip", AliasPath("place", 0))))
# Each type, with a document that has one int, written as @.
HOLDERS = [
    (model(), '{"zip_code": @}'),
    (BY_NAME, '{"zipCode": @}'),
    (BY_NAME, '{"zip_code": @}'),
    (CHOICES, '{"zip": @}'),
    (CHOICES, '{"place": [@]}'),
    (model(Field(alias="zip"), validate_by_alias=False), '{"zip_code": @}'),
    (Extras, '{"a": @}'),
    (Pair, "[@]"),
    (Pair, '{"number": @}'),
    (Sequence[int], "[@]"),
    (Iterable[int], "[@]"),
    (collections.deque[int], "[@]"),
    (tuple[int, ...], "[@]"),
    (Mapping[str, int], '{"a": @}'),
    (collections.OrderedDict[str, int], '{"a": @}'),
    (collections.defaultdict[str, int], '{"a": @}'),
    (collections.Counter[str], '{"a": @}'),
    (list[Secret[int]], "[@]"),
    (list[int | Annotated[str, Field(pattern="^[a-z]+$")]], "[@]"),
]


@pytest.mark.parametrize("has_validator", [False, True])
@pytest.mark.parametrize(("schema", "template"), HOLDERS)
def test_every_type_converts_alike(schema, template, has_validator):
    def parse(number):
        return jsonguard.parse(template.replace("@", number), schema)

    if has_validator:
        schema = Annotated[schema, AfterValidator(lambda value: value)]
    assert parse("7").status == parse("7.0").status == "valid"
    assert [repair.kind for repair in parse('"7"').repairs] == ["coerced_scalar"]
    assert parse('"7"').data == parse("7").data
    for lossy in ('"007"', "true", '" 7"'):
        assert parse(lossy).errors[0].kind == "schema"


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (dict[int, str], '{"1": "a"}'),
        (datetime.datetime, '"2026-01-02"'),
        (datetime.timedelta, "5"),
        (decimal.Decimal, "1.10"),
        (set[int], "[1, 1]"),
        (tuple[()], "[]"),
        (Json[list[int]], '"[1]"'),
        (pathlib.Path, '"a/b"'),
        (AnyUrl, '"https://example.com"'),
        (CHOICES, '{"zip": 1, "place": ["unread"]}'),
    ],
)
def test_what_pydantic_reads_without_converting_is_valid(schema, text):
    result = jsonguard.parse(text, schema)
    assert (result.status, result.value) == ("valid", TypeAdapter(schema).validate_json(text))


@pytest.mark.parametrize(
    ("option", "right", "wrong"),
    [
        (Literal[1, 2], "1", "true"),
        (Literal[False], "false", "0"),
        (enum.IntEnum("Stars", "one two"), "1", "true"),
        (Literal[0, "none"] | None, "0", "false"),
    ],
)
def test_a_boolean_is_no_number_in_a_literal_or_an_enum(option, right, wrong):
    assert jsonguard.parse(f"[{right}]", list[option]).status == "valid"
    assert jsonguard.parse(f"[{wrong}]", list[option]).errors[0].path == (0,)


def test_a_fallback_is_no_way_around_the_rule():
    def refuse(text):
        raise ValueError("no")

    checked = AfterValidator(lambda value: value)
    assert fit(["007", 1], Annotated[list[OnErrorOmit[int]], checked]).value == [1]
    assert not fit("007", int | Annotated[str, AfterValidator(refuse)]).ok
    assert fit("1430", datetime.time).violations()[0].keyword == "format"


@pytest.mark.parametrize(
    ("data", "ok"),
    [
        ({"n": 1, "m": 1}, True),
        ({"n": 1, "m": 1.0}, True),
        ({"n": 1, "m": 1, "day": "2026-01-02"}, True),
        ({"n": 1, "m": "1"}, True),
        ({"n": 1, "m": "x"}, False),
        ({"n": -1, "m": 1}, False),
        ({"n": -1, "m": "1", "day": "2026-01-02"}, False),
    ],
)
def test_a_validator_runs_once(data, ok):
    calls = []

    def positive(number):
        calls.append(number)
        assert number > 0
        return number

    class Counted(BaseModel):
        n: Annotated[int, AfterValidator(positive)]
        m: int
        code: int | str = 0
        day: Annotated[datetime.date | None, BeforeValidator(lambda text: text)] = None

    assert prepare_schema(Counted).may_fit(data) == (data["m"] != "x")
    outcome = fit(data, Counted)
    assert (outcome.ok, bool(outcome.violations()), len(calls)) == (ok, not ok, 1)


@pytest.mark.parametrize(
    ("schema", "data", "keyword"),
    [
        (model(), {}, "required"),
        (model(extra="forbid"), {"zip_code": 1, "a": 1}, "additionalProperties"),
        (int, 1.5, "type"),
        (Literal["a", "b"], "c", "enum"),
        (Annotated[int, Field(ge=1)], 0, "minimum"),
        (Annotated[int, Field(lt=1)], 1, "exclusiveMaximum"),
        (Annotated[str, Field(pattern="a")], "b", "pattern"),
        (Annotated[str, Field(max_length=1)], "ab", "maxLength"),
        (Annotated[list[int], Field(min_length=1)], [], "minItems"),
        (Annotated[dict[str, int], Field(min_length=1)], {}, "minProperties"),
    ],
)
def test_keywords_are_those_of_json_schema(schema, data, keyword):
    for kind in (schema, TypeAdapter(schema).json_schema()):
        assert [violation.keyword for violation in fit(data, kind).violations()] == [keyword]


def test_a_lone_surrogate_is_named():
    (error,) = jsonguard.parse(json.dumps({"a": ["b", "\ud800"]}), dict[str, list[str]]).errors
    assert error.path == ("a", 1)
    assert "half of a surrogate pair" in error.message


def test_nesting_beyond_pydantic_is_a_limit():
    assert jsonguard.parse("[" * 300 + "]" * 300, list, max_depth=300).errors[0].kind == "limit"


def test_null_leaves_out_a_tool_s_optional_field():
    class Query(TypedDict):
        page: NotRequired[int]

    aliased = model(3, alias_generator=to_camel, populate_by_name=True)
    tools = prepare_tools({"query": Query, "aliased": aliased})
    assert tools["query"].fit({"page": None}, FitOptions(may_repair=False)).value == {}
    assert tools["aliased"].fit({"zipCode": None}, FitOptions(may_repair=False)).value.zip_code == 3


def test_the_context_reaches_every_check():
    def in_source(word, info):
        assert word in info.context
        return word

    schema = list[Annotated[str, AfterValidator(in_source)]]
    assert jsonguard.loads("['a']", schema, context="abc") == ["a"]
    assert not jsonguard.parse('["x"]', schema, context="abc").ok
    answer = jsonguard.stream(['["a", "x", "b"]'], schema, context="abc")
    assert list(answer.items(invalid="skip")) == answer.result().value == ["a", "b"]


class Leaf(BaseModel):
    value: int


class Both(BaseModel):
    op: Literal["and"]
    args: "list[Both | Either | Leaf]"


class Either(BaseModel):
    op: Literal["or"]
    args: "list[Both | Either | Leaf]"


def test_a_fault_deep_in_a_recursive_union_is_explained_once():
    tree = {"value": "x"}
    for _ in range(12):
        tree = {"op": "and", "args": [tree]}
    (violation,) = fit(tree, Both).violations()
    assert violation.path == ("args", 0) * 12 + ("value",)
