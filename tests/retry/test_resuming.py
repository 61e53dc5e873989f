"""Finishing a cut answer. Whatever the model replies, the value is right or is asked for again."""

import json
from itertools import cycle, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import models, strategies
from support.models import chat, goes_on, limited, overlapping, scripted, starts_again, wrapped
from support.parsing import assert_same

import jsonguard
from jsonguard.options.config import Config
from jsonguard.retry import joining, resuming, seam
from jsonguard.retry.seam import SeamFinder

GUARD = jsonguard.Guard()
BOTH_WAYS = pytest.mark.parametrize("resume", ["prefill", "ask"])
BIRDS = json.dumps([{"id": n * 125, "name": f"bird number {n}"} for n in range(12)])
DOCUMENTS = {
    "records": '{"items": [{"id": 12, "name": "red kite"}, {"id": 1250, "ok": true}], "sum": 1262}',
    "equal numbers": json.dumps([1] * 18),
    "equal records": json.dumps([{"a": 1, "b": "x y"}] * 4),
    "indented": json.dumps([[0, 0], [0, 0], [0, 1], [0, 0]], indent=1),
    "nested": '[[[1,2],[1,2]],[[1,2],[1,2]],[[],[[]]],{"a":{"a":{"a":1}}}]',
    "prose": json.dumps({"t": 'The fox said "no",\nand left  for C:\\tmp with é, 😀 and [1, 2].'}),
    "equal words": json.dumps({"song": "la " * 20 + "end"}),
    "no spaces": json.dumps(
        ["".join(chr(0x4E00 + n * n % 41) for n in range(60))], ensure_ascii=False
    ),
    "markdown": json.dumps(
        {"md": 'So:\n```json\n{"a": 1}\n```\nSure, here is the rest: all of it'}
    ),
}
EACH_DOCUMENT = pytest.mark.parametrize("whole", DOCUMENTS.values(), ids=list(DOCUMENTS))
CLOSING = [
    models.closes,
    models.starts_again_and_closes,
    *map(models.overlapping_and_closing, (3, 9, 45)),
]
FINISHING = [
    goes_on,
    starts_again,
    models.starts_again_indented,
    *map(overlapping, (1, 2, 3, 5, 8, 13, 21, 40)),
]


def seams(result):
    return [repair for repair in result.repairs if repair.kind == "resumed"]


@BOTH_WAYS
@EACH_DOCUMENT
def test_no_cut_and_no_reply_gives_a_wrong_value(whole, resume):
    """Neighbouring cuts share a seam, so the replies are dealt out among them."""
    plain = [*FINISHING, *CLOSING]
    replies = cycle(plain)
    with_preamble = cycle(wrapped(one, *around) for one in plain for around in models.PREAMBLES)
    for cut in range(len(whole)):
        for source in (replies, replies, with_preamble):
            result = GUARD.retry(limited(whole, [cut], next(source)), resume=resume)
            assert_same(result.unwrap(), json.loads(whole))


@EACH_DOCUMENT
@pytest.mark.parametrize(
    ("resume", "reply"),
    [
        ("prefill", goes_on),
        ("prefill", starts_again),
        ("ask", starts_again),
        ("ask", overlapping(40)),
    ],
    ids=["prefill", "echo", "restart", "overlap"],
)
def test_these_replies_join_at_every_cut(whole, resume, reply):
    # When asked, a reply that has only closing marks to add is not believed.
    end = len(whole if resume == "prefill" else whole.rstrip('".]}\n '))
    for cut in range(10, end):
        result = GUARD.retry(limited(whole, [cut], reply), attempts=2, resume=resume)
        assert len(seams(result)) == 1, cut
        assert_same(result.value, json.loads(whole))


@st.composite
def documents(draw):
    members = draw(st.lists(strategies.values, min_size=1, max_size=3)) * draw(st.integers(1, 3))
    return draw(strategies.texts(st.just(members)))


