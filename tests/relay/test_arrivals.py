"""The figure that docs/proxy.md gives for a guarded client."""

from collections import Counter

import arrivals
import pytest


@pytest.mark.parametrize("stream", [False, True])
def test_nine_in_ten_faulty_calls_arrive_right_and_none_wrong(stream):
    outcomes = list(arrivals.outcomes(True, stream))
    assert [reply for _, outcome, reply in outcomes if outcome == "wrong"] == []
    counts = Counter(outcome for _, outcome, _ in outcomes)
    assert counts["right"] >= 0.9 * len(outcomes) > 100
