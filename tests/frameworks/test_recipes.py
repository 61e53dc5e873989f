"""Runs each recipe in docs/frameworks.md with its real framework, against a loopback server."""

import ast
import asyncio
import inspect
import json
import re

import pytest
from support.data import ROOT
from support.server import Reply

import jsonguard
from jsonguard import testing
from jsonguard.integrations import guard_error_in

PAGE = (ROOT / "docs/frameworks.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^### (.*?)\n\n```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
NO_TELEMETRY = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "OTEL_SDK_DISABLED": "true",
}


class Run:
    def __init__(self, name, server):
        self.name, self.server, self.refunded, self.notes = name, server, [], []

    def play(self, text="", ending="stop", arguments=None, **how):
        api = "responses" if "Agents" in self.name else "chat"
        tool = "PartialRefund" if self.name == "instructor" else "refund"
        calls = [] if arguments is None else [(tool, arguments)]
        size = 200 if how else 4
        events = testing.chunks(text.replace("TOOL", tool), ending, api=api, calls=calls, size=size)
        pieces = [f"data: {json.dumps(event)}\n\n".encode() for event in events]
        is_done = api == "chat" and ending != "disconnected"
        self.server.play(Reply([*pieces, b"data: [DONE]\n\n"] if is_done else pieces, **how))

    def __call__(self, **options):
        def refund(amount: int, note: str = "") -> str:
            """Pay an amount back."""
            self.refunded.append(amount)
            self.notes += [note] if note else []
            return "Paid."

        recipe = re.sub(r"(guard_client\(.*?\(\))", rf"\1, **{options}", RECIPES[self.name])
        code = compile(recipe, self.name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        names = {"refund": refund, "question": "Refund my order.", "model_name": "test-model"}
        outcome = eval(code, names)
        if inspect.iscoroutine(outcome):
            asyncio.run(outcome)


@pytest.fixture(params=RECIPES)
def run(request, server, monkeypatch):
    for name, value in {
        **NO_TELEMETRY,
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "x",
    }.items():
        monkeypatch.setenv(name, value)
    return Run(request.param, server)


def test_every_framework_has_a_recipe():
    assert len(RECIPES) == PAGE.count("```python") == 5


def test_a_whole_call_runs(run, capsys):
    run.play(arguments='{"amount": 1250}')
    run.play("Paid.")
    run()
    assert run.refunded == [1250]
    assert "Paid." in capsys.readouterr().out


@pytest.mark.parametrize(
    "reply",
    [
        {"arguments": "{'amount': 1250,}"},
        {"text": '<tool_call>{"name": "TOOL", "arguments": {"amount": 1250}}</tool_call>'},
    ],
    ids=["broken", "written"],
)
def test_a_repaired_call_runs(run, reply):
    run.play(**reply)
    run.play("Paid.")
    run(text_calls=True)
    assert run.refunded == [1250]


def test_a_tool_never_gets_a_shortened_argument(run):
    run.play(arguments='{"amount": 1, "note": "Send a 5" nail, but do NOT charge"}')
    run.play("Paid.")
    run()
    has_notes = run.name != "instructor"  # its model has only the amount
    assert run.notes == ['Send a 5" nail, but do NOT charge'] * has_notes
    assert run.refunded == [1]


@pytest.mark.parametrize("ending", ["token_limit", "stop"])
def test_a_cut_call_never_runs_and_is_paid_for_once(run, ending):
    for _ in range(4):
        run.play("", ending, '{"amount": 12')
    with pytest.raises(Exception) as caught:  # noqa: PT011
        run()
    assert isinstance(guard_error_in(caught.value), jsonguard.TruncatedError)
    assert (run.refunded, len(run.server.requests)) == ([], 1)


def test_a_runaway_is_stopped(run):
    run.play("", "disconnected", '{"amount": ' + " " * 2000, waits=True)
    with pytest.raises(Exception) as caught:  # noqa: PT011
        run()
    assert isinstance(guard_error_in(caught.value), jsonguard.RunawayError)
    assert run.server.saw_hang_up()
    assert (run.refunded, len(run.server.requests)) == ([], 1)
