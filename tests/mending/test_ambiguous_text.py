"""Brackets and quotes with two readings, and what models write around their answer."""

import json
import random
from collections import Counter

import pytest
from pydantic import BaseModel
from support.documents import (
    BRACKET_DAMAGE,
    SECOND_FAULTS,
    damaged_documents,
    realistic_document,
    schema_of,
    with_second_fault,
)
from support.parsing import assert_same, in_any_chunking, pushed
from support.work import lines_run
from workloads import tokens

import jsonguard
from jsonguard.cli.bench import is_compiled
from jsonguard.options.config import Config
from jsonguard.scan.mended import mend
from jsonguard.scan.scanner import Scanner

USERS = [{"u": {"n": "A"}, "on": True}]
NOTE = schema_of({"text": "", "n": 1})


def assert_reads(text, expected, schema=None, **options):
    """`expected` is the value, or None for a rejection."""
    result = in_any_chunking(text, schema, **options)
    assert result.status == ("rejected" if expected is None else "repaired")
    if expected is not None:
        assert_same(result.data, expected)
    return result


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('[{"u": {"n": "A", "on": true}]', USERS),
        ('[{"u": {"n": "A", "on": true}]', [{"u": {"n": "A", "on": True}}]),
        ('```json\n{"u": {"n": "A", "age": 3}\n```', {"u": {"n": "A"}, "age": 3}),
        ('{"u": {"n": "A", "age": 3}', {"u": {"n": "A"}, "age": 3}),
        ('{"a": {"b": 1}, "c": 2}, "d": 3}', {"a": {"b": 1, "c": 2}, "d": 3}),
        ('{"tags": "a"], "n": 1}', {"tags": ["a"], "n": 1}),
        ('{"tags": "a"], "n": 1}', {"tags": "a", "n": 1}),
    ],
)
def test_the_schema_chooses_between_brackets(text, meant):
    assert_reads(text, meant, schema_of(meant))
    assert_reads(text, None, schema_of(meant), repair="safe")


def test_a_pydantic_model_chooses_too():
    class User(BaseModel):
        n: str

    class Row(BaseModel):
        u: User
        on: bool = False

    result = jsonguard.parse('[{"u": {"n": "A", "on": true}]', list[Row])
    assert result.value == [Row(u=User(n="A"), on=True)]


def test_a_schema_that_fits_both_readings_chooses_neither():
    user = {"properties": {"n": {}, "on": {}}}
    assert_reads(
        '[{"u": {"n": "A", "on": 1}]', None, {"items": {"properties": {"u": user, "on": {}}}}
    )


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('[{"u": {"n": "A", "on": true}]', None),
        ('```json\n{"u": {"n": "A", "age": 3}\n```', None),
        ('{"tags": "a"], "n": 1}', None),
        ("[[8, 0], [{, 2], [5, 9]]", [[8, 0], [2], [5, 9]]),
        ("[[0, 3], [4, ]]]", [[0, 3], [4]]),
        ('[{"u": {"n": "A"}, "on": true}, {"u": {"n": "A", "on": true}]', USERS * 2),
        ('[\n  {\n    "u": {\n      "n": "A",\n    "on": true\n  }\n]', USERS),
        ('{"m": [[1, 2], [3, 4, [5, 6]], "k": 1}', {"m": [[1, 2], [3, 4], [5, 6]], "k": 1}),
        ('[{"a": 1, "b": 2}, "a": 3, "b": 4}]', [{"a": 1, "b": 2}, {"a": 3, "b": 4}]),
        ('{\n "a": [\n  [1, 2,\n  [3, 4]\n ]\n}', {"a": [[1, 2], [3, 4]]}),
        ('[{"a": 1}], {"a": 2}]', [{"a": 1}, {"a": 2}]),
        ('[{"a": [null, "x",},], null,]', [{"a": [None, "x"]}, None]),
        ("[[6, 2], [6, 3], [2, 0]]]", [[6, 2], [6, 3], [2, 0]]),
        ('[[true], {"a": 1}]]', None),
        ('[\n    "a"\n  ]\n]', [["a"]]),
        ('```json\n"a": 1,\n"b": 2\n```', {"a": 1, "b": 2}),
        ('{{{op: "book", at: {court: "2"}}}}', {"op": "book", "at": {"court": "2"}}),
        ('{"tags": "a", "b"], "n": 1}', {"tags": ["a", "b"], "n": 1}),
        ('{"a": [{"b": 1], "c": [{"d": 2]}', {"a": [{"b": 1}], "c": [{"d": 2}]}),
    ],
)
def test_with_no_schema_the_layout_and_the_siblings_choose(text, meant):
    assert_reads(text, meant)


