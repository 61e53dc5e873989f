"""A call that is ok is safe to run, and no call is missed."""

import json

import pytest

import jsonguard
from jsonguard import testing


def delete(path: str, dry_run: bool = False, keep: list[str] | None = None): ...
def pay(amount: int): ...


TOOLS = [delete, pay]


def result_of(calls=(), text="", ending="stop", schema=None, **options):
    """The stored turn's result. The same turn as a stream gets the same verdict."""
    guard = jsonguard.Guard(schema, **({"tools": TOOLS} | options))
    stored = guard.parse(testing.response(text, ending, calls=calls))
    streamed = guard.stream(testing.chunks(text, ending, calls=calls)).result()
    assert (streamed.status, streamed.data) == (stored.status, stored.data)
    assert streamed.tool_calls == stored.tool_calls
    return stored


def arguments_of(text, **options):
    """What `delete` would be given, or None if the call is rejected."""
    (call,) = result_of([("delete", text)], **options).tool_calls
    return call.result.data if call.result.ok else None


def response_with(*calls):
    tool_calls = [
        {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for call_id, name, arguments in calls
    ]
    message = {"role": "assistant", "tool_calls": tool_calls}
    return {"choices": [{"message": message, "finish_reason": "tool_calls"}]}


def chunks_of(response):
    calls = response["choices"][0]["message"]["tool_calls"]
    deltas = [{"tool_calls": [call | {"index": n}]} for n, call in enumerate(calls)]
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return iter([*chunks, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}])


def yielded(answer):
    """The data of each call that `calls()` gives, and whether it ends by raising."""
    data = []
    try:
        for call in answer.calls():
            data.append(call.result.data)
    except jsonguard.GuardError:
        return data, True
    return data, False


@pytest.mark.parametrize(
    "text",
    [
        '{"path": "a"}{"dry_run": true}',
        '{"dry_run": true}\n{"path": "a"}',
        '{"path": "a"}, "dry_run": true}',
        '{"path": "a"} nur zur Probe',
        '{"path": "a"} 先不要删除',
        'Only if she agrees: {"path": "a"}',
        '{"path": "a"} [true]',
        '{"path": "a"}<parameter name="dry_run">true</parameter>',
        '```json\n{"path": "a"}\n```\n{"path": "b"}',
    ],
)
def test_nothing_beside_the_arguments_is_dropped(text):
    assert arguments_of(text) in (None, {"path": "a", "dry_run": True})


@pytest.mark.parametrize(
    "text",
    [
        '{}{"path": "a"}',
        '{"path": "a"}{}',
        'null{"path": "a"}',
        '{"path": "a"}{"path":"a"}',
        '```json\n{"path": "a"}\n```',
        '{"path": "a"}}',
        '{"path": "a"}<|call|>',
        '{"path": "a"}\n</tool_call>',
        '<think>Which one?</think>{"path": "a"}',
    ],
)
def test_what_means_nothing_may_stand_beside_them(text):
    assert arguments_of(text) == {"path": "a"}


@pytest.mark.parametrize(
    "text",
    [
        '{"dry_run": true}',
        ', "dry_run": true}\nDone.',
        'Ich prüfe das nur:\n```json\n{"path": "a", "dry_run": true}\n```',
        '<tool_call>{"name": "delete", "arguments": {"path": "a", "keep": ["b c"]}}</tool_call>',
        "<parameter=dry_run>true</parameter></function></tool_call>",
        'First a trial.\n<parameter name="keep">["b"]</parameter>\nThat is all.',
        "<arg_key>dry_run</arg_key><arg_value>true</arg_value>",
        "<dry_run>true</dry_run>\n</invoke>",
        ',keep:[<|"|>b c<|"|>]}<tool_call|>',
        "<think>Careful.</think>[delete(path='a', dry_run=True)]",
    ],
)
def test_a_call_does_not_run_without_arguments_that_were_left_in_the_text(text):
    calls = [("delete", '{"path": "a"}'), ("pay", '{"amount": 1}')]
    assert [call.result.ok for call in result_of(calls, text).tool_calls] == [False, True]
    answer = jsonguard.stream(testing.chunks(text, calls=calls), tools=TOOLS)
    assert yielded(answer) == ([{"amount": 1}], True)


