import enum
import json
from typing import Annotated, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    OnErrorOmit,
    StringConstraints,
    TypeAdapter,
    create_model,
)
from support.apis import CHAT
from support.data import rows
from support.parsing import pushed
from support.reshaping import assert_stops_only_for_nested_structure, misshapen
from workloads import RECORDS_SCHEMA, records, tokens

import jsonguard


class Cat(BaseModel):
    model_config = ConfigDict(extra="forbid")
    kind: Literal["cat"]
    lives: Annotated[int, Field(le=9)]
    name: Annotated[str, Field(max_length=5)] = ""


class Dog(BaseModel):
    kind: Literal["dog"]
    lives: Annotated[int, Field(ge=1000)]


class Home(BaseModel):
    pets: Annotated[list[Annotated[Cat | Dog, Field(discriminator="kind")]], Field(max_length=2)]


BOTH_KINDS = pytest.mark.parametrize("schema", [Home, TypeAdapter(Home).json_schema()])
CAT = '{"kind": "cat", "lives": 1}'


@BOTH_KINDS
@pytest.mark.parametrize(
    ("start", "path"),
    [
        ('{"pets": 12, ', ("pets",)),
        ('{"pets": "m', ("pets",)),
        ('{"pets": [{"kind": "cat", "lives": {', ("pets", 0, "lives")),
        ('{"pets": [{"kind": "cat", "Lives": [', ("pets", 0, "Lives")),
        ('{"pets": [{"kind": "cow",', ("pets", 0, "kind")),
        ('{"pets": [{"kind": "cat", "lives": 10, ', ("pets", 0, "lives")),
        ('{"pets": [{"kind": "cat", "bark": "', ("pets", 0, "bark")),
        ('{"pets": [{"kind": "cat", "name": "Mister', ("pets", 0, "name")),
        ('{"pets": [{"kind": "cat"}', ("pets", 0, "lives")),
        (f'```json\n{{"pets": [{CAT}, {CAT}, {{', ("pets",)),
    ],
)
def test_stops_at_the_first_violation(schema, start, path):
    parser = jsonguard.Parser(schema, fail_fast=True)
    parser.feed(start[:-1])
    assert not parser.stopped
    parser.feed(start[-1] + "and all that follows")
    assert parser.stopped
    result = parser.close()
    assert (result.ending, result.text) == ("aborted", start)
    assert [(error.kind, error.path) for error in result.errors] == [("schema", path)]


@BOTH_KINDS
@pytest.mark.parametrize(
    "text",
    [
        '{"pets": [{"kind": "CAT", "lives": "3"}]}',
        '{"pets": "[]"}',
        '{"pets": [{"lives": 5000, "bark": 1, "kind": "dog"}]}',
        '{"pets": [{"kind": "dog", "lives": 2,500}]}',
        '{"pets": [{"kind": "cat", "name": "Felix,\n "lives": 1}]}',
        'For example {"pets": 1}, so:\n{"pets": []}',
        '[1] says:\n{"pets": []}',
        '{}{"pets": []}',
        f'{{"output": {{"pets": {CAT}}}}}',
        '{"pets": [{"kind": "cat", "Lives": 1, "name": null}]}',
        f'{{"pets": {{"pets": [{CAT}]}}}}',
        f"[{CAT}]",
    ],
)
def test_waits_where_the_answer_can_be_saved(schema, text):
    assert pushed(text, schema, fail_fast=True).ok


def test_a_citation_is_not_a_bad_first_item():
    assert pushed(f"[1] says: [{CAT}]", list[Cat], fail_fast=True).ok
    assert pushed("[1, 2, 3", list[Cat], fail_fast=True).ending == "aborted"


@pytest.mark.parametrize(
    "case", [c for c in rows("repairs.jsonl") if "schema" in c], ids=lambda c: c["id"]
)
def test_no_mendable_corpus_case_is_stopped(case):
    expected = jsonguard.parse(case["text"], case["schema"])
    assert pushed(case["text"], case["schema"], fail_fast=True).value == expected.value


def test_a_bad_first_item_is_stopped_within_five_percent(server):
    text = records(20_000).replace('"id": 0', '"id": "none"')
    server.play(CHAT.reply((CHAT.chunk({"content": token}) for token in tokens(text)), waits=True))
    source = CHAT.call(CHAT.client(server.url), True)
    result = jsonguard.stream(source, RECORDS_SCHEMA, fail_fast=True).result()
    assert result.errors[0].path == ("items", 0, "id")
    assert len(result.text) < len(text) * 0.05
    assert server.saw_hang_up()


class Lenient(enum.Enum):
    ANY = "a"

    @classmethod
    def _missing_(cls, value):
        return cls.ANY


# Each is a type, and values that pydantic may well take for it.
LEAVES = [
    (Annotated[int, Field(ge=0)], st.sampled_from([0, 1.0, "2", -1])),
    (
        Annotated[int, BeforeValidator(lambda value: len(str(value)))],
        st.sampled_from(["x", [], None]),
    ),
    (Annotated[str, StringConstraints(strip_whitespace=True, max_length=1)], st.just("  a  ")),
    (Annotated[set[int], Field(max_length=1)], st.just([1, 1, 1])),
    (Annotated[list[OnErrorOmit[int]], Field(max_length=1)], st.just(["x", 1, {}])),
    (Literal["a", "b"], st.sampled_from(["a", "B"])),
    (Lenient, st.just("anything")),
    (float | None, st.sampled_from([1, None, "1.5"])),
    (tuple[int, str], st.just([1, "a"])),
]