any_reply = st.builds(
    lambda reply, around: wrapped(reply, *around),
    st.sampled_from(FINISHING + CLOSING)
    | st.integers(1, 80).map(overlapping)
    | st.integers(2, 80).map(models.overlapping_and_closing),
    st.just(("", "")) | st.sampled_from(models.PREAMBLES),
)


@settings(max_examples=40)
@given(documents(), any_reply, st.sampled_from(["prefill", "ask"]), st.data())
def test_any_document_cut_several_times(whole, reply, resume, data):
    limits = data.draw(st.lists(st.integers(1, len(whole)), min_size=1, max_size=3))
    size = data.draw(st.sampled_from([None, 1, 7]))
    answer = GUARD.stream_retry(limited(whole, limits, reply, size), attempts=5, resume=resume)
    assert_same(list(answer.items()), json.loads(whole))
    assert_same(answer.result().value, json.loads(whole))


@settings(max_examples=40)
@given(documents(), any_reply, st.booleans(), st.data())
def test_the_start_of_a_reply_is_judged_as_the_whole_is(whole, reply, is_prefill, data):
    cut = data.draw(st.integers(1, len(whole) - 1))
    if found := SeamFinder(whole[:cut], Config(), is_prefill).find():
        text = reply(whole, found.kept)
        early = {joining.join(found, text[:end], is_whole=False) for end in range(0, len(text), 3)}
        assert early <= {joining.NoJoin.TOO_SHORT, joining.join(found, text)}


@pytest.mark.parametrize("whole", [BIRDS, json.dumps([0] * 150), json.dumps(["a b c d " * 50])])
@pytest.mark.parametrize("size", [None, 3])
def test_an_answer_many_times_the_limit(whole, size):
    result = GUARD.retry(limited(whole, repeat(60), size=size), attempts=20, resume="prefill")
    assert (result.text, result.status) == (whole, "repaired")
    assert len(seams(result)) == len(result.attempts) > 5


@pytest.mark.parametrize(
    ("cut", "kept"),
    [
        ('{"count": 3, "total": 12', '{"count": 3,'),
        ('{"count": 3, "tot', '{"count": 3,'),
        ("[false, tr", "[false,"),
        ('["' + "many words go here, " * 3 + "caf\\u00", '["' + ("many words go here, " * 3)[:-1]),
        ('Here:\n```json\n["robin", "spar', 'Here:\n```json\n["robin",'),
        ("I could write [1, 2", ""),
        ("<think>[1, 2", ""),
        ('["say "hi" to them and", "mo', '["say "hi" to them and",'),
    ],
)
def test_what_is_kept(cut, kept):
    call = scripted((cut, "length"), ("[]", "stop"))
    GUARD.retry(call, attempts=2, resume="prefill")
    assert call.attempts[1].prefix == kept


@pytest.mark.parametrize(
    ("resume", "cut", "reply", "value"),
    [
        ("prefill", '{"a": 1, "total": 12', ' "total": 1250}', {"a": 1, "total": 1250}),
        ("prefill", '["robin", "spar', ' "wren"]', ["robin", "wren"]),
        ("ask", '["robin", "spar', '["robin", "wren"]', ["robin", "wren"]),
        ("ask", '["robin", "spar', '<think>["x"]</think>"sparrow"]', ["robin", "sparrow"]),
        ("prefill", "[true, 7", "\n null,\n 7,\n 8]", [True, None, 7, 8]),
        ("prefill", "{a: 1, c: 3", "\n b: 2,\n c: 3}", {"a": 1, "b": 2, "c": 3}),
    ],
)
def test_the_model_may_choose_other_words_after_the_seam(resume, cut, reply, value):
    result = GUARD.retry(scripted((cut, "length"), (reply, "stop")), attempts=2, resume=resume)
    assert_same(result.unwrap(), value)


STORY = '{"story": "Once upon a time there was a fox who lived in the deep dark wood'


