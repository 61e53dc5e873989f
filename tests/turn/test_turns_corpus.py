"""The replies, streams and tool calls in corpus/turns.jsonl. Their labels are model-labelled."""

import pytest
from labelled import REFUSED, RIGHT, result_of, score, value_of
from support.data import rows
from support.parsing import in_any_chunking


@pytest.mark.parametrize("case", rows("turns.jsonl"), ids=lambda case: case["id"])
def test_a_turn(case):
    assert score(value_of(result_of(case)), case) in (RIGHT, REFUSED)


def test_a_key_that_never_closes_is_a_cut_unless_an_earlier_one_lacked_its_quote():
    assert in_any_chunking('{"a: 1, "b: [2]}').value == {"a": 1, "b": [2]}
    for text in ('{"a": 1, "b: 2}', '{"a: 1, "b: two wor', '{"a: 1, "b'):
        assert in_any_chunking(text).errors[0].kind == "cut_off"