def _model(first, second, config):
    aliased = Annotated[first[0], Field(validation_alias=AliasChoices("a", "other"))]
    model = create_model("M", __config__=config, a=(aliased, ...), b=(second[0], Field(alias="B")))
    keys = st.tuples(st.sampled_from(["a", "other"]), st.sampled_from(["b", "B"]))
    return model, st.builds(lambda k, *v: dict(zip(k, v, strict=True)), keys, first[1], second[1])


def _compounds(inner):
    configs = st.sampled_from([{}, {"extra": "forbid"}, {"populate_by_name": True}])
    return (
        inner.map(lambda one: (list[one[0]], st.lists(one[1], max_size=2)))
        | st.builds(
            lambda a, b: (dict[str, a[0] | b[0]], st.fixed_dictionaries({"k": a[1] | b[1]})),
            inner,
            inner,
        )
        | st.builds(_model, inner, inner, configs)
        | inner.map(
            lambda one: (create_model("P", x=(one[0], ...)), st.fixed_dictionaries({"x": one[1]}))
        )
    )


@given(
    st.recursive(st.sampled_from(LEAVES), _compounds, max_leaves=4),
    st.sampled_from(["all", "none"]),
    st.data(),
)
def test_sound_for_pydantic(typed, repair, data):
    annotation, values = typed
    text = json.dumps([data.draw(values)])
    patient = pushed([text], list[annotation], repair=repair)
    hasty = pushed([text], list[annotation], repair=repair, fail_fast=True)
    assert (hasty.status, hasty.value) == (patient.status, patient.value)


@settings(max_examples=400)
@given(misshapen(), st.sampled_from(["all", "safe", "none"]))
def test_sound_under_reshaping(case, repair):
    schema, text = case[0], json.dumps(case[1])
    patient = jsonguard.parse(text, schema, repair=repair)
    hasty = pushed([text], schema, repair=repair, fail_fast=True)
    assert_stops_only_for_nested_structure(hasty, patient)
    assert pushed(text, schema, repair=repair, fail_fast=True) == hasty


RESHAPINGS = [
    "enum_spelling",
    "key_spelling",
    "placeholder",
    "unwrapped",
    "single_item",
    "wrapped_in_list",
    "wrapped_in_object",
]
# Each field, and values that no reshaping could save, with the start that shows it.
HOPELESS = {
    "id": ['"x', "1.5, ", "null,", "true,"],
    "name": ["7, ", "null,"],
    "price": ["-1, ", '"x'],
    "status": ['"lost",', "3, "],
    "tags": ["7, ", "[7, ", '["a", 7, ', '["a", null,'],
}


@given(st.integers(0, 3), st.sampled_from(sorted(HOPELESS)), st.data())
def test_as_early_as_without_reshaping_where_none_could_help(index, field, data):
    items = json.loads(records(1_200))["items"]
    items[index][field] = "@"
    start = json.dumps({"items": items}).partition('"@"')[0]
    start += data.draw(st.sampled_from(HOPELESS[field]))
    for refuse in ([], RESHAPINGS):
        result = pushed([start, ' "more": 1}'], RECORDS_SCHEMA, fail_fast=True, refuse=refuse)
        assert (result.ending, result.errors[0].path[:3]) == ("aborted", ("items", index, field))
        assert len(result.text) <= len(start)


def test_a_refused_coercion_is_not_waited_for():
    start = '{"pets": [{"kind": "cat", "lives": "3", "name": "'
    assert pushed(start, Home, fail_fast=True).ending != "aborted"
    assert pushed(start, Home, fail_fast=True, refuse=["coerced_scalar"]).ending == "aborted"


@pytest.mark.parametrize("before", ["", '"name": "a", '])
def test_the_value_at_fault_is_named(before):
    schema = {"properties": {"id": {"type": "integer"}, "name": {"type": "string"}}}
    result = pushed(f'{{{before}"id": {{"x": 1}}, "more": 2}}', schema, fail_fast=True)
    assert (result.ending, result.errors[0].path) == ("aborted", ("id",))


def test_the_root_may_be_a_list_of_one():
    assert pushed('["a"]', list[int] | str, fail_fast=True).value == "a"


def test_a_forbidden_key_at_the_root_counts_unless_it_may_be_a_wrapper():
    assert pushed('{"mood": "calm", "kind": "cat"', Cat, fail_fast=True).errors[0].path == ("mood",)
    assert pushed(json.dumps({"tool": "f", "arguments": CAT}), Cat, fail_fast=True).ok


def test_a_nested_value_is_not_reshaped():
    text = f'{{"pets": {CAT}}}'
    assert jsonguard.parse(text, Home).ok
    assert pushed(text, Home, fail_fast=True).ending == "aborted"


def test_a_stopped_tool_call_is_a_schema_error():
    events = CHAT.events("", "tool_calls", [("f", '{"kind": "cow", "lives": 1}')])
    result = jsonguard.stream(events, tools={"f": Cat}, fail_fast=True).result()
    assert result.ending == "aborted"
    assert [(e.kind, e.path, e.keyword) for e in result.errors] == [("schema", (0, "kind"), "enum")]
