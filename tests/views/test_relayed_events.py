"""The events that are no repeats say each thing once, and are enough to build the value."""

import copy
import json

import pytest
from support.data import rows
from workloads import tokens

import jsonguard

TEXTS = [row["text"] for row in rows("repairs.jsonl")]
TEXTS += ['{"a": "x", "a": "x"}', '{"a": [], "b": [{}, ""], "c": bare, "d": {"e": [[null]]}}']


def built_from(events):
    """What the manual tells a browser to do."""
    holder = {}
    for event in events:
        parent, step = holder, "root"
        for inner in event.path:
            if get(parent, step) is None:
                put(parent, step, [] if isinstance(inner, int) else {})
            parent, step = get(parent, step), inner
        before = get(parent, step) or ""
        put(parent, step, before + event.value if event.kind == "text" else event.value)
    return holder.get("root")


def get(parent, step):
    return parent.get(step) if isinstance(parent, dict) else [*parent, None][step]


def put(parent, step, value):
    if isinstance(parent, list) and step == len(parent):
        parent.append(value)
    else:
        parent[step] = value


@pytest.mark.parametrize("split", [tokens, lambda text: [text]], ids=["tokens", "whole"])
def test_the_value_can_be_built_without_the_repeats(split):
    accepted = [(text, result) for text in TEXTS if (result := jsonguard.parse(text)).ok]
    assert len(accepted) > 50
    for text, result in accepted:
        events = jsonguard.stream(split(text)).events()
        sent = [copy.deepcopy(event) for event in events if not event.is_repeat]
        assert built_from(sent) == result.data, text


def test_each_thing_is_said_once():
    text = json.dumps({"rows": [{"note": "late", "days": [12]}]})
    events = jsonguard.stream([text]).events()
    assert [event.value for event in events if not event.is_repeat] == ["late", 12]
