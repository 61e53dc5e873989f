"""Tool calls that a model wrote as text."""

import json
import re
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data import rows
from support.parsing import assert_same, in_any_chunking, pushed
from support.work import lines_run
from support.written_calls import BARE_WRITERS, WRITERS
from workloads import tokens

import jsonguard
from jsonguard import testing
from jsonguard.cli.bench import is_compiled


def takes(**types):
    return {"type": "object", "properties": {key: {"type": one} for key, one in types.items()}}


TOOLS = {
    "write": takes(path="string", body="string"),
    "query": takes(
        where="object",
        ids="array",
        limit="integer",
        ratio="number",
        exact="boolean",
        note=["string", "null"],
    ),
    "ping": takes(),
}
ON = {"tools": TOOLS, "text_calls": True}
GUARD = jsonguard.Guard(**ON)
CORPUS = pytest.mark.parametrize("row", rows("text_calls.jsonl"), ids=lambda row: row["id"])
EACH_FORMAT = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)

PING = ("ping", {})
BARE = '{"name": "ping", "arguments": {}}'
MARKED = f"<tool_call>{BARE}</tool_call>"
QUERY = {"where": {"a": {"b": [1, None, "x}"]}}, "ids": [[1], []], "limit": -3, "ratio": 1.5e-7}
BODIES = [
    "",
    "0042",
    "1.10",
    "null",
    '{"a": [1]}',
    'say "hi", it\'s \\n in C:\\temp\\',
    "\n  indented\n\tline\r\n\n",
    "naïve 日本語 😀\u2028",
    "<b>a < b</b> &amp; <think>no</think>",
    '```python\nprint(")]}")\n```',
    "a </parameter> b </arg_value> c </invoke> d </function> e </tool_call> <|call|>",
    f"{MARKED} or [TOOL_CALLS]ping[ARGS]{{}}",
]


def calls_of(result):
    return [(call.name, call.result.data) for call in result.tool_calls]


def runnable(result):
    return [(call.name, call.result.data) for call in result.tool_calls if call.result.ok]


def kinds(result):
    return [error.kind for error in result.errors]


def fed(chunks, finish_reason=None, guard=GUARD):
    parser = guard.parser()
    for chunk in chunks:
        parser.feed(chunk)
    return parser.close(finish_reason)


@CORPUS
def test_the_corpus_at_every_split(row):
    text, reason = row["text"], row.get("finish_reason")
    guard = jsonguard.Guard(tools=row["tools"], text_calls=True)
    result = guard.parse(text, finish_reason=reason)
    assert (result.ok, result.text) == ("calls" in row, text)
    assert_same(runnable(result), [list(call.values()) for call in row.get("calls", [])])
    assert fed(text, reason, guard) == result
    assert fed([bytes([byte]) for byte in text.encode()], reason, guard) == result
    for split in range(1, len(text), 7):
        assert fed([text[:split], text[split:]], reason, guard) == result


@CORPUS
def test_with_the_option_off_a_call_is_rejected(row):
    response = testing.response(row["text"], "stop")
    result = jsonguard.parse(response, tools=row["tools"])
    if row.get("calls") == []:
        assert (result.status, result.value) == ("valid", [])
    else:
        assert kinds(result)[0] == "text_call"
        with pytest.raises(jsonguard.GuardError, match="text_calls=True"):
            result.unwrap()


@EACH_FORMAT
def test_any_content_comes_back_exactly(write):
    for body in BODIES:
        calls = [("write", {"path": "a.txt", "body": body}), PING]
        result = GUARD.parse(write(calls))
        assert result.status == "valid", body
        assert_same(calls_of(result), calls)


@given(
    st.sampled_from(list(WRITERS.values())),
    st.text("abnu \n\t\0\"'\\<>/|{}[](),:=`é“😀"),
    st.integers(1, 9),
)
@settings(max_examples=150)
def test_random_strings_in_random_chunks(write, body, size):
    calls = [("write", {"body": body, "path": "a"})]
    text = write(calls)
    result = fed(text[start : start + size] for start in range(0, len(text), size))
    assert (result.status, calls_of(result)) == ("valid", calls)