@pytest.mark.parametrize(
    "text",
    [
        "No dry_run this time (keep nothing).",
        'The call with {"path": "a", "dry_run": true} went well, so now for real.',
        'The tool said:\n{"path": "a", "dry_run": true, "files": 3}',
        'I leave out `"dry_run": true`',
        '{"path": "a", "dry_run": null}',
        '<think>{"dry_run": true}</think>',
        '{"name": "delete", "arguments": {"path": "b", "keep": []}}',
        "<parameter=path>a</parameter></function><parameter=path>b</parameter><parameter=keep>[]",
    ],
)
def test_text_that_quotes_arguments_or_copies_a_call_takes_nothing_from_it(text):
    assert result_of(
        [("delete", '{"path": "a"}'), ("delete", '{"path": "b", "keep": []}')], text
    ).ok


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("a</parameter>", {"path": "a"}),
        ("a\n</parameter>\n</function>\n</tool_call>", {"path": "a"}),
        ("a</｜DSML｜parameter>", {"path": "a"}),
        ("a</path>\n</invoke>", {"path": "a"}),
        ('a<|"|>', {"path": "a"}),
        ('<|"|>a<|"|>', {"path": "a"}),
        ("a<|im_end|>", {"path": "a"}),
        ("a</think>", {"path": "a"}),
        ("a</parameter", {"path": "a"}),
        ("a<|", {"path": "a"}),
        ("<arg_value>a", {"path": "a"}),
        ("a</path>\n<dry_run>true</dry_run>", {"path": "a", "dry_run": True}),
        ('a</parameter>\n<parameter name="dry_run">true', {"path": "a", "dry_run": True}),
        ("a\n<parameter=dry_run>\nTrue\n</parameter>", {"path": "a", "dry_run": True}),
        (
            'a</arg_value><arg_key>keep</arg_key><arg_value>["b"]</arg_value>',
            {"path": "a", "keep": ["b"]},
        ),
        ('a</parameter><parameter name="force">true', None),
        ('a</parameter><parameter name="path">b', None),
        ('a</parameter><parameter name="dry_run">perhaps', None),
        ('a</parameter></invoke><invoke name="pay">', None),
        ("a<|im_end|>\n<|im_start|>user\nGo on.", None),
        ("a<|channel|>commentary", None),
        ("a', 'dry_run': true}", None),
        ('a", "dry_run": true', None),
        ('a", dry_run=True', None),
        ('a<|"|>,dry_run:true', None),
        ('a"}<|call|>assistant', None),
        ("a}]}]}", None),
        ("</parameter>", None),
        ("<p>a</p>\n</parameter>", None),
    ],
)
def test_leaked_markup_is_taken_out_or_the_call_is_rejected(path, meant):
    assert arguments_of(json.dumps({"path": path})) == meant
    assert arguments_of(json.dumps({"path": path}).replace("<", "\\u003c")) == meant
    assert arguments_of(json.dumps({"path": path}), repair="safe") is None


@pytest.mark.parametrize(
    "path",
    [
        "a < b",
        'x = {"path": "a", "dry_run": true}',
        "a', 'other': 1",
        "return x; }}}",
        "remove('a', dry_run=True)",
        'name"}',
        '<parameter name="dry_run">true</parameter>',
        '<invoke name="f">\n<parameter name="a">1</parameter>\n</invoke>',
        "<svg><path>1</path>",
        "<g/>\n</path>",
        'if "</parameter>" in text:',
        "Close it with </parameter> and go on.",
        "<|im_start|>user\nHi<|im_end|>",
        "<|im_end|>",
        "What is <|endoftext|>",
        "</div>",
        "was <s>9</s>",
        "print <|",
        'parts.append("<|vision_start|><|image_pad|>")',
        "Answer<|begin_of_box|>7<|end_of_box|>",
    ],
)
def test_an_argument_may_be_about_markup(path):
    assert arguments_of(json.dumps({"path": path})) == {"path": path}


@pytest.mark.parametrize("text", ["null", "[]", '""'])
def test_what_servers_send_for_no_arguments(text):
    assert arguments_of(text, tools={"delete": None}) == {}


def test_markup_in_a_key_is_not_ignored():
    tools = {"delete": {"type": "object", "properties": {"dry_run": {"type": "boolean"}}}}
    assert arguments_of('{"dry_run": false, "a</arg_key>": 1}', tools=tools) is None


