"""tool_definition, and the functions that it and `tools` take."""

import datetime
import enum
import functools
import json
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import anthropic
import pytest
from langchain_core.tools import InjectedToolCallId
from pydantic import BaseModel, Field, create_model
from support.apis import ANTHROPIC, BEDROCK, CHAT, GEMINI, MESSAGES, RESPONSES
from support.server import json_reply

import jsonguard

if TYPE_CHECKING:
    from sqlite3 import Connection


class Unit(enum.Enum):
    METRIC = "metric"


class Place(BaseModel):
    """A place on a map."""

    kind: Literal["place"] = "place"
    zoom: int = 3
    inside: "Place | None" = Field(None, description="What contains it")


class Route(BaseModel):
    kind: Literal["route"]
    ends: tuple[float, float]


@dataclass
class Stay:
    where: Annotated[Place | Route, Field(discriminator="kind")]
    day: datetime.date
    photo: Path
    tags: set[str]


def forecast(place: Place, days: int = 3, schema: str | None = "short", unit: Unit = Unit.METRIC):
    """Tell the weather.

    Args:
        place: Where.
        days: How far ahead.
    """


def ping():
    pass


def book(
    seats: Annotated[int, Field(ge=1, le=9, description="How many.")],
    code: Annotated[str, Field(max_length=40, pattern="^[A-Z]+$")],
    at: tuple[float, float],
    price: Decimal,
): ...


@pytest.mark.parametrize("tool", [forecast, ping, Place, Stay, book])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_definitions_pass_the_check(tool, api):
    definition = jsonguard.tool_definition(tool, api=api)
    assert definition.get("function", definition)["strict"] is True
    assert jsonguard.check_request({"tools": [definition]}) == []
    jsonguard.Guard(tools=[json.loads(json.dumps(definition))])


def test_a_definition_from_a_signature_and_docstring():
    definition = jsonguard.tool_definition(forecast, api="responses")
    assert (definition["name"], definition["description"]) == ("forecast", "Tell the weather.")
    properties = definition["parameters"]["properties"]
    assert list(properties) == ["place", "days", "schema", "unit"]
    assert properties["days"] == {
        "description": "How far ahead.",
        "anyOf": [{"type": "integer"}, {"type": "null"}],
    }


def open_keys(counts: dict[str, int]): ...
def untyped(anything): ...
def loose(items: list[Any]): ...
def mixed(pair: tuple[int, str]): ...
def keywords(**more: int): ...


@pytest.mark.parametrize("tool", [open_keys, untyped, loose, mixed, keywords, list[int]])
def test_what_strict_mode_cannot_express(tool):
    with pytest.raises(ValueError, match="strict mode cannot express"):
        jsonguard.tool_definition(tool, api="chat")


def called(arguments, tool=forecast, name="forecast"):
    response = CHAT.stored(None, "tool_calls", [(name, json.dumps(arguments))])
    return jsonguard.parse(response, tools=[tool]).tool_calls[0].result


def test_null_means_the_default_unless_none_is_allowed():
    result = called(
        {"place": {"kind": None, "zoom": None}, "days": None, "schema": None, "unit": None}
    )
    assert result.status == "valid"
    assert result.value == {"place": Place(), "days": 3, "schema": None, "unit": Unit.METRIC}


def test_the_function_validates_its_call():
    assert called({"place": None}).errors[0].path == ("place",)
    assert called({"place": {}, "hours": 1}).errors[0].path == ("hours",)


@pytest.mark.parametrize("tool", [open_keys, untyped, loose, mixed, keywords, Place])
def test_without_strict_mode_any_signature_will_do(tool):
    definition = jsonguard.tool_definition(tool, api="responses", strict=False)
    assert definition["strict"] is False
    jsonguard.Guard(tools=[definition])


def test_without_strict_mode_a_default_is_optional():
    def tally(title: dict[str, int], top: int = 3): ...

    assert jsonguard.tool_definition(tally, api="anthropic", strict=False) == {
        "name": "tally",
        "input_schema": {
            "type": "object",
            "properties": {
                "title": {"type": "object", "additionalProperties": {"type": "integer"}},
                "top": {"type": "integer", "default": 3},
            },
            "required": ["title"],
            "additionalProperties": False,
        },
    }


def test_anthropics_own_sdk_finds_nothing_to_remove():
    schema = jsonguard.tool_definition(book, api="anthropic")["input_schema"]
    assert anthropic.transform_schema(schema) == schema
    assert schema["properties"]["seats"]["description"] == "How many. (minimum: 1, maximum: 9)"
    arguments = {"seats": 10, "code": "A", "at": [1, 2], "price": "1.5"}
    assert called(arguments, book, "book").errors[0].path == ("seats",)


