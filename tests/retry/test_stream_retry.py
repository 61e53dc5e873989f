"""Views that run across attempts, and what a retried call may return."""

import asyncio
import json
from itertools import repeat

import pytest
from pydantic import BaseModel
from support.models import chat, goes_on, limited, overlapping, scripted, starts_again

import jsonguard
from jsonguard import testing


class Bird(BaseModel):
    id: int
    name: str


BIRDS = [Bird(id=n * 125, name=name) for n, name in enumerate(["red kite", "wren", "wren", "tit"])]
WHOLE = json.dumps([bird.model_dump() for bird in BIRDS])
GUARD, PLAIN = jsonguard.Guard(list[Bird]), jsonguard.Guard()
EACH_WAY = pytest.mark.parametrize(
    ("resume", "reply", "size"),
    [
        (None, None, 5),
        ("prefill", goes_on, 3),
        ("prefill", starts_again, None),
        ("ask", overlapping(45), 7),
    ],
)


def replayed(events):
    """The strings and finished values that a client would be showing after these events."""
    shown = {}
    for event in events:
        if event.kind == "reset":
            shown.clear()
        elif event.kind == "text":
            shown["text", event.path] = shown.get(("text", event.path), "") + event.value
        else:
            assert event.path not in shown
            shown[event.path] = event.value
    return shown


@EACH_WAY
def test_each_item_comes_once(resume, reply, size):
    for cut in range(len(WHOLE)):
        answer = GUARD.stream_retry(limited(WHOLE, [cut], reply, size), resume=resume)
        assert list(answer.items()) == answer.result().value == BIRDS


@EACH_WAY
def test_each_character_comes_once(resume, reply, size):
    story = 'Once upon a time,\na fox said "good day" to a crow, and the crow let its cheese fall.'
    whole = json.dumps({"story": story, "moral": "none"})
    for cut in range(0, len(whole), 2):
        answer = PLAIN.stream_retry(limited(whole, [cut], reply, size), resume=resume)
        assert "".join(answer.text("story")) == story


@EACH_WAY
def test_events_add_up_to_the_answer(resume, reply, size):
    expected = replayed(jsonguard.stream(WHOLE).events())
    for cut in range(3, len(WHOLE) - 3, 2):
        answer = PLAIN.stream_retry(limited(WHOLE, [cut], reply, size), resume=resume)
        events = list(answer.events())
        assert replayed(events) == expected
        afresh = not any(repair.kind == "resumed" for repair in answer.result().repairs)
        assert sum(event.kind == "reset" for event in events) == afresh


def test_the_prose_before_a_seam_is_not_given_again():
    call = limited(f"Here it is:\n{WHOLE}", [70], size=4)
    events = list(PLAIN.stream_retry(call, resume="prefill").events(turn=True))
    assert "".join(one.value for one in events if one.kind == "prose").strip() == "Here it is:"
    assert [one.value for one in events if one.kind == "done"][-1] == json.loads(WHOLE)


@pytest.mark.parametrize("view", ["__iter__", "partials"])
def test_snapshots_end_on_the_answer(view):
    answer = PLAIN.stream_retry(limited(WHOLE, repeat(50), size=4), attempts=9, resume="prefill")
    assert list(getattr(answer, view)())[-1] == json.loads(WHOLE)


def test_an_item_that_was_yielded_is_kept_so_the_model_cannot_change_it():
    cut = '[{"name": "kite", "age": 3}, {"name": "wren", "age": 3}, {"na'
    call = scripted((cut, "length"), ('"name": "tit", "age": 9}]', "stop"), size=3)
    ages = [item["age"] for item in PLAIN.stream_retry(call, resume="prefill").items()]
    assert (ages, call.attempts[1].prefix) == ([3, 3, 9], cut.removesuffix('"na'))


