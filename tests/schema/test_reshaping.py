"""Values of the wrong shape: what is reshaped, what must not be, and what the views make of it."""

import datetime
import json
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, TypeAdapter, field_validator
from pydantic.alias_generators import to_camel
from support.parsing import assert_same, in_any_chunking, pushed
from support.reshaping import assert_stops_only_for_nested_structure, misshapen
from workloads import tokens

import jsonguard
from jsonguard.schema.base import FitOptions
from jsonguard.schema.prepare import prepare_schema
from jsonguard.schema.validators import Validator


class Stop(BaseModel):
    town: str
    nights: int


class Trip(BaseModel):
    stops: list[Stop]


class Booking(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    guest_name: str
    state: Literal["on_hold", "paid", "A+", "1-2"] = "paid"
    bed_count: int = 1
    tags: list[str] = []
    sizes: list[int] = []
    billing: Stop | None = None
    shipping: Stop | None = None


class Node(BaseModel):
    name: str
    children: list["Node"] = []


class ErrorReport(BaseModel):
    message: str


class Loose(BaseModel):
    name: str = ""


class Cat(BaseModel):
    name: str
    purrs: bool = True


class Dog(BaseModel):
    name: str
    barks: bool = True


YORK = {"town": "York", "nights": 2}
BATH = {"town": "Bath", "nights": 1}
TEXT = json.dumps(YORK)


def booking(**members):
    return {"guestName": "Ida", **members}


RESHAPED = [
    (Stop, {"output": YORK}, YORK, "unwrapped"),
    (Stop, {"a": {"b": YORK}}, YORK, "unwrapped"),
    (Stop, {"json": TEXT}, YORK, "unwrapped decoded_string"),
    (Stop, {"name": "book", "arguments": TEXT}, YORK, "unwrapped decoded_string"),
    (
        Stop,
        {"id": "1", "type": "function", "function": {"name": "f", "arguments": YORK}},
        YORK,
        "unwrapped",
    ),
    (
        Stop,
        {"title": "Stop", "type": "object", "properties": YORK, "required": ["town"]},
        YORK,
        "unwrapped",
    ),
    (
        Stop,
        {"town": TEXT.replace("2", '"x"'), "nights": "2"},
        {"town": TEXT.replace("2", '"x"'), "nights": 2},
        "coerced_scalar",
    ),
    (Stop, {"nights": TEXT}, YORK, "unwrapped decoded_string"),
    (Stop, {"toolName": "book", "toolInput": YORK}, YORK, "unwrapped"),
    (Stop, {"town": "York", "nights": {"type": "integer", "value": 2}}, YORK, "unwrapped"),
    (list[int], [{"value": 1}, 2], [1, 2], "unwrapped"),
    (Trip, {"stops": f"[{TEXT[:-1]}]"}, {"stops": [YORK]}, "decoded_string missing_bracket"),
    (Trip, {"stops": f"[{TEXT}]}}"}, {"stops": [YORK]}, "decoded_string extra_bracket"),
    (Stop, [YORK], YORK, "single_item"),
    (Stop, {"results": [YORK]}, YORK, "unwrapped single_item"),
    (Stop, {"town": ["York"], "nights": {"nights": 2}}, YORK, "single_item unwrapped"),
    (Stop, {"Town": "York", "nights:": "2"}, YORK, "key_spelling coerced_scalar"),
    (ErrorReport, {"ErrorReport": {"message": "m"}}, {"message": "m"}, "unwrapped"),
    (list[Stop], YORK, [YORK], "wrapped_in_list"),
    (list[Stop], {"stops": [YORK, BATH]}, [YORK, BATH], "unwrapped"),
    (list[Stop], [[YORK, BATH]], [YORK, BATH], "single_item"),
    (list[Stop], [{"stop": YORK}, BATH], [YORK, BATH], "unwrapped"),
    (list[int], {"type": "array", "items": [1, 2]}, [1, 2], "unwrapped"),
    (list[Loose], {"people": [{"name": "a"}]}, [{"name": "a"}], "unwrapped"),
    (list[tuple[str, int]], ["a", 1], [["a", 1]], "wrapped_in_list"),
    (Trip, [YORK, BATH], {"stops": [YORK, BATH]}, "wrapped_in_object"),
    (Trip, [YORK], {"stops": [YORK]}, "wrapped_in_object"),
    (Trip, [], {"stops": []}, "wrapped_in_object"),
    (Trip, YORK, {"stops": [YORK]}, "wrapped_in_object wrapped_in_list"),
    (Trip, {"item": [YORK]}, {"stops": [YORK]}, "unwrapped wrapped_in_object"),
    (Trip, {"stops": {"item": YORK}}, {"stops": [YORK]}, "unwrapped wrapped_in_list"),
    (Trip, {"stops": {"stops": [YORK]}}, {"stops": [YORK]}, "unwrapped"),
    (Trip, {"stops": TEXT}, {"stops": [YORK]}, "decoded_string wrapped_in_list"),
    (
        Trip,
        {"stops": "[{'town': 'York', 'nights': 2,}]"},
        {"stops": [YORK]},
        "decoded_string quotes trailing_comma",
    ),
    (Trip, {"stops": f"```json\n[{TEXT}]\n```"}, {"stops": [YORK]}, "decoded_string fence"),
    (Booking, {"guest_name": "Ida", "bed-count": 2}, booking(bedCount=2), "key_spelling"),
    (Booking, booking(state="On Hold"), booking(state="on_hold"), "enum_spelling"),
    (Booking, booking(state="onHold"), booking(state="on_hold"), "enum_spelling"),
    (Booking, booking(tags="sea view"), booking(tags=["sea view"]), "wrapped_in_list"),
    (Booking, booking(tags="42"), booking(tags=["42"]), "wrapped_in_list"),
    (Booking, booking(tags={"item": "a"}), booking(tags=["a"]), "unwrapped wrapped_in_list"),
    (Booking, booking(sizes="4"), booking(sizes=[4]), "wrapped_in_list coerced_scalar"),
    (Booking, booking(bedCount=None, state="", tags="null", sizes={}), booking(), "placeholder"),
    (
        Booking,
        booking(billing={}, shipping="null"),
        booking(shipping=None),
        "placeholder coerced_scalar",
    ),
]

# Further in, these keys could be what gives the value its meaning.
ROOT_KEYS = {"output", "a", "json", "arguments", "function", "toolInput", "results", "people"}
ONLY_AT_THE_ROOT = [
    one for _, one, *_ in RESHAPED if isinstance(one, dict) and ROOT_KEYS & set(one)
]

TRAPS = [
    (list[int], {"except": [1, 2]}),
    (Booking, booking(sizes={"außer": [1, 2]})),
    (Booking, booking(billing={"former": YORK})),
    (Stop, {"error": YORK}),
    (Stop, {"previousStop": YORK}),
    (Stop, {"from": YORK, "to": BATH}),
    (Stop, {"output": YORK, "confidence": 0.1}),
    (Stop, {"name": "Ida", "home": YORK}),
    (Stop, [YORK, BATH]),
    (Stop, {"draft_stop": YORK}),
    (Stop, {"town": "York", "nights": {"value": 2, "unit": "weeks"}}),
    (Stop, {"town": {"name": "county", "value": "York"}, "nights": 2}),
    (ErrorReport, {"type": "object", "properties": {"message": "string"}}),
    (list[str], {"title": "Tools", "items": ["saw"]}),
    (Trip, [{"stops": [YORK]}, {"stops": [BATH]}]),
    (Booking, booking(tags="no tags")),
    (Booking, booking(tags="<tag>a</tag><tag>b</tag>")),
    (Booking, booking(tags="Has a view. Is quiet.")),
    (Stop, {"town": "York", "nights": {"weeks": 2}}),
    (Stop, {"town": "York", "nights": None}),
    (Stop, {"town": "York", "days": 2}),
    (Stop, {"Town": "York", "TOWN": "Bath", "nights": 1}),
    (Stop, {"town": "York", "nights": []}),
    (Cat | Dog, {"dog": {"name": "Rex"}}),
    (Node, {"children": {"name": "leaf"}}),
    (Node, {"children": {"name": "leaf", "children": []}}),
    (Node, {"name": 5, "arguments": {"name": "a"}}),
    (dict[str, int], {"ida": {"age": 3}}),
    (list[Loose], {"total": 0}),
    (list[Loose], {"name": "team", "members": [{"name": "a"}]}),
    (list[Loose], {}),
    (list[str], {"errors": ["none"]}),
    (list[list[int]], [1, 2]),
    (Trip, {"skipped": [YORK]}),
    (Trip, {"stops": None}),
    (Trip, {"stops": f"[{TEXT}"}),
    (Trip, {"stops": f"[{TEXT}, ...]"}),
    (Trip, {"stops": f"[{TEXT}] and more"}),
    (Booking, booking(tags="red, green")),
    (Booking, booking(tags="red and green")),
    (Booking, booking(tags="N/A")),
    *(
        (Booking, booking(tags=text))
        for text in ("rot und grün", "أحمر، أخضر", "红色和绿色", "#a #b")
    ),
    *((Booking, booking(tags=text)) for text in ("Keine.", "无", "not specified")),
    (list[str], {"response": "Sorry"}),
    (Booking, booking(tags="[unknown]")),
    (Booking, booking(tags='["a", "b')),
    (Booking, booking(tags='["\\ud800",]')),
    (Booking, booking(tags="[1]")),
    (Booking, booking(tags={"colour": "red"})),
    (Booking, booking(state="A")),
    (Booking, booking(state="A-")),
    (Booking, booking(state="12")),
    (Booking, booking(bedCount="many")),
    (Booking, booking(billing={"shipping": YORK})),
]


@pytest.mark.parametrize(
    ("schema", "written"),
    [
        ({"maximum": 10}, 11),
        ({"maxLength": 1}, "12"),
        ({"maxLength": 1}, "[]"),
        ({"items": {"type": "string"}}, [1]),
        ({"properties": {"a": {}}, "required": ["a"]}, {"b": [1]}),
        ({"type": "array", "items": {"maximum": 10}}, [11]),
        ({"type": "array", "items": {"uniqueItems": True}}, [[1, 1]]),
        ({"type": ["integer", "array"], "maximum": 10}, 11),
        ({"type": ["integer", "array"], "maximum": 10}, "11"),
    ],
)
def test_a_rule_is_not_escaped_by_a_change_of_type(schema, written):
    assert not jsonguard.parse(json.dumps({"x": written}), {"properties": {"x": schema}}).ok


def both_kinds(annotation):
    return annotation, TypeAdapter(annotation).json_schema()


def as_call(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": arguments}}
    message = {"role": "assistant", "tool_calls": [call]}
    return {"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]}


@pytest.mark.parametrize(("annotation", "written", "meant", "kinds"), RESHAPED)
def test_reshaped(annotation, written, meant, kinds):
    text = json.dumps(written)
    for schema in both_kinds(annotation):
        result = in_any_chunking(text, schema)
        assert result.status == "repaired"
        assert_same(result.data, meant)
        assert {repair.kind for repair in result.repairs} == set(kinds.split())
        assert_stops_only_for_nested_structure(pushed(text, schema, fail_fast=True), result)
        assert jsonguard.parse(text, schema, repair="none").errors[0].kind == "schema"
        deep = jsonguard.parse(json.dumps({"x": written}), dict[str, annotation])
        assert deep.ok == (written not in ONLY_AT_THE_ROOT)
        assert not deep.ok or deep.data == {"x": meant}


@pytest.mark.parametrize(("annotation", "written"), TRAPS)
def test_traps(annotation, written):
    for schema in both_kinds(annotation):
        result = in_any_chunking(json.dumps(written), schema)
        assert {error.kind for error in result.errors} == {"schema"}


class Member(BaseModel):
    name: str | None = None
    age: int
    role: Literal["guest", "host"] = "guest"
    city: str = ""


class Age(BaseModel):
    age: int


class Rating(BaseModel):
    stars: int
    comment: str = ""


ADA = {"name": "Ada", "age": 36}


@pytest.mark.parametrize(
    ("annotation", "key", "inner", "is_read"),
    [
        (Member, "Ada", {"age": 36}, False),
        (Member, "ada", {"name": None, "age": 36}, False),
        (Member, "小明", {"age": 36}, False),
        (Member, "host", ADA, False),
        (Rating, "Ada", {"stars": 4}, False),
        (list[Member], "Ada", {"age": 36}, False),
        (list[Member], "Ada", [{"age": 36}], False),
        (Member, "Ada", ADA, True),
        (Member, "person", ADA, True),
        (Member, "User", ADA, True),
        (Age, "Analysis", {"age": 36}, True),
        (Rating, "review", {"stars": 4}, True),
        (list[Rating], "evaluations", [{"stars": 4}], True),
        (Member, "Mitglied", {**ADA, "city": "London"}, True),
        (Member, "Member", {"age": 36}, True),
        (Member, "final_result", {"age": 36}, True),
        (Age, "persona", {"age": 36}, True),
        (list[Member], "Leute", [ADA], True),
        (int, "answer", 3, True),
        (int, "weeks", 3, False),
        (list[int], "Zahlen", [1, 2], True),
        (list[int], "数字", [1], True),
        (list[str], "शब्द", ["a", "b"], True),
        (list[str], "mots clés", [], True),
        (list[list[int]], "matrix", [[1]], True),
        (list[int], "кроме", [1, 2], False),
        (list[int], "以外", [1, 2], False),
        (list[int], "range", [1, 5], False),
        (list[int], "$gt", [1], False),
        (list[int], "2024", [1, 2], False),
        (list[int], "Ada", {"scores": [1, 2]}, False),
        (list[str], "Fehlermeldungen", ["a", "b"], False),
        (list[str], "kosa", ["Hakuna maandishi"], False),
    ],
)
def test_a_key_at_the_root_is_dropped_unless_it_may_be_content(annotation, key, inner, is_read):
    for schema in both_kinds(annotation):
        result = jsonguard.parse(json.dumps({key: inner}), schema)
        assert (result.data if result.ok else None) == (inner if is_read else None)


def test_tool_arguments():
    def f(town: str, days: list[datetime.date], since: datetime.date | None = None): ...

    arguments = json.dumps({"input": {"Town": "York", "days": "2026-01-02", "since": None}})
    (call,) = jsonguard.loads(as_call(arguments), tools=[f])
    assert call.result.value == {"town": "York", "days": [datetime.date(2026, 1, 2)], "since": None}


@pytest.mark.parametrize("annotation", [Stop, Trip, list[Stop]])
@pytest.mark.parametrize("wrap", [lambda one: one, lambda one: {"name": "n", "schema": one}])
def test_an_echo_of_the_schema_is_named(annotation, wrap):
    text = json.dumps(wrap(TypeAdapter(annotation).json_schema()))
    for schema in both_kinds(annotation):
        assert "sent back the schema itself" in jsonguard.parse(text, schema).errors[0].message
    assert "itself" not in jsonguard.parse('{"type": "object"}', annotation).errors[0].message


def test_paths_lead_into_the_result_and_offsets_into_the_text():
    text = """{"output": [{"Stops": {"town": 'York', "nights": "2"}}]}"""
    found = {(r.kind, r.path, text[r.offset :][:4]) for r in jsonguard.parse(text, Trip).repairs}
    assert found == {
        ("unwrapped", (), '{"St'),
        ("single_item", (), '{"St'),
        ("key_spelling", ("stops",), '{"to'),
        ("wrapped_in_list", ("stops",), '{"to'),
        ("quotes", ("stops", 0, "town"), "'Yor"),
        ("coerced_scalar", ("stops", 0, "nights"), '"2"}'),
    }


def test_an_error_after_reshaping_is_placed():
    class Short(Stop):
        @field_validator("nights")
        @classmethod
        def refuse(cls, nights):
            raise ValueError("too long")

    text = json.dumps({"output": YORK})
    (error,) = jsonguard.parse(text, list[Short]).errors
    assert (error.path, error.offset) == ((0, "nights"), text.index("2"))


@pytest.mark.parametrize(
    ("text", "finish_reason", "kind"),
    [
        (f"{TEXT}\n", "length", "cut_off"),
        (f'{TEXT}\n{{"town": "Ba', "length", "cut_off"),
        (TEXT[:-1], "stop", "cut_off"),
        (f"{TEXT},\n", "stop", "cut_off"),
        (f"```json\n{TEXT},\n...\n```", "stop", "cut_off"),
        (f'{TEXT}\n{{"town": 1}}', "stop", "multiple_values"),
        (f"```json\n{TEXT}\n```\nAnd:\n{json.dumps(BATH)}", "stop", "multiple_values"),
    ],
)
def test_one_item_never_stands_for_a_longer_list(text, finish_reason, kind):
    assert jsonguard.parse(text, list[Stop], finish_reason=finish_reason).errors[0].kind == kind


def test_items_side_by_side_are_still_joined():
    assert jsonguard.parse(f"{TEXT}\n{json.dumps(BATH)}", list[Stop]).data == [YORK, BATH]


@pytest.mark.parametrize(
    "text",
    [
        f'[{TEXT}, {{"to',
        f'{{"from": {TEXT}, "to',
        '{"town": "York", "nights": [1, 2',
        '{"town": "York", "Nights": "1',
    ],
)
def test_what_was_cut_is_not_reshaped(text):
    result = jsonguard.parse(text, Stop, partial="strings", finish_reason="length")
    assert result.errors[0].kind == "cut_off"


@pytest.mark.parametrize("invalid", ["raise", "skip"])
@pytest.mark.parametrize(
    "first",
    [
        {"stops": YORK},
        {"stops": [[YORK]]},
        {"stops": [{"item": [YORK]}]},
        {"Stops": [YORK]},
        [YORK],
    ],
)
def test_items_come_in_the_order_of_the_result(first, invalid):
    text = json.dumps([first, {"stops": [BATH]}])
    items = jsonguard.stream(text, list[Trip]).items("*.stops", invalid=invalid)
    assert [stop.town for stop in items] == ["York", "Bath"]


def test_items_of_a_list_with_two_readings_are_not_yielded():
    with pytest.raises(jsonguard.GuardError):
        next(jsonguard.stream("[1, 2]", list[list[int]]).items())
    assert list(jsonguard.stream("[1, [2, 3]]", list[list[int]]).items()) == [[1], [2, 3]]


def test_items_that_waited_in_vain_are_skipped():
    answer = jsonguard.stream(json.dumps([[YORK, YORK], BATH]), list[Stop])
    assert list(answer.items(invalid="skip")) == [Stop(**BATH)]
    assert answer.result().data == [BATH]


@settings(max_examples=150)
@given(misshapen(), st.sampled_from(["raise", "skip"]))
def test_the_views_end_up_agreeing_with_the_result(case, invalid):
    schema = {
        "properties": {"rows": {"type": "array", "items": case[0]}},
        "required": ["rows"],
        "type": "object",
    }
    for written in (
        {"rows": [case[1]] * 2},
        {"rows": [case[1]]},
        {"rows": case[1]},
        {"a": {"rows": [case[1]]}},
    ):
        text = json.dumps(written)
        result = jsonguard.parse(text, schema)
        if result.ok:
            answer = jsonguard.stream(tokens(text), schema)
            assert list(answer.items("rows", invalid=invalid)) == result.data["rows"]
            assert answer.result() == result
            assert list(jsonguard.stream(tokens(text), schema).partials())[-1] == result.value


def test_typed_views_of_a_wrapped_answer():
    def stream():
        return jsonguard.stream(json.dumps({"output": [YORK]}), Stop)

    assert list(stream().partials())[-1] == Stop(**YORK)
    assert list(stream().text("town")) == ["York"]
    assert list(stream().events())[-1].value == list(stream())[-1] == YORK


@pytest.mark.parametrize("leaf", [{"name": "a"}, {"name": 1}])
@pytest.mark.parametrize(
    "around",
    [lambda one: {"a": one}, lambda one: [one], lambda one: {"Name": "a", "children": one}],
)
def test_work_grows_in_step_with_the_depth(around, leaf, monkeypatch):
    asked, ask = [], Validator.accepts
    monkeypatch.setattr(Validator, "accepts", lambda *args: asked.append(1) or ask(*args))
    counts = []
    for depth in (10, 40):
        value = leaf
        for _ in range(depth):
            value = around(value)
        asked.clear()
        fit = prepare_schema(Node.model_json_schema()).fit(value, FitOptions())
        assert not (fit.ok and leaf["name"] == 1)
        counts.append(len(asked))
    assert counts[1] < 5 * counts[0]


def test_items_wait_for_the_verdict_if_a_string_holds_the_whole_list():
    answer = jsonguard.stream(['["[[1, 2], [3]]"', "]"], list[list[int]])
    assert list(answer.items()) == answer.result().value == [[1, 2], [3]]