def test_the_reading_that_keeps_every_member_wins():
    text = '{"name": "Order", "buyer": {"home": {"zip": "1"}}, "name": "Bob"}, "paid": true}'
    buyer = {"home": {"zip": "1"}, "name": "Bob"}
    assert_reads(text, {"name": "Order", "buyer": buyer, "paid": True})


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1, "b": 2}, "a": 3}',
        '{"a": "the "x" one", "c": {"d": 1}}, "a": "Bob"}',
    ],
)
def test_no_guess_overwrites_a_member(text):
    assert "overwrite" in assert_reads(text, None).errors[0].message


def test_repairs_and_errors_point_into_the_text_as_it_was_written():
    text = '[{"u": {"n": "A", "on": "maybe"}]'
    schema = schema_of([{"u": {"n": "A"}, "on": ""}])
    [repair] = jsonguard.parse(text, schema).repairs
    assert (repair.kind, repair.path) == ("missing_bracket", (0, "u"))
    assert repair.offset == text.index(', "on"')
    schema["items"]["properties"]["on"]["enum"] = ["yes"]
    [error] = jsonguard.parse(text, schema).errors
    assert (error.path, error.offset) == ((0, "on"), text.index('"maybe"'))


def damaged(count):
    for kind in BRACKET_DAMAGE:
        yield from damaged_documents(kind, random.Random(kind), count, 3)


def test_damaged_brackets_come_back_right_or_are_rejected():
    counts = Counter()
    for text, original in damaged(50):
        for name, schema in (("text", None), ("schema", schema_of(original))):
            result = jsonguard.parse(text, schema)
            counts[name, result.value == original if result.ok else None] += 1
    total = counts.total() / 2
    assert counts["schema", False] == 0
    assert counts["text", False] <= 0.01 * total
    assert counts["schema", True] >= 0.95 * total
    assert counts["text", True] >= 0.83 * total


def test_fail_fast_and_the_views_agree_with_the_stored_verdict():
    for text, original in damaged(8):
        schema = schema_of(original)
        stored = jsonguard.parse(text, schema)
        if stored.ok:
            watched = pushed(tokens(text), schema, fail_fast=True)
            assert watched == stored or watched.ending == "aborted"
            answer = jsonguard.stream(tokens(text), schema)
            assert list(answer.partials())[-1] == stored.value
            assert answer.result() == stored


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ('[{"u": {"n": "A", "on": true}, {"u": {"n": "A"}, "on": true}]', USERS * 2),
        ('[{"u": {"n": "A"}}, "on": true}, {"u": {"n": "A"}, "on": true}]', USERS * 2),
        ('[{"u": {"n": "A"}, "on": true}, "u": {"n": "A"}, "on": true}]', USERS * 2),
        ('[{"u": "n": "A"}, "on": true}]', USERS),
        ('[{"u": {"n": "A"}, "on": true}, "k": 1}]', [{"u": {"n": "A", "on": True}, "k": 1}]),
        ("[[1, 2], [3, 4, [5, 6], [7, 8]]", [[1, 2], [3, 4], [5, 6], [7, 8]]),
        ("[[1, 2], 3, 4], [5, 6]]", [[1, 2], [3, 4], [5, 6]]),
    ],
)
@pytest.mark.parametrize("invalid", ["raise", "skip"])
def test_items_wait_for_the_verdict_once_a_bracket_is_in_doubt(text, meant, invalid):
    text, schema = f'{{"rows": {text}}}', schema_of({"rows": meant})
    answer = jsonguard.stream(list(text), schema)
    assert list(answer.items("rows", invalid=invalid)) == meant
    assert (answer.result(), answer.skipped) == (jsonguard.parse(text, schema), [])


def test_a_slip_before_a_cut_is_mended_and_the_answer_stays_cut():
    text = '[{"n": 1, {"n": 2}, {"n": 3'
    assert in_any_chunking(text).errors[0].kind == "cut_off"
    result = in_any_chunking(text, schema_of([{"n": 1}]), partial="values")
    assert (result.status, result.value) == ("partial", [{"n": 1}, {"n": 2}])


def test_the_live_value_pauses_at_a_misplaced_bracket():
    parser = jsonguard.Parser()
    parser.feed('{"a": [1, 2}, "b": [3, 4]}' + " " * 300)
    assert parser.value == {"a": [1, 2]}
    assert parser.close().value == {"a": [1, 2], "b": [3, 4]}