@pytest.mark.parametrize("second", ["[1, 7, 3, 4]", "[1]"])
def test_items_that_a_new_start_contradicts_end_in_an_error(second):
    seen = []
    answer = PLAIN.stream_retry(scripted(("[1, 2, 3", "length"), (second, "stop"), size=1))
    with pytest.raises(jsonguard.GuardError, match="cannot take back") as caught:
        seen.extend(answer.items())
    assert (seen, caught.value.result.value) == ([1, 2], json.loads(second))


def test_a_reply_that_is_not_joined_is_not_shown():
    call = scripted(("[1, 2, 3", "length"), ("[8, 9]", "stop"), ("[1, 2, 3]", "stop"), size=1)
    assert list(PLAIN.stream_retry(call, resume="ask").items()) == [1, 2, 3]


def test_a_call_that_is_made_again_is_yielded_once():
    def call(attempt):
        last, reason = ('{"n', "length") if attempt.number == 1 else ('{"n": 2}', "stop")
        return iter(testing.chunks("", reason, calls=[("f", '{"n": 1}'), ("f", last)]))

    calls = jsonguard.Guard(tools={"f": None}).stream_retry(call).calls()
    assert [one.result.value for one in calls] == [{"n": 1}, {"n": 2}]


def test_a_skipped_item_is_listed_once():
    call = limited('[1, "x", 3, 4, 5, 6]', [15], size=2)
    answer = jsonguard.Guard(list[int]).stream_retry(call, resume="prefill")
    assert (list(answer.items(invalid="skip")), len(answer.skipped)) == ([1, 3, 4, 5, 6], 1)


def test_a_loop_raises_when_the_attempts_run_out():
    with pytest.raises(jsonguard.TruncatedError):
        list(GUARD.stream_retry(limited(WHOLE, repeat(40), size=4), attempts=2).items())


def test_leaving_early_closes_the_source_and_asks_no_more():
    source = (chunk for chunk in testing.chunks(WHOLE))
    with GUARD.stream_retry(lambda _: source, resume="ask") as answer:
        assert next(answer.items()) == BIRDS[0]
    assert (answer.result().ending, answer.result().attempts) == ("aborted", ())
    assert next(source, None) is None


def test_async_items_run_across_seams():
    call = limited(WHOLE, repeat(50), size=4)

    async def chunks(attempt):
        for chunk in call(attempt):
            yield chunk

    async def read():
        async with GUARD.astream_retry(chunks, attempts=9, resume="prefill") as answer:
            return [bird async for bird in answer.items()], await answer.result()

    birds, result = asyncio.run(read())
    assert birds == result.value == BIRDS
    assert len(result.attempts) >= 2


@pytest.mark.parametrize("resume", [None, "prefill"])
@pytest.mark.parametrize(
    ("outer", "judge"),
    [
        (GUARD, GUARD.stream),
        (GUARD, PLAIN.stream),
        (PLAIN, GUARD.stream),
        (GUARD, lambda source: GUARD.stream(source).result()),
        (GUARD, lambda source: PLAIN.stream(source).result()),
        (PLAIN, lambda source: GUARD.stream(source).result()),
    ],
)
def test_a_call_may_return_a_stream_or_a_result(outer, judge, resume):
    call = limited(WHOLE, [70], size=4)
    result = outer.retry(lambda attempt: judge(call(attempt)), resume=resume)
    assert (result.value, len(result.attempts)) == (BIRDS, 1)
    assert result.status == ("repaired" if resume else "valid")


def test_a_call_may_return_a_stream_that_it_has_read():
    def call(attempt):
        with GUARD.stream(chat(WHOLE, "stop", 4)) as answer:
            assert list(answer.items()) == BIRDS
        return answer

    assert GUARD.retry(call).value == BIRDS


def test_a_result_is_checked_against_the_retrying_guards_schema():
    result = GUARD.retry(lambda _: jsonguard.parse('[{"id": "x"}]'), attempts=1)
    assert result.errors[0].kind == "schema"


def pay(amount: int): ...


