"""Coverage-guided fuzzing with atheris: `python fuzz/run.py TARGET [libFuzzer flags]`.

Run it on the interpreted source, as `make fuzz` does, since compiled code gives no coverage.
"""

import json
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import atheris
import jsonschema

with atheris.instrument_imports(include=["jsonguard"]):
    import jsonguard
    from jsonguard.relay.relay import relay_for
    from jsonguard.relay.request import RequestReader

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from support import models  # noqa: E402
from support.clients import REWRITTEN, Client, content_type_of, reply_of  # noqa: E402
from support.server import Reply  # noqa: E402

UNGUARDED = jsonguard.Guard(max_whitespace=None, max_repeat=None)
STRICT = jsonguard.Guard(max_whitespace=None, max_repeat=None, repair="none")
SCHEMA = {"properties": {"a": {"type": "integer"}}, "items": {"type": "string", "maxLength": 9}}
GUARDS = [
    jsonguard.Guard(),
    jsonguard.Guard(partial="strings", max_whitespace=6, max_repeat=24),
    jsonguard.Guard(multiple="all", backslashes="literal", max_depth=3, max_chars=150),
    jsonguard.Guard(SCHEMA, partial="values", fail_fast=True),
    jsonguard.Guard(SCHEMA, multiple="last", repair="safe"),
]
WITH_TOOLS = jsonguard.Guard(tools={"get_weather": SCHEMA})
WRITTEN = [json.loads(row) for row in (ROOT / "corpus/text_calls.jsonl").read_bytes().splitlines()]
TEXT_CALL_GUARDS = [
    jsonguard.Guard(schema, tools=WRITTEN[0]["tools"], text_calls=True, **options)
    for schema, options in (
        (None, {}),
        (None, {"max_whitespace": 6, "max_repeat": 24, "max_depth": 3, "max_chars": 400}),
        (SCHEMA, {"fail_fast": True, "backslashes": "literal"}),
    )
]
VIEWS = ["__iter__", "partials", "items", "text", "calls", "events"]


def _object(required, is_closed=False, **properties):
    rules = {"required": required.split(), "additionalProperties": not is_closed}
    return {"type": "object", "properties": properties, **rules}


def _list(items):
    return {"type": "array", "items": items}


NUMBER, WORD = {"type": "integer", "minimum": 0}, {"type": "string", "maxLength": 4}
ROW = _object("name", name=WORD, lapCount=NUMBER, tags=_list(WORD))
TAGGED = [_object("type", True, type={"const": tag}, value=NUMBER) for tag in ("on_hold", "a")]
TREE = _object("name", True, name=WORD, rows=_list({"$ref": "#"}))
# Each schema, the path of a list in it, and a value that fits.
SHAPED = [
    (_list(ROW), (), [{"name": "a", "lapCount": 1, "tags": ["a"]}, {"name": "b"}]),
    (_object("rows", rows=_list(ROW)), ("rows",), {"rows": [{"name": "a", "tags": ["a", "b"]}]}),
    (_object("", True, rows=_list({"anyOf": TAGGED})), ("rows",), {"rows": [{"type": "on_hold"}]}),
    (_list(_list(NUMBER)), (), [[1, 2], [3]]),
    (TREE, ("rows",), {"name": "a", "rows": [{"name": "b", "rows": []}]}),
]
MISSHAPINGS = [
    *(lambda value, key=key: {key: value} for key in "output item rows name value error".split()),
    *(lambda _, other=other: other for other in (None, "", "null", {}, [], -1, "On Hold")),
    lambda value: [value],
    lambda value: [value, value],
    lambda value: {"name": "f", "arguments": value},
    lambda value: {"properties": value, "type": "object"},
    lambda value: value[0] if isinstance(value, list) and value else value,
    lambda value: next(iter(value.values()), {}) if isinstance(value, dict) else value,
    lambda value: {k.upper(): v for k, v in value.items()} if isinstance(value, dict) else value,
    json.dumps,
    repr,
]


def _pushed(guard, chunks, finish_reason=None):
    parser = guard.parser()
    for chunk in chunks:
        parser.feed(chunk)
    return parser.close(finish_reason)


