import datetime
import enum
import json
import uuid
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator
from support.parsing import in_any_chunking
from typing_extensions import TypedDict

import jsonguard


class State(enum.Enum):
    PAID = "paid"
    OPEN = "open"


class Cat(BaseModel):
    kind: Literal["cat"]
    size: int


class Dog(BaseModel):
    kind: Literal["dog"]
    size: str


class Home(BaseModel):
    state: State | None = None
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]] = []
    next_door: "Home | None" = None


BOTH_KINDS = pytest.mark.parametrize("schema", [Home, TypeAdapter(Home).json_schema()])


@BOTH_KINDS
def test_coercions_follow_references_and_unions(schema):
    encoded = json.dumps([{"kind": "cat", "size": "3"}, {"kind": "dog", "size": "3"}])
    text = json.dumps({"next_door": {"state": "PAID", "pets": encoded}})
    result = in_any_chunking(text, schema)
    pets = [{"kind": "cat", "size": 3}, {"kind": "dog", "size": "3"}]
    assert result.data == {"next_door": {"state": "paid", "pets": pets}}
    assert [(r.kind, r.path, r.offset) for r in result.repairs] == [
        ("enum_case", ("next_door", "state"), text.index('"PAID')),
        ("decoded_string", ("next_door", "pets"), text.index('"[')),
        ("coerced_scalar", ("next_door", "pets", 0, "size"), text.index('"[')),
    ]
    assert jsonguard.parse(text, schema, repair="safe").ok
    assert jsonguard.parse(text, schema, repair="none").errors[0].kind == "schema"


@BOTH_KINDS
@pytest.mark.parametrize("size", ['"007"', '"1.5"', "1.5", '" 3"', '"1_000"', "true", '"3 kg"'])
def test_nothing_lossy_is_coerced(schema, size):
    assert not jsonguard.parse(f'{{"pets": [{{"kind": "cat", "size": {size}}}]}}', schema).ok


@BOTH_KINDS
def test_no_substring_and_no_filling_in(schema):
    assert jsonguard.parse('{"state": "unpaid"}', schema).errors[0].path == ("state",)
    assert not jsonguard.parse('{"pets": [{"kind": "cat"}]}', schema).ok


def test_a_missing_key_is_in_the_path():
    for schema in (Cat, Cat.model_json_schema()):
        assert jsonguard.parse('{"kind": "cat"}', schema).errors[0].path == ("size",)


def test_kinds_of_type():
    @dataclass
    class Point:
        x: int

    class Named(TypedDict):
        name: str

    assert jsonguard.loads('[{"x": 1.0}]', list[Point]) == [Point(1)]
    assert jsonguard.loads("{'name': 'a'}", Named) == {"name": "a"}
    assert jsonguard.loads('{"1": "2"}', dict[int, int]) == {1: 2}
    assert not jsonguard.parse('"yes"', bool).ok
    assert not jsonguard.parse("1", False).ok


def test_strict_models_take_their_json_forms():
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True)
        day: datetime.date
        id: uuid.UUID
        pair: tuple[int, State]

    text = f"{{'day': '2026-01-02', 'id': '{uuid.UUID(int=1)}', 'pair': [1, 'paid']}}"
    result = jsonguard.parse(text, Strict)
    assert result.value.pair == (1, State.PAID)
    assert result.to_dict()["value"]["day"] == "2026-01-02"


def test_a_validator_gets_the_raw_value():
    class Priced(BaseModel):
        price: Annotated[int, BeforeValidator(lambda text: text.strip("$"))]
        count: int

    class Dated(BaseModel):
        day: datetime.date

        @model_validator(mode="before")
        @classmethod
        def unchanged(cls, data):
            return data

    assert jsonguard.loads('{"price": "25", "count": "2"}', Priced).model_dump() == {
        "price": 25,
        "count": 2,
    }
    assert jsonguard.parse('{"day": "2026-01-02"}', Dated).status == "valid"


def test_a_remote_reference_is_never_fetched(server):
    asked = []
    server.verify_request = lambda *request: asked.append(request)
    with pytest.raises(ValueError, match=r"remote \$ref is never fetched"):
        jsonguard.Guard({"properties": {"a": {"$ref": f"{server.url}/schema.json"}}})
    assert jsonguard.parse("1", {"$schema": f"{server.url}/meta.json", "type": "integer"}).ok
    assert asked == []
