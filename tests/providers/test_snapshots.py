"""A call's arguments, sent as deltas or as growing snapshots."""

import json
from itertools import accumulate, combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonguard
from jsonguard.providers import fragments

KEYS = st.sampled_from(["a", "{", '{"', ":", ""])
VALUES = st.recursive(
    KEYS | st.sampled_from([1, -1.5e-7, True, None]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=6,
)
ARGUMENTS = st.dictionaries(KEYS, VALUES, max_size=2)


def chunk(function, reason=None):
    delta = {"tool_calls": [{"index": 0, "function": function}]}
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def stream(pieces, reason="tool_calls"):
    chunks = [chunk({"arguments": piece}) for piece in pieces]
    return jsonguard.stream([chunk({"name": "f"}), *chunks, chunk({}, reason)])


def split(text, cuts):
    return [text[start:end] for start, end in pairwise([0, *sorted(cuts), len(text)])]


@pytest.mark.parametrize("text", ['{"a":{"a":{"a":1}}}', '{"{":{"{":"{"}}', '{"":[{"":[{}]}]}'])
def test_every_split_of_arguments_that_repeat_their_start(text):
    whole = stream([text]).result()
    assert (whole.status, whole.value) == ("valid", json.loads(text))
    for cuts in combinations(range(1, len(text)), 2):
        assert stream(split(text, cuts)).result() == whole


@pytest.mark.parametrize("depth", [3, 4, 9, 150])
def test_equal_pieces_of_valid_arguments_are_deltas(depth):
    pieces = ['{"not":'] * depth + ['{"not":1}' + "}" * depth]
    result = stream(pieces).result()
    assert (result.status, result.value) == ("valid", json.loads("".join(pieces)))


@pytest.mark.parametrize("pieces", [["{'a':", "{'a':1}}"], [*'{{"a":1}}'], ["{", '{"a":1}', "}"]])
def test_deltas_that_need_repair_are_not_snapshots(pieces):
    assert stream(pieces).result() == stream(["".join(pieces)]).result()


@given(ARGUMENTS, st.sets(st.integers(1, 40)))
def test_deltas_and_snapshots_give_the_value(arguments, cuts):
    pieces = split(json.dumps(arguments), cuts)
    for sent in (pieces, accumulate(filter(None, pieces))):
        result = stream(sent).result()
        assert (result.status, result.value) == ("valid", arguments)


def test_snapshots_are_shown_as_they_grow():
    text = '{"a": "one two three"}'
    pieces = list(stream(text[:end] for end in range(7, len(text) + 1)).text("a"))
    assert "".join(pieces) == "one two three"
    assert len(pieces) > 5


def test_cut_deltas_do_not_pass_as_a_whole_snapshot():
    assert stream(['{"a":', '{"a":1}'], "length").result().errors[0].kind == "cut_off"


def test_held_pieces_are_read_a_bounded_number_of_times(monkeypatch):
    read = []
    syntax = fragments._syntax
    monkeypatch.setattr(fragments, "_syntax", lambda text: read.append(len(text)) or syntax(text))
    stream(['{"a":'] * 190).result()
    assert 0 < sum(read) < 4 * 190 * len('{"a":')