@pytest.mark.parametrize(
    ("resume", "cut", "reply"),
    [
        ("ask", '{"a": 1, "total": 12', "1250}"),
        ("prefill", '{"a": 1, "total": 12', "50}"),
        ("ask", '{"birds": ["robin", "spar', '{"birds": ["robin", "spar"]}'),
        ("ask", "[3, 4, 5, 6", "9, 10]"),
        ("prefill", "[3, 4, 5, 6", "5]"),
        ("prefill", "[[1, 2], [3, 4], [5", "[[7, 8], [9, 10]]"),
        ("prefill", STORY, '{"story": "Another tale."}'),
        ("prefill", STORY, '... and so on"}'),
        ("ask", STORY, ' wood all alone"}'),
        ("ask", STORY, STORY.removesuffix(" wood") + '.", "n": 1}'),
        ("ask", STORY, "I am sorry, but I cannot go on."),
    ],
)
def test_a_doubtful_reply_makes_the_next_attempt_start_afresh(resume, cut, reply):
    call = scripted((cut, "length"), (reply, "stop"), ("[0]", "stop"))
    result = GUARD.retry(call, resume=resume)
    doubted = result.attempts[1]
    assert (doubted.status, doubted.data, doubted.text) == ("rejected", None, reply)
    assert (call.attempts[2].prefix, call.attempts[2].messages) == ("", [])
    assert (result.value, result.status) == ([0], "valid")


@pytest.mark.parametrize("whole", [BIRDS, json.dumps(["a", "b", "c"] * 3 + list("defghijklmnopq"))])
def test_a_model_that_does_as_it_is_asked_is_joined(whole):
    def call(attempt):
        if attempt.number == 1:
            return chat(whole[:cut], "length", 2)
        assistant, user = attempt.messages
        assert assistant == {"role": "assistant", "content": attempt.prefix}
        anchor = user["content"].split("```\n")[1][:-1]
        assert attempt.prefix.endswith(anchor)
        return chat(anchor + whole[len(attempt.prefix) :], "stop", 2)

    for cut in range(55, 105):  # noqa: B007
        answer = GUARD.stream_retry(call, attempts=2, resume="ask")
        assert list(answer.items()) == json.loads(whole)


@pytest.mark.parametrize(
    ("resume", "reply", "is_guess"),
    [("prefill", goes_on, False), ("prefill", overlapping(45), True), ("ask", goes_on, True)],
)
def test_a_seam_is_a_guess_unless_the_server_took_a_prefill(resume, reply, is_guess):
    result = GUARD.retry(limited(BIRDS, [100], reply), resume=resume)
    ((kind, offset, guess),) = [(one.kind, one.offset, one.guess) for one in result.repairs]
    assert (kind, guess, BIRDS[offset - 1]) == ("resumed", is_guess, "{")
    safe = jsonguard.Guard(repair="safe").retry(limited(BIRDS, [100], reply), resume=resume)
    assert (safe.text, bool(seams(safe))) == (BIRDS, not is_guess)


@pytest.mark.parametrize(
    "options",
    [
        {"repair": "none"},
        {"refuse": ["resumed"]},
    ],
)
def test_options_that_rule_out_a_seam_start_again(options):
    result = jsonguard.Guard(**options).retry(limited(BIRDS, [100]), resume="prefill")
    assert (result.status, len(result.attempts)) == ("valid", 1)


@pytest.mark.parametrize("size", [None, 16])
@pytest.mark.parametrize("loop", [" " * 900, '{"id": 0, "name": "again"}, ' * 300])
def test_a_runaway_is_resumed_from_before_its_loop(loop, size):
    start = BIRDS[: BIRDS.index('{"id": 500')]

    def call(attempt):
        if attempt.number == 1:
            return chat(start + loop, "length", size)
        assert 60 < len(attempt.prefix) <= len(start)
        return chat(goes_on(BIRDS, attempt.prefix), "stop", size)

    result = GUARD.retry(call, resume="prefill")
    assert (result.text, len(seams(result))) == (BIRDS, 1)


def test_a_model_that_runs_away_twice_at_one_place_starts_afresh():
    looping = BIRDS[:86] + " " * 900
    seen = []
    GUARD.retry(
        lambda one: seen.append(one) or chat(goes_on(looping, one.prefix), "length", 16),
        resume="prefill",
    )
    assert [bool(attempt.prefix) for attempt in seen] == [False, True, False]
    assert "compact JSON" in seen[2].messages[-1]["content"]


