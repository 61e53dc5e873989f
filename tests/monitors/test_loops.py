"""Loops with long or changing units, in every place where a model can write one."""

import json
import random
import tracemalloc
from statistics import median
from typing import Annotated

import pydantic
import pytest
import runaways
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli
from support.data import outside
from support.parsing import pushed
from workloads import tokens

import jsonguard
from jsonguard.grammar.source import Transcript

LIMIT = 4096
SENSITIVE = {"max_text_repeat": 1024}
COUNTING = {"max_text_repeat": 1024, "stop_counting": True}


def words(size, seed=0):
    """Text in which no piece recurs."""
    return "".join(random.Random(seed).choices("abcdefghijklmnop ", k=size - 1)) + "."


def shuffled_sentences(size):
    """A loop with no exact unit."""
    sentences = [words(150, seed) for seed in range(3)]
    return "".join(random.Random(1).choices(sentences, k=size // 150))


def chat(delta, reason=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def call(number, arguments, name="f"):
    function = {"name": name, "arguments": arguments}
    return {"index": number, "id": f"c{number}", "function": function}


def calls(arguments):
    return [chat({"tool_calls": [call(n, text)]}) for n, text in enumerate(arguments)]


def stopped(text, schema=None, **options):
    """The result for a text that is stopped as a loop, checked to be the same in tokens."""
    result = pushed([text], schema, **options)
    assert result.ending == "repetition"
    assert len(result.text) < len(text)
    assert pushed(tokens(text), schema, **options) == result
    return result


def passes(value, schema=None, **options):
    return pushed([json.dumps(value)], schema, **options).status == "valid"


PLACES = {
    "string": '{"a": "',
    "key": '{"',
    "prose": "Well, ",
    "prose after a value": '{"a": 1}\nSo ',
    "reasoning": "<think>",
    "program": "```c\n",
    "string after a long key": f'{{"{words(7500, 9)}": "',
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("unit", [20, 700, 3000])
def test_text_is_stopped_just_past_the_limit(place, unit):
    result = stopped(PLACES[place] + words(unit) * (12_000 // unit))
    assert LIMIT < len(result.text) - len(PLACES[place]) - unit <= LIMIT + 64


@pytest.mark.parametrize("unit", [5000, 40_000])
def test_a_unit_of_any_length_is_stopped(unit):
    for text in ('"' + words(unit) * 8, "[" + f'"{words(unit)}", ' * 8):
        result = pushed([text])
        assert result.ending == "repetition"
        assert len(result.text) < 5 * unit + 2 * LIMIT


def test_sentences_in_changing_order_are_stopped():
    assert len(stopped('{"a": "' + shuffled_sentences(20_000)).text) < 2 * LIMIT


def test_brackets_in_a_sentence_do_not_hide_a_loop():
    assert len(stopped("So x is in [0, 1] and \\frac{1}{2} fits. " * 300).text) < 2 * LIMIT


@settings(max_examples=25)
@given(st.integers(0, 3000), st.integers(1, 1500), st.sampled_from([*PLACES.values()][:6]))
def test_any_chunking_trips_at_one_offset(before, unit, place):
    stopped(place + words(before + 1, 1) + words(unit + 1) * (7000 // unit), **COUNTING)


def test_a_stretch_within_the_limit_passes():
    assert passes("x" * (LIMIT + 1))
    assert not passes("x" * (LIMIT + 64))
    assert passes("".join(words(100, seed) * 40 for seed in range(5)))


def test_a_text_may_quote_itself_once():
    assert passes(words(3000) * 2, **SENSITIVE)
    assert passes(words(20_000) * 2)


def test_each_passage_is_compared_only_with_itself():
    draft = words(1500)
    assert passes({"a": draft, "b": draft, "c": draft, "d": draft}, **SENSITIVE)
    text = f'<think>{draft * 2}</think>So {draft * 2}\n{{"a": "{draft * 2}"}}'
    assert pushed([text], **SENSITIVE).ok


def test_source_files_and_edits_raise_no_alarm():
    files = runaways.source_files(step=25)
    assert len(files) > 10
    assert runaways.alarms(files, {}) == runaways.alarms(files, SENSITIVE) == 0
    for file in files[::3]:
        old = json.loads(file)["content"][:20_000]
        assert passes({"old": old, "new": old.replace("e", "E", 1)}, **SENSITIVE)


def test_the_text_limit_follows_max_repeat_unless_given():
    loop = words(600) * 12
    assert not passes(loop)
    assert passes(loop, max_text_repeat=None)
    assert passes(loop, max_repeat=None)
    assert passes(loop, max_repeat=8000)
    assert not passes(loop, max_repeat=None, max_text_repeat=LIMIT)
    assert not passes("very " * 2000, max_text_repeat=None)


@pytest.mark.parametrize("limit", [2, 7, 100])
def test_small_limits_work(limit):
    for start in ('"', "["):
        assert len(stopped(start + "1," * 500, max_repeat=limit).text) <= 2 * limit + 20


def test_counting_is_stopped_only_on_request():
    steps = "".join(f"Step {n} gives {n**3}. " for n in range(600))
    assert passes(steps, **SENSITIVE)
    result = stopped(json.dumps({"a": f"Go. {steps}"}), partial="strings", **COUNTING)
    assert len(result.text) < 2 * 1024
    assert result.value["a"].startswith("Go. Step 0 gives 0")
    assert "Step 1" not in result.value["a"]
    assert passes([{"step": n} for n in range(2000)], **COUNTING)


LABELS = {
    "plain": "\n{}. ",
    "bracket": "\n  ({}) ",
    "bold": "\n\n**Step {}:** ",
    "heading": "\n### Schritt {} - ",
    "twice": "\n{0}. Case {0}: ",
    "inline": " {}. ",
    "Chinese": "\n第{}步：",
    "Russian": "\nШаг {}) ",
}
STEPS = ["Fill the small jug.", "Pour it into the large one.", "Empty the large jug."]


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize("in_string", [False, True])
def test_a_loop_that_counts_its_steps_is_stopped(label, in_string):
    text = "So:" + "".join(LABELS[label].format(n + 1) + STEPS[n % 3] for n in range(400))
    text = json.dumps({"a": text}, ensure_ascii=False) if in_string else text
    assert len(stopped(text).text) < LIMIT + 1000


def test_steps_may_be_counted_in_letters():
    labels = [
        first + second for first in "abcdefghijklm" for second in "abcdefghijklmnopqrstuvwxyz"
    ]
    stopped("".join(f"\n{label}. {STEPS[n % 3]}" for n, label in enumerate(labels)))


@pytest.mark.parametrize(
    "line",
    [
        "{0}. Add {1} to the total.\n",
        "{0}\tneutral\tno comment\n",
        "{0},pending,none\n",
        "INSERT INTO t VALUES ({0}, 'x');\n",
        "12:{0:02}:00 heartbeat received\n",
        "{1}. Unchanged since the last review.\n",
    ],
)
def test_other_numbers_make_a_line_new(line):
    assert passes("".join(line.format(n, n * 7) for n in range(600)))


@pytest.mark.parametrize(
    ("escape", "ending"),
    [
        ("\\b", "repetition"),
        ("\\u0000", "repetition"),
        ("\\u00A0", "repetition"),
        ("\u200b", "repetition"),
        ("\\t", "whitespace"),
    ],
)
@pytest.mark.parametrize("before", [0, 333, 5000])
def test_one_control_character_over_and_over_is_stopped_early(escape, ending, before):
    start = f'{{"a": "{words(before + 1)}'
    text = start + escape * 1500
    result = pushed([text], partial="strings")
    assert (result.ending, result.value) == (ending, {"a": words(before + 1)})
    assert len(result.text) - len(start) <= 1024
    assert pushed(tokens(text), partial="strings") == result
    assert passes(json.loads(f'"{words(before + 1)}{escape * 100}."'))


@pytest.mark.parametrize("indent", [2, 4, 8, "\t"])
def test_indentation_counts_towards_no_limit(indent):
    deep = 0
    for _ in range(150):
        deep = {"a": deep}
    for value in ({"grid": [[0] * 30] * 30}, [[[[[0] * 3000]]]], deep):
        assert pushed([json.dumps(value, indent=indent)]).status == "valid"
    assert pushed([json.dumps([[[1]]], indent=indent)], max_whitespace=2).ok
    assert passes(json.dumps([[[0] * 1500]], indent=indent))
    stopped(json.dumps([[[0] * 9000]], indent=indent))
    assert not passes(json.dumps([[[0] * 9000]], indent=indent))


def test_salvage_keeps_the_unit_once():
    unit = words(900)
    result = stopped(f'{{"a": "Go:{unit * 9}', partial="strings")
    assert result.value == {"a": f"Go:{unit}"}


RECORD = {"name": words(520), "tags": [0] * 10}


@pytest.mark.parametrize(
    "record", [RECORD, {"rows": [[0] * 300, [1] * 300]}], ids=["text", "zeros"]
)
def test_a_long_record_over_and_over_is_stopped(record):
    result = stopped(json.dumps(["first", *[record] * 30]), partial="values")
    assert LIMIT < len(result.text) <= 2 * LIMIT
    assert result.value[0] == "first"
    assert len(result.value) <= 2


def test_three_equal_items_pass_at_any_length():
    assert passes([words(5000)] * 3)


def array_of(items=True, **bounds):
    return {"type": "array", "items": items, **bounds}


def test_an_array_with_room_is_not_stopped():
    class Labels(pydantic.BaseModel):
        labels: Annotated[list[str], pydantic.Field(max_length=3000)] | None

    assert passes({"labels": ["neutral"] * 3000}, Labels)
    assert passes([RECORD] * 150, array_of(maxItems=150))
    assert passes([[0] * 5] * 2000, array_of(array_of(), maxItems=2000))
    assert passes([[0] * 9000], array_of(array_of(maxItems=9000)))
    cut = jsonguard.parse("[" + "0, " * 3000, array_of(maxItems=9000), finish_reason="length")
    assert cut.ending == "token_limit"


@pytest.mark.parametrize(
    ("text", "schema"),
    [
        ("[" + '"neutral", ' * 3000, array_of(maxItems=1000)),
        ('["' + "very " * 3000, array_of(maxItems=9000)),
        ("[[" + "0, " * 5000, array_of(array_of(), maxItems=9000)),
        ("[" + "[0, 0], " * 3000, array_of(array_of(maxItems=9000))),
        ("[0, /*" + "very " * 5000, array_of(maxItems=9000)),
    ],
    ids=["past the bound", "in an item", "in an inner array", "in an outer array", "no new item"],
)
def test_a_bound_excuses_only_the_items_of_its_own_array(text, schema):
    stopped(text, schema, max_text_repeat=None)


def test_stored_text_is_explained_by_the_same_rules():
    steps = "".join(f"It gives {n} here, " for n in range(900))
    for value in (shuffled_sentences(9000), words(5000) * 4, [RECORD] * 20, steps):
        text = json.dumps({"a": value})
        options = {"stop_counting": value is steps}
        assert jsonguard.parse(text, **options).status == "valid"
        assert jsonguard.parse(text[:-9], finish_reason="length", **options).ending == "repetition"
    assert jsonguard.parse(f'"{steps}', finish_reason="length").ending == "token_limit"


@pytest.mark.parametrize(
    ("field", "ending"), [("reasoning_content", "repetition"), ("refusal", "refusal")]
)
def test_text_beside_the_answer_is_stopped(field, ending):
    text = shuffled_sentences(20_000)
    parser = jsonguard.Parser()
    for piece in tokens(text):
        parser.feed(chat({field: piece}))
    assert parser.stopped
    result = parser.close()
    assert (result.status, result.ending) == ("rejected", ending)
    assert pushed([chat({field: text})]) == result


def test_stored_reasoning_only_explains_a_cut():
    def ending(content, reason):
        message = {"content": content, "reasoning_content": "Wait. " * 2000}
        return jsonguard.parse({"choices": [{"message": message, "finish_reason": reason}]}).ending

    assert ending("", "length") == "repetition"
    assert ending("[1", "length") == "token_limit"
    assert ending("[1]", "stop") == "stop"


def test_long_reasoning_is_neither_counted_nor_all_kept():
    parser, rng = jsonguard.Parser(max_chars=100), random.Random(1)
    tracemalloc.start()
    for _ in range(100):
        parser.feed(chat({"reasoning_content": rng.randbytes(40_000).hex()}))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    parser.feed(chat({"content": "[1]"}, "stop"))
    assert parser.close().status == "valid"
    assert held < 3_000_000


@pytest.mark.parametrize("cities", [["Oslo"], ["Oslo", "Oslo", "Rome"]])
def test_the_same_calls_again_and_again_are_stopped(cities):
    arguments = [json.dumps({"city": city}) for city in ["Bern", *cities * 1000]]
    result = pushed(calls(arguments), tools={"f": True})
    assert (result.status, result.ending) == ("rejected", "repetition")
    assert len(result.tool_calls) < 500
    fit_to_run = [one.result.value["city"] for one in result.tool_calls if one.result.ok]
    assert fit_to_run == ["Bern", *cities][: len(fit_to_run)]
    assert set(fit_to_run) == {"Bern", *cities}
    assert "repeats an earlier call" in result.tool_calls[-1].result.errors[0].message


def test_honest_calls_pass():
    def status(arguments, **options):
        return pushed(calls(arguments), finish_reason="stop", tools={"f": True}, **options).status

    assert status(['{"sides": 6}'] * 3) == "valid"
    assert status([f'{{"id": {n}}}' for n in range(1000)]) == "valid"
    assert status([json.dumps({"text": words(9000)})] * 3 + ["{}"]) == "valid"
    assert status(['{"sides": 6}'] * 1000, max_repeat=None) == "valid"


@pytest.mark.parametrize(("reason", "ending"), [("tool_calls", "stop"), ("length", "repetition")])
def test_stored_calls_only_explain_a_cut(reason, ending):
    message = {"tool_calls": [call(n, '{"city": "Oslo"}') for n in range(600)]}
    response = {"choices": [{"message": message, "finish_reason": reason}]}
    result = jsonguard.parse(response, tools={"f": True})
    assert (result.ending, result.ok) == (ending, False)


@pytest.mark.parametrize(
    "text", [lambda size: f'"{words(size)}', lambda size: "[" + f'"{words(size // 2)}", ' * 2]
)
def test_the_text_that_is_searched_grows_in_step_with_the_answer(text, monkeypatch):
    if not hasattr(Transcript.between, "__code__"):
        pytest.skip("a compiled method cannot be replaced")
    between, sizes = Transcript.between, []

    def counted(*arguments):
        piece = between(*arguments)
        sizes.append(len(piece))
        return piece

    monkeypatch.setattr(Transcript, "between", counted)
    assert pushed([text(600_000)]).ending == "unknown"
    assert 0 < sum(sizes) < 10 * 600_000


@pytest.mark.parametrize(
    ("part", "options", "least_share", "most_alarms"),
    [
        ("recent", {}, 0.75, 0),
        ("older", {}, 0.6, 0),
        ("older", SENSITIVE, 0.6, 0),
        ("older", COUNTING, 0.8, 0.05),
    ],
)
def test_the_loops_of_large_models(part, options, least_share, most_alarms):
    loops, honest = runaways.case_sets(outside("outputs"))[part]
    delays = runaways.delays(loops, options)
    assert len(delays) >= least_share * len(loops)
    assert options != SENSITIVE or median(delays) <= 1800
    assert runaways.alarms([case["text"] for case in honest], options) <= most_alarms * len(honest)


def test_the_command_line_takes_the_limits():
    def ending(*flags):
        text = '"' + "".join(f"It gives {n} here, " for n in range(300))
        done = cli.run("repair", "--report", "--finish-reason", "length", *flags, stdin=text)
        return json.loads(done.stdout)["ending"]

    assert ending("--max-text-repeat", 1024, "--stop-counting") == "repetition"
    assert ending("--max-text-repeat", "none", "--stop-counting") == "token_limit"


def test_finished_calls_are_not_a_whole_list_after_a_loop_in_reasoning():
    chunks = [*calls(['{"a": 1}', '{"a": 2}']), chat({"reasoning_content": "Wait. " * 2000})]
    result = pushed(chunks, tools={"f": True})
    assert (result.ending, result.errors[0].kind) == ("repetition", "cut_off")
    assert result.tool_calls[0].result.ok
