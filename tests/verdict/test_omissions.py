"""An answer in which `...` or a comment stands for entries is a cut answer."""

import pytest
from support.parsing import assert_rejected, in_any_chunking

import jsonguard
from jsonguard import testing

RGB = {"type": "array", "items": {"type": "integer"}, "maxItems": 3}
ROUTE = {"type": "object", "properties": {"from": {}, "to": {}}}


@pytest.mark.parametrize(
    ("text", "kept", "path"),
    [
        ("[1, 2, ...]", [1, 2], ()),
        ('{"a": [1, 2, …, 9]}', {"a": [1, 2, 9]}, ("a",)),
        ('{"a": 1, ...}', {"a": 1}, ()),
        ("[1,\n // ... 97 more\n 99]", [1, 99], ()),
        ("[1,\n // 97 more\n 99]", [1, 99], ()),
        ("[1,\n # weitere Werte\n 99]", [1, 99], ()),
        ("```json\n[1, 2]\n```\n...and 40 more items.", [1, 2], ()),
        ("[1, 2]\n… und 40 weitere", [1, 2], ()),
        ('{"a": [1]}\n(Output truncated for brevity)', {"a": [1]}, ()),
        ("Here are the first 2 of 50 items:\n```json\n[1, 2]\n```", [1, 2], ()),
        ('Teil 1/2:\n[{"a": 1}]', [{"a": 1}], ()),
        ("[1, 2, /* 3-8 */ 9]", [1, 2, 9], ()),
        ("[1, 2, // 3 bis 8\n 9]", [1, 2, 9], ()),
        ("[1, /* 2–4 */ 5, /* 6–8 */ 9]", [1, 5, 9], ()),
        ('["a", /* i tak dalej */ "z"]', ["a", "z"], ()),
        ('[{"a": 1}, // first\n // ara kayıtlar\n {"a": 9}]', [{"a": 1}, {"a": 9}], ()),
        ("[1, /* 中间省略 */ 99]", [1, 99], ()),
        ('[{"a": 1},\n  // Add the other products here\n]', [{"a": 1}], ()),
        ('[{"a": 1}\n  // 其余商品同上\n]', [{"a": 1}], ()),
        ('{"a": 1,\n  # weitere Felder\n}', {"a": 1}, ()),
        ("[1, 2, /* y así sucesivamente */]", [1, 2], ()),
        ('{"a": [ /* les articles */ ]}', {"a": []}, ("a",)),
    ],
)
def test_an_omission_is_a_cut(text, kept, path):
    result = in_any_chunking(text)
    assert_rejected(result, "cut_off", "leaves out entries")
    assert result.cut_path == path
    salvaged = in_any_chunking(text, partial="values")
    assert (salvaged.status, salvaged.value) == ("partial", kept)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1, // remaining balance\n "b": 2 // other costs\n}',
        '{\n // the total\n "a": 1, // in euros\n}',
        "[1, // one\n 2, // two\n]",
        "[\n // 1-2\n 1, 2,\n // 3-4\n 3, 4]",
        "Here are the first 2 primes:\n[2, 3]\nAsk if you want 10 more.",
        "Only 2 of 50 rows match:\n[7, 9]\nThe others were omitted, as they are empty.",
        'Page 1 of 1:\n{"a": 1.5}\nDecimals are truncated to one place.',
        '[{"a": 1},\n // second\n {"a": 2},\n // third\n {"a": 3}]',
        "From page 3 of 10:\n[7, 9]",
        "[/* x */ 1, /* y */ 2]",
        "[255, /* red */ 128, /* green */ 0]",
        "[5, // 0-10\n 7 // 0-10\n]",
        "[1, // the default\n 2]",
        '{"a": null, // omitted in the text\n "b": 1.5 // truncated to 1 decimal\n}',
        '{"a": 1, // optional, may be omitted\n "b": 2 // 可省略\n}',
        "[1,\n // other sizes\n 2 /* two */]",
    ],
)
def test_a_remark_is_no_omission(text):
    assert in_any_chunking(text).status == "repaired"


@pytest.mark.parametrize(
    ("text", "schema", "is_whole"),
    [
        ("[1, 2, 3, ...]", RGB, True),
        ("[1, 2, ...]", RGB, False),
        ('{"levels": [1, 2, 3, ...]}', RGB, True),
        ('{"levels": [1, 2, 3], ...}', RGB, False),
        ('{"from": 1, ... "to": 2}', ROUTE, True),
        ('{"from": 1, ...}', ROUTE, False),
        ('{"from": [1, ...], "to": 2}', ROUTE, False),
    ],
)
def test_only_the_schema_can_show_that_nothing_is_missing(text, schema, is_whole):
    assert in_any_chunking(text, schema).ok == is_whole


def test_a_call_with_an_omission_does_not_run():
    def delete_orders(ids: list[int]): ...

    response = testing.response(calls=[("delete_orders", '{"ids": [1, 2, ..., 50]}')])
    result = jsonguard.parse(response, tools=[delete_orders], partial="values")
    assert_rejected(result.tool_calls[0].result, "cut_off")


def test_an_omission_is_asked_for_again_and_not_resumed():
    attempts = []

    def ask(attempt):
        attempts.append(attempt)
        return "[1, 2, ..., 4]" if len(attempts) == 1 else "[1, 2, 3, 4]"

    result = jsonguard.Guard(list[int]).retry(ask, resume="prefill")
    assert result.value == [1, 2, 3, 4]
    assert [message["role"] for message in attempts[1].messages] == ["assistant", "user"]


@pytest.mark.parametrize("rest", ['\n...\n{"a": 9}', ", …", "\n// 97 more", "\n// y otros\n"])
@pytest.mark.parametrize("options", [{"multiple": "all"}, {"schema": list[dict[str, int]]}])
def test_a_row_of_records_with_an_omission_is_not_whole(rest, options):
    assert not in_any_chunking('{"a": 1}\n{"a": 2}' + rest, **options).ok


def test_a_label_or_a_last_comma_leaves_no_record_out():
    text = '{"a": 1},\n// the second\n{"a": 2},\n'
    assert in_any_chunking(text, multiple="all").value == [{"a": 1}, {"a": 2}]
