"""Recognising the markup of calls written as text."""

import pytest
from support.data import rows
from support.written_calls import WRITERS

from jsonguard.scan.call_formats.formats import FORMATS, holds_call_markup

CORPUS = rows("text_calls.jsonl")


@pytest.mark.parametrize(
    "text",
    [
        'York</parameter>\n<parameter name="to">Perth',
        "York\n<parameter=to>\nPerth",
        "done</arg_value>",
        "see <tool_call>",
        "x</｜DSML｜invoke>",
        "[TOOL_CALLS]find",
        "<|tool_call_end|>",
        "<function=find>",
    ],
)
def test_markup_is_recognised(text):
    assert holds_call_markup(text)


@pytest.mark.parametrize(
    "text", ["", "a < b", "<div>tool_call</div>", "find(x=1)", '{"name": "a", "arguments": {}}']
)
def test_other_text_is_not_markup(text):
    assert not holds_call_markup(text)


@pytest.mark.parametrize("call_format", FORMATS, ids=lambda one: one.name)
def test_a_marker_that_has_decided_never_changes_its_answer(call_format):
    marker = call_format.start
    texts = [row["text"] for row in CORPUS]
    texts += ['{"arguments": {"a": 1}, "name": "find"}', "find(a=1)\n"]
    texts += ["to=f<|message|>{}", '[Tool Use: f]\n<parameter name="a">']
    texts += [write([("f", {"a": 1}), ("g", {})]) for write in WRITERS.values()]
    starts = [(t, i) for t in texts for i in range(len(t)) if i == 0 or t[i - 1] in ">]\n"]
    matches = [(text, i, found) for text, i in starts if (found := marker.match(text, i))]
    assert matches
    for text, start, found in matches:
        for end in range(start, len(text)):
            if not marker.is_undecided(text[:end], start):
                early = marker.match(text[:end], start)
                assert (early.span(), early.groups()) == (found.span(), found.groups())
