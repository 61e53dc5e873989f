"""Each live view, sync and async, and how a stream is closed."""

import asyncio
import copy
import datetime
from typing import Literal

import pytest
from pydantic import BaseModel, field_validator
from support.apis import CHAT
from workloads import tokens

import jsonguard

VALIDATED = []


class Line(BaseModel):
    name: str
    size: Literal["small", "large"] = "small"
    day: datetime.date | None = None

    @field_validator("name")
    @classmethod
    def remember(cls, name):
        VALIDATED.append(name)
        return name


class Order(BaseModel):
    summary: str
    lines: list[Line]


TEXT = (
    '{"summary": "a\\nb \\ud83d\\ude00", '
    '"lines": [{"name": "pen", "size": "large", "day": "2026-01-02"}, {"name": "ink"}]}'
)
PEN, INK = Line(name="pen", size="large", day="2026-01-02"), Line(name="ink")
BAD_ITEM = '{"summary": "", "lines": [{"name": "pen"}, {"name": 1}, {"name": "ink"}]}'


async def arriving(chunks):
    for chunk in chunks:
        yield chunk


@pytest.fixture(params=["sync", "async"])
def watch(request):
    """Runs a view to its end, adding what it yields to `seen`, and returns the stream."""
    VALIDATED.clear()

    def run(chunks, view, seen, schema=None, **options):
        chunks = list(chunks)
        if request.param == "sync":
            with jsonguard.stream(chunks, schema, **options) as answer:
                for item in view(answer):
                    seen.append(item)
            return answer, answer.result()

        async def read():
            async with jsonguard.astream(arriving(chunks), schema, **options) as answer:
                async for item in view(answer):
                    seen.append(item)
            return answer, await answer.result()

        return asyncio.run(read())

    return run


def test_the_live_value_comes_after_each_change(watch):
    seen = []
    watch(['{"a', '": 1', ",", ' "b": "x', "y", '"', "}"], lambda answer: answer, seen)
    assert len(seen) == 4
    assert all(value is seen[0] for value in seen)


def test_partials_are_instances_and_stay_as_they_were(watch):
    seen = []
    _, result = watch(TEXT, lambda answer: answer.partials(), seen, Order)
    assert (seen[0].summary, seen[0].lines) == (None, None)
    lines = [order.lines[0] for order in seen if order.lines]
    assert all(isinstance(line, Line) for line in lines)
    assert list(dict.fromkeys(line.name for line in lines)) == [None, "", "p", "pe", "pen"]
    assert {(line.size, line.day) for line in lines} == {
        (None, None),
        ("large", None),
        ("large", PEN.day),
    }
    assert seen[-1] == result.value == Order(summary="a\nb 😀", lines=[PEN, INK])
    assert VALIDATED == ["pen", "ink"]


def test_plain_partials_cannot_touch_the_result():
    answer = jsonguard.stream(['{"a": [[1], ', '[2], "x', 'y"]}'])
    seen = []
    for snapshot in answer.partials():
        seen.append(copy.deepcopy(snapshot))
        snapshot["a"].clear()
    assert seen[:3] == [{"a": [[1]]}, {"a": [[1], [2], "x"]}, {"a": [[1], [2], "xy"]}]
    assert answer.result().value == {"a": [[1], [2], "xy"]}


def test_items_come_as_they_finish_and_are_validated_once():
    VALIDATED.clear()
    chunks = iter(TEXT)
    items = jsonguard.stream(chunks, Order).items("lines")
    assert next(items) == PEN
    assert next(items) == INK
    assert ("".join(chunks), VALIDATED) == ("]}", ["pen", "ink"])


@pytest.mark.parametrize(
    ("text", "path", "schema", "items"),
    [
        ('[{"l": [1, 2]}, {"l": [3]}]', "*.l", None, [1, 2, 3]),
        ('[{"l": [1, 2]}, {"l": [3]}]', (1, "l"), None, [3]),
        ('See [1]:\n```json\n["2", 3]\n```', (), list[int], [2, 3]),
        ('{"l": "[1, 2]"}', "l", dict[str, list[int]], [1, 2]),
        ('["a"]\n["a"]', (), None, ["a"]),
        (
            '[{"n": "1"}]',
            "",
            {
                "items": {"$ref": "#/$defs/n"},
                "$defs": {
                    "n": {"properties": {"n": {"$ref": "#/$defs/i"}}},
                    "i": {"type": "integer"},
                },
            },
            [{"n": 1}],
        ),
    ],
)
def test_items(watch, text, path, schema, items):
    seen = []
    watch(text, lambda answer: answer.items(path), seen, schema)
    assert seen == items


@pytest.mark.parametrize("schema", [Order, Order.model_json_schema()])
def test_a_bad_item_stops_the_stream(watch, schema):
    seen = []
    with pytest.raises(jsonguard.SchemaError, match=r"lines\.1\.name") as caught:
        watch(BAD_ITEM, lambda answer: answer.items("lines"), seen, schema)
    assert (len(seen), caught.value.result.ending) == (1, "aborted")


@pytest.mark.parametrize("size", [1, 100])
def test_a_bad_item_can_be_skipped(watch, size):
    seen = []
    chunks = [BAD_ITEM[i : i + size] for i in range(0, len(BAD_ITEM), size)]
    answer, result = watch(
        chunks, lambda answer: answer.items("lines", invalid="skip"), seen, Order
    )
    assert seen == result.value.lines == [Line(name="pen"), INK]
    assert [(r.kind, r.path) for r in result.repairs] == [("skipped_item", ("lines", 1))]
    assert [problem.path for problem in answer.skipped] == [("lines", 1, "name")]