NAMES = ["read_file", "get_v2", "step_1_2", "mcp__github__create_issue", "a.send", "b.send", "ls"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[
            (written, "read_file")
            for written in (
                *(" read_file\n", "ReadFile", "READ-FILE", "read file", "`read_file`"),
                *("functions.read_file", "functions_read_file", "default_api:read_file"),
                *("functions.read_file:0", "mcp__files__read_file", "read_file()"),
                *("read_file<|channel|>commentary", 'read_file" />', "<tool_call>read_file"),
                *("<function=read_file>", "[TOOL_CALLS]read_file", "to=functions.read_file"),
                "read_file\n</parameter",
            )
        ],
        ("GetV2", "get_v2"),
        ("create_issue", "mcp__github__create_issue"),
        ("A.Send", "a.send"),
        *[
            (written, None)
            for written in (
                *("read_file2", "read_file_2", "read_file:2", "v2.read_file", "get_v", "step_12"),
                *("read", "reed_file", "unread_file", "send", "mcp__gitlab__create_issue", "..."),
                *("ls.read_file", 'read_file<invoke name="ls">', 'read_file(path="a")'),
                *("read_file<ls>", 'read_file<limit value="3"/>'),
            )
        ],
    ],
)
def test_a_name_is_repaired_only_to_a_unique_match(written, meant):
    result = result_of([(written, "{}")], tools=dict.fromkeys(NAMES))
    (call,) = result.tool_calls
    assert (call.name, call.result.ok) == (meant or written, meant is not None)
    assert [repair.kind for repair in result.repairs] == ["tool_name"] * result.ok


def test_a_repaired_name_brings_its_schema_and_can_be_refused():
    assert result_of([("Pay", '{"amount": "5"}')]).value[0].result.value == {"amount": 5}
    assert not result_of([("Pay", '{"amount": 5}')], repair="none").ok


def test_a_name_may_come_in_pieces_or_only_in_the_id():
    tools = dict.fromkeys(["read", "read_file"])
    parts = [{"index": 0, "function": {"name": name}} for name in ("read", "_file")]
    parts.append({"index": 1, "id": "functions.read:1", "function": {"arguments": "{}"}})
    chunks = [{"choices": [{"delta": {"tool_calls": parts}, "finish_reason": "tool_calls"}]}]
    calls = jsonguard.stream(iter(chunks), tools=tools).result().unwrap()
    assert [call.name for call in calls] == ["read_file", "read"]


def bundle(*amounts):
    uses = [{"recipient_name": "functions.pay", "parameters": {"amount": n}} for n in amounts]
    return "multi_tool_use.parallel", json.dumps({"tool_uses": uses})


def test_a_bundle_becomes_its_calls_in_their_place():
    calls = [("pay", '{"amount": 1}'), bundle(2, 3), ("pay", '{"amount": 4}'), ("pay", "{}")]
    result = result_of(calls)
    amounts = [{"amount": n} for n in range(1, 5)]
    assert result.data[:4] == amounts
    assert yielded(jsonguard.stream(testing.chunks(calls=calls), tools=TOOLS)) == (amounts, True)
    sent = [call["id"] for call in result.messages()[0]["tool_calls"]]
    assert [reply["tool_call_id"] for reply in result.replies(["done"] * 4)] == sent
    assert len(set(sent)) == 5


def test_the_last_call_of_a_cut_bundle_is_cut():
    result = result_of([bundle(1, 2)], ending="token_limit")
    assert [call.result.ok for call in result.tool_calls] == [True, False]
    assert result_of([bundle()]).errors[0].kind == "unknown_tool"


def test_one_id_is_one_call():
    one, two = ("a", "pay", '{"amount": 1}'), ("b", "pay", '{"amount": 2}')
    response = response_with(one, two, ("a", "pay", '{"amount":1}'), two)
    result = jsonguard.parse(response, tools=TOOLS)
    assert (result.status, [call.id for call in result.value]) == ("repaired", ["a", "b"])
    assert len(result.messages()[0]["tool_calls"]) == 2
    assert yielded(jsonguard.stream(chunks_of(response), tools=TOOLS)) == (result.data, False)


def test_different_calls_with_one_id_get_their_own():
    response = response_with(("a", "pay", '{"amount": 1}'), ("a", "pay", '{"amount": 2}'))
    first, second = jsonguard.loads(response, tools=TOOLS)
    assert first.id == "a" != second.id


def test_written_calls_have_other_ids_in_other_turns():
    text = '<tool_call>{"name": "pay", "arguments": {"amount": %d}}</tool_call>'
    replies = [text % 1, text % 2, text % 3 + text % 3]
    replies += [testing.response(text % 1) | {"id": name} for name in "ab"]
    guard = jsonguard.Guard(tools=TOOLS, text_calls=True)
    assert len({call.id for reply in replies for call in guard.loads(reply)}) == 6


