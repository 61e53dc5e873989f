import json
import os
import subprocess
import sys

from fastapi.testclient import TestClient
from relay_server import make_app
from support.apis import CHAT
from support.data import ROOT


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
