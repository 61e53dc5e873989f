"""What the real SDKs assemble from a guarded client's replies, on each API that is rewritten."""

import json

import hypothesis
import pytest
from hypothesis import strategies as st
from support.clients import PAY, PAYMENT, REWRITTEN, Client, reply_of
from support.server import Reply

import jsonguard
from jsonguard.integrations import guard_error_in

each_api = pytest.mark.parametrize("api", REWRITTEN)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["stored", "streamed"])
# The others send arguments as an object, which cannot be malformed.
text_arguments = pytest.mark.parametrize(
    ("api", "stream"),
    [
        ("chat", False),
        ("chat", True),
        ("responses", False),
        ("responses", True),
        ("anthropic", True),
    ],
)
CALL_REASONS = {
    "chat": "tool_calls",
    "responses": "completed",
    "anthropic": "tool_use",
    "ollama": "stop",
}
WRITTEN = '<tool_call>\n{"name": "pay", "arguments": {"amount": 1250}}\n</tool_call>'


def ask(api, stream, *replies, tools=None, schema=None, **options):
    return Client(api, replies=list(replies), options=options).ask(stream, tools, schema)


def rejection(*arguments, **how):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        ask(*arguments, **how)
    if (error := guard_error_in(caught.value)) is None:
        raise caught.value
    return error


@text_arguments
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ('{"amount": 1250,}', {"amount": 1250}),
        ("{'amount': 7, 'note': 'für Jörg'}", {"amount": 7, "note": "für Jörg"}),
        ('{"amount": 1, "note": "a 5" nail, unpaid"}', {"amount": 1, "note": 'a 5" nail, unpaid'}),
        ('{"amount": "many",}', {"amount": "many"}),  # the framework will answer this one
    ],
)
def test_broken_arguments_arrive_repaired(api, stream, arguments, expected):
    calls = [("pay", '{"amount": 1}'), ("pay", arguments)]
    reply = reply_of(api, stream, "On it.", calls=calls, reasoning="Hm.")
    seen = ask(api, stream, reply, tools=PAY)
    assert seen.calls == [("pay", {"amount": 1}), ("pay", expected)]
    assert (seen.text, seen.reasoning, seen.ids) == ("On it.", "Hm.", ["call0", "call1"])


@each_api
@both_ways
def test_valid_json_that_does_not_fit_is_left_to_the_framework(api, stream):
    calls = [("pay", '{"amount": "12"}'), ("pay", '{"amount": "many"}'), ("launch", "{}")]
    seen = ask(api, stream, reply_of(api, stream, calls=calls), tools=PAY)
    assert seen.calls == [("pay", {"amount": 12}), ("pay", {"amount": "many"}), ("launch", {})]


@each_api
@both_ways
@pytest.mark.parametrize("prose", ["", "Je m'en occupe.\n\n"])
def test_a_written_call_becomes_an_ordinary_one(api, stream, prose):
    reply = reply_of(api, stream, f"{prose}{WRITTEN}\n{WRITTEN.replace('1250', '3')}\n")
    seen = ask(api, stream, reply, tools=PAY, text_calls=True)
    assert seen.calls == [("pay", {"amount": 1250}), ("pay", {"amount": 3})]
    assert (seen.text, seen.reason) == (prose.strip(), CALL_REASONS[api])
    assert api == "ollama" or len(set(filter(None, seen.ids))) == 2


@each_api
@both_ways
@pytest.mark.parametrize("text_calls", [False, True])
@pytest.mark.parametrize("ending", ["stop", "token_limit"])
@pytest.mark.parametrize(
    "text",
    [
        ' Since a < b, use `{"a": 1}` <b>here</b>.\n\n',
        "[Verse 1]\nOh the <think> wind, the {",
        "<think>[1, 2</think>\n[1] Смирнов, с. 4",
    ],
)
def test_prose_is_the_same_whatever_the_options(api, stream, text_calls, ending, text):
    seen = ask(api, stream, reply_of(api, stream, text, ending), tools=PAY, text_calls=text_calls)
    assert (seen.text, seen.calls) == (text, [])