def _split(data, size):
    return [data[start:end] for start, end in pairwise([*range(0, len(data), size), len(data)])]


def _refuse(constant):
    raise ValueError(constant)


def _has_repeated_key(data):
    repeats = []
    json.loads(data, object_pairs_hook=lambda pairs: repeats.append(len(dict(pairs)) < len(pairs)))
    return any(repeats)


def _watched(guard, chunks, view, wire=None, **how):
    answer = guard.stream(chunks, wire=wire)
    try:
        list(getattr(answer, view)(**how))
    except jsonguard.GuardError:
        # These views also raise if they have yielded something that the answer does not hold.
        assert not answer.result().ok or view in ("items", "text", "calls")
    json.dumps(answer.result().to_dict(), allow_nan=False)
    return answer.result()


def valid(data):
    """Against json.loads: valid JSON is untouched, nothing else is `valid`, and no cut is `ok`."""
    results = UNGUARDED.parse(data), _pushed(UNGUARDED, [data])
    if any(error.kind == "limit" for error in results[0].errors):
        return
    try:
        expected = json.loads(data.decode(), parse_constant=_refuse)
    except (ValueError, RecursionError):
        assert all(result.status != "valid" for result in results)
        return
    # By default, valid JSON is changed or refused only where it would lose a backslash, a member
    # or a number.
    may_lose = b"\\" in data or _has_repeated_key(data) or "Infinity" in json.dumps(expected)
    for result in [
        STRICT.parse(data),
        *(r for r in results if r.status == "valid" or not may_lose),
    ]:
        assert result.status == "valid"
        assert json.dumps(result.value) == json.dumps(expected)
    if isinstance(expected, (dict, list)):
        assert not any(UNGUARDED.parse(data[:end]).ok for end in range(len(data.rstrip())))


def chunking(data):
    """Against itself: any split gives the same result, and no view crashes."""
    pick = sum(data)
    guard, reason = GUARDS[pick % len(GUARDS)], (None, "length")[pick % 2]
    assert _pushed(guard, _split(data, 1 + pick % 3), reason) == _pushed(guard, [data], reason)
    _watched(guard, _split(data, 5), VIEWS[pick % 7 % len(VIEWS)])


def wire(data):
    """The SSE and NDJSON decoders, and each provider behind them."""
    pick = sum(data)
    guard, view = (GUARDS[0], WITH_TOOLS)[pick % 2], VIEWS[pick % 7 % len(VIEWS)]
    form = "ndjson" if data.startswith(b"{") else "sse"
    whole = _watched(guard, [data], view, wire=form)
    assert _watched(guard, _split(data, 1 + pick % 50), view, wire=form) == whole


def text_calls(data):
    """Calls written as text: any split gives the same turn, and a cut one is never `ok`."""
    pick = sum(data)
    guard, chunks = TEXT_CALL_GUARDS[pick % 3], _split(data, 1 + pick % 5)
    whole, split = _pushed(guard, [data]), _watched(guard, chunks, "events", turn=True)
    assert (split, split.messages()) == (whole, whole.messages())
    _watched(guard, chunks, VIEWS[pick % 7 % len(VIEWS)])
    assert not TEXT_CALL_GUARDS[0].parse(data, finish_reason="length").ok
    assert _watched(UNGUARDED, chunks, "events", turn=True) == _pushed(UNGUARDED, [data])


def _misshapen(value, choices):
    """The value with a mistake of shape wherever the fuzzer's bytes choose one."""
    if isinstance(value, dict):
        value = {key: _misshapen(member, choices) for key, member in value.items()}
    elif isinstance(value, list):
        value = [_misshapen(item, choices) for item in value]
    for _ in range(3):
        choice = next(choices, 0) % 64 - 1
        if not 0 <= choice < len(MISSHAPINGS):
            break
        value = MISSHAPINGS[choice](value)
    return value