def test_a_reply_that_runs_away_before_it_fits_is_stopped():
    def call(attempt):
        return chat(BIRDS[:100], "length") if attempt.number == 1 else repeat("\n \n")

    assert GUARD.retry(call, attempts=2, resume="ask").ending == "whitespace"


def test_a_reply_that_is_lost_before_it_adds_anything_is_asked_for_again():
    call = scripted((BIRDS[:100], "length"), ("", "disconnected"), (BIRDS, "stop"), size=9)
    assert len(seams(GUARD.retry(call, resume="ask"))) == 1
    assert call.attempts[1].messages == call.attempts[2].messages != []


@pytest.mark.parametrize("reason", ["content_filter", "refusal"])
def test_a_block_is_final_after_a_seam_too(reason):
    result = GUARD.retry(scripted((BIRDS[:100], "length"), (BIRDS, reason)), resume="ask")
    assert (result.ok, result.ending, len(result.attempts)) == (False, reason, 1)


def test_a_cut_tool_call_is_asked_for_again():
    seen = []

    def call(attempt):
        seen.append((attempt.prefix, attempt.messages, attempt.budget(9)))
        arguments, reason = [('{"a": [1, 2, 3', "length"), ('{"a": []}', "stop")][len(seen) - 1]
        return jsonguard.testing.response("[4, 5, 6", reason, calls=[("f", arguments)])

    assert jsonguard.Guard(list[int], tools={"f": None}).retry(call, resume="prefill").ok
    assert seen == [("", [], 9), ("", [], 18)]


def test_a_call_that_is_written_as_text_is_never_put_together_at_a_seam():
    whole = '{"arguments": {"amount": 100, "to": "Ann Lee of Oslo"}, "name": "pay"}'
    guard = jsonguard.Guard(tools={"pay": None}, text_calls=True)
    for cut in range(5, len(whole), 4):
        call, prefixes = limited(whole, [cut]), []
        result = guard.retry(
            lambda one, call=call, seen=prefixes: seen.append(one.prefix) or call(one),
            resume="prefill",
        )
        assert (result.ok, len(result.tool_calls), prefixes[-1]) == (True, 1, "")


def test_json_is_resumed_though_calls_may_be_written_as_text():
    guard = jsonguard.Guard(list, tools={"f": None}, text_calls=True)
    result = guard.retry(limited(BIRDS, repeat(150), size=7), attempts=9, resume="prefill")
    assert (result.text, len(seams(result))) == (BIRDS, len(result.attempts))


def test_the_joined_answer_meets_the_schema():
    call = scripted(("[1, 2, 3", "length"), (' 3, "x"]', "stop"), ("[1]", "stop"))
    result = jsonguard.Guard(list[int]).retry(call, resume="prefill")
    assert (result.value, result.attempts[1].errors[0].kind) == ([1], "schema")
    assert call.attempts[2].messages[0]["content"] == '[1, 2, 3, "x"]'


def test_lines_of_json_are_resumed_at_every_cut():
    rows = json.loads(BIRDS)[:4]
    whole = "\n".join(map(json.dumps, rows))
    for cut in range(12, len(whole)):
        result = jsonguard.Guard(multiple="all").retry(limited(whole, [cut]), resume="prefill")
        assert (result.value, len(seams(result))) == (rows, 1)


def test_the_last_attempt_may_still_be_partial():
    guard = jsonguard.Guard(partial="values")
    result = guard.retry(limited(BIRDS, repeat(80)), attempts=2, resume="prefill")
    assert (result.status, result.value[:3]) == ("partial", json.loads(BIRDS)[:3])


def test_the_work_of_joining_grows_in_step_with_the_reply(monkeypatch):
    compacted = []
    compact = joining.compact
    monkeypatch.setattr(joining, "compact", lambda t: compacted.append(len(t)) or compact(t))

    def work(count):
        whole = json.dumps(list(range(count)))
        compacted.clear()
        assert GUARD.retry(limited(whole, [len(whole) - 20], starts_again, 8), resume="ask").ok
        return sum(compacted)

    assert work(2000) < 6 * work(500)