@pytest.mark.parametrize("words", ["a tv", 'a 27" tv', 'a "big" tv'])
def test_a_quote_does_not_move_a_bracket(words):
    text = f'{{"q": "{words}", "a": [[1, 2, [3, 4]], "n": 1}}'
    meant = {"q": words, "a": [[1, 2], [3, 4]], "n": 1}
    assert_reads(text, meant)
    assert_reads(json.dumps({"inner": text}), {"inner": meant}, schema_of({"inner": meant}))


def test_a_key_that_two_objects_may_have_is_not_placed_by_the_siblings():
    note = {"note": {"type": "string"}}
    schema = {"items": {"properties": {"home": {"properties": {"city": {}, **note}}, **note}}}
    text = '[{"home": {"city": "A", "note": "x"}}, {"home": {"city": "B", "note": "y"}]'
    assert_reads(text, None, schema)


@pytest.mark.parametrize("other", SECOND_FAULTS)
def test_a_second_fault_seldom_changes_how_the_brackets_are_mended(other):
    counts = Counter()
    for kind in BRACKET_DAMAGE:
        for text, original in damaged_documents(kind, random.Random(other + kind), 12, 2):
            alone = jsonguard.parse(text)
            text, meant = with_second_fault(other, text, alone.value or original)
            result = jsonguard.parse(text)
            if result.ok:
                assert_same([result.value, text], [meant, text])
            counts[result.ok] += alone.ok
    assert counts[True] >= 0.9 * counts.total()


def test_items_of_all_values_are_each_given_once():
    answer = jsonguard.stream(['{"a": [1, 2]}\n{"a": 3, 4]}'], multiple="all")
    assert list(answer.items("a")) == [1, 2, 3, 4]


def test_no_start_of_a_document_passes_as_whole():
    rng = random.Random(0)
    for number in range(40):
        original = realistic_document(rng)
        text = json.dumps(original, indent=[None, 0, 2][number % 3])
        for end in [n + 1 for n, character in enumerate(text[:-1]) if character in "]}"]:
            assert not jsonguard.parse(text[:end]).ok
            assert not jsonguard.parse(text[:end], schema_of(original), finish_reason="length").ok
    assert not jsonguard.parse('[{"text": "", "n": 1}', NOTE).ok
    assert not jsonguard.parse("[[\n  2,\n  7\n]").ok


@pytest.mark.parametrize(
    "content",
    [
        'use "mode": "fast", "level": 3 here',
        'He said", "stop" and left',
        's = a + "}" + b',
        'one"two"three"four',
    ],
)
def test_a_string_with_two_plausible_ends_is_rejected(content):
    assert_reads(f'{{"n": 1, "text": "{content}"}}', None, NOTE)


@pytest.mark.parametrize(
    "text",
    [
        '{"text": "say "hi" now", "n": "x"}',
        '{"n": 1, "text": "a", "extra": <x>, "more": "y" z"}',
        '{"text": "say "hi", "n": 1}',
    ],
)
def test_a_string_never_takes_in_a_member_to_fit(text):
    assert_reads(text, None, NOTE | {"required": ["text"]})


@pytest.mark.parametrize(
    "box",
    [
        r'\[ \boxed{\{"a_b": "5%", "c": [1]\}} \]',
        r'$$\boxed{\left\{ "a\_b": "5\%", "c": [1] \right\}}$$',
        r'\boxed{ \text{{"a_b": "5%", "c": [1]}} }',
        r'\boxed{\{\text{"a_b"}: "\text{5%}",\ "c": [1]\}}',
    ],
)
def test_an_answer_in_a_box(box):
    answer = {"a_b": "5%", "c": [1]}
    assert_reads(f"**Final Answer**\n\n{box}", answer)
    assert_reads(f"{json.dumps(answer)}\n\n**Final Answer**\n\n{box}", answer)
    assert_reads(f'{{"a_b": "6%", "c": [1]}}\n\n{box}', answer)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("[1, 2]\n\\boxed{[1, 2]}", [1, 2]),
        ('So $\\boxed{[0, 1)}$ or $\\boxed{[1, 2]}$ it is.\n{"a": 1}', {"a": 1}),
        ('<think>\\boxed{\\{"a": 2\\}}</think>{"a": 1}', {"a": 1}),
        ('```json\n{"a": "\\\\boxed{[1]}"}\n```', {"a": "\\boxed{[1]}"}),
        ('{"a": 1}\n\\boxed{\\{"a": 1', None),
    ],
)
def test_other_boxes(text, meant):
    assert_reads(text, meant)


