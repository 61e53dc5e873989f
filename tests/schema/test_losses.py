"""Values that a schema accepts, and would yet ignore or misread."""

import datetime
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    Json,
    OnErrorOmit,
    TypeAdapter,
    WrapValidator,
    create_model,
    model_validator,
)
from support.parsing import in_any_chunking

import jsonguard
from jsonguard.schema import losses


class Job(BaseModel):
    path: str
    dry_run: bool = False


class Filter(BaseModel):
    größe_cm: int | None = None
    note: str | None = None


class Invoice(BaseModel):
    total: int


class Note(BaseModel):
    text: str = ""


class Signed(BaseModel):
    text: str
    year: int


class Cat(BaseModel):
    kind: Literal["cat"]
    is_indoor: bool = False


class Dog(BaseModel):
    kind: Literal["dog"]
    is_trained: bool = False


class Chart(BaseModel):
    ward: str
    drug_allergies: list[str] = []
    prénom: str = ""
    county: str = ""


class Scan(BaseModel):
    unit: str
    data: dict[str, Any]


class Queue(BaseModel):
    job: Job
    retries: int = 0


class Author(BaseModel):
    first_name: str
    middle_name: str = ""


class Book(BaseModel):
    author: Author
    description: str = ""


def both_kinds(annotation):
    return annotation, TypeAdapter(annotation).json_schema()


def parsed(value, schema, **options):
    return in_any_chunking(json.dumps(value, ensure_ascii=False), schema, **options)


@pytest.mark.parametrize(
    ("annotation", "written", "meant"),
    [
        (Job, {"path": "a", "dryRun": True}, {"path": "a", "dry_run": True}),
        (Job, {"path": "a", "DRY-RUN": "true", "x": 1}, {"path": "a", "dry_run": True, "x": 1}),
        (Filter, {"Größe cm": 3}, {"größe_cm": 3}),
        (Filter, {"output": {"größe_cm": 3}}, {"größe_cm": 3}),
        (Filter, {"note": '{"größe_cm": 3}'}, {"größe_cm": 3}),
        (
            dict[str, list[Filter | None]],
            {"a": [None, {"Note": "n"}]},
            {"a": [None, {"note": "n"}]},
        ),
        (tuple[int, Filter], [1, {"value": {"note": "n"}}], [1, {"note": "n"}]),
        (list[str], {"keywords": ["a"]}, ["a"]),
        (list[int], {"final_answer": [1]}, [1]),
        (list[Invoice], {"Rechnungen": [{"total": 1}]}, [{"total": 1}]),
        (Invoice | Note, {"total": "12"}, {"total": 12}),
        (list[Note] | list[Invoice], [{"total": "12"}], [{"total": 12}]),
        (
            list[Cat | Dog],
            [{"kind": "dog", "isTrained": True}],
            [{"kind": "dog", "is_trained": True}],
        ),
        (Scan, {"data": {"unit": "mm", "data": {"x": 1}}}, {"unit": "mm", "data": {"x": 1}}),
    ],
)
def test_what_would_be_ignored_is_repaired(annotation, written, meant):
    for schema in both_kinds(annotation):
        result = parsed(written, schema)
        assert (result.status, result.data) == ("repaired", meant)
        assert not parsed(written, schema, refuse=[one.kind for one in result.repairs]).ok