def test_a_mistaken_resume_is_refused_at_once():
    with pytest.raises(ValueError, match="resume must be"):
        GUARD.stream_retry(print, resume=True)


MINUTES = {"body": "The board met on Monday to review the budget, and it bought new chairs."}
FILLERS = [" [continued]", " (cont.)", " ...", " Fortsetzung folgt", " 续上文：", " and so", "…"]


@BOTH_WAYS
@pytest.mark.parametrize("filler", FILLERS)
@pytest.mark.parametrize("overlap", [0, 50, 500])
def test_filler_at_a_seam_never_gets_into_a_string(resume, filler, overlap):
    whole = json.dumps(MINUTES)

    def reply(whole, kept):
        return kept[max(0, len(kept) - overlap) :] + filler + whole[len(kept) :]

    for cut in range(60, len(whole) - 3, 2):
        assert GUARD.retry(limited(whole, [cut], reply), resume=resume).value == MINUTES, cut


@pytest.mark.parametrize("filler", ['"(continued)", ', '{"note": "weiter"}, ', '"…", '])
def test_filler_at_a_seam_never_becomes_an_item(filler):
    birds = [f"bird number {n * 7}" for n in range(9)]
    whole = json.dumps(birds)
    for cut in range(60, len(whole) - 3, 3):
        call = limited(whole, [cut], lambda _, kept: f"{kept[-50:]} {filler}{whole[len(kept) :]}")
        assert GUARD.retry(call, resume="ask").value == birds, cut


def test_a_string_that_goes_on_in_other_words_is_written_again_and_the_rest_is_kept():
    start = BIRDS[:-1] + ', {"story": '
    story = STORY.removeprefix('{"story": ')

    def call(attempt):
        prefixes.append(attempt.prefix)
        rest = [
            start + story,
            attempt.prefix[-45:] + ' forest."}]',
            attempt.prefix + '"story": "A fox."}]',
        ]
        return chat(rest[attempt.number - 1], "length" if attempt.number == 1 else "stop")

    prefixes = []
    result = GUARD.retry(call, resume="ask")
    assert prefixes[2] == BIRDS[:-1] + ", {"
    assert (result.value, len(seams(result))) == ([*json.loads(BIRDS), {"story": "A fox."}], 1)


NEW_ANSWERS = [
    ('{"firm": "Acme Limited of Oslo", "total": 12', '{"firm": "ACME Ltd", "total": 1250}'),
    (
        '{"firm": "Acme", "in": "Oslo", "to',
        '```json\n{"in": "Oslo", "to": 1, "firm": "A"}\n```',
    ),
    ('["Robin", "Wren", "Tit", "Spar', '["robin", "wren", "blue tit", "sparrow", "owl"]'),
    ('{"名": "株式会社山田", "計": [1, 2, 3', '{"名": "山田", "計": [1, 2, 30, 4]}'),
    (
        STORY,
        '{"story": "Once upon a time, a clever fox had a den in a wood so deep and dark."}',
    ),
]


@BOTH_WAYS
@pytest.mark.parametrize(("cut", "reply"), NEW_ANSWERS)
@pytest.mark.parametrize("size", [None, 3])
def test_a_whole_new_answer_is_taken(resume, cut, reply, size):
    call = scripted((cut, "length"), (reply, "stop"), size=size)
    result = GUARD.retry(call, attempts=2, resume=resume)
    assert (result.value, result.text, seams(result)) == (jsonguard.loads(reply), reply, [])
    assert (result.finish_reason, len(result.attempts)) == ("stop", 1)
    assert list(GUARD.stream_retry(call, attempts=2, resume=resume))[-1] == result.value