@both_ways
@pytest.mark.parametrize("ending", ["stop", "token_limit"])
@pytest.mark.parametrize(
    "text",
    [
        "[Note: this remark is never closed",
        "[Она улыбается и",
        "[0, 1) is half open, and",
        "{name} stands for the",
        "{{ user }} is",
        "{% if x %} and",
        "{\n  return a + b",
        "[null and void, said",
    ],
)
def test_prose_may_open_with_a_bracket(stream, ending, text):
    reply = reply_of("chat", stream, text, ending, size=1)
    assert ask("chat", stream, reply, tools=PAY, attempts=2).text == text


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        "{",
        '{"amou',
        "{ größe: 12",
        "{first name: 'Al",
        "[ {'a",
        "[[1, 2], [-3.5e",
        "[true, fal",
        "{ // the total\n a: 1",
        "[" + "1, " * 90 + "2",
    ],
)
def test_json_is_known_by_its_first_tokens_however_it_is_spelled(stream, text):
    cut = reply_of("chat", stream, text, "token_limit", size=3)
    assert isinstance(rejection("chat", stream, cut), jsonguard.TruncatedError)


@pytest.mark.parametrize("schema", [{"type": "thing"}, {"properties": {"a": {"$ref": "#/no"}}}])
def test_a_tool_whose_schema_we_cannot_use_still_gets_its_own_calls(schema):
    reply = reply_of("chat", False, calls=[("Pay", "{'a': 1}"), ("pay", '{"amount": "2"}')])
    seen = ask("chat", False, reply, tools=PAY | {"Pay": schema})
    assert seen.calls == [("Pay", {"a": 1}), ("pay", {"amount": 2})]


@pytest.mark.parametrize(
    ("stream", "content_type"),
    [(True, "application/json"), (True, "text/plain"), (False, "text/plain; charset=utf-8")],
)
def test_a_reply_with_the_wrong_label_is_repaired_too(stream, content_type):
    pieces = reply_of("chat", stream, calls=[("pay", '{"amount": 1,}')]).pieces
    seen = ask("chat", stream, Reply(pieces, content_type), tools=PAY)
    assert seen.calls == [("pay", {"amount": 1})]


@each_api
@both_ways
def test_a_written_call_stays_text_without_the_option(api, stream):
    seen = ask(api, stream, reply_of(api, stream, WRITTEN), tools=PAY)
    assert (seen.text, seen.calls) == (WRITTEN, [])


@both_ways
def test_a_call_in_what_proves_to_be_reasoning_stays_text(stream):
    text = f"Perhaps {WRITTEN} but no.</think>Nothing is owed."
    seen = ask("chat", stream, reply_of("chat", stream, text), tools=PAY, text_calls=True)
    assert (seen.text, seen.calls) == (text, [])


@both_ways
def test_markup_that_is_cut_before_its_name_is_an_error(stream):
    cut = reply_of("chat", stream, 'Now.\n<tool_call>{"na', "token_limit")
    error = rejection("chat", stream, cut, tools=PAY, text_calls=True)
    assert isinstance(error, jsonguard.TruncatedError)


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        '{"name": "pay", "arguments": {"amount": 1 : 2}}',
        '{"arguments": {"amount": 1 : 2}, "name": "pay"}',
        '[{"name": "pay", "arguments": {"amount": f(}}]',
        "Now.\n<tool_call>? </tool_call>",
        "{'a': foo(}\n<tool_call>? </tool_call>",
    ],
)
def test_a_written_call_that_is_unreadable_is_an_error(stream, text):
    with pytest.raises(jsonguard.GuardError):
        ask("chat", stream, reply_of("chat", stream, text), tools=PAY, text_calls=True)


@both_ways
def test_a_partial_answer_arrives_if_the_options_allow_it(stream):
    cut = reply_of("chat", stream, '{"a": [1, 2], "b": "x', "token_limit")
    seen = ask("chat", stream, cut, schema={}, partial="values")
    assert (json.loads(seen.text), seen.reason) == ({"a": [1, 2]}, "length")