@pytest.mark.parametrize(
    ("annotation", "written", "path"),
    [
        (Job, {"path": "a", "dryRun": "perhaps"}, ("dry_run",)),
        (Job, {"path": "a", "dryRun": True, "DryRun": False}, ("dryRun",)),
        (Job, {"path": "a", "dryRun": True, "dry_run": False}, ("dryRun",)),
        (Job, {"path": "a", "dry_runs": True}, ("dry_runs",)),
        (Chart, {"ward": "a", "drug_allergy": "iodine"}, ("drug_allergy",)),
        (list[Chart], [{"ward": "a", "drugAlergies": ["iodine"]}], (0, "drugAlergies")),
        (Chart, {"ward": "a", "allergies": ["iodine"]}, ("allergies",)),
        (Chart, {"ward": "a", "county_name": "Kent"}, ("county_name",)),
        (Book, {"author": {"first_name": "Ada"}, "note_description": "x"}, ("note_description",)),
        (Chart, {"ward": "a", "counties": ["Kent"]}, ("counties",)),
        (Chart, {"ward": "a", "prenom": "Zoé"}, ("prenom",)),
        (list[int], {"außer": [1, 2]}, ()),
        (list[int], {"between": [1, 2]}, ()),
        (list[str], {"错误": ["没有文本"]}, ()),
        (Job, {"path": '{"dry_run": true}'}, ("path",)),
        (Queue, {"job": {"path": "a", "retries": 3}}, ("job", "retries")),
        (list[Queue], [{"job": {"path": "a"}, "dry_run": True}], (0, "dry_run")),
        (Job, {"path": "a", "options": {"dryRun": True}}, ("options",)),
        (list[Job], [{"path": "a"}, {"path": "b", "flags": {"dry_run": True}}], (1, "flags")),
        (Filter, {"colour": "red"}, ()),
        (Filter, {"error": {"note": "n"}}, ()),
        (list[Filter], [{}, {"außer": {"note": "n"}}], (1,)),
        (Invoice | Note, {"total": "many"}, ()),
    ],
)
def test_or_else_rejected(annotation, written, path):
    for schema in both_kinds(annotation):
        assert parsed(written, schema).errors[0].path == path


@pytest.mark.parametrize("written", [{"colour": "red"}, {"Note": "n"}, {"note": '{"größe_cm": 3}'}])
def test_without_repairs_the_specification_decides(written):
    for schema in both_kinds(Filter):
        result = parsed(written, schema, repair="none")
        assert (result.status, result.data) == ("valid", written)


@pytest.mark.parametrize(
    ("annotation", "written"),
    [
        (Job, {"path": "a", "owner": "b", "options": {"x": 1}}),
        (Job, {"path": "a", "dry_run": True, "dryRun": True}),
        (Job, {"path": "a", "parent": {"path": "b", "dry_run": True}}),
        (Job, {"path": '{"dry_run": true}', "dry_run": False}),
        (Chart, {"ward": "a", "wards": ["b"], "bounty": "3", "state": "UK", "counties": 2}),
        (Chart, {"ward": "a", "county": "Kent", "counties": "all", "drug_allergy": None}),
        (Chart, {"ward": "a", "county_known": False, "previous_county": "Kent"}),
        (Chart, {"ward": "a", "_county": "Kent"}),
        (Queue, {"job": {"path": "a", "retries": 3, "dry_run": True}, "retries": 1, "dry_run": 0}),
        (Chart, {"ward": "a", "confidence": {"county": 0.1}}),
        (Author, {"first_name": "Ada", "name": "Ada King"}),
        (Book, {"author": {"first_name": "Ada", "description": "A countess"}}),
        (Filter, {}),
        (Filter, {"note": '{"level": 3}'}),
        (Filter | dict[str, int], {"a": 1}),
        (list[Note] | list[Invoice], [{"total": 12}]),
        (list[Cat | Dog], [{"kind": "cat", "isTrained": True}]),
        (Note | Signed, {"text": "t", "year": "unknown"}),
    ],
)
def test_honest_values_are_left_alone(annotation, written):
    for schema in both_kinds(annotation):
        result = parsed(written, schema)
        assert (result.status, result.data) == ("valid", written)


@pytest.mark.parametrize(
    "rest",
    [
        {"additionalProperties": {"type": "integer"}},
        {"additionalProperties": True},
        {"patternProperties": {"^[a-z]$": {}}},
        {"allOf": [{"properties": {"b": {}}}]},
        {"if": {"required": ["b"]}, "then": {"properties": {"b": {"type": "integer"}}}},
        {"required": ["b"]},
    ],
)
def test_a_schema_may_provide_for_other_keys(rest):
    assert parsed({"b": 1}, {"properties": {"a": {}}, **rest}).status == "valid"


def with_optional(key):
    return both_kinds(create_model("Row", n=int, **{key: (str, "")}))


