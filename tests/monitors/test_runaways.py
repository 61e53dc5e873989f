import itertools
import json
import random

import pytest
from support.apis import CHAT
from support.parsing import pushed
from workloads import tokens

import jsonguard

WHITESPACE, REPEAT, NUMBER = 512, 4096, 4300


def endless(start, units):
    yield start
    yield from units


def at_random(*units):
    rng = random.Random(1)
    return (rng.choice(units) for _ in itertools.count())


RUNAWAYS = {
    "whitespace before": ("", lambda: at_random(*" \n\t"), WHITESPACE, "rejected", "whitespace"),
    "whitespace inside": (
        '{"a": "x",',
        lambda: at_random(*" \n"),
        WHITESPACE,
        "rejected",
        "whitespace",
    ),
    "whitespace after a quote": (
        '{"a": "x 1"',
        lambda: at_random(" "),
        WHITESPACE,
        "rejected",
        "whitespace",
    ),
    "whitespace after": ('{"a": 1}', lambda: at_random("\n"), WHITESPACE, "valid", "whitespace"),
    "whitespace in a string": (
        '{"a": "',
        lambda: at_random(" ", "\\n", "\\t"),
        REPEAT,
        "rejected",
        "whitespace",
    ),
    "one word": ('{"a": "so ', lambda: at_random("very "), REPEAT, "rejected", "repetition"),
    "one word after": ('{"a": 1} ', lambda: at_random("very "), REPEAT, "repaired", "repetition"),
    "two items": (
        "[",
        lambda: itertools.cycle(['"tic", ', '"toc", ']),
        REPEAT,
        "rejected",
        "repetition",
    ),
    "one digit": ('{"a": 0.', lambda: at_random("3"), REPEAT, "rejected", "repetition"),
    "any digits": ('{"a": 1', lambda: at_random(*"0123456789"), NUMBER, "rejected", "aborted"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_stopped_within_twice_the_limit(name):
    start, units, limit, status, ending = RUNAWAYS[name]
    source = endless(start, units())
    result = jsonguard.stream(source).result()
    assert (result.status, result.ending) == (status, ending)
    assert limit < len(result.text) - len(start) + 2 <= 2 * limit
    assert source.gi_frame is None  # closed
    text = start + "".join(itertools.islice(units(), 3 * limit))
    assert pushed([text]) == pushed(text) == pushed(tokens(text)) == result


@pytest.mark.parametrize("name", RUNAWAYS)
def test_the_server_sees_the_connection_close(server, name):
    start, units, limit, _, ending = RUNAWAYS[name]
    text = start + "".join(itertools.islice(units(), 2 * limit))[: 2 * limit]
    pieces = (text[i : i + 64] for i in range(0, len(text), 64))
    server.play(CHAT.reply((CHAT.chunk({"content": piece}) for piece in pieces), waits=True))
    assert jsonguard.stream(CHAT.call(CHAT.client(server.url), True)).result().ending == ending
    assert server.saw_hang_up()


@pytest.mark.parametrize("offset", range(0, 9000, 701))
@pytest.mark.parametrize("unit", [3, 512])
def test_a_loop_is_caught_wherever_it_starts(offset, unit):
    letters = "".join(random.Random(offset).choices("abcdefgh", k=offset + unit))
    result = pushed(['"', letters[:offset], letters[offset:] * (3 * REPEAT // unit)])
    assert result.ending == "repetition"
    assert len(result.text) - offset - 1 <= 2 * REPEAT


@pytest.mark.parametrize("indent", [None, 2, 4])
def test_honest_repeats_raise_no_alarm(indent):
    code = "\n".join(" " * 4 * depth + f"if x{depth}:" for depth in range(200))
    for value in ({"matrix": [[0] * 20] * 20}, {"code": code}, {"k" + " " * 600: "x" + " " * 2000}):
        assert pushed(tokens(json.dumps(value, indent=indent))).status == "valid"


def test_salvage_ends_where_the_runaway_began():
    assert pushed(['["a", "b", ', '"x", ' * 3000], partial="values").value == ["a", "b"]
    assert pushed(['{"a": "so', " very" * 3000], partial="strings").value == {"a": "so very"}
    assert pushed(['{"a": "so', "\\n " * 3000], partial="strings").value == {"a": "so"}


def test_stored_text_is_only_explained():
    zeros = json.dumps([0] * 9000)
    assert jsonguard.parse(zeros + " " * 9000).status == "valid"
    assert jsonguard.parse(f"```json\n{zeros}\n```").status == "repaired"
    assert jsonguard.parse(zeros[:-1], finish_reason="length").ending == "repetition"


def test_the_guards_can_be_turned_off():
    text = "[" + " " * 9000 + "0, " * 9000 + "0]"
    assert pushed(tokens(text), max_whitespace=None, max_repeat=None).status == "valid"


def test_the_whitespace_limit_is_exact():
    assert pushed("[" + " " * WHITESPACE + "]").ok
    assert not pushed("[" + " " * (WHITESPACE + 1) + "]").ok


@pytest.mark.parametrize(
    ("start", "unit"), [('{"a": "so', " very"), ('{"a": "so', "\\n "), ('{"a": 1,', "\n")]
)
def test_the_result_records_where_the_runaway_began(start, unit):
    result = pushed([start, unit * 9000])
    assert result.text[: result.provenance.runaway_start] == start + (
        unit if "very" in unit else ""
    )
    assert pushed([start]).provenance.runaway_start is None
