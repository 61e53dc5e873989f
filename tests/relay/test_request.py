"""What is read from a request."""

import json

import hypothesis
from hypothesis import strategies as st
from support.clients import PAY, request_for

from jsonguard.relay import request as request_module
from jsonguard.relay.request import RequestReader

TOOL_LISTS = st.lists(
    st.builds(
        lambda name, kind: {"name": name, "input_schema": {"properties": {"a": {"type": kind}}}},
        st.sampled_from(["pay", "größe", '"tools": [{', "]"]),
        st.sampled_from(["integer", "string", "thing"]),
    ),
    max_size=3,
)
MEMBERS = st.one_of(
    st.tuples(st.sampled_from(["tools", "tools", "functions", 'my "tools']), TOOL_LISTS),
    st.tuples(st.just("metadata"), st.fixed_dictionaries({"tools": TOOL_LISTS})),
    st.tuples(st.just("tool_choice"), st.sampled_from(["none", "required"])),
)
READER = RequestReader({}, 1, None)  # one for all the examples, so that it meets lists again


def what_is_asked(request):
    if request is None:
        return None
    checks = {name: request.config.for_arguments(name) for name in request.config.tools}
    return request.needs_json, {name: one.may_fit({"a": "x"}) for name, one in checks.items()}


@hypothesis.given(members=st.lists(MEMBERS, max_size=3), cut=st.sampled_from([0, 0, 0, 1, 9]))
def test_tools_that_are_set_aside_are_read_as_if_they_were_parsed(members, cut):
    def read(colon):
        pairs = [[json.dumps(one, ensure_ascii=False) for one in pair] for pair in members]
        text = "{" + ",".join(['"messages": []', *map(colon.join, pairs)]) + "}"
        return what_is_asked(READER.read("/", {}, text[: len(text) - cut].encode()))

    assert read(":") == read(" :")  # with a space before its colon, a list is not set aside


def test_the_same_tools_are_parsed_once(monkeypatch):
    parsed, decode = [], request_module.decoded
    monkeypatch.setattr(request_module, "decoded", lambda data: parsed.append(data) or decode(data))
    reader = RequestReader({}, 1, None)
    for question in ("One", "Two", "Three"):
        body = request_for("chat", PAY) | {"messages": [question]}
        assert list(reader.read("/", {}, json.dumps(body).encode()).config.tools) == ["pay"]
    assert sum(b"amount" in data for data in parsed) == 1