def test_a_written_call_stays_text_if_the_request_forbids_calls():
    client = Client("chat", replies=[reply_of("chat", True, WRITTEN)], options={"text_calls": True})
    assert client.ask(True, PAY, tool_choice="none").text == WRITTEN


@each_api
@both_ways
@pytest.mark.parametrize("text_calls", [False, True])
@pytest.mark.parametrize(
    "reply",
    [
        {"calls": [("pay", '{"amount": 1}'), ("pay", '{"amount": 12')]},
        {"text": WRITTEN[:-20]},
        {"text": '{"amount": 12'},
        {"text": '<think>Twelve?</think>\n```json\n[{"amount": 12'},
        {"text": '{"a": ?, "b": "so on'},
        {"text": "[1, 2, 3"},
        {"text": '{"a": 1}\n{"a": 2'},
    ],
    ids=["call", "written", "json", "fenced", "broken", "numbers", "lines"],
)
def test_what_is_cut_is_an_error(api, stream, text_calls, reply):
    cut = reply_of(api, stream, ending="token_limit", **reply)
    assert (
        rejection(api, stream, cut, tools=PAY, text_calls=text_calls).result.ending == "token_limit"
    )


@text_arguments
def test_no_call_of_a_turn_arrives_if_one_is_unreadable(api, stream):
    reply = reply_of(api, stream, calls=[("pay", '{"amount": 1}'), ("pay", '{"amount": 1, : 2}')])
    assert isinstance(rejection(api, stream, reply, tools=PAY), jsonguard.MalformedError)


@each_api
@both_ways
@pytest.mark.parametrize(
    "text",
    [
        'Sure:\n```json\n{"amount": 12, "note": "a b"}\n```\nAnything else?',
        "{amount: 12, note: 'a b',}",
        '{"amount": "12", "note": "a b"}',
        '{"output": {"amount": 12, "note": "a b"}}',
        '[{"amount": 12, "note": "a b"}]',
        '<think>{"amount": 1}</think>{"note": "a b", "Amount": 12}',
    ],
)
def test_json_that_was_asked_for_arrives_repaired(api, stream, text):
    seen = ask(api, stream, reply_of(api, stream, text), schema=PAYMENT)
    assert json.loads(seen.text) == {"amount": 12, "note": "a b"}


@each_api
@both_ways
@pytest.mark.parametrize(
    "text",
    [
        '\n{\n\t"amount" : 12 ,\n "note":"\\u00E9\\/\\ud83d\\ude00 é", "x": [1.10, 1e3, {}]\n}\n',
        '{"amount": "many"}',
        "I would rather not.",
    ],
)
def test_valid_json_and_prose_keep_every_character(api, stream, text):
    assert ask(api, stream, reply_of(api, stream, text), schema=PAYMENT).text == text


@both_ways
def test_a_repair_costs_a_number_no_digits(stream):
    text = "{'rate': 0.10000000000000000000001, 'of': [0.1, 12345678901234567890.5],}"
    seen = ask("chat", stream, reply_of("chat", stream, text), schema={})
    assert seen.text == '{"rate": 0.10000000000000000000001, "of": [0.1, 12345678901234567890.5]}'


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize(
    "text",
    [
        r'{"a": "so $x \neq 0$, and \(y\)", "b": 1}',
        r'{"a": "it is \text{one}", "b": "\( x \)"}',
        r'{"a": "open C:\new\Data"}',
        'You wrote {"a": [...]}, so here it is.\n\n```json\n{"a": [1]}\n```',
        '{"a": "x", "code": ""}',
        'A draft:\n{"a": 1, "b": 1}\n</think>\n{"a": 2}',
    ],
)
def test_what_the_verdict_may_read_otherwise_is_not_sent_early(text, size):
    schema = {
        "properties": {"a": {}, "b": {}, "code": {"type": ["string", "null"], "pattern": "^0"}}
    }
    seen = ask("chat", True, reply_of("chat", True, text, size=size), schema=schema)
    assert json.loads(seen.text) == jsonguard.loads(text, schema)


