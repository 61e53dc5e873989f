"""The shortcut for valid JSON finds a repeated key by counting."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import jsonguard
from jsonguard.grammar.options import GrammarOptions
from jsonguard.grammar.valid import DECLINED, decode_valid

strings = st.text('a:"\\ ', max_size=3).map(json.dumps)
keys = st.sampled_from(['"a"', '"\\u0061"', '""', '"\\\\"', '"\\""']) | strings
colons = st.sampled_from([":", ": ", " :", "\n\t:"])


def containers_of(children):
    members = st.tuples(keys, colons, children).map("".join)
    objects = st.lists(members, max_size=3).map(lambda found: "{" + ",".join(found) + "}")
    return objects | st.lists(children, max_size=3).map(lambda found: "[" + ",".join(found) + "]")


@settings(max_examples=300)
@given(st.recursive(strings | st.just("1"), containers_of, max_leaves=8))
@example('{"a": 1, "a" : 2}')
@example('{"\\\\": 1, "\\\\": ":"}')
@example('[":", {"a": "\\":"}]')
def test_valid_json_is_declined_exactly_if_it_repeats_a_key(text):
    repeats = []

    def note(pairs):
        repeats.append(len(dict(pairs)) < len(pairs))
        return dict(pairs)

    expected = json.loads(text, object_pairs_hook=note)
    value = decode_valid(text, GrammarOptions(max_depth=200))
    assert value is DECLINED if any(repeats) else value == expected


@pytest.mark.parametrize("text", ["1e999", "[[-1e999]]", '{"a": [], "b": ' + "9" * 400 + ".0}"])
def test_a_number_that_overflows_is_rejected_unless_valid_json_is_trusted(text):
    assert not jsonguard.parse(text).ok
    assert jsonguard.loads(text, repair="none") == json.loads(text)


@pytest.mark.parametrize("repair", ["all", "none"])
@pytest.mark.parametrize("text", ["[[[]]]", '[1, {"a": [2]}]', '{"a": [[]], "a": [[]]}'])
def test_the_limit_on_depth_is_exact(text, repair):
    assert jsonguard.loads(text, max_depth=3, repair=repair) == json.loads(text)
    assert jsonguard.parse(text, max_depth=2, repair=repair).errors[0].kind == "limit"


def test_a_value_that_a_repeated_key_replaces_counts_towards_the_depth():
    assert not jsonguard.parse('{"a": [[]], "a": 1}', max_depth=2, repair="none").ok
