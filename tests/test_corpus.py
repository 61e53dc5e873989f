"""The broken outputs and the real ones in corpus/. Their labels are model-labelled."""

import json

import pytest
from support.data import outside, rows
from support.parsing import assert_rejected, assert_same, in_any_chunking, pushed
from workloads import tokens

import jsonguard

# The cases that are rejected, by the kind of their first error. A case that has a value, and no
# `may_reject`, is here only if it is also in OPEN_STRINGS.
REJECTED = {
    "cut_off": """
        noquote-closer-after-single-quoted-phrase
        one-closer-short-at-end two-braces-missing-at-stop
        last-brace-eaten-no-schema cut-before-value cut-in-string-list cut-after-open-quote
        repeats-to-limit grammar-derailed comment-after-last-item
    """,
    "no_json": """
        reject-plain-prose reject-words-in-braces reject-reasoning-only-with-draft
        reject-prose-ending-in-brace key-smashed-into-value think-never-closed-at-stop
        answer-inside-thinking code-in-braces shell-words-for-arguments
    """,
    "syntax": """
        reject-range-for-number closing-quote-escaped closing-quote-escaped-no-bracket
        colon-lost-before-angle-marks string-cut-into-next-key two-lists-one-key
        markup-swallows-optional markup-closing-tags-at-end key-twice-two-values
        noquote-value-closer-before-brace fence-in-string-unclosed
    """,
    "schema": """
        wrap-string-with-closing-tag echo-schema-fenced echo-value-in-description
        bare-list-and-renamed-key stringified-with-docstring object-for-string yes-for-boolean
        key-dotted-path key-holds-xml-attribute sibling-nested-too-deep markup-swallows-required
        markup-glm-in-key empty-object-for-required sole-string-named-arguments wrapper-is-an-error
        two-inner-values-fit one-string-or-two schema-echoed-empty
    """,
    "multiple_values": """
        two-different-objects-glued two-json-fences text-fence-then-json-fence
    """,
}
ERROR_KINDS = {name: kind for kind, names in REJECTED.items() for name in names.split()}
# These end inside an open string, so where its quote belongs is not known.
OPEN_STRINGS = {"noquote-value-closer-before-brace", "noquote-closer-after-single-quoted-phrase"}
WARNINGS = {
    "tag-tool-call-closer-in-string": "call_markup",
}
# For the large models' outputs that have no answer, by the `kind` in their label.
LARGE_MODELS_ERRORS = {
    "cut": "cut_off",
    "no_json": "no_json",
    "two_answers": "multiple_values",
    "no_answer": "syntax",
    "ambiguous_number": "syntax",
    "broken_escape": "syntax",
}
EXPECTED = {row["id"]: row for row in rows("outputs_expected.jsonl")}


@pytest.mark.parametrize(
    "case", rows("repairs.jsonl") + rows("repairs2.jsonl"), ids=lambda case: case["id"]
)
def test_broken_outputs(case):
    arguments = case["text"], case.get("schema")
    options = {"finish_reason": case.get("finish_reason"), **case.get("options", {})}
    if case["id"] == "repeats-to-limit":
        options["max_repeat"] = None  # the guard would stop a stream before the text's end
    result = in_any_chunking(*arguments, **options)
    if case["id"] in ERROR_KINDS:
        assert case.get("reject") or case.get("may_reject") or case["id"] in OPEN_STRINGS
        assert_rejected(result, ERROR_KINDS[case["id"]])
        return
    assert result.ok, result.errors
    assert_same(result.value, case["value"])
    assert result.repairs or json.loads(case["text"]) == result.value
    warnings = [WARNINGS[case["id"]]] if case.get("warns") or case["id"] in WARNINGS else []
    assert [warning.kind for warning in result.warnings] == warnings
    has_guess = any(repair.guess for repair in result.repairs)
    assert jsonguard.parse(*arguments, repair="safe", **options).ok is not has_guess


def test_large_models_outputs():
    lines = (outside("outputs") / "malformed.jsonl").read_bytes().splitlines()
    missed = []
    for case in map(json.loads, lines):
        arguments, reason = (case["text"], case.get("schema")), case.get("finish_reason")
        result = jsonguard.parse(*arguments, finish_reason=reason)
        streamed = pushed(tokens(case["text"]), case.get("schema"), finish_reason=reason)
        if streamed.ending == "repetition":  # a stream is stopped before the loop's end
            assert (streamed.status, streamed.ending) == (result.status, result.ending)
        else:
            assert streamed == result
        if case.get("reject"):
            assert result.status == "rejected"
            assert result.errors[0].kind in (LARGE_MODELS_ERRORS[case["kind"]], "multiple_values")
        elif result.ok:
            assert_same([case["id"], result.value], [case["id"], case["value"]])
        else:
            missed.append(case["id"])
    assert len(missed) <= 0.03 * len(lines), missed


@pytest.mark.parametrize("case", rows("outputs.jsonl"), ids=lambda case: case["id"])
def test_real_outputs(case):
    reason = case["finish_reason"]
    result = jsonguard.parse(case["text"], case["schema"], finish_reason=reason)
    assert pushed(case["chunks"], case["schema"], finish_reason=reason) == result
    expected = EXPECTED[case["id"]]
    assert result.status == expected["status"]
    assert sorted({error.kind for error in result.errors}) == expected["errors"]
    assert_same(result.value, expected["value"])