@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize(
    "text",
    [
        '{"checks": ["oil", "tyres", "verdict": "pass"}',
        '{"rows": [{"id": 1}], {"id": 2}], "n": 2}',
        '{"rows": [{"id": 1}, "größe": 3}], "n": 1}',
        '{"rows": ["id": 1}, {"id": 2}]}',
        '{"user": "name": "Al"}, "n": 1}',
        '{"a": [[1, 2, [3, 4]], "n": 1}',
        '{"a": [[1, 2], 3, 4], [5, 6]], "n": 1}',
    ],
)
def test_a_misplaced_bracket_is_mended_in_a_stream_too(text, size):
    seen = ask("chat", True, reply_of("chat", True, text, size=size), schema={})
    assert json.loads(seen.text) == jsonguard.loads(text)


def test_json_that_cannot_be_finished_truthfully_is_an_error():
    text = '{"a": [1, 2], [3, 4]], "n": 1}'  # the bracket belongs before what was sent
    assert json.loads(ask("chat", False, reply_of("chat", False, text), schema={}).text)["n"] == 1
    error = rejection("chat", True, reply_of("chat", True, text), schema={})
    assert (type(error), error.result.value["a"]) == (jsonguard.MalformedError, [[1, 2], [3, 4]])


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-1e9, 1e9)
    | st.text('ab "é😀\n', max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("xyz", max_size=2), inner),
    max_leaves=8,
)
DAMAGE = [
    lambda text: text,
    lambda text: f"Here it is:\n```json\n{text}\n```",
    lambda text: text[:-1] + ",}",
    lambda text: repr(json.loads(text)),
    lambda text: text.replace(",", "", 1),
    lambda text: text.replace('\\"', '"'),
    lambda text: text.replace("]", "", 1),
    lambda text: text[: len(text) // 2],
]


@hypothesis.given(
    api=st.sampled_from(REWRITTEN),
    value=st.dictionaries(st.text("abc", max_size=2), VALUES, min_size=1, max_size=3),
    damage=st.sampled_from(DAMAGE),
    form=st.sampled_from(["answer", "call", "written"]),
    ending=st.sampled_from(["stop", "stop", "stop", "token_limit"]),
    token_size=st.integers(1, 12),
    read_size=st.integers(1, 400),
)
def test_the_client_assembles_the_verdict_for_any_chunking(
    api, value, damage, form, ending, token_size, read_size
):
    text, results = damage(json.dumps(value, ensure_ascii=token_size % 2)), []
    content = {
        "answer": {"text": text},
        "call": {"calls": [("f", text)]},
        "written": {"text": f'Now.\n<tool_call>{{"name": "f", "arguments": {text}}}</tool_call>'},
    }[form]
    how = {"schema": {}} if form == "answer" else {"tools": {"f": {"type": "object"}}}
    reply = reply_of(api, True, ending=ending, size=token_size, **content)
    body = b"".join(reply.pieces)
    pieces = [body[start : start + read_size] for start in range(0, len(body), read_size)]
    split = Reply(pieces, reply.content_type)
    try:
        seen = ask(api, True, split, text_calls=True, on_result=results.append, **how)
    except jsonguard.GuardError:
        seen = None
    (verdict,) = results
    if seen is None:
        # Only a repair of structure can reach back into JSON that has been sent.
        kinds = {repair.kind for repair in verdict.repairs}
        is_late = form == "answer" and any("bracket" in kind or "quote" in kind for kind in kinds)
        assert not verdict.ok or is_late
    elif not verdict.ok:
        assert {problem.kind for problem in verdict.errors} <= {"no_json", "text_call"}
        assert (seen.text, seen.calls) == (content["text"], [])
    elif form == "answer":
        assert json.loads(seen.text) == verdict.value
    else:
        assert seen.calls == [(call.name, call.result.value) for call in verdict.value]