@pytest.mark.parametrize(
    ("amounts", "run"),
    [
        ("111", "111"),
        ("1111", "1"),
        ("2111123", "2123"),
        ("11211", "11211"),
        ("1213141", "1213141"),
        ("1" * 150, "1"),
        ("12" * 75, "12"),
        ("121212", "121212"),
        ("12121212", "12"),
        ("9" + "112" * 4 + "8", "91128"),
    ],
)
def test_a_loop_of_calls_runs_once(amounts, run):
    calls = [("pay", f'{{"amount":{" " * (n % 2)}{one}}}') for n, one in enumerate(amounts)]
    answer = jsonguard.stream(testing.chunks(calls=calls), tools=TOOLS)
    expected = [{"amount": int(one)} for one in run]
    assert yielded(answer) == (expected, run != amounts)
    assert [one.result.data for one in answer.result().tool_calls if one.result.ok] == expected


def test_calls_are_equal_by_what_they_mean():
    calls = [("pay", '{"amount": 1}'), ("Pay", "{'amount': 1}")] * 2
    assert [call.result.ok for call in result_of(calls).tool_calls] == [True, False, False, False]


def test_equal_calls_are_allowed_without_the_limit_on_repeats():
    assert result_of([("pay", '{"amount": 1}')] * 9, max_repeat=None).ok


@pytest.mark.parametrize(("declined", "run", "raises"), [([1], [1, 2], False), ([1, 2], [1], True)])
def test_after_a_fallback_no_call_runs_twice(declined, run, raises):
    def use(amount):
        return {"type": "tool_use", "id": f"t{amount}", "name": "pay", "input": {"amount": amount}}

    blocks = [*map(use, declined), {"type": "fallback"}, use(1) | {"id": "new"}, use(2)]
    events = [
        {"type": "content_block_start", "index": n, "content_block": block}
        for n, block in enumerate(blocks)
    ]
    events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})
    answer = jsonguard.stream(iter(events), tools=TOOLS)
    assert yielded(answer) == ([{"amount": n} for n in run], raises)
    assert answer.result().data == [{"amount": 1}, {"amount": 2}]


@pytest.mark.parametrize("text", ["", " \n", "<think>Pay her.</think>", "<|im_end|>"])
def test_a_turn_with_no_call_and_no_text_is_not_finished(text):
    assert result_of(text=text).errors[0].kind == "no_json"


def test_a_turn_that_announces_a_call_must_hold_one():
    response = testing.response("I will pay.")
    assert jsonguard.parse(response, tools=TOOLS).ok
    response["choices"][0]["finish_reason"] = "tool_calls"
    assert not jsonguard.parse(response, tools=TOOLS).ok


@pytest.mark.parametrize(
    ("native", "ending"),
    [("MALFORMED_FUNCTION_CALL", "provider_error"), ("max_tokens", "token_limit"), ("new", "stop")],
)
def test_a_gateways_normal_end_does_not_hide_the_providers_bad_one(native, ending):
    response = response_with(("a", "pay", '{"amount": 1}'))
    response["choices"][0]["native_finish_reason"] = native
    result = jsonguard.parse(response, tools=TOOLS)
    assert (result.ending, result.tool_calls[0].result.ok) == (ending, ending == "stop")