@pytest.mark.parametrize("api", ["anthropic", "bedrock"])
def test_recursion_needs_openai_or_no_strict_mode(api):
    with pytest.raises(ValueError, match=r"does not support recursion.*strict=False"):
        jsonguard.tool_definition(Place, api=api)


def test_past_anthropics_limit_on_unions_defaults_are_optional():
    def schema(defaults):
        model = create_model("Wide", **{f"p{n}": (int, 0) for n in range(defaults)})
        return jsonguard.tool_definition(model, api="anthropic")["input_schema"]

    assert (len(schema(16)["required"]), len(schema(17)["required"])) == (16, 0)
    with pytest.raises(ValueError, match="25 optional properties"):
        schema(25)


@pytest.mark.parametrize("strict", [True, False])
def test_no_look_around_is_sent(strict):
    # pydantic 2.12 gives Decimal a pattern of this kind.
    def charge(amount: Annotated[str, Field(json_schema_extra={"pattern": r"^(?!-)\d+$"})]): ...

    definition = jsonguard.tool_definition(charge, api="responses", strict=strict)
    assert definition["parameters"]["properties"] == {"amount": {"type": "string"}}


def refund(db: "Connection", order: int, *, user: str, note: str = "none"):
    """Pay an order back.

    Args:
        order: Its number.
        user: A secret.
    """
    return db, order, user, note


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


class Shop:
    @logged
    def refund(self, order: int, note: str = "none"):
        """Pay an order back.

        Args:
            order: Its number.
        """
        return "db", order, "ann", note

    __call__ = refund


BOUND = functools.partial(refund, "db", user="ann")


@pytest.mark.parametrize(
    "tool",
    [
        BOUND,
        functools.partial(functools.partial(logged(refund), "db"), user="ann"),
        functools.update_wrapper(functools.partial(refund, "db", user="ann"), refund),
        functools.partial(refund, db="db", user="ann"),
        Shop().refund,
        functools.partial(Shop.refund, Shop()),
    ],
)
def test_what_is_bound_is_neither_shown_nor_settable(tool):
    definition = jsonguard.tool_definition(tool, api="responses")
    assert (definition["name"], definition["description"]) == ("refund", "Pay an order back.")
    assert definition["parameters"]["required"] == ["order", "note"]
    assert definition["parameters"]["properties"]["order"]["description"] == "Its number."
    assert tool(**called({"order": 7}, tool, "refund").value) == ("db", 7, "ann", "none")
    assert called({"order": 7, "user": "bob"}, tool, "refund").errors[0].path == ("user",)


def test_a_callable_object_and_a_name_of_ones_own():
    definition = jsonguard.tool_definition(Shop(), api="responses", name="pay_back")
    assert (definition["name"], definition["description"]) == ("pay_back", "Pay an order back.")
    assert called({"order": 7}, Shop(), "Shop").value == {"order": 7, "note": "none"}


def search(
    db: "Annotated[Connection, jsonguard.Injected]",
    words: str,
    call_id: Annotated[str, InjectedToolCallId],
    user: Annotated[str, jsonguard.Injected] | None = None,
): ...


def test_an_injected_parameter_is_neither_shown_nor_settable():
    definition = jsonguard.tool_definition(search, api="responses")
    assert list(definition["parameters"]["properties"]) == ["words"]
    assert called({"words": "a"}, search, "search").value == {"words": "a"}
    assert called({"words": "a", "user": "bob"}, search, "search").errors[0].path == ("user",)


@pytest.mark.parametrize("key", ["db", "user", "tenant", "role"])
def test_open_keywords_do_not_reach_a_hidden_parameter(key):
    def query(db, user, role: Annotated[str, jsonguard.Injected], **filters): ...

    tool = functools.partial(query, "db", user="ann", tenant=1)
    assert called({"city": "Oslo"}, tool, "query").value == {"city": "Oslo"}
    (error,) = called({key: "x"}, tool, "query").errors
    assert f"no argument called '{key}'" in error.worded(excerpts=True)


def test_an_alias_names_the_argument_for_the_model_only():
    def mail(from_: int = Field(alias="from"), **headers): ...

    definition = jsonguard.tool_definition(mail, api="responses", strict=False)
    assert list(definition["parameters"]["properties"]) == ["from"]
    assert called({"from": 1}, mail, "mail").value == {"from_": 1}
    assert not called({"from": 1, "from_": "unchecked"}, mail, "mail").ok


