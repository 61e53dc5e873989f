"""Counts the broken, written and cut tool calls that reach the openai SDK as the model meant them.

    python benchmarks/arrivals.py

A call arrives right if the program reads the labelled name and arguments. One that is cut, or is
labelled as unreadable, arrives right if the guard raises or the program gets no call. A wrong
arrival is a call that the program would run, and that is not the labelled one.
"""

import json
from collections import Counter
from pathlib import Path

import httpx2
import openai

from jsonguard import GuardError, testing
from jsonguard.integrations import guard_client

CORPUS = Path(__file__).parents[1] / "corpus"


def rows(name):
    return [json.loads(line) for line in (CORPUS / name).read_bytes().splitlines()]


def cases():
    """Each one's kind, its tools, the reply, and the calls that were meant or None."""
    for number, row in enumerate(rows("repairs.jsonl")):
        value, schema = row.get("value"), row.get("schema", {"type": "object"})
        # A call's arguments are one object, so answers among prose are no cases for it.
        text = row["text"].strip()
        if "options" in row or not (
            text[:1] + text[-1:] == "{}" and isinstance(value, dict | None)
        ):
            continue
        meant = None if value is None else [("f", value)]
        yield "Broken arguments", {"f": schema}, {"calls": [("f", text)]}, meant
        if number % 3 == 0 and value is not None:
            whole = json.dumps(value)
            cut = {"calls": [("f", whole[: len(whole) * 2 // 3])]}
            ending = ("token_limit", "stop")[number % 2]  # some servers mislabel a cut
            yield "Cut calls", {"f": schema}, cut | {"ending": ending}, None
    for row in rows("text_calls.jsonl"):
        meant = [(call["name"], call["arguments"]) for call in row.get("calls", [])]
        reply = {"text": row["text"], "ending": row.get("finish_reason", "stop")}
        yield "Written calls", row["tools"], reply, None if "reject" in row else meant


class Program:
    """Uses the SDK as an agent would."""

    def __init__(self, is_guarded):
        http = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        http = guard_client(http, text_calls=True) if is_guarded else http
        self._sdk = openai.OpenAI(base_url="http://localhost", api_key="x", http_client=http)

    def calls_in(self, reply, tools, stream):
        """The calls that it would run. `GuardError` or `ValueError` means that it gets none."""
        self._reply = reply
        functions = [{"name": name, "parameters": schema} for name, schema in tools.items()]
        offered = [{"type": "function", "function": function} for function in functions]
        create = self._sdk.chat.completions.create
        answer = create(model="m", messages=[], tools=offered, stream=stream)
        if stream:
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            for chunk in answer:
                state.handle_chunk(chunk)
            answer = state.current_completion_snapshot
        calls = [call.function for call in answer.choices[0].message.tool_calls or []]
        return [(call.name, json.loads(call.arguments)) for call in calls if call.name in tools]

    def _answer(self, request):
        if not json.loads(request.content)["stream"]:
            return httpx2.Response(200, json=testing.response(**self._reply))
        events = [*map(json.dumps, testing.chunks(**self._reply, size=7)), "[DONE]"]
        body = "".join(f"data: {event}\n\n" for event in events)
        return httpx2.Response(200, text=body, headers={"content-type": "text/event-stream"})


def outcomes(is_guarded, stream):
    """For each case: its kind, whether it arrives `right`, `wrong` or is `lost`, and the reply."""
    program = Program(is_guarded)
    for kind, tools, reply, meant in cases():
        try:
            calls = program.calls_in(reply, tools, stream)
        except (GuardError, ValueError):
            calls = None
        is_right = calls == meant or (meant is None and not calls)
        yield kind, "right" if is_right else "wrong" if calls else "lost", reply


if __name__ == "__main__":
    print("| Calls | Client | Right | Lost | Wrong |\n| --- | --- | --- | --- | --- |")
    for is_guarded, stream in ((False, True), (True, True), (True, False)):
        counts = Counter((kind, outcome) for kind, outcome, _ in outcomes(is_guarded, stream))
        client = f"{'Guarded' if is_guarded else 'Alone'}, {'streamed' if stream else 'stored'}"
        for kind in dict.fromkeys(kind for kind, _ in counts):
            cells = [counts[kind, outcome] for outcome in ("right", "lost", "wrong")]
            print("|", " | ".join(map(str, [kind, client, *cells])), "|")