def paying(*turns):
    """A call whose turns make payments of these amounts. None is one that the token limit cuts."""

    def call(attempt):
        call.told.append([one["content"] for one in attempt.messages if one["role"] == "tool"])
        amounts = turns[attempt.number - 1]
        calls = [("pay", '{"am' if n is None else json.dumps({"amount": n})) for n in amounts]
        return iter(testing.chunks("", "length" if None in amounts else "stop", calls=calls))

    call.told = []
    return call


def payments(answer, view):
    if view == "calls":
        return (call.result.data["amount"] for call in answer.calls())
    events = answer.events(turn=True)
    return (event.value.result.data["amount"] for event in events if event.kind == "call")


VIEWS_OF_CALLS = pytest.mark.parametrize("view", ["calls", "events"])


@VIEWS_OF_CALLS
@pytest.mark.parametrize(
    ("turns", "paid"),
    [
        ([[1, "x"], [1, 2]], [1, 2]),
        ([[1, "x"], [2]], [1, 2]),
        ([[1, "x"], [2, 1]], [1, 2]),
        ([["x", 1, 3], [2, 3]], [1, 2, 3]),
        ([[1, "x"], ["y"], [2]], [1, 2]),
        ([[1, "x", "y"], [1, 2, None], [3]], [1, 2, 3]),
    ],
)
def test_a_call_that_was_yielded_is_reported_as_run_and_stays_in_the_verdict(turns, paid, view):
    call = paying(*turns)
    answer = jsonguard.Guard(tools=[pay]).stream_retry(call)
    assert list(payments(answer, view)) == paid
    result = answer.result()
    assert [one.result.data["amount"] for one in result.tool_calls] == paid
    assert len(result.replies(paid)) == len(paid)
    for told in call.told[1:]:
        assert "has been run" in told[0] or "has been run" in told[1]
    assert sum("has been run" in words for words in call.told[-1]) == (2 if None in turns[1] else 1)


@VIEWS_OF_CALLS
@pytest.mark.parametrize("turns", [[[1, None], [5, 2]], [[1, None], [2]], [[1, "x"], [5, 2]]])
def test_a_call_that_may_be_an_earlier_one_in_other_words_is_not_yielded(turns, view):
    paid = []
    with pytest.raises(jsonguard.GuardError, match="cannot take back"):
        paid.extend(payments(jsonguard.Guard(tools=[pay]).stream_retry(paying(*turns)), view))
    assert paid == [1]


def test_a_call_that_no_loop_was_given_is_reported_as_not_run():
    call = paying([1, "x"], [1, 2])
    assert jsonguard.Guard(tools=[pay]).retry(call).ok
    assert ["was not run" in words for words in call.told[1]] == [True, True]


def test_an_attempt_that_differs_does_not_spoil_a_later_one_that_agrees():
    call = scripted(("[1, 2, 3", "length"), ("[7, 8", "length"), ("[1, 2, 3]", "stop"), size=1)
    assert list(PLAIN.stream_retry(call).items()) == [1, 2, 3]


def test_a_stored_attempt_is_shown_only_if_it_is_kept():
    call = scripted(("[1, 2, 3", "length"), ("[7, 8]", "stop"))
    assert list(PLAIN.stream_retry(call).items()) == [7, 8]


def test_each_part_gives_its_own_reasoning():
    call = limited(WHOLE, repeat(40), size=4)

    def thinking(attempt):
        yield {"choices": [{"index": 0, "delta": {"reasoning_content": f"Part {attempt.number}."}}]}
        yield from call(attempt)

    answer = PLAIN.stream_retry(thinking, attempts=9, resume="prefill")
    thoughts = [event.value for event in answer.events(turn=True) if event.kind == "reasoning"]
    assert thoughts == [f"Part {n + 1}." for n in range(len(answer.result().attempts) + 1)]
    assert answer.result().reasoning == thoughts[-1]