@pytest.mark.parametrize(
    ("typed", "declared"),
    [
        ("emial", "email"),
        ("emal", "email"),
        ("mail", "email"),
        ("emeil", "email"),
        ("ulr", "url"),
        ("tgas", "tags"),
        ("colour", "color"),
        ("fristName", "first_name"),
        ("phone_numbr", "phoneNumber"),
        ("adderss", "address"),
        ("dry_rn", "dry_run"),
        ("organisation", "organization"),
        ("Telefonnumer", "telefonnummer"),
        ("фамиия", "фамилия"),
    ],
)
def test_a_typo_in_an_optional_key_is_rejected(typed, declared):
    for schema in with_optional(declared):
        for value in ("x", 5):
            (error,) = jsonguard.parse(json.dumps({"n": 1, typed: value}), schema).errors
            assert error.path == (typed,)
            assert repr(declared) in error.message
        assert jsonguard.parse(json.dumps({"n": 1, typed: "x", declared: "y"}), schema).ok
        assert jsonguard.parse(json.dumps({"n": 1, typed: None}), schema).ok


@pytest.mark.parametrize(
    ("extra", "declared"),
    [
        ("weight", "height"),
        ("data", "date"),
        ("user_ip", "user_id"),
        ("y_offset", "x_offset"),
        ("max_price", "min_price"),
        ("line3", "line2"),
        ("bcc", "cc"),
        ("role", "rule"),
        ("created_by", "created_at"),
        ("content", "context"),
        ("status", "state"),
        ("score", "scope"),
        ("model", "mode"),
        ("reviewed", "reviewer"),
        ("tax_rate", "tax"),
        ("phone_type", "phone"),
        ("age_confidence", "age"),
    ],
)
def test_another_word_is_no_typo(extra, declared):
    for schema in with_optional(declared):
        assert jsonguard.parse(json.dumps({"n": 1, extra: "x"}), schema).status == "valid"


def test_a_condition_provides_only_for_the_keys_that_it_declares():
    schema = {"properties": {"email": {}}, "if": {}, "then": {"properties": {"email_type": {}}}}
    assert parsed({"email_type": "work"}, schema).status == "valid"
    assert parsed({"email_type": "work", "emial": "a"}, schema).errors[0].path == ("emial",)


def test_a_field_is_known_by_its_name_and_its_alias():
    class User(BaseModel):
        id: int = 0
        nick: str = Field("", alias="handle")

    class Lenient(User, populate_by_name=True):
        pass

    assert parsed({"id": 1, "nick": "a"}, User).value.nick == "a"
    assert parsed({"nick": "a", "handle": "a"}, Lenient).status == "valid"
    assert not parsed({"nick": "a", "handle": "b"}, Lenient).ok
    either = create_model("Either", n=(int, Field(validation_alias=AliasChoices("a", "b"))))
    assert [parsed({"a": 1, "b": b}, either).ok for b in (1, 2)] == [True, False]


def test_a_typed_map_keeps_its_keys():
    schema = {"properties": {"default": {}}, "additionalProperties": {"type": "integer"}}
    assert parsed({"Default": 1}, schema).data == {"Default": 1}


def test_a_smaller_model_does_not_win_by_a_pair_of_quotes():
    assert parsed({"text": "t", "year": "1999"}, Note | Signed).value == Signed(text="t", year=1999)


def test_a_sound_list_costs_no_work_for_each_item(monkeypatch):
    monkeypatch.setattr(losses, "_reasons", lambda *_: pytest.fail("an item was looked at"))
    rows = [{"path": "a", "owner": "b"}] * 100
    assert jsonguard.parse(json.dumps(rows), list[Job]).status == "valid"


