"""What holds for every way into a turn: chunking, the cost of validators, growth and paths."""

import copy
import json
import warnings
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, create_model
from support import strategies
from support.data import CORPUS, rows
from support.work import lines_run
from workloads import RECORDS_SCHEMA, file_write, records, tokens

import jsonguard
from jsonguard.cli.bench import is_compiled

VIEWS = {
    "values": lambda answer: map(copy.deepcopy, answer),
    "partials": lambda answer: answer.partials(),
    "events": lambda answer: answer.events(),
    "text": lambda answer: answer.text("*"),
    "items": lambda answer: answer.items(),
    "skipping": lambda answer: answer.items(invalid="skip"),
}
TEXTS = [
    '[1, "x", 3, 4, 5]',
    '["a", "say "hi" now", 1, "b"]',
    '[1, "x"]</think>[2, "3"]',
    '[1] says:\n```json\n["a", "b"]\n```',
    'Say ["x", 1].\nBetter:\n```json\n["x", 1, 2]\n```',
    '["abcdefghijklmnop", "q"',
    *(case["text"] for case in rows("repairs.jsonl")),
]
SCHEMAS = [None, list[int], list[str], {"items": {"maxLength": 3}, "maxItems": 3}]


def watched(chunks, view, schema=None, **options):
    """What a view yields, and the result."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of paths that this schema does not have
        answer = jsonguard.stream(chunks, schema, **options)
        seen = []
        try:
            for thing in VIEWS[view](answer):
                seen.append(thing)
        except jsonguard.GuardError:
            # Only these views can have yielded what the answer turns out not to hold.
            assert not answer.result().ok or view in ("items", "skipping", "text")
    return seen, answer.result()


@pytest.mark.parametrize("view", VIEWS)
@given(st.sampled_from(TEXTS[:6]) | st.sampled_from(TEXTS), st.sampled_from(SCHEMAS), st.data())
def test_chunking_does_not_show_through_any_view(view, text, schema, data):
    options = {"fail_fast": data.draw(st.booleans())}
    seen, result = watched(list(text), view, schema, **options)
    for chunks in ([text], data.draw(strategies.splits(text))):
        other_seen, other_result = watched(chunks, view, schema, **options)
        assert other_result == result
        if view in ("items", "skipping"):
            assert other_seen == seen
        elif view == "text":
            assert "".join(other_seen) == "".join(seen)
        elif view in ("values", "partials") and result.ok:
            assert other_seen[-1] == seen[-1] == result.value


@pytest.mark.parametrize("view", ["values", "partials", "events", "text"])
@given(st.sampled_from(TEXTS), st.sampled_from(SCHEMAS))
def test_a_view_that_only_looks_leaves_the_verdict_alone(view, text, schema):
    assert watched(tokens(text), view, schema)[1] == jsonguard.parse(text, schema)


def test_a_bad_item_cuts_the_text_where_it_became_certain():
    seen, result = watched(['[1, "x", 3, 4, 5]'], "items", list[int])
    assert (seen, result.text, result.data) == ([1], '[1, "x", 3,', [1, "x", 3])
    seen, result = watched(["[1, -2, 3, 4]"], "items", {"items": {"minimum": 0}})
    assert (seen, result.text) == ([1], "[1, -2,")


def test_items_held_back_by_look_ahead_can_still_be_skipped():
    text = '[{"n":"say "hi" now"},{"n":1},{"n":"c"}]'
    seen, result = watched([text], "skipping", list[dict[str, str]])
    assert seen == result.value == [{"n": 'say "hi" now'}, {"n": "c"}]


def test_a_bad_item_is_skipped_again_when_the_answer_is_written_again():
    text = 'Sure:\n["x", 1]\nWith the last row:\n<answer>["x", 1, 2]</answer>'
    seen, result = watched(list(text), "skipping", list[int])
    assert seen == result.value == [1, 2]


def test_a_citation_is_not_a_bad_first_item():
    assert watched(list('[1] says:\n["a", "b"]'), "items", list[str])[0] == ["a", "b"]


def test_views_end_on_the_candidate_that_the_judge_chose():
    schema, chunks = list[str], list('["draft"]\n\\boxed{["real"]}')
    assert watched(chunks, "values", schema)[0][-1] == ["real"]
    assert watched(chunks, "events", schema)[0][-1] == jsonguard.Event("reset", (), ["real"])


@pytest.mark.parametrize(
    ("text", "most_runs"),
    [
        ('{"name": "a", "size": 1}', 1),
        ("Sure:\n```json\n{'name': 'a', 'size': 1,}\n```", 1),
        ('{"name": "a", "size": 1', 0),
        ('{"size": 1, "name": "a"', 1),
        ('{"name": "a", "size": "1"}', 2),
        ('{"name": "a", "size": "one"}', 2),
    ],
)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_validator_runs_once_or_twice_with_a_coercion(text, most_runs, is_streamed):
    runs = []

    class Box(BaseModel):
        name: Annotated[str, AfterValidator(lambda name: runs.append(name) or name)]
        size: int

    if is_streamed:
        jsonguard.stream(list(text), Box, fail_fast=True).result()
    else:
        jsonguard.parse(text, Box)
    assert len(runs) <= most_runs
    assert runs or most_runs != 1


def test_brackets_inside_a_string_cannot_overflow_fail_fast():
    schema = {"properties": {"tags": {"type": "array"}}}
    for brackets in ("[" * 600 + "]" * 600, "[" * 1100):
        text = json.dumps({"tags": brackets})
        hasty = jsonguard.stream([text], schema, fail_fast=True).result()
        assert hasty.status == jsonguard.parse(text, schema).status


def test_an_error_in_closing_the_source_does_not_lose_the_answer():
    class Source(list):
        def close(self):
            raise ConnectionResetError

    result = jsonguard.stream(Source(['{"a": 1}'])).result()
    assert (result.status, result.ending) == ("valid", "unknown")
    assert isinstance(result.exception, ConnectionResetError)


class Record(BaseModel):
    id: int
    name: str
    tags: list[str]


class Records(BaseModel):
    items: list[Record]


def many_keys(size):
    return json.dumps({f"key{n}": f"v{n * 7}" for n in range(size // 18)})


def streamed(view, *arguments, schema=None, **options):
    return lambda text: list(
        getattr(jsonguard.stream(tokens(text), schema, **options), view)(*arguments)
    )


@pytest.mark.skipif(is_compiled(), reason="compiled lines cannot be counted")
@pytest.mark.parametrize(
    ("document", "work"),
    [
        (records, streamed("__iter__")),
        (records, streamed("partials", schema=Records)),
        (records, streamed("items", "items", schema=Records)),
        (records, streamed("events", schema=RECORDS_SCHEMA, fail_fast=True)),
        (file_write, streamed("text", "content")),
        (many_keys, streamed("partials")),
        (many_keys, streamed("partials", schema=dict[str, str])),
        (records, lambda text: jsonguard.loads(text.replace('"id": 0', '"id": "0"'), Records)),
        (records, lambda text: jsonguard.parse(text.replace("true", "1"), RECORDS_SCHEMA)),
    ],
)
def test_work_grows_in_step_with_size(document, work):
    small, large = document(2_000), document(16_000)
    work(small)  # so that preparing the schema is not counted
    per_character = [lines_run(lambda text=text: work(text)) / len(text) for text in (small, large)]
    assert per_character[1] < 1.25 * per_character[0]


@pytest.mark.parametrize("name", ["chat_tool_calls_two.sse", "messages_cut.sse"])
def test_a_parser_takes_raw_bodies_and_provider_chunks(name):
    body = (CORPUS / "wire" / name).read_bytes()
    events = [json.loads(line[5:]) for line in body.splitlines() if line.startswith(b"data: {")]
    guard = jsonguard.Guard(tools={"get_weather": None} if "tool" in name else None)
    from_bytes, from_events = guard.parser(wire="sse"), guard.parser()
    for start in range(0, len(body), 50):
        from_bytes.feed(body[start : start + 50])
    for event in events:
        from_events.feed(event)
    assert from_events.value == from_bytes.value
    assert from_events.value
    assert from_bytes.close() == from_events.close() == guard.stream(events).result()


@pytest.mark.parametrize(
    ("view", "path", "options", "words"),
    [
        ("items", "item", {"schema": Records}, r"no 'item' there, only \['items'\]"),
        ("items", "rows", {"schema": Records}, "no 'rows' there"),
        ("items", "item", {"schema": Records.model_json_schema()}, "no 'item' there"),
        ("items", "rows", {"schema": RECORDS_SCHEMA}, "no 'rows' there"),
        ("items", (), {"schema": Records}, "has object there"),
        ("text", "items.*.id", {"schema": Records}, "has integer there"),
        ("text", "name", {"tools": [Record]}, "starts with the index of the call"),
        ("text", "*.nmae", {"tools": [Record]}, "no 'nmae' there"),
    ],
)
def test_a_path_that_cannot_exist_gives_a_warning(view, path, options, words):
    with pytest.warns(UserWarning, match=words) as caught:
        getattr(jsonguard.stream([], **options), view)(path)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("view", "path", "options"),
    [
        ("items", "anything", {}),
        ("items", "other", {"schema": create_model("Open", __config__={"extra": "allow"}, a=int)}),
        ("items", "items.*.tags", {"schema": Records}),
        ("text", ("items", 2, "name"), {"schema": Records | None}),
        ("items", "extra", {"schema": Records.model_json_schema()}),
        ("items", "any.0", {"schema": dict[str, list[list[int]]]}),
        ("text", "*", {"schema": tuple[int, str]}),
        ("text", "*.name", {"tools": [Records, Record]}),
    ],
)
def test_a_path_that_may_exist_gives_none(view, path, options, recwarn):
    getattr(jsonguard.stream([], **options), view)(path)
    assert not recwarn