def test_text_never_gives_half_a_pair(watch):
    seen = []
    watch(TEXT, lambda answer: answer.text("summary"), seen)
    assert seen == [*"a\nb 😀"]


def test_text_without_quotes():
    assert list(jsonguard.stream(["{a: New York, b: 'x'}"]).text("a")) == ["New York"]


def test_calls_waits_for_arguments_that_may_yet_come():
    def part(index, arguments):
        function = {"name": "f", "arguments": arguments}
        return CHAT.chunk({"tool_calls": [{"index": index, "function": function}]})

    late = [part(0, "{}"), part(1, "{}"), part(0, '{"a": 1}'), CHAT.chunk({}, "tool_calls")]
    calls = jsonguard.stream(late, tools={"f": None}).calls()
    assert [call.result.value for call in calls] == [{"a": 1}, {}]
    with pytest.raises(jsonguard.TruncatedError):
        next(jsonguard.stream([part(0, ""), part(1, "")], tools={"f": None}).calls())


def test_events_tell_of_corrections(watch):
    seen = []
    watch(['{"a": 2}', "</think>", '["\\b', '\\d"]'], lambda answer: answer.events(), seen)
    assert [(e.kind, e.path, e.value) for e in seen if e.kind != "text"] == [
        ("done", ("a",), 2),
        ("done", (), {"a": 2}),
        ("reset", (), None),
        ("reset", (0,), "\\b\\d"),
        ("done", (0,), "\\b\\d"),
        ("done", (), ["\\b\\d"]),
    ]


def test_calls_come_as_they_finish_and_a_cut_one_never(watch):
    calls = [("Line", '{"name": "pen"}'), ("Line", '{"name": 1}'), ("Line", '{"name": "ink"}')]
    chunks = CHAT.events("", "tool_calls", calls[::2])
    assert next(jsonguard.stream(chunks, tools=[Line]).calls()).id == "call0"
    assert len(list(chunks)) > 1
    seen = []
    with pytest.raises(jsonguard.TruncatedError):
        watch(CHAT.events("", "length", calls), lambda answer: answer.calls(), seen, tools=[Line])
    assert [call.result.value.name for call in seen] == ["pen"]


def test_tool_arguments_are_live(watch):
    events = list(
        CHAT.events("Look: {}", "tool_calls", [("f", '{"s": "abcdefgh"}'), ("f", '{"s": "ijk"}')])
    )
    pieces, snapshots = [], []
    watch(events, lambda answer: answer.text("*.s"), pieces, tools={"f": None})
    watch(events, lambda answer: answer.partials(), snapshots, tools={"f": None})
    assert "".join(pieces) == "abcdefghijk"
    assert snapshots[-1] == [{"s": "abcdefgh"}, {"s": "ijk"}]


@pytest.mark.parametrize("view", ["partials", "items", "text", "calls", "events", None])
def test_no_loop_ends_quietly_on_a_cut(watch, view):
    with pytest.raises(jsonguard.TruncatedError):
        watch(tokens(TEXT[:-9]), lambda answer: getattr(answer, view)() if view else answer, [])


def test_a_stream_is_read_once_and_result_reads_the_rest():
    answer = jsonguard.stream(tokens(TEXT))
    next(iter(answer))
    with pytest.raises(ValueError, match="read once"):
        answer.events()
    assert answer.result().status == "valid"


def test_the_wrong_kind_of_source():
    with pytest.raises(TypeError, match=r"use astream\(\)"):
        jsonguard.stream(arriving([]))
    with pytest.raises(TypeError, match=r"use stream\(\)"):
        jsonguard.astream([])
    with pytest.raises(TypeError, match=r"use parse\(\)"):
        jsonguard.stream(CHAT.stored("{}", "stop"))
    with pytest.raises(TypeError, match=r"use stream\(\)"):
        jsonguard.parse(["{", "}"])
    with pytest.raises(TypeError, match="cannot read this dict"):
        jsonguard.stream([{"token": "{"}]).result()


@pytest.fixture
def stalled(server):
    server.play(CHAT.reply(CHAT.events('["a", "b', None), waits=True))
    return server


def test_break_closes(stalled):
    with jsonguard.stream(CHAT.call(CHAT.client(stalled.url), True)) as answer:
        for _ in answer.items():
            break
    assert stalled.saw_hang_up()
    assert (answer.result().status, answer.result().ending) == ("rejected", "aborted")


def test_an_exception_closes(stalled):
    source = CHAT.call(CHAT.client(stalled.url), True)
    with pytest.raises(KeyError), jsonguard.stream(source) as answer:
        {}[next(answer.items())]
    assert stalled.saw_hang_up()


def test_cancellation_closes_and_passes_through(stalled):
    async def main():
        answer = jsonguard.astream(CHAT.call(CHAT.client(stalled.url, True), True))
        items = answer.items()
        await anext(items)
        task = asyncio.ensure_future(anext(items))
        await asyncio.sleep(0.05)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        return await asyncio.to_thread(stalled.saw_hang_up)

    assert asyncio.run(main())


def test_items_never_join_a_draft_to_the_answer():
    seen = []
    text = 'Maybe {"ids": [1, 2]}? No.</think>{"ids": [3]}'
    with pytest.raises(jsonguard.GuardError) as caught:
        seen.extend(jsonguard.stream(list(text)).items("ids"))
    assert (seen, caught.value.result.value) == ([1, 2], {"ids": [3]})
    longer = text.replace("[3]", "[1, 2, 3]")
    assert list(jsonguard.stream(list(longer)).items("ids")) == [1, 2, 3]
