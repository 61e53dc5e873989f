"""Inputs that the fuzzer once failed on, cut down."""

import pytest
from support.apis import CHAT
from support.parsing import pushed

import jsonguard


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('<|channeL|>analysis{"a": 1}', {}),
    ],
)
def test_chunking_does_not_matter(text, options):
    assert pushed(text, **options) == pushed([text], **options)


def test_items_when_a_call_comes_with_text():
    message = {"type": "ai", "content": "[1]", "tool_call_chunks": [{"name": "f", "args": "{}"}]}
    message["response_metadata"] = {"finish_reason": "tool_calls"}
    assert list(jsonguard.stream([message], tools={"f": None}).items()) == [{}]


def test_the_calls_view_does_not_change_the_result():
    events = list(CHAT.events("", None, [("f", "{}"), ("f", "{}")]))
    watched = jsonguard.stream(events, tools={"f": None})
    calls = watched.calls()
    assert [next(calls).name, next(calls).name] == ["f", "f"]
    with pytest.raises(jsonguard.TruncatedError, match="more tool calls possibly to come"):
        next(calls)
    assert watched.result() == jsonguard.stream(events, tools={"f": None}).result()
