"""The search for brackets takes work in step with the text, however it is broken."""

import pytest
from support.work import lines_run

import jsonguard
from jsonguard.mending import mend


@pytest.mark.parametrize(
    ("start", "unit"),
    [('{"k": "\\d', '": "'), ("[", "\\n`Answer: "), ("[**", '{"k": "a"}}}`true')],
    ids=["deep", "unclosed", "unclosed after each value"],
)
def test_work_grows_in_step(start, unit, monkeypatch):
    monkeypatch.setattr(mend, "_STEPS_FOR_ANY_TEXT", 0)
    small, large = (start + unit * count + '"}' for count in (100, 400))
    jsonguard.parse(small)  # patterns are compiled when they are first used
    growth = lines_run(lambda: jsonguard.parse(large)) / lines_run(lambda: jsonguard.parse(small))
    assert growth < 6  # it is 4 for linear work, and 16 for quadratic