@pytest.mark.parametrize("name", WRITERS)
def test_calls_after_prose_give_an_ordinary_history(name):
    calls = [("query", {**QUERY, "exact": True, "note": None}), PING, PING]
    prose = None if name in BARE_WRITERS else "I will look."
    result = in_any_chunking(f"<think>Hm.</think>\n{prose or ''}\n{WRITERS[name](calls)}\n", **ON)
    assert_same(runnable(result), calls)
    (message,) = result.messages()
    assert (message.get("content") or None) == prose
    assert result.reasoning == "Hm."
    sent = [call["function"] for call in message["tool_calls"]]
    assert [(call["name"], json.loads(call["arguments"])) for call in sent] == calls
    ids = [call["id"] for call in message["tool_calls"]]
    assert [reply["tool_call_id"] for reply in result.replies(["a", "b", "c"])] == ids
    assert len({one for one in ids if re.fullmatch("[a-z0-9]{9}", one)}) == 3


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "gemini", "bedrock", "ollama"])
def test_each_api_gets_the_history_of_a_native_call(api):
    native = testing.response("Looking.", api=api, calls=[("ping", "{}")])
    for result in (
        GUARD.parse(testing.response(f"Looking.\n{MARKED}", api=api)),
        GUARD.stream(testing.chunks(f"Looking.\n{MARKED}", api=api)).result(),
    ):
        written = json.dumps(result.messages())
        assert len(result.messages()) == len(GUARD.parse(native).messages())
        assert ('"Looking."' in written, '"ping"' in written, "<" in written) == (True, True, False)


@EACH_FORMAT
def test_no_cut_call_is_runnable(write):
    calls = [("query", {"limit": 12}), ("write", {"body": 'a"}'})]
    for cut in testing.cuts(write(calls)):
        at_limit = GUARD.parse(cut, finish_reason="length")
        assert not at_limit.ok
        # Some servers report a normal end for a turn that they cut.
        for result in (at_limit, GUARD.parse(cut, finish_reason="stop")):
            assert runnable(result) == calls[: len(runnable(result))], cut
            # The first signs of these two look like prose, which rules a call out too.
            is_prose = write in (WRITERS["react"], WRITERS["fenced"]) and kinds(result)[:1] == [
                "text_call"
            ]
            assert result.ok or is_prose or not cut or kinds(result)[0] == "cut_off", cut


@pytest.mark.parametrize("rest", ["<tool_call", '<tool_call>{"na', "[TOOL_C", "<function="])
def test_half_of_another_call_is_a_cut_whatever_the_server_says(rest):
    result = in_any_chunking(f"{MARKED}\n{rest}", finish_reason="stop", **ON)
    assert (kinds(result), runnable(result)) == (["cut_off"], [PING])


@pytest.mark.parametrize(
    "text",
    [
        f"<think>Perhaps {MARKED}?</think>No need.",
        f"Perhaps {MARKED}</think>No need.",
        f"Write `{MARKED}` to call it.",
        f"Like so:\n```xml\n{MARKED}\n```\nIs that clear?",
        '```python\nwrite(path="a")\n```\nThat is all the code.',
        "Use the <tool_call> tag for that.",
        "ping() is one of my tools.",
        "See [the docs](https://example.com), [f(x)] or [1, 2].",
        '{"name": "Bob", "age": 3}',
        json.dumps({"note": MARKED}),
        'Yours is:\n{"name": "other", "arguments": {}}',
    ],
)
def test_what_is_only_quoted_is_no_call(text):
    result = in_any_chunking(text, **ON)
    assert (result.status, result.value, result.messages()[0]["content"]) == ("valid", [], text)
    assert jsonguard.parse(testing.response(text), tools=TOOLS).status == "valid"


@pytest.mark.parametrize(
    ("text", "kind", "words"),
    [
        ("[launch(a=1)]", "unknown_tool", "no tool"),
        ('{"name": "launch", "arguments": {}}', "unknown_tool", "no tool"),
        ("<function='launch'></function>", "unknown_tool", "no tool"),
        ("<function=query><parameter=limit>007</parameter></function>", "schema", "limit"),
        ('[write(path=__import__("os").getcwd())]', "syntax", "not a plain literal"),
        ('[write(path="a" + "b")]', "syntax", "not a plain literal"),
        ('write("a", "b")', "syntax", "no name"),
        ('<tool_call>{"name": "write", "why": "a"}</tool_call>', "syntax", "a key beside"),
        ('<tool_call>{"arguments": {"path": "a"}}</tool_call>', "syntax", "names no tool"),
        ("<tool_call>I do not know</tool_call>", "syntax", "no format"),
        ("<function=write><parameter=body>a\n<parameter=b>c</parameter>", "syntax", "may start"),
        ("<write><path>a</path><path>b</path></write>", "syntax", "twice"),
        ('[write({"path": "a"}, "b")]', "syntax", "no name"),
        ('<tool_call>{"name": "write"}</tool_call>', "syntax", "no arguments"),
        ("<query>\n<where><a>1</a></where>\n</query>", "syntax", "further tags"),
        (
            '<function=query><parameter=ids>[1], "limit": 2</parameter></function>',
            "syntax",
            "follows",
        ),
    ],
)
def test_a_bad_call_is_rejected_with_its_cause(text, kind, words):
    result = in_any_chunking(text, **ON)
    assert (kinds(result), runnable(result)) == ([kind], [])
    assert words in result.errors[0].message
    assert all(call.name for call in result.tool_calls)


