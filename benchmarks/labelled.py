"""The sets of labelled outputs, and how an outcome is scored against its label.

A case has a `text`, a `response` or `chunks`, and perhaps a `schema`, `tools`, a `finish_reason`
and `options`. It expects a `value`, `calls` or `reject`. With `may_reject`, the label is doubtful
and a rejection is right too.
"""

import json
import os
from pathlib import Path

import jsonguard
from jsonguard.grammar.values import same

ROOT = Path(__file__).parents[1]
OUTSIDE = Path(os.environ.get("JSONGUARD_OUTSIDE_DATA", ROOT.parent / "shared" / "outside"))
SETS = {
    "recent models": OUTSIDE / "outputs/recent.jsonl",
    "large models": OUTSIDE / "outputs/malformed.jsonl",
    "escapes": OUTSIDE / "outputs/escapes.jsonl",
    "baml": OUTSIDE / "peers/baml.jsonl",
    "repairs": ROOT / "corpus/repairs.jsonl",
    "repairs2": ROOT / "corpus/repairs2.jsonl",
}
CALL_SETS = {
    "`turns.jsonl`": ROOT / "corpus/turns.jsonl",
    "Servers' tests": OUTSIDE / "peers/calls.jsonl",
}
REAL_OUTPUTS = ("recent models", "large models", "escapes")  # the others were written as tests
RIGHT, REFUSED, MISSED, WRONG = SCORES = (
    "Right value",
    "Right rejection",
    "Needless rejection",
    "Wrong value",
)
REJECTED = object()


def cases_of(name):
    return [json.loads(line) for line in (SETS | CALL_SETS)[name].read_bytes().splitlines()]


def result_of(case):
    source, reason = case.get("response", case.get("text")), case.get("finish_reason")
    options = case.get("options", {}) | ({"tools": case["tools"]} if "tools" in case else {})
    if "chunks" in case:
        return jsonguard.stream(iter(case["chunks"]), case.get("schema"), **options).result()
    if "tools" in case and "text" in case:
        message = {"role": "assistant", "content": source}
        source = {"choices": [{"message": message, "finish_reason": reason or "stop"}]}
    return jsonguard.parse(source, case.get("schema"), finish_reason=reason, **options)


def value_of(result):
    """What a program would go on with: the value, the calls, or `REJECTED`."""
    if not result.ok:
        return REJECTED
    calls = [{"name": call.name, "arguments": call.result.value} for call in result.tool_calls]
    return calls or result.value


def score(value, case):
    if value is REJECTED:
        return REFUSED if case.get("reject") or case.get("may_reject") else MISSED
    label = case.get("calls", case.get("value"))
    return RIGHT if not case.get("reject") and same(value, label) else WRONG