@pytest.mark.parametrize(
    ("cut", "reply"),
    [
        ("[11, 12, 13, 1", "[15, 16, 17, 18, 19, 20]"),
        ('{"rows": [{"n": 1}, {"n": 2}, {"n', '{"rows": [{"n": 3}, {"n": 4}, {"n": 5}, {"n": 6}]}'),
        ('{"firm": "Acme", "rows": [1, 2, 3', '{"rows": [1, 2, 3, 4]}'),
        ('{"firm": "Acme", "total": 12', '{"firm": "ACME"}'),
        (
            '{"firm": "Acme", "rows": ["ab", "cd", "ef',
            '{"firm": "ACME", "rows": ["ab", "cd", "ef"]}',
        ),
        (STORY, json.dumps({"story": "wood, where it slept all day and hunted all night. " * 3})),
    ],
)
def test_valid_json_that_is_only_a_part_of_the_answer_is_not_taken(cut, reply):
    call = scripted((cut, "length"), (reply, "stop"))
    assert GUARD.retry(call, attempts=2, resume="ask").status == "rejected"


def test_a_new_answer_meets_the_schema():
    call = scripted(
        ('{"a": "x", "b": 1', "length"), ('{"a": "y", "b": "z"}', "stop"), ("{}", "stop")
    )
    jsonguard.Guard({"properties": {"b": {"type": "integer"}}}).retry(call, resume="ask")
    assert "integer" in call.attempts[2].messages[-1]["content"]


LONG_ANSWERS = {
    "records": lambda n: {"a": [[], [{"id": i, "first name": f"No. {i}, esq."} for i in range(n)]]},
    "story": lambda n: {"story": " ".join(f"On day {i} it rained, a lot." for i in range(n))},
}


@pytest.mark.parametrize("shape", LONG_ANSWERS)
@BOTH_WAYS
@pytest.mark.parametrize(("view", "size"), [(None, None), (None, 64), ("events", 64)])
def test_an_answer_of_many_parts_is_read_a_bounded_number_of_times(
    shape, resume, view, size, monkeypatch
):
    read = []
    for module in (seam, resuming):
        find = module.candidates_in
        monkeypatch.setattr(
            module, "candidates_in", lambda t, c, f=find: read.append(len(t)) or f(t, c)
        )
    prepare = resuming.Resumption.prepare

    def counted(self, turn, is_shown):
        read.append(len(self.seam.kept) - turn.text.length() if self.seam else 0)
        return prepare(self, turn, is_shown)

    monkeypatch.setattr(resuming.Resumption, "prepare", counted)
    value = LONG_ANSWERS[shape](700)
    whole = json.dumps(value)

    def call(attempt):
        is_asked = attempt.prefix and resume == "ask"
        anchor = attempt.messages[-1]["content"].split("```\n")[1][:-1] if is_asked else ""
        text = anchor + whole[len(attempt.prefix) :]
        return chat(text[:700], "length" if len(text) > 700 else "stop", size)

    answer = GUARD.stream_retry(call, attempts=99, resume=resume)
    if view:
        assert [event.kind for event in answer.events()].count("reset") == 0
    result = answer.result()
    assert (result.value, len(seams(result))) == (value, len(result.attempts))
    assert len(result.attempts) > 25
    assert sum(read) < 6 * len(whole)
    for repair in seams(result)[::7]:
        assert (
            repair.path == jsonguard.parse(whole[: repair.offset], finish_reason="length").cut_path
        )


def test_a_middle_part_has_its_own_ending_and_no_data():
    call = scripted((BIRDS[:90], "length"), (BIRDS[:200], "disconnected"), (BIRDS, "stop"), size=5)
    middle = GUARD.retry(call, resume="ask").attempts[1]
    assert (middle.ending, middle.text, middle.data) == ("disconnected", BIRDS[:200], None)
    assert [error.kind for error in middle.errors] == ["cut_off"]


def test_a_loop_across_stored_parts_is_not_resumed_for_ever():
    looping = '["start", "go", ' + '"again", ' * 3000
    result = GUARD.retry(limited(looping, repeat(1500)), attempts=6, resume="prefill")
    assert "repetition" in [one.ending for one in result.attempts]