@pytest.mark.parametrize(
    ("text", "repair", "is_guess"),
    [
        ('<tool_call>{"name": "query", "arguments": {"limit": 2,}}', "trailing_comma", False),
        ('[query(limit="2")]', "coerced_scalar", False),
        ('<tool_use>{"name": "query", "input": {"limit": 2}</tool_use>', "missing_bracket", True),
        ('[TOOL_CALLS]query[ARGS]{"limit": 2}}', "extra_bracket", True),
        (
            '<tool_call>{"name": "query", "arguments": {"limit": 2]}</tool_call>',
            "wrong_bracket",
            True,
        ),
    ],
)
def test_repairs_are_recorded_and_can_be_refused(text, repair, is_guess):
    result = in_any_chunking(text, **ON)
    assert (result.status, calls_of(result)) == ("repaired", [("query", {"limit": 2})])
    assert [(one.kind, one.guess) for one in result.repairs] == [(repair, is_guess)]
    assert bool(runnable(jsonguard.parse(text, repair="safe", **ON))) != is_guess


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('{"a": 1}', {"a": 1}),
        ("{a} is here", "{a} is here"),
        ("[1]", "[1]"),
        ("7", 7),
        ("1.10", "1.10"),
    ],
)
def test_text_between_tags_stays_a_string_unless_it_plainly_spells_another_type(written, value):
    tools = {"note": takes(body=["string", "object", "number"])}
    text = f"<function=note><parameter=body>{written}</parameter></function>"
    assert in_any_chunking(text, tools=tools, text_calls=True).data == [{"body": value}]


@pytest.mark.parametrize("view", ["__iter__", "partials", "events", "calls"])
def test_native_calls_outrank_text(view):
    text = WRITERS["hermes"]([("write", {"path": "a"}), ("write", {"path": "b"})])
    answer = GUARD.stream(testing.chunks(text, calls=[("query", '{"limit": 1}')]))
    shown = list(getattr(answer, view)())
    assert calls_of(answer.result()) == [("query", {"limit": 1})]
    assert "tool_call>" not in json.dumps(answer.result().messages())
    if view == "calls":
        assert shown == answer.result().value
    elif view == "events":
        assert jsonguard.Event("reset", (), None) in shown
    else:
        assert shown[-1] == [{"limit": 1}]


def test_each_calls_arguments_are_an_item():
    written = testing.chunks("[query(limit=1), ping()]")
    native = testing.chunks(calls=[("query", '{"limit": 1}'), ("ping", "{}")])
    for chunks in (written, native):
        assert list(GUARD.stream(chunks).items()) == [{"limit": 1}, {}]


def test_with_a_schema_too_the_reply_is_either():
    schema = {**takes(total="integer"), "additionalProperties": False}
    options = {"schema": schema, "fail_fast": True, **ON}
    assert in_any_chunking('Here:\n{"total": 3}', **options).value == {"total": 3}
    assert calls_of(in_any_chunking(BARE, **options)) == [PING]
    assert kinds(jsonguard.parse(BARE, {"type": "object"}, tools=TOOLS)) == ["text_call"]


@EACH_FORMAT
def test_a_string_streams_as_it_is_written(write):
    body = " ".join(f"word{n}" for n in range(100))
    pieces = list(GUARD.stream(tokens(write([("write", {"body": body})]))).text("*.body"))
    assert "".join(pieces) == body
    assert len(pieces) > 20 or write is WRITERS["hermes, name last"]


@pytest.mark.parametrize(
    ("start", "unit", "ending"),
    [
        ("<function=write><parameter=body>", "again and ", "repetition"),
        ('<tool_call>{"arguments": {"body": "', "again and ", "repetition"),
        ("<tool_call>", " ", "whitespace"),
        ('[write(path="a", ', "\n", "whitespace"),
        (MARKED, "so on and ", "repetition"),
        ("", MARKED, "repetition"),
        ("", "<tool_call>", "repetition"),
        ("", "<tool_call>{}</tool_call>", "repetition"),
    ],
)
def test_a_runaway_is_stopped_at_one_place(start, unit, ending):
    text = start + unit * 3000
    result = pushed([text], max_repeat=200, **ON)
    assert (result.ok, result.ending) == (False, ending)
    assert len(result.text) < len(text) / 2
    in_tokens = pushed(tokens(text), max_repeat=200, **ON)
    assert (in_tokens, in_tokens.messages()) == (result, result.messages())