def test_items_follow_the_same_rules():
    text = '[{"path": "a", "dryRun": true}, {"path": "b"}]'
    assert [job.dry_run for job in jsonguard.stream(text, list[Job]).items()] == [True, False]
    answer = jsonguard.stream(text, list[Job], refuse=["key_spelling"])
    assert [job.path for job in answer.items(invalid="skip")] == ["b"]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", ["2024-02-29"], ["2024-02-31", "15/03/2024"]),
        (
            "date-time",
            ["2024-03-15T10:00:00", "2024-03-15 10:00Z", "2024-03-15T10:00:00.5+05:30"],
            ["2024-03-15", "2023-02-29T10:00:00Z", "2024-03-15T25:00:00"],
        ),
        ("time", ["10:30", "10:30:00Z"], ["24:30:00", "noon"]),
        ("duration", ["PT1.5S", "PT1H30S", "-P1D"], ["P", "PT", "1 day"]),
        ("email", ["a@example.com", "jörg@bücher.example"], ["a at example.com"]),
        ("uri", ["https://example.com/Köln"], ["not a link"]),
        ("uuid", ["123e4567-e89b-12d3-a456-426614174000"], ["123"]),
        ("ipv4", ["192.0.2.1"], ["192.0.2.300"]),
        ("colour", ["anything"], []),
    ],
)
@pytest.mark.parametrize("draft", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_known_formats_are_checked(name, good, bad, draft):
    guard = jsonguard.Guard({**draft, "items": {"format": name}})
    assert guard.parse(json.dumps(good)).status == "valid"
    for text in bad:
        assert guard.parse(json.dumps([text])).errors[0].keyword == "format"
    assert jsonguard.parse(json.dumps(bad), {"items": {"format": name}}, repair="none").ok


@pytest.mark.parametrize(
    ("written", "option", "is_read"),
    [
        ("mW", "MW", False),
        ("MW", "mW", False),
        ("Mb/s", "MB/s", False),
        ("10 Mb", "10 MB", False),
        ("mM", "mm", False),
        ("Mg", "mg", False),
        ("MG", "mg", True),
        ("mL", "ml", True),
        ("KW", "kW", True),
        ("kwh", "kWh", True),
        ("usd", "USD", True),
        ("m", "M", True),
        ("iOS", "ios", True),
        ("ÉTÉ", "été", True),
    ],
)
def test_case_is_changed_only_where_it_means_nothing(written, option, is_read):
    result = parsed([written], {"items": {"enum": [option]}})
    assert result.value == ([option] if is_read else None)


LONG = "1.234567890123456789"


@pytest.mark.parametrize(
    "text",
    [f'{{"a": [{LONG}, 2.5]}}', f"Here:\n{{a: [{LONG}, 2.5,]}}", f'{{"a": "[{LONG}, 2.5]"}}'],
)
def test_a_decimal_keeps_its_digits(text):
    schema, meant = dict[str, list[Decimal]], [Decimal(LONG), Decimal("2.5")]
    assert in_any_chunking(text, schema).value == {"a": meant}
    assert list(jsonguard.stream(list(text), schema).items("a")) == meant


def test_an_item_keeps_its_digits_before_the_verdict():
    chunks = iter([f'[{{"a": 1.5}}, {{"a": {LONG}}}, ', "{}]"])
    items = jsonguard.stream(chunks, list[dict[str, Decimal]]).items()
    assert [next(items), next(items)] == [{"a": Decimal("1.5")}, {"a": Decimal(LONG)}]
    assert list(chunks) == ["{}]"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("9007199254740993.0", 2**53 + 1),
        ("-12345678901234567890.0", -12345678901234567890),
        ("1.2345678901234567e19", 12345678901234567000),
        ("123456789e10", 123456789 * 10**10),
        ("1E+23", 10**23),
    ],
)
def test_a_large_integer_that_is_written_as_a_float_keeps_its_digits(written, meant):
    behind = Annotated[int, WrapValidator(lambda value, run: run(value))]
    for schema in (*both_kinds(list[int]), *both_kinds(list[int | None]), list[behind]):
        text = f"[{written}, 2.0]"
        assert in_any_chunking(text, schema).value == jsonguard.loads(text, schema) == [meant, 2]
        assert list(jsonguard.stream(list(text), schema).items()) == [meant, 2]
    for schema in both_kinds(list[Invoice]):
        rows = jsonguard.loads(f"Here: {{rows: [{{Total: {written}}}]}}", schema)
        assert dict(rows[0]) == {"total": meant}
    assert jsonguard.loads(f'"{written}"', Json[int]) == meant
    assert jsonguard.loads(written, {"type": ["integer", "number"]}) == float(written)


def test_a_large_float_is_checked_as_it_was_written():
    for schema in both_kinds(list[int]):
        assert not jsonguard.parse("[9007199254740993.5]", schema).ok
        assert jsonguard.loads('["1.2345678901234567e19"]', schema) == [12345678901234567000]
    bounded = {"type": "integer", "maximum": 2**53}
    assert jsonguard.parse("9007199254740993.0", bounded).errors[0].keyword == "maximum"
    assert jsonguard.loads("9007199254740993.0", bounded, repair="none") == 2**53
    assert jsonguard.parse("6.022e23", {"type": "integer", "enum": [6.022e23]}).status == "valid"