@pytest.mark.parametrize(
    "template",
    [
        'Format: {"label": "YES" or "NO", "score": 0-100}',
        '```json\n{\n  "label": "YES" | "NO",\n  "score": 0..100\n}\n```',
        '{"label": "YES", "score": 0-100}',
        '{"label": string, "score": number}',
        '{"label": "string", "score": "number"}',
        '{"label": "<your label>", "score": "..."}',
        '{{"label": "{label}", "score": {score}}}',
        'You asked for {"label": "NO", ...}, so here it is.',
    ],
)
def test_a_template_before_the_answer(template):
    text = f'{template}\n\n{{"label": "YES", "score": 80}}'
    assert_reads(text, {"label": "YES", "score": 80})
    # Bare names of types are no value at all, so passing over them takes no guess.
    is_certain = ": string" in template
    assert_reads(text, {"label": "YES", "score": 80} if is_certain else None, repair="safe")
    assert_reads(text[:-2], None, finish_reason="length")


@pytest.mark.parametrize(
    "text",
    [
        '{"label": "NO", "score": 0}\n{"label": "YES", "score": 80}',
        '{"type": "string"}\n{"type": "date"}',
        '{"a": "...", "n": 1}\n{"a": "x", "n": 2}',
        "{'a': 'x, y or z'}\n{'a': 'x'}",
        '{"age": 30-40}\n{"age": 25}',
        '{"a": [1, 2, ...]}\n{"b": 1}',
        '{"a": [1]}\n{"a": [2, 3, ...]}',
        '{"a": [1, ...]}, {"a": [2]}',
    ],
)
def test_a_rival_is_not_taken_for_a_template(text):
    assert_reads(text, None)


def test_an_item_is_not_taken_for_a_template():
    text = '{"days": 1-2}\n{"days": 5}'
    assert_reads(text, None, list[dict[str, int]])
    assert_reads(text, None, multiple="all")


@pytest.mark.parametrize(
    "tail", ['."\n}', ' flat."}', ', "b": "It is flat."}', '."}."}\nThat is it.']
)
def test_a_repeated_tail(tail):
    whole = '{"a": 7, "b": "It is flat."\n}'
    result = assert_reads(whole + tail, json.loads(whole))
    assert result.repairs[0].kind == "repeated_tail"


def test_a_tail_that_says_something_new_is_not_dropped():
    assert_reads('{"a": "It is flat."}\n And sharp."}', None)
    assert_reads('{"a": {"b": 1}}, "b": 1}', {"a": {"b": 1}, "b": 1})


@pytest.mark.parametrize("text", ['{"a": [1]}', 'Here:\n```json\n{a: [1,], "b": True}\n```'])
def test_an_answer_with_no_guess_is_not_read_again(text):
    config = Config.of({"type": "object"}, {})
    scanner = Scanner(config.grammar)
    scanner.feed(text)
    scanner.finish()
    scan = scanner.scan()
    assert mend(scan, False, config) is scan


def test_a_slip_in_a_long_document_is_found():
    rows = [{"u": {"n": str(number)}, "on": True} for number in range(1500)]
    text = json.dumps(rows).replace('"700"}', '"700"')
    assert jsonguard.parse(text).value == rows


def users(size):
    return json.dumps([{"u": {"n": str(number)}, "on": True} for number in range(size // 30)])


@pytest.mark.skipif(is_compiled(), reason="compiled lines cannot be counted")
@pytest.mark.parametrize(
    "document",
    [
        lambda size: users(size).replace('"},', '",'),
        lambda size: users(size).replace('"7"}', '"7"'),
        lambda size: '{"a": [1}\n' * (size // 10),
        lambda size: '\\boxed{{"a": 1} ' * (size // 16),
        lambda size: '{"text": "a "b" c", "n": "x"}\n' * (size // 30),
        lambda size: '{"a": 0-100}\n' * (size // 13) + '{"a": 1}',
    ],
)
def test_work_grows_in_step_with_size(document):
    guard = jsonguard.Guard(NOTE)
    small, large = document(600), document(3_600)
    guard.parse(small)
    work = [lines_run(lambda t=text: guard.parse(t)) / len(text) for text in (small, large)]
    assert work[1] < 1.25 * work[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"a", {"b": 1}]', None),
        ('true,\n{"a": 1}\n]', None),
        ("1,\n[2, 3]\n]", None),
        ('Here:\n"x",\n{"b": 1},\n{"b": 2}\n]', None),
        ('"a", {"b": 1}, 3]', None),
        ('Sure, {"b": 1}, {"b": 2}]', [{"b": 1}, {"b": 2}]),
        ('As of 2024, {"b": 1}', {"b": 1}),
    ],
)
def test_scalars_before_a_lost_opener_are_not_dropped_as_prose(text, expected):
    assert_reads(text, expected)