def test_calls_after_a_failed_answer_count_for_nothing_in_any_chunking():
    text, options = f'{{"total": "x"}}{MARKED}<tool_call>@', {"fail_fast": True, **ON}
    whole = pushed([text], takes(total="integer"), **options)
    assert (kinds(whole), whole.tool_calls) == (["schema"], ())
    assert pushed(text, takes(total="integer"), **options) == whole


def test_limits_and_bad_bytes():
    assert jsonguard.parse(MARKED, max_chars=len(MARKED), **ON).ok
    too_long = in_any_chunking(MARKED, max_chars=len(MARKED) - 1, **ON)
    assert (kinds(too_long), too_long.ending) == (["limit"], "aborted")
    deep = f"[query(ids={'[' * 300}{']' * 300})]"
    assert kinds(GUARD.parse(deep))[-1] == kinds(fed(deep))[-1] == "limit"
    assert fed(deep) == fed([deep])
    in_string = WRITERS["hermes, arguments in a string"]([("query", {"ids": [[[1]]]})])
    assert pushed(in_string, max_depth=2, **ON) == pushed([in_string], max_depth=2, **ON)
    bad = GUARD.parse(b'[write(path="\xff")]')
    assert ("not UTF-8" in bad.errors[0].message, runnable(bad)) == (True, [])


def _words(size):
    return " ".join(f"<w{n * n}> [`{n}`]\n" for n in range(size // 16))


@pytest.mark.skipif(is_compiled(), reason="compiled lines cannot be counted")
@pytest.mark.parametrize(
    "document",
    [
        _words,
        lambda size: WRITERS["qwen"]([("write", {"body": _words(size)})]),
        lambda size: WRITERS["hermes, name last"]([("write", {"body": _words(size)})]),
        lambda size: WRITERS["pythonic"]([("query", {"ids": list(range(size // 5))})]),
        lambda size: WRITERS["fenced"]([("query", {"limit": n}) for n in range(size // 60)]),
    ],
    ids=["prose", "tags", "name last", "literals", "many calls"],
)
def test_work_grows_in_step_with_size(document):
    def work(text):
        with suppress(jsonguard.GuardError):
            list(GUARD.stream(tokens(text)).events(turn=True))

    small, large = document(800), document(4_000)
    work(small)  # so that compiling the markers is not counted
    per_character = [lines_run(lambda text=text: work(text)) / len(text) for text in (small, large)]
    assert per_character[1] < 1.25 * per_character[0]


# These cannot be told from an answer under a label or in tags, unless the tools' names are known.
LIKE_AN_ANSWER = ("react", "name as tag", "name as tag, with json")


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in LIKE_AN_ANSWER])
def test_without_tools_no_piece_of_a_call_is_the_answer(name):
    text = WRITERS[name]([("query", {"where": {"lang": "en"}})])
    for options in ({}, {"multiple": "last"}, {"schema": takes(lang="string")}):
        result = jsonguard.parse(text, **options)
        # An envelope is one JSON value, which a schema may unwrap like any other.
        is_unwrapped = any(repair.kind == "unwrapped" for repair in result.repairs)
        is_envelope = "query" in json.dumps(jsonguard.parse(text).value)
        assert not result.ok or (is_envelope and (is_unwrapped or "query" in str(result.value)))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('[search(filters={"lang": "en"})]', None),
        ('I ran search(q=":)", filters={"lang": "en"})', None),
        ('[search({"lang": "en"})]', None),
        ('search(filters={"lang": "en", "pa', None),
        ('P(X=k) gives: {"a": 1}', {"a": 1}),
        ('Call f(x=1 like so:\n```json\n{"a": 1}\n```', {"a": 1}),
        ('<function=f><parameter=x>y</parameter></function>\n```json\n{"a": 1}\n```', {"a": 1}),
    ],
)
def test_without_tools_only_what_lies_inside_a_call_is_refused(text, value):
    result = in_any_chunking(text, partial="values")
    assert (result.value, kinds(result)) == (value, [] if value else ["text_call"])


def test_the_callers_mistakes():
    with pytest.raises(ValueError, match="needs tools"):
        jsonguard.Guard(text_calls=True)
    with pytest.raises(TypeError, match="text_calls=True"):
        jsonguard.parse(MARKED, tools=TOOLS)


@pytest.mark.parametrize("text", ["<tool_call>@@@ no call", '<tool_call>{"arguments": {}} and on'])
def test_unreadable_markup_leaves_no_exception_set(text):
    parser = GUARD.parser()
    for character in text + " and on" * 50:
        parser.feed(character)
        assert sys.exception() is None
    assert not parser.close().ok
