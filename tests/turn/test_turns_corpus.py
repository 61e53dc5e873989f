"""The replies, streams and tool calls in corpus/turns.jsonl. Their labels are model-labelled."""

import pytest
from labelled import MISSED, REFUSED, RIGHT, result_of, score, value_of
from support.data import rows

# Its last key never closes, so it looks like a cut answer.
NEEDLESSLY_REJECTED = {"two-keys-lack-closing-quote"}


@pytest.mark.parametrize("case", rows("turns.jsonl"), ids=lambda case: case["id"])
def test_a_turn(case):
    expected = [MISSED] if case["id"] in NEEDLESSLY_REJECTED else [RIGHT, REFUSED]
    assert score(value_of(result_of(case)), case) in expected