def test_digits_that_cannot_be_told_apart_are_rejected():
    assert jsonguard.parse("[1.0000000000000000001, 1.0]", list[Decimal]).errors[0].path == (0,)
    assert jsonguard.loads("1e-400", Decimal) == Decimal("1e-400")
    assert jsonguard.loads(f"[{LONG}]", list[float | Decimal]) == [float(LONG)]
    assert jsonguard.loads(f'"[{LONG}]"', Json[list[Decimal]]) == [Decimal(LONG)]


@pytest.mark.parametrize(
    ("annotation", "written"),
    [
        (datetime.datetime, "20240315"),
        (datetime.datetime, 20240315),
        (datetime.datetime | None, "2024"),
        (datetime.datetime, "20240315103000"),
        (datetime.date, 0),
        (datetime.time, 1430),
        (dict[int, str], {"01": "a", "1": "b"}),
        (dict[float, str], {"3.1": "a", "3.10": "b"}),
        (dict[datetime.datetime, str], {"2024": "a"}),
        (Json[list[int]], '["007"]'),
        (Json[list[int]], "[true]"),
        (Json[list[float]], "[NaN]"),
        (Json[dict[str, int]], '{"a": 1, "a": 2}'),
        (Json, '{"a": 1, "a": 2}'),
    ],
)
def test_a_conversion_that_garbles_is_rejected(annotation, written):
    assert parsed([written], list[annotation]).errors[0].path == (0,)


def test_conversions_that_keep_the_meaning_stay():
    assert parsed(1710460800, datetime.datetime).value.year == 2024
    assert parsed(2024, int | datetime.datetime).value == 2024
    assert parsed({"01": "a", "02": "b"}, dict[int, str]).value == {1: "a", 2: "b"}
    result = parsed('{"path": "a", "dryRun": "true"}', Json[Job])
    assert (result.status, result.value.dry_run) == ("repaired", True)


PASSING = [BeforeValidator(lambda value: value), WrapValidator(lambda value, run: run(value))]


@pytest.mark.parametrize("validator", PASSING)
def test_what_a_validator_passes_on_is_judged_like_any_value(validator):
    def outcome(annotation, written):
        result = parsed([written], list[Annotated[annotation, validator]])
        return result.status, result.value and result.value[0]

    assert outcome(int, "7") == ("repaired", 7)
    assert outcome(Literal[0, 1], 1) == ("valid", 1)
    assert outcome(Literal[1] | bool, True) == ("valid", True)
    assert outcome(Job, {"path": "a", "dryRun": "true"}) == (
        "repaired",
        Job(path="a", dry_run=True),
    )
    assert outcome(Job, {"value": {"path": "a"}}) == ("repaired", Job(path="a"))
    assert outcome(Filter, {"value": {"note": "n"}}) == ("repaired", Filter(note="n"))
    assert outcome(Job, {"path": "a", "owner": "b"}) == ("valid", Job(path="a"))
    for annotation, written in [
        (int, "007"),
        (int | None, True),
        (Literal[0, 1], True),
        (Literal[True], 1),
        (bool, "yes"),
        (datetime.datetime, "20240315"),
        (Filter, {"colour": "red"}),
        (dict[int, int], {"1": 1, "01": 2}),
    ]:
        assert outcome(annotation, written) == ("rejected", None)


def test_what_a_validator_sees_to_is_its_own_business():
    class Legacy(BaseModel):
        dry_run: bool = False
        code: Annotated[int, BeforeValidator(int)] = 0
        day: Annotated[datetime.date, BeforeValidator(datetime.date.fromisoformat)] = Field(None)

        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"dry_run": data.pop("dryRun"), **data}

    result = parsed({"dryRun": True, "code": "007", "day": "20240315"}, Legacy)
    assert result.status == "valid"
    assert tuple(result.value.model_dump().values()) == (True, 7, datetime.date(2024, 3, 15))


def test_a_fallback_does_not_swallow_a_number_in_quotes():
    assert parsed(["7", 1], list[OnErrorOmit[int]]).value == [7, 1]
