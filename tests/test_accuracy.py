"""The totals in docs/accuracy.md: on each labelled set, 97% are right and none is wrong."""

import labelled
import pytest

# Its label has a tab in `B^\top`. The set of escapes labels the same formula with the backslash.
MISLABELLED = {"sob:10"}


@pytest.mark.parametrize("name", labelled.SETS)
def test_nearly_all_are_right_and_none_is_wrong(name):
    if not labelled.SETS[name].exists():
        pytest.skip(f"{name} is not in JSONGUARD_OUTSIDE_DATA")
    cases = labelled.cases_of(name)
    ids = {score: [] for score in labelled.SCORES}
    for case in cases:
        ids[labelled.score(labelled.value_of(labelled.result_of(case)), case)].append(case["id"])
    assert set(ids[labelled.WRONG]) <= MISLABELLED
    assert len(ids[labelled.MISSED]) <= 0.03 * len(cases), ids[labelled.MISSED]