def reshaping(data):
    """Against jsonschema: without repairs it decides, and what is accepted fits. Streams agree."""
    choices = iter(data)
    schema, path, value = SHAPED[next(choices, 0) % len(SHAPED)]
    value = _misshapen(value, choices)
    text, fits = json.dumps(value), jsonschema.Draft202012Validator(schema).is_valid
    result = jsonguard.parse(text, schema)
    assert jsonguard.parse(text, schema, repair="none").ok == fits(value)
    assert result.status != "valid" or result.data == value
    hasty = _pushed(jsonguard.Guard(schema, fail_fast=True), _split(text, 3))
    if not result.ok:
        assert not hasty.ok
        return
    assert fits(result.data)
    assert hasty == result or (hasty.ending == "aborted" and result.repairs)
    answer = jsonguard.stream(_split(text, 3), schema)
    assert list(answer.items(path)) == (result.data.get(path[0], []) if path else result.data)
    assert answer.result() == result
    for end in range(1 + len(data) % 7, len(text), 7):
        assert not jsonguard.parse(text[:end], schema, finish_reason="length").ok


def seams(data):
    """Against json.loads: wherever a document is cut and however a model goes on, it is the same.

    The first six bytes choose the cuts and the model. The rest is the document, or if it is none,
    a cut answer and any reply, which must only not crash.
    """
    first_cut, second_cut, way, length, preamble, mode = data[:6].ljust(6, b"\0")
    whole = data[6:].decode(errors="replace")
    resume, size = ("prefill", "ask")[mode % 2], (None, 1, 7)[mode % 3]
    replies = [
        *(models.goes_on, models.starts_again, models.closes, models.starts_again_and_closes),
        *(models.overlapping(length), models.overlapping_and_closing(length + 2)),
    ]
    around = models.PREAMBLES[preamble] if preamble < len(models.PREAMBLES) else ("", "")
    reply = models.wrapped(replies[way % len(replies)], *around)
    expected = UNGUARDED.parse(whole)
    if is_document := expected.status == "valid" and isinstance(expected.value, (dict, list)):
        call = models.limited(whole, [first_cut, second_cut], reply, size)
    else:
        answers = [(whole[:first_cut], "length"), *[(whole[first_cut:], "stop")] * 3]
        call = models.scripted(*answers, size=size)
    answer = UNGUARDED.stream_retry(call, attempts=4, resume=resume)
    view, items = [*VIEWS, None][mode % 7], None
    with suppress(jsonguard.GuardError):
        outputs = list(getattr(answer, view)()) if view else []
        items = outputs if view == "items" else None
    json.dumps(answer.result().to_dict(), allow_nan=False)
    if is_document and answer.result().ok:
        assert json.dumps(answer.result().value) == json.dumps(json.loads(whole))
        if items is not None and isinstance(expected.value, list):
            assert json.dumps(items) == json.dumps(expected.value)


OFFERED = {"messages": [], "tools": [{"name": "f", "input_schema": SCHEMA}]}
ASKED = {"messages": [], "format": SCHEMA}
RELAYED_REQUESTS = [
    RequestReader({"text_calls": True, "max_repeat": 200}, attempts, None).read(
        "/", {}, json.dumps(body).encode()
    )
    for body in ({"messages": []}, OFFERED, ASKED, ASKED | OFFERED)
    for attempts in (1, 2)
]
SDKS = {api: Client(api, replies=[]) for api in REWRITTEN}


def _relayed(request, content_type, chunks):
    """The relay, and all that its client gets. Each attempt gets the same reply."""
    relay, sent = relay_for(request, content_type), b""
    while True:
        for chunk in chunks:
            sent += relay.feed(chunk)
            if relay.error or relay.next_request:
                break
        else:
            sent += relay.end()
        if not relay.next_request:
            return relay, sent


def _read_by_sdk(api, stream, body):
    sdk = SDKS[api]
    sdk.replies[:], sdk.requests = [Reply([body], content_type_of(api, stream))], []
    return sdk.ask(stream)


def _arguments_to_arrive(result):
    """Valid JSON that breaks its schema goes on as it is."""
    with suppress(ValueError):
        return result.data if result.ok else json.loads(result.text)
    return result.data


