"""The tool-call tests of vLLM, SGLang and llama.cpp, which are read in place."""

import json
from collections import Counter

from support.data import outside
from workloads import tokens

import jsonguard
from jsonguard import testing

# The tool of these two takes any object, so their calls are sound, although the label says not.
MISLABELLED = {
    "vllm:minicpm5xml:wrapped_arguments_still_validate_schema",
    "vllm:minicpm5xml:extra_arguments_do_not_satisfy_required",
}


def grade(case):
    guard = jsonguard.Guard(tools=case["tools"], text_calls=True)
    result = guard.parse(testing.response(case["text"]))
    parser = guard.parser()
    for token in tokens(case["text"]):
        parser.feed(token)
    live = parser.close("stop")
    assert (live.data, live.errors) == (result.data, result.errors), case["id"]
    if not result.ok:
        return "right" if case.get("reject") or case.get("may_reject") else "missed"
    calls = [{"name": call.name, "arguments": call.result.value} for call in result.tool_calls]
    is_right = json.dumps(calls, sort_keys=True) == json.dumps(case.get("calls"), sort_keys=True)
    return "right" if is_right else "wrong"


def test_nearly_all_are_right_and_no_call_is_wrong():
    lines = (outside("peers") / "calls.jsonl").read_bytes().splitlines()
    grades = {case["id"]: grade(case) for case in map(json.loads, lines)}
    assert {name for name, one in grades.items() if one == "wrong"} <= MISLABELLED
    assert Counter(grades.values())["right"] >= 0.97 * len(grades)
