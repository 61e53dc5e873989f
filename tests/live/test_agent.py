"""A two-step loop on each of llama.cpp's APIs: the server must accept the history that we write."""

from typing import Literal

import pytest
from support.apis import ANTHROPIC, CHAT

import jsonguard
from jsonguard import testing

FORECAST = "It is 21 degrees, with a light wind from the west and no rain before the evening."


def get_weather(city: Literal["Lima", "Turin"]):
    """Get the weather in a city"""
    return FORECAST


GUARD = jsonguard.Guard(tools=[get_weather])


def ask(llama, api, history, max_tokens, must_call):
    request = {"model": "m", "stream": True, "extra_body": {"temperature": 0}}
    request["tools"] = [jsonguard.tool_definition(get_weather, api=api)]
    if api == "anthropic":
        choice = {"type": "any" if must_call else "auto"}
        create = ANTHROPIC.client(llama.url).messages.create
        return create(**request, messages=history, max_tokens=max_tokens, tool_choice=choice)
    client = CHAT.client(f"{llama.url}/v1")
    request["tool_choice"] = "required" if must_call else "auto"
    if api == "responses":
        return client.responses.create(**request, input=history, max_output_tokens=max_tokens)
    return client.chat.completions.create(
        **request, messages=history, max_tokens=max_tokens, stream_options={"include_usage": True}
    )


def prompt_tokens(result):
    """Anthropic's API counts the part of the prompt that came from the cache apart."""
    return result.usage.input_tokens + result.usage.raw.get("cache_read_input_tokens", 0)


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic"])
def test_a_two_step_loop(llama, api):
    # So small a model needs one example call.
    example = GUARD.parse(testing.response(api=api, calls=[("get_weather", '{"city": "Lima"}')]))
    history = [
        {"role": "user", "content": "What is the weather in Lima?"},
        *example.messages(),
        *example.replies(["Sunny."]),
        {"role": "user", "content": "What is the weather in Turin?"},
    ]
    first = GUARD.stream(ask(llama, api, history, 100, must_call=True)).result()
    outputs = [get_weather(**call.result.value) for call in first.tool_calls if call.result.ok]
    assert outputs, first
    assert first.model
    assert first.usage.output_tokens > 0

    history += first.messages() + first.replies(outputs)
    second = GUARD.stream(ask(llama, api, history, 4, must_call=False)).result()
    assert second.ending in ("stop", "token_limit")
    # The call and its output both reached the model's prompt, at a token or more for each word.
    assert prompt_tokens(second) > prompt_tokens(first) + 15 + len(FORECAST.split())
