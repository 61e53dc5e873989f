"""A real model behind a real server. Its wording varies, so these assert verdicts."""

from typing import Literal

import pytest
from pydantic import BaseModel, Field
from support.apis import ANTHROPIC, CHAT
from support.data import rows

import jsonguard

RECORDED = {row["file"]: row["request"] for row in rows("wire/requests.jsonl")}
EXTRACT = RECORDED["chat_whitespace_mid_object.sse"]["messages"]
BOTH_SDKS = pytest.mark.parametrize("api", [CHAT, ANTHROPIC], ids=str)


class Person(BaseModel):
    name: str = Field(max_length=20)
    age: Literal[34]
    city: str = Field(max_length=20)


def get_weather(city: str, unit: Literal["celsius", "fahrenheit"]):
    """Get the weather in a city"""


def ask(llama, api, messages, max_tokens, tools=None, **extra):
    """A streamed request. `extra` holds llama.cpp's own parameters."""
    request = {"model": "m", "messages": messages, "max_tokens": max_tokens, "stream": True}
    request |= {"extra_body": {"temperature": 0, **extra}, **({"tools": tools} if tools else {})}
    if api is CHAT:
        return api.client(f"{llama.url}/v1").chat.completions.create(**request)
    return api.client(llama.url).messages.create(**request)


def ask_for_a_person(llama, api, max_tokens):
    if api is CHAT:
        return ask(llama, api, EXTRACT, max_tokens, json_schema=Person.model_json_schema())
    # This endpoint enforces no schema, so an example shows the way.
    example = [
        {
            "role": "user",
            "content": EXTRACT[0]["content"].replace("Mira Voltane, 34", "Tom Reed, 51"),
        },
        {"role": "assistant", "content": '{"name": "Tom Reed", "age": 51, "city": "Lyon"}'},
    ]
    return ask(llama, api, [*example, *EXTRACT], max_tokens)


@BOTH_SDKS
def test_a_whole_answer(llama, api):
    result = jsonguard.stream(ask_for_a_person(llama, api, 200), Person).result()
    assert (result.ok, result.ending) == (True, "stop"), result.text


@BOTH_SDKS
def test_a_token_limit_cut(llama, api):
    result = jsonguard.stream(ask_for_a_person(llama, api, 8), Person).result()
    assert (result.errors[0].kind, result.ending) == ("cut_off", "token_limit")


@BOTH_SDKS
def test_retry_brings_a_cut_answer_back_whole(llama, api):
    guard = jsonguard.Guard(Person)
    result = guard.retry(
        lambda attempt: ask_for_a_person(llama, api, attempt.budget(12)), attempts=5
    )
    assert (result.ok, result.attempts[0].ending) == (True, "token_limit")


@BOTH_SDKS
def test_a_tool_call(llama, api):
    if api is CHAT:
        history = RECORDED["chat_tool_call_cut.sse"]["messages"]
        tool, choice = jsonguard.tool_definition(get_weather, api="chat"), "required"
    else:
        history = RECORDED["messages_tool_use_cut.sse"]["messages"]
        tool, choice = jsonguard.tool_definition(get_weather, api="anthropic"), {"type": "any"}
    source = ask(llama, api, history, 200, [tool], tool_choice=choice)
    with jsonguard.stream(source, tools=[get_weather]) as answer:
        call = next(answer.calls())
    assert (call.name, call.result.value.keys()) == ("get_weather", {"city", "unit"})


@BOTH_SDKS
def test_a_killed_server(llama, api):
    with jsonguard.stream(ask_for_a_person(llama, api, 200), Person) as answer:
        next(iter(answer))
        llama.kill()
        result = answer.result()
    assert (result.status, result.ending) == ("rejected", "disconnected")
    assert result.exception is not None


@BOTH_SDKS
def test_a_whitespace_runaway_stops_the_server(llama, api):
    # Left alone, this would take the server minutes.
    if api is CHAT:
        recorded = RECORDED["chat_whitespace_mid_object.sse"]
        source = ask(
            llama,
            api,
            EXTRACT,
            8000,
            grammar=recorded["grammar"],
            logit_bias=recorded["logit_bias"],
        )
    else:
        # This endpoint takes no grammar, but the model goes on with a run that it is handed.
        begun = {"role": "assistant", "content": '{"name":' + "\t" * 400}
        source = ask(llama, api, [*EXTRACT, begun], 7000)
    assert jsonguard.stream(source).result().ending == "whitespace"
    assert llama.goes_idle()
