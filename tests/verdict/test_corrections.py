"""Words after an answer that take it back, and words that only explain it."""

import pytest
from support.parsing import assert_rejected, in_any_chunking

ANSWER = '{"name": "Ada", "age": 30, "is_active": true, "fee": 1250.5, "email": null, "年龄": 30}'


@pytest.mark.parametrize(
    "form", ["{} {}", "Here:\n```json\n{}\n```\n\n{}", "<answer>{}</answer>{}"]
)
@pytest.mark.parametrize(
    "words",
    [
        "Actually, age should be 31",
        "Actually, her name is Ida.",
        "Wait, that is last year's record.",
        'Correction: "age": 31',
        '"age": 31',
        "Sorry, the age is 31, not 30.",
        "I misread it, so her real age should be 31 because of the date.",
        "Przepraszam, age powinno wynosić 31.",
        "However, `is_active` should be `false`.",
        "Let me check: 1000 + 300 = 1300. So the fee is $1,300.",
        "It looks right — wait, no, she is 31.",
        "I made a mistake above.",
        "- **Correction**: she is 31",
        'Özür dilerim, name = "Ida"',
        "抱歉，年龄应该是31。",
        "Perdón, la edad es 31.",
        "Note: the correct age is 31.",
        "On reflection the name should be Ida.",
        "She is called Ida, not Ada.",
        "Please disregard the above.",
        'The email should be "ada@example.org".',
    ],
)
def test_a_correction_in_words_rules_the_answer_out(form, words):
    assert_rejected(in_any_chunking(form.format(ANSWER, words)), "multiple_values", "correct it")


@pytest.mark.parametrize(
    "words",
    [
        '- **name**: "Ada"\n- **age**: 30\n- **fee**: 1,250.50\n- **is_active**: true',
        "- age: 2024 - 1994 = 30",
        "The age was computed from 1994. The maximum age is 120.",
        "The age should be 18 or over. The fee includes tax of 250.",
        "If she had left, is_active should be false.",
        "`is_active` defaults to false.",
        "age = 29.\nage = 30.",
        "At first, age = 29. After her birthday, age = 30.",
        "Let me know whether the age should be 31.",
        "Processing fee: 12\nAge confidence: 90",
        "The name should be checked. She is Ada, not Ida.",
        "Sorry, I found no email.",
        "She is actually 30, so do not wait.",
        "Corrections made: a comma was removed.",
        'To change it:\n```python\nage = 31\nprint("Wait, done")\n```',
        'For example, {"age": 0} is a baby.',
        "<think>Wait, is it 31? No.</think>",
        f"Wait, let me check. Yes:\n{ANSWER}",
    ],
)
def test_an_explanation_leaves_the_answer_standing(words):
    assert in_any_chunking(f"{ANSWER}\n\n{words}").ok


def test_a_record_that_was_left_out_is_no_correction():
    text = '[{"name": "Ada", "age": 30}]\nBob is left out: his age is 17.'
    assert in_any_chunking(text).ok
    assert not in_any_chunking(text + "\nAda's age should be 31.").ok


def test_only_a_caller_who_asks_for_the_first_value_gets_it():
    text = "[1, 2]\nOops, the last one is 3."
    assert in_any_chunking(text, multiple="first").value == [1, 2]
    assert not in_any_chunking(text, multiple="last").ok
    assert not in_any_chunking(text, multiple="all").ok
