"""The proxy in front of llama.cpp, which leaves its model's calls as text."""

import openai
import pytest
from support.proxy import Proxy

import jsonguard

# The model is too small to keep to a format, so it is shown the one to copy.
EXAMPLE = "<function=get_weather>\n<parameter=city>\n{city}\n</parameter>\n</function>"
HISTORY = [
    message
    for city in ("Paris", "Lima", "Cairo")
    for message in (
        {"role": "user", "content": f"Weather in {city}?"},
        {"role": "assistant", "content": EXAMPLE.format(city=city)},
    )
]
QUESTION = {"role": "user", "content": "Weather in Oslo?"}


def get_weather(city: str):
    """Get the weather in a city"""


def test_a_call_that_the_server_leaves_as_text_reaches_the_sdk(llama):
    def ask(url, stream, max_tokens=60):
        completions = openai.OpenAI(base_url=f"{url}/v1", api_key="none").chat.completions
        request = {
            "model": "m",
            "messages": [*HISTORY, QUESTION],
            "tools": [jsonguard.tool_definition(get_weather, api="chat")],
            "temperature": 0,
            "max_tokens": max_tokens,
        }
        if not stream:
            return completions.create(**request).choices[0]
        with completions.stream(**request) as streamed:
            return streamed.get_final_completion().choices[0]

    alone = ask(llama.url, False).message
    assert (alone.tool_calls, "<function=get_weather>" in alone.content) == (None, True)
    with Proxy(llama.url, "--text-calls") as proxy:
        for stream in (False, True):
            choice = ask(proxy.url, stream)
            (call,) = choice.message.tool_calls
            assert (call.function.name, choice.finish_reason) == ("get_weather", "tool_calls")
            assert jsonguard.parse(call.function.arguments, repair="none").value == {"city": "Oslo"}
            assert not choice.message.content
            with pytest.raises(openai.APIError, match="token limit"):
                ask(proxy.url, stream, max_tokens=14)
