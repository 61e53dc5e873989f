import json
import os
import subprocess
import sys

from fastapi.testclient import TestClient
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from relay_server import make_app
from support.apis import CHAT
from support.data import ROOT
from telemetry import observe

import jsonguard


def run(name, *arguments):
    environment = {**os.environ, "OPENAI_API_KEY": "dummy"}
    return subprocess.check_output(
        [sys.executable, ROOT / "examples" / name, *arguments], text=True, env=environment
    )


def test_the_demo():
    verdicts = [
        line.split(maxsplit=1)[1] for line in run("replay.py").splitlines() if "verdict" in line
    ]
    assert verdicts == [
        "valid, ending: stop",
        "repaired, ending: stop",
        "rejected, ending: token_limit",
        "rejected, ending: whitespace",
    ]


def test_live_view(server):
    server.play(CHAT.reply(CHAT.events('{"title": "Crepes", "steps": ["Mix", "Fry"]}', "stop")))
    assert "Recipe(title='Crepes', steps=['Mix', 'Fry'])" in run("live_view.py", server.url)


def test_items_as_they_finish(server):
    text = '{"cities": [{"name": "Oslo", "population": 700000}, {"name": "Ys"}]}'
    server.play(CHAT.reply(CHAT.events(text, "stop")))
    first, second = run("items_as_they_finish.py", server.url).splitlines()
    assert first == "'Oslo': 700,000"
    assert "cities.1.population" in second


def test_agent_loop(server):
    written = '<tool_call>{"name": "convert", "arguments": {"degrees": 212}}</tool_call>'
    bill = {"choices": [], "usage": {"prompt_tokens": 90, "completion_tokens": 6}}
    turns = [
        CHAT.events("One moment.", "length", [("convert", '{"degrees": 21')]),
        CHAT.events(f"Again.\n{written}", "stop"),
        [*CHAT.events("It is 100 C.\x1b[2J", "stop"), bill],
    ]
    server.play(*map(CHAT.reply, turns))
    assert [line for line in run("agent_loop.py", server.url).splitlines() if line] == [
        "One moment.",
        "[calling convert]",
        "Again.",
        "[calling convert]",
        "convert({'degrees': 212.0, 'to': 'celsius'}) = 100.0",
        "It is 100 C.\\x1b[2J",
        "[90 tokens in, 6 out]",
    ]
    _, cut, refusal, whole, output = server.requests[-1]["messages"]
    assert (cut["content"], whole["content"]) == ("One moment.", "Again.")
    assert refusal["content"].startswith("This call was not run. The output hit the token limit")
    assert (output["tool_call_id"], output["content"]) == (whole["tool_calls"][0]["id"], "100.0")


def test_relay_server(server):
    server.play(CHAT.reply(CHAT.events('{"a": "hi", "b": 1', "length")))
    with TestClient(make_app(CHAT.client(server.url, True), "m")) as browser:
        lines = browser.get("/ask", params={"question": "?"}).text.splitlines()
    *events, report = [json.loads(line[5:]) for line in lines if line.startswith("data:")]
    assert "".join(value for _, _, value in events) == "hi"
    assert {(kind, *path) for kind, path, _ in events} == {("text", "a")}
    assert (report["status"], report["ending"]) == ("rejected", "token_limit")


def test_telemetry():
    spans, counts, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    metrics.set_meter_provider(MeterProvider([counts]))
    guard = jsonguard.Guard({"properties": {"age": {"type": "integer"}}}, on_result=observe)
    usage = {"usage": {"prompt_tokens": 9, "completion_tokens": 4}}

    def call(attempt):
        return {**CHAT.stored(texts[attempt.number - 1], "stop"), **usage}

    for texts in (['{"age": "Jo Lee"}', "{'age': 3}"], ['{"age": "Jo Lee"}'] * 2):  # noqa: B007
        with tracers.get_tracer("test").start_as_current_span("extract"):
            guard.retry(call, attempts=2)

    repaired, rejected = spans.get_finished_spans()
    assert (repaired.attributes["jsonguard.attempts"], repaired.status.is_ok) == (2, True)
    assert (rejected.attributes["jsonguard.status"], rejected.status.is_ok) == ("rejected", False)
    assert "Jo Lee" not in repaired.to_json() + rejected.to_json()
    (scope,) = counts.get_metrics_data().resource_metrics[0].scope_metrics
    totals = {one.name: [point.value for point in one.data.data_points] for one in scope.metrics}
    assert (totals["jsonguard.results"], totals["jsonguard.tokens"]) == ([1, 1], [36, 16])
