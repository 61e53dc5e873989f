"""A view that has yielded something which the verdict does not hold ends by raising."""

import pytest

import jsonguard

SIZES = pytest.mark.parametrize("size", [1, 3, 1000])
TEXTS = [
    ('Maybe {"a": "draft"}? No.</think>{"a": "final"}', {}),
    ('{"a": "one"}\n{"a": "two"}', {"multiple": "last"}),
    ('{"a": "one"}\n{"a": "two"}', {"multiple": "first"}),
    ('{"a": "same"}\n```json\n{"a": "same"}\n```', {}),
    ('{"a": "so \\frac{1}{2} and \\theta"}', {}),
    ('{"a": "RED"}', {"schema": {"properties": {"a": {"enum": ["red"]}}}}),
    ('{"b": 1, "a": "cut sho', {"partial": "values"}),
    ('{"b": 1, "a": "cut sho', {"partial": "strings"}),
    ('{"a": "say "hi" to all", "b": [1, 2}', {}),
    ('{"a": "ends, "b": 2}', {}),
    ('{"a": "x"}{"a": "y"}', {"multiple": "all"}),
]


def chunks(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


@SIZES
@pytest.mark.parametrize(("text", "options"), TEXTS)
def test_text_adds_up_to_the_string_or_raises(text, options, size):
    answer, pieces = jsonguard.stream(chunks(text, size), **options), []
    try:
        pieces.extend(answer.text("a"))
        has_raised = False
    except jsonguard.GuardError:
        has_raised = True
    result = answer.result()
    values = result.value if isinstance(result.value, list) else [result.value]
    is_held = result.status != "rejected" and "".join(pieces) == "".join(
        value.get("a", "") for value in values
    )
    assert has_raised != is_held


@SIZES
def test_an_answer_that_is_written_twice_is_yielded_once(size):
    assert "".join(jsonguard.stream(chunks(TEXTS[3][0], size)).text("a")) == "same"


def test_text_from_a_draft_ends_in_an_error_that_has_the_answer():
    with pytest.raises(jsonguard.GuardError, match="cannot take back") as caught:
        list(jsonguard.stream(chunks(TEXTS[0][0], 2)).text("a"))
    assert caught.value.result.value == {"a": "final"}


@SIZES
@pytest.mark.parametrize(("text", "options"), TEXTS[:-1])
@pytest.mark.parametrize("view", ["__iter__", "partials", "events"])
def test_the_views_that_can_correct_themselves_end_on_the_verdict(text, options, size, view):
    answer = jsonguard.stream(chunks(text, size), **options)
    try:
        last = list(getattr(answer, view)())[-1]
    except jsonguard.GuardError:
        assert answer.result().status == "rejected"
        return
    result = answer.result()
    if view != "events":
        assert last == result.value
    elif result.value != {"b": 1, "a": "cut sho"}:
        assert (last.path, last.value) == ((), result.value)