def relay(data):
    """The writers of replies: the API's real SDK reads the verdict, or its client gets an error.

    The first byte chooses the request and the API. The rest is tried as a whole body, which must
    only not crash, and then as what the model writes.
    """
    pick, rest = data[0] if data else 0, data[1:]
    request, api = RELAYED_REQUESTS[pick % 8], REWRITTEN[pick // 8 % 4]
    for stream in (False, True):
        _relayed(request, content_type_of(api, stream), _split(rest, 1 + pick))
    text, stream, is_cut = rest.decode(errors="replace"), not pick & 32, pick & 128
    turn = {"text": text}
    if pick & 64:
        turn = {"text": text[: len(data) % 3 * 9], "calls": [("f", "{}"), ("f", text)]}
    ending, size = "token_limit" if is_cut else "stop", 1 + len(data) % 7
    reply = reply_of(api, stream, ending=ending, size=size, reasoning="Hm.", **turn)
    first, sent = _relayed(request, reply.content_type, reply.pieces)
    (verdict,) = first.results
    if first.error:
        assert isinstance(first.error, jsonguard.GuardError)
        assert verdict.status != "valid" or verdict.ending not in ("stop", "token_limit")
        assert b'"name":"f"' not in sent.replace(b" ", b"")
        return
    calls = [(call.name, _arguments_to_arrive(call.result)) for call in verdict.tool_calls]
    if api == "ollama" and not all(isinstance(arguments, dict) for _, arguments in calls):
        return  # its SDK raises, with or without a guard
    if api == "anthropic" and "\\ud" in repr(calls):
        return  # and so does this one, at half of a character
    seen = _read_by_sdk(api, stream, sent)
    assert not (is_cut and seen.calls)
    assert seen.calls == calls
    if verdict.tool_calls or verdict.attempts:
        return
    assert seen.reasoning == "Hm."
    if not request.asks_for_json or verdict.status == "valid":
        assert seen.text == text
    elif verdict.ok or seen.text != text:
        assert json.loads(seen.text) == verdict.data


def _seeds(target):
    if target == "relay":
        texts = [*_seeds("valid")[::2], *_seeds("text_calls"), *_seeds("wire")]
        for api in REWRITTEN:
            turn = {"text": "{'a': 1}", "calls": [("f", "{a: 1}")], "reasoning": "Hm"}
            texts += [b"".join(reply_of(api, stream, **turn).pieces) for stream in (False, True)]
        return [bytes([number * 37 % 256]) + text for number, text in enumerate(texts)]
    if target == "seams":
        texts = [b"[%b, %b, %b]" % (text, text, text) for text in _seeds("valid")[1::2]]
        return [
            bytes([30, 40, n, 45, n % 16, n % 251]) + text for n, text in enumerate(texts[:250])
        ]
    if target == "reshaping":
        return [bytes([number, *[0] * 24]) for number in range(len(SHAPED))]
    if target == "text_calls":
        return [row["text"].encode() for row in WRITTEN]
    if target != "wire":
        rows = (ROOT / "corpus/repairs.jsonl").read_bytes().splitlines()
        cases = [json.loads(row) for row in rows]
        return [text.encode() for c in cases for text in (c["text"], json.dumps(c.get("value")))]
    bodies = [path.read_bytes() for path in sorted((ROOT / "corpus/wire").glob("*_*.*"))]
    others = (ROOT / "fuzz/other_providers.jsonl").read_bytes().splitlines()
    return others + [body[:900] + b"\n\n" + body[-900:].partition(b"\n\n")[2] for body in bodies]


if __name__ == "__main__":
    target, *flags = sys.argv[1:]
    corpus = ROOT / ".cache" / "fuzz" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(_seeds(target)):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-artifact_prefix={corpus}-", "-timeout=10", f"-dict={ROOT}/fuzz/words.dict", *flags]
    if target == "relay":  # an SDK is slow to read a long stream
        flags.insert(0, "-max_len=400")
    targets = (valid, chunking, wire, text_calls, reshaping, seams, relay)
    atheris.Setup(
        [sys.argv[0], str(corpus), *flags],
        {one.__name__: one for one in targets}[target],
    )
    atheris.Fuzz()