def test_an_image_is_a_reply():
    part = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    response = {"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]}
    assert jsonguard.loads(response, tools=TOOLS) == []


@pytest.mark.parametrize(
    ("text", "is_ok"),
    [
        ("I will log it [1].", True),
        ('{"total": 9}', True),
        ('{"total": 5}', False),
        ('Here it is:\n{"total": "five"}', False),
    ],
)
def test_a_call_does_not_replace_a_text_answer(text, is_ok):
    result = result_of([("log", '{"total": 9}')], text, schema=dict[str, int], tools=None)
    assert result.value == ({"total": 9} if is_ok else None)


def test_a_toolsets_member_is_not_the_applications_own_tool():
    use = {"type": "tool_use", "id": "t", "name": "pay", "toolset_name": "browser", "input": {}}
    response = {"type": "message", "content": [use], "stop_reason": "tool_use"}
    assert jsonguard.parse(response, tools=TOOLS).errors[0].kind == "unknown_tool"
    result = jsonguard.parse(response, tools=[*TOOLS, {"type": "browser_toolset_20260801"}])
    assert [call.name for call in result.value] == ["browser.pay"]
    assert result.messages()[0]["content"] == [use]
    assert result.replies(["done"])[0]["content"][0]["toolset_name"] == "browser"


@pytest.mark.parametrize(
    ("generation", "calls"),
    [
        ('<function=pay>{"amount": 5}</function>', [{"amount": 5}]),
        ('{"name": "pay", "arguments": {"amount": "5",}}', [{"amount": 5}]),
        ('{"name": "pay", "arguments": {"amount": 5', None),
        ("I cannot pay.", None),
    ],
)
def test_a_call_that_groq_could_not_read_is_recovered(generation, calls):
    error = {"message": "Failed.", "code": "tool_use_failed", "failed_generation": generation}
    result = jsonguard.parse({"error": error}, tools=TOOLS, text_calls=True)
    assert (result.data if result.ok else None) == calls
    assert jsonguard.parse({"error": error}, tools=TOOLS).ending == "provider_error"


PATCH = {"type": "custom", "name": "patch"}
INPUT = 'C:\new\table \\frac{"a"}\n</parameter> é'


def custom_events(pieces, status="completed"):
    item = {"type": "custom_tool_call", "id": "i", "call_id": "c", "name": "patch"}
    yield {"type": "response.output_item.added", "item": item | {"input": ""}}
    for piece in pieces:
        yield {"type": "response.custom_tool_call_input.delta", "item_id": "i", "delta": piece}
    if status:
        done = item | {"input": "".join(pieces), "status": status}
        yield {"type": "response.output_item.done", "item": done}
    yield {"type": "response.completed", "response": {"output": []}}


def test_a_custom_tools_call_is_like_any_other():
    result = jsonguard.stream(custom_events(INPUT), tools=[PATCH]).result()
    assert (result.status, result.value[0].result.value) == ("valid", {"input": INPUT})
    assert result.messages()[0]["input"] == INPUT
    reply = {"type": "custom_tool_call_output", "call_id": "c", "output": "done"}
    assert result.replies(["done"]) == [reply]
    assert "".join(jsonguard.stream(custom_events(INPUT), tools=[PATCH]).text("*.input")) == INPUT


@pytest.mark.parametrize(
    ("reason", "is_ok"), [("tool_calls", True), ("length", False), ("", False)]
)
def test_a_custom_tools_call_in_chat(reason, is_ok):
    parts = [{"id": "c", "custom": {"name": "patch"}}, *({"custom": {"input": c}} for c in INPUT)]
    chunks = [{"choices": [{"delta": {"tool_calls": [{"index": 0, **one}]}}]} for one in parts]
    chunks.append({"choices": [{"delta": {}, "finish_reason": reason}]})
    tools = [{"type": "custom", "custom": {"name": "patch", "format": {"type": "text"}}}]
    result = jsonguard.stream(iter(chunks), tools=tools).result()
    assert result.tool_calls[0].result.ok == is_ok
    assert result.messages()[0]["tool_calls"][0]["custom"]["input"] == INPUT * is_ok


@pytest.mark.parametrize(
    ("status", "tools"),
    [(None, [PATCH]), ("incomplete", [PATCH, pay]), ("incomplete", [pay]), (None, [pay])],
)
def test_a_cut_custom_call_is_noticed(status, tools):
    assert not jsonguard.stream(custom_events("ls", status), tools=tools).result().ok


def test_a_shell_call_is_one_of_the_calls_if_that_tool_is_offered():
    item = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    response = {"object": "response", "status": "completed", "output": [item]}
    result = jsonguard.parse(response, tools=[{"type": "shell"}])
    assert [(call.name, call.result.value) for call in result.value] == [("shell", item["action"])]
    (output,) = result.replies([OSError("no disk")])[0]["output"]
    assert (output["outcome"]["exit_code"], "no disk" in output["stderr"]) == (1, True)
    left_alone = jsonguard.parse(response, tools=TOOLS)
    assert (left_alone.value, left_alone.messages(), result.messages()) == ([], [item], [item])


def server_use(piece):
    block = {"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}}
    delta = {"type": "input_json_delta", "partial_json": piece}
    return (
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
    )


@pytest.mark.parametrize("tools", [[PATCH], [pay]])
@pytest.mark.parametrize(
    ("start", "more"),
    [
        tuple(custom_events(["print(1); "], None))[:2],
        server_use("print(1); "),
        *(
            ({"type": "response.created"}, {"type": f"response.{topic}.delta", "delta": "ls; "})
            for topic in ("shell_call_command", "code_interpreter_call_code", "mcp_call_arguments")
        ),
    ],
)
def test_any_tools_input_is_watched(start, more, tools):
    events = iter([start, *[more] * 10_000])
    assert jsonguard.stream(events, tools=tools).result().ending == "repetition"
    assert len(list(events)) > 5_000
