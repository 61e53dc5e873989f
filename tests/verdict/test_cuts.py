"""A closed value in a turn that was cut: a draft, an example or half a list is never the answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.parsing import in_any_chunking

import jsonguard

TOTAL = {"total": 1250}
JSON = json.dumps(TOTAL)


def cut(text, schema=None, **options):
    return in_any_chunking(text, schema, finish_reason="length", **options)


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"{JSON}\n\n",
        f"```json\n{JSON}\n``",
        f"```json\n{JSON}\n```\n<|im_end|>",
        f"{JSON}<|im_",
        f'<think>Is it {{"total": 1200}}?</think>\n{JSON}',
        f'Is it {{"total": 1200}}?</think>\n{JSON}',
    ],
)
def test_a_value_alone_is_as_if_not_cut(text):
    assert cut(text, repair="safe").value == TOTAL


@pytest.mark.parametrize(
    "text",
    [
        f"{JSON}\nThe total includes",
        f"```json\n{JSON}\n``` and it includes",
        f"```json\n{JSON}\n```\nRun it with:\n```sh\nls\n```\nThen see [the docs",
    ],
)
def test_a_value_that_opens_the_text_before_prose_is_a_guess(text):
    result = cut(text)
    assert (result.status, result.value) == ("repaired", TOTAL)
    assert [repair.kind for repair in result.repairs if repair.guess] == ["value_before_cut"]
    assert not cut(text, repair="safe").ok


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"Maybe {JSON}? No wait, I forgot the", "among prose"),
        (f"Maybe {JSON}", "among prose"),
        (f"{JSON}? No wait", "among prose"),
        (f"Here it is:\n{JSON}", "among prose"),
        (f"The format is\n```json\n{JSON}\n```\nNow the sum: 12 +", "among prose"),
        (f"So:\n<answer>{JSON}</answer>\nLet me check", "among prose"),
        (f"{JSON}\n<think>hmm, so the", "still reasoning"),
        (f"{JSON},", "after a comma"),
        (f"{JSON},\n", "after a comma"),
        (f"```json\n{JSON}\n```\nOops, corrected:\n```json\n", "later block"),
        (f"{JSON}\nOops:\n``", "later block"),
        (f"{JSON}\n</thi", "later block"),
        (f'```json\n{JSON}\n```\nFilled in, that is {{"total": 12', "token limit"),
        (f"```json\n{JSON}\n```\nFilled in, that is {{", "later JSON value"),
        (f"```json\n{JSON}\n```\nFilled in, that is {{total", "later JSON value"),
        ("```json\n[0]\n```\nFilled in, that is [12", "later JSON value"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"partial": "values"}, {"multiple": "first"}])
def test_a_draft_is_rejected(text, cause, options):
    result = cut(text, **options)
    assert (result.status, result.errors[0].kind) == ("rejected", "cut_off")
    assert cause in result.errors[0].message


@pytest.mark.parametrize(
    ("schema", "options"), [(None, {"multiple": "all"}), (None, {"multiple": "last"}), (list, {})]
)
def test_a_list_of_unknown_length_is_rejected(schema, options):
    text = '{"id": 1}\n{"id": 2}\n'
    assert jsonguard.parse(text, schema, finish_reason="stop", **options).ok
    assert cut(text, schema, **options).errors[0].kind == "cut_off"


def test_the_first_item_of_a_list_without_brackets_is_not_the_list():
    assert cut('{"id": 1}\n', list[dict[str, int]]).status == "rejected"


def test_a_list_of_unknown_length_can_be_salvaged():
    result = cut('{"id": 1}\n{"id": 2}\n', multiple="all", partial="values")
    assert (result.status, result.value) == ("partial", [{"id": 1}, {"id": 2}])


def test_a_runaway_between_values_is_a_cut():
    result = jsonguard.stream(['{"id": 1}\n' + " " * 600 + '{"id": 2}'], multiple="all").result()
    assert (result.ending, result.errors[0].kind) == ("whitespace", "cut_off")


@pytest.mark.parametrize("after", [[], [{"error": {"message": "overloaded"}}]])
def test_cut_calls_are_rejected_but_a_finished_one_keeps_its_ok(after):
    function = {"name": "debit", "arguments": '{"n": 5}'}
    chunk = {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": function}]}}]}
    result = jsonguard.stream([chunk, *after], tools={"debit": True}).result()
    assert (result.status, result.errors[-1].kind) == ("rejected", "cut_off")
    assert result.tool_calls[0].result.value == {"n": 5}
    with pytest.raises(jsonguard.TruncatedError):
        result.unwrap()


_INLINE_DRAFTS = [
    "Maybe DRAFT? No wait.",
    "With DRAFT as a start, I add the tax.",
    "So: DRAFT, hmm.",
]
_SEPARATE_DRAFTS = ["The format:\nDRAFT\nNow to fill it in.", "```json\nDRAFT\n```\nOops."]
_ANSWERS = ["\n</think>\nANSWER", "\n</think>\n```json\nANSWER\n```\nDone."]
_VALUES = st.sampled_from(
    [({"total": 1200}, TOTAL), (["a"], ["a", "b"]), ([1, 2], [1, 25]), ({"a": {}}, {"a": {"b": 1}})]
)


@settings(max_examples=40)
@given(st.sampled_from(_INLINE_DRAFTS + _SEPARATE_DRAFTS), st.sampled_from(_ANSWERS), _VALUES)
def test_no_cut_passes_a_draft_off_as_the_answer(before, after, values):
    draft, answer = values
    head = before.replace("DRAFT", json.dumps(draft))
    text = head + after.replace("ANSWER", json.dumps(answer))
    assert jsonguard.loads(text) == answer
    for end in range(len(text)):
        result = jsonguard.parse(text[:end], finish_reason="length")
        if result.ok and result.value != answer:
            # A draft that opens the text looks like an answer until something shows otherwise.
            assert before.startswith("```")
            assert end <= len(head) + 1
            has_prose = text[:end].strip("`json \n") != json.dumps(draft)
            assert any(repair.guess for repair in result.repairs) == has_prose
