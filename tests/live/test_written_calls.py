"""A real model writes a call in Qwen's XML, which a server with no tools leaves as text."""

import openai

import jsonguard

# The model is too small to keep to a format, so the grammar leaves it only the values to choose.
GRAMMAR = r"""
root ::= "I will check.\n<tool_call>\n" call "</tool_call>"
call ::= "<function=get_weather>\n" city days "</function>\n"
city ::= "<parameter=city>\n" [A-Z] [a-z]{2,10} "\n</parameter>\n"
days ::= "<parameter=days>\n" [1-7] "\n</parameter>\n"
"""
QUESTION = {"role": "user", "content": "What will the weather be in Oslo for the next 3 days?"}


def get_weather(city: str, days: int):
    """Get the weather in a city"""


def test_a_call_written_as_text(llama):
    client = openai.OpenAI(base_url=f"{llama.url}/v1", api_key="dummy", max_retries=0)
    guard = jsonguard.Guard(tools=[get_weather], text_calls=True)

    def ask(messages=(QUESTION,), max_tokens=200, stream=False):
        return client.chat.completions.create(
            model="m",
            messages=list(messages),
            max_tokens=max_tokens,
            stream=stream,
            extra_body={"grammar": GRAMMAR, "temperature": 0},
        )

    with guard.stream(ask(stream=True)) as answer:
        events = list(answer.events(turn=True))
        result = answer.result()
    assert "".join(event.value for event in events if event.kind == "prose") == "I will check.\n"
    (call,) = [event.value for event in events if event.kind == "call"]
    assert (call.name, call.result.value["days"] in range(1, 8)) == ("get_weather", True)

    # The server takes the call back as an ordinary one, and the model writes another.
    history = [QUESTION, *result.messages(), *result.replies(["Rain"])]
    assert jsonguard.parse(ask(history), tools=[get_weather]).errors[0].kind == "text_call"

    cut = guard.parse(ask(max_tokens=25))
    assert (cut.ok, cut.ending) == (False, "token_limit")
    assert not any(call.result.ok for call in cut.tool_calls)
