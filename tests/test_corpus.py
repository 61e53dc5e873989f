"""The broken outputs and the real ones in corpus/. Their labels are model-labelled."""

import pytest
from support.data import rows
from support.parsing import assert_same, in_any_chunking, pushed

import jsonguard

# These end inside an open string, which cannot be told from a cut.
OPEN_STRINGS = {"noquote-value-closer-before-brace", "noquote-closer-after-single-quoted-phrase"}
EXPECTED = {row["id"]: row for row in rows("outputs_expected.jsonl")}


@pytest.mark.parametrize("case", rows("repairs.jsonl"), ids=lambda case: case["id"])
def test_broken_outputs(case):
    arguments, options = (case["text"], case.get("schema")), case.get("options", {})
    result = in_any_chunking(*arguments, **options)
    if case.get("reject") or case["id"] in OPEN_STRINGS:
        assert result.status == "rejected"
        return
    assert result.status == "repaired"
    assert_same(result.value, case["value"])
    has_guess = any(repair.guess for repair in result.repairs)
    assert jsonguard.parse(*arguments, repair="safe", **options).ok is not has_guess


@pytest.mark.parametrize("case", rows("outputs.jsonl"), ids=lambda case: case["id"])
def test_real_outputs(case):
    reason = case["finish_reason"]
    result = jsonguard.parse(case["text"], case["schema"], finish_reason=reason)
    assert pushed(case["chunks"], case["schema"], finish_reason=reason) == result
    expected = EXPECTED[case["id"]]
    assert result.status == expected["status"]
    assert sorted({error.kind for error in result.errors}) == expected["errors"]
    assert_same(result.value, expected["value"])
