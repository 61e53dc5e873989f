"""The promises, over generated documents."""

import copy
import json

from hypothesis import example, given, settings
from hypothesis import strategies as st
from support import strategies
from support.data import rows
from support.parsing import assert_same, grows_into, pushed

import jsonguard

BROKEN = [case["text"] for case in rows("repairs.jsonl")]


@given(strategies.texts(), st.sampled_from(["all", "safe", "none"]), st.data())
def test_valid_json_is_left_alone(text, repair, data):
    """Also shows that the library decoder and the grammar agree."""
    stored = jsonguard.parse(text, repair=repair)
    assert stored.status == "valid"
    assert_same(stored.value, json.loads(text))
    streamed = pushed(data.draw(strategies.splits(text)), repair=repair)
    assert streamed == stored
    assert_same(streamed.value, stored.value)


@given(strategies.texts() | st.sampled_from(BROKEN), strategies.strings, st.data())
def test_chunking_does_not_matter(text, noise, data):
    at = data.draw(st.integers(0, len(text)))
    body = (text[:at] + noise + text[at:]).encode(errors="surrogatepass")
    body = body[: data.draw(st.sampled_from([None, at]))]
    whole = pushed([body], partial="strings")
    assert pushed(data.draw(strategies.splits(body)), partial="strings") == whole


@settings(max_examples=40)  # each is cut at every offset
@given(strategies.container_texts, st.sampled_from(["", "Here:\n```json\n"]))
def test_no_cut_is_ok(text, preamble):
    for end in range(len(text)):
        for reason in (None, "stop", "length"):
            assert not jsonguard.parse(preamble + text[:end], finish_reason=reason).ok


@settings(max_examples=60)
@given(strategies.container_texts)
def test_salvage_holds_only_values_of_the_whole(text):
    whole = json.loads(text)
    for end in range(1, len(text)):
        finished = jsonguard.parse(text[:end], partial="values")
        assert finished.status == "partial"
        assert grows_into(finished.value, whole)
        assert set(_strings(finished.value)) <= set(_strings(whole))
        assert grows_into(jsonguard.parse(text[:end], partial="strings").value, whole)


@given(strategies.container_texts)
@example('["“", null]')
@example('{"a": "„" , "b": ["“", 1, "“" ]}')
def test_the_live_value_only_grows(text):
    parser = jsonguard.Parser()
    shown = root = None
    for character in text:
        parser.feed(character)
        if shown is not None:
            assert grows_into(shown, parser.value)
            assert parser.value is root
        shown, root = copy.deepcopy(parser.value), parser.value
    assert_same(parser.value, json.loads(text))


@given(strategies.texts(), st.data())
def test_events_rebuild_the_value(text, data):
    pieces, done = {}, {}
    for event in jsonguard.stream(data.draw(strategies.splits(text))).events():
        if event.kind == "text":
            pieces[event.path] = pieces.get(event.path, "") + event.value
        else:
            assert event.kind == "done"
            done[event.path] = event.value
    assert_same(done[()], json.loads(text))
    assert all(done[path] == joined for path, joined in pieces.items())


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