def test_a_shown_parameter_needs_its_type():
    with pytest.raises(TypeError, match=r"cannot be resolved.*Connection"):
        jsonguard.tool_definition(refund, api="chat")


SENDERS = {
    "chat": (CHAT, lambda c, t: c.chat.completions.create(model="m", messages=MESSAGES, tools=t)),
    "responses": (RESPONSES, lambda c, t: c.responses.create(model="m", input="Hi", tools=t)),
    "anthropic": (
        ANTHROPIC,
        lambda c, t: c.messages.create(model="m", max_tokens=9, messages=MESSAGES, tools=t),
    ),
    "gemini": (
        GEMINI,
        lambda c, t: c.models.generate_content(model="m", contents="Hi", config={"tools": t}),
    ),
    "bedrock": (BEDROCK, lambda c, t: c.converse(modelId="m", toolConfig={"tools": t})),
}


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("name", SENDERS)
def test_each_sdk_sends_the_definition_and_its_call_runs(server, name, strict):
    api, send = SENDERS[name]
    calls = [("refund", '{"order": 7, "note": null}')]
    server.play(json_reply(api.stored("", api.tool_stop or api.stop, calls)))
    tools = [jsonguard.tool_definition(t, api=name, strict=strict) for t in (BOUND, ping)]
    client = api.client(server.url)
    (call,) = jsonguard.loads(send(client, tools), tools=[BOUND, ping])
    assert BOUND(**call.result.value) == ("db", 7, "ann", "none")

    (request,) = server.requests
    assert jsonguard.check_request(request) == []
    sent = request.get("toolConfig", request)["tools"]
    assert "secret" not in json.dumps(sent)
    assert called({"order": "x", "note": "n"}, sent[0], "refund").errors[0].path == ("order",)


def test_the_mark_is_refused_where_it_would_hide_nothing():
    with pytest.raises(TypeError, match="not a field of a model"):
        create_model("Search", user=(Annotated[str, jsonguard.Injected], ...))


def test_every_array_has_items_even_without_strict_mode():
    def view(lines: tuple[int, str]): ...

    definition = jsonguard.tool_definition(view, api="responses", strict=False)
    assert definition["parameters"]["properties"]["lines"].pop("items") == {}
    assert [one.kind for one in jsonguard.check_request({"tools": [definition]})] == ["untyped"]


def test_an_enum_that_openai_refuses_moves_into_the_description():
    def split(mark: Literal['"', "\n"]): ...

    definition = jsonguard.tool_definition(split, api="responses")
    mark = definition["parameters"]["properties"]["mark"]
    assert mark == {"type": "string", "description": r'(one of ["\"", "\n"])'}
    mark["enum"] = ['"']
    (problem,) = jsonguard.check_request({"tools": [definition]})
    assert problem.path[-2:] == ("mark", "enum")


@pytest.mark.parametrize("source", ["chat", "responses", "anthropic", "gemini", "bedrock"])
def test_a_definition_is_rewritten_for_another_api(source):
    def track(code: str):
        """Find a parcel."""

    given = jsonguard.tool_definition(track, api=source, strict=False)
    expected = jsonguard.tool_definition(track, api="anthropic")
    assert jsonguard.tool_definition(given, api="anthropic") == expected


@pytest.mark.parametrize(
    ("tool", "is_refused"),
    [
        ({"name": "a" * 128, "input_schema": {}}, False),
        ({"name": "a" * 129, "input_schema": {}}, True),
        ({"type": "function", "name": "a" * 65, "parameters": {}}, True),
        ({"type": "function", "function": {"name": "a.b"}}, True),
        ({"function_declarations": [{"name": "a.b"}]}, False),
        ({"function_declarations": [{"name": "1a"}]}, True),
    ],
)
def test_each_api_has_its_own_rule_for_names(tool, is_refused):
    kinds = [problem.kind for problem in jsonguard.check_request({"tools": [tool]})]
    assert kinds == ["invalid_name"] * is_refused


def test_a_tag_with_a_default_is_never_null():
    cat = create_model("Cat", kind=(Literal["cat"], "cat"))
    dog = create_model("Dog", kind=(Literal["dog"], "dog"))
    adopt = create_model("Adopt", pet=Annotated[cat | dog, Field(discriminator="kind")])
    pets = jsonguard.tool_definition(adopt, api="responses")["parameters"]["$defs"]
    assert pets["Dog"]["properties"] == {"kind": {"type": "string", "enum": ["dog"]}}
