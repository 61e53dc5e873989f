"""One scanner divides a text, so every view of it agrees, and nothing is read twice."""

import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.written_calls import WRITERS
from workloads import tokens

import jsonguard
from jsonguard import testing
from jsonguard.cli.bench import is_compiled
from jsonguard.grammar.document import Document

TOOLS = {"save": {"properties": {"note": {"type": "string"}}}}
CALL = [("save", {"note": "CALLED"})]
# Each value and call holds a word in capitals, by which it is known wherever it shows.
PARTS = [
    *("Well. ", "42", "None", "\n", "\n\n", " ", ":", ",", '"', "`", "<", "[", "]", "}", "x < 3"),
    *("<think>", "</think>", "[THINK]", "[/THINK]", "<b>", "<|im_end|>", "assistantfinal"),
    *("<|channel|>analysis<|message|>", "<|end|>", "<|start|>assistant", "<|channel|>final"),
    *("```json\n", "```python\n", "```", "```\n", "<tool_call>", "</tool_call>", "save"),
    *('{"a": "ONE"}', '{"b": ["TWO"}', '{"a": "THREE", "b": [[1, 2], "c": "FOUR"}', "[1, 2]"),
    *(WRITERS[name](CALL) for name in ("hermes", "qwen", "harmony", "bare", "react", "gemma")),
]
OPTIONS = [
    {},
    {"tools": TOOLS},
    {"tools": TOOLS, "text_calls": True},
    {"tools": TOOLS, "text_calls": True, "schema": {"type": "object"}},
]


def told(text, size, options):
    """The prose, the reasoning and the calls that the events add up to, and the result."""
    answer = jsonguard.stream(testing.chunks(text, size=size), **options)
    prose, reasoning, calls = "", "", []
    with suppress(jsonguard.GuardError):
        for event in answer.events(turn=True):
            if event.kind == "prose":
                prose += event.value
            elif event.kind == "retract":
                assert prose.endswith(event.value)
                prose = prose.removesuffix(event.value)
            elif event.kind == "reasoning":
                reasoning += event.value
            elif event.kind == "call":
                calls.append(event.value)
    return prose, reasoning, calls, answer.result()


@given(st.lists(st.sampled_from(PARTS), max_size=7), st.integers(1, 7), st.sampled_from(OPTIONS))
@settings(max_examples=300)
def test_the_events_of_a_turn_agree_with_its_result(parts, size, options):
    text = "".join(parts)
    prose, reasoning, calls, result = told(text, size, options)
    assert told(text, len(text) + 1, options) == (prose, reasoning, calls, result)
    assert jsonguard.parse(testing.response(text), **options) == result
    assert "".join(reasoning.split()) == "".join((result.reasoning or "").split())
    assert calls == [call for call in result.tool_calls if call.result.ok]
    if result.tool_calls:
        assert prose.strip() in (result.messages()[0]["content"] or "") or "schema" in options
    elif result.ok and result.value != []:
        for word in ("ONE", "TWO", "THREE", "FOUR"):
            assert not (word in prose and word in str(result.value) and text.count(word) == 1)


def test_prose_that_proves_to_be_reasoning_is_taken_back():
    events = jsonguard.stream(["Let me see.", '</think>Here:\n{"a": 1}']).events(turn=True)
    assert [(event.kind, event.value) for event in events if event.kind != "done"] == [
        ("prose", "Let me see."),
        ("retract", "Let me see."),
        ("reasoning", "Let me see."),
        ("prose", "Here:\n"),
    ]


@pytest.mark.skipif(is_compiled(), reason="a compiled method cannot be replaced")
@pytest.mark.parametrize("name", [None, "hermes", "mistral", "harmony", "qwen", "bare"])
def test_the_grammar_reads_each_character_once(name, monkeypatch):
    read, sizes = Document.read, []

    def counting_read(document, text, i):
        end = read(document, text, i)
        sizes.append(end - i)
        return end

    monkeypatch.setattr(Document, "read", counting_read)
    arguments = {"note": "a", "rows": [{"n": n, "word": f"w{n}"} for n in range(100)]}
    text = WRITERS[name or "bare"]([("save", arguments)])
    options = {"tools": TOOLS, "text_calls": True} if name else {}
    list(jsonguard.stream(tokens(text), **options).events(turn=True))
    assert 0.9 * len(text) < sum(sizes) <= len(text)


def test_the_formats_of_calls_load_only_with_tools():
    program = """
import sys, jsonguard
text = '<think>Hm.</think><function=f>{"a": 1,}</function>'
assert not jsonguard.parse(text).ok
list(jsonguard.stream(['Here: {"a": "<b>"}']).events(turn=True))
assert not any("call_formats" in name for name in sys.modules)
assert jsonguard.parse(text, tools={"f": None}, text_calls=True).ok
"""
    subprocess.run([sys.executable, "-c", program], check=True)
