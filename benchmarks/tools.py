"""jsonguard and its peers, each called the way its docs advise. Each returns the final value."""

import fast_json_repair
import ijson
import jiter
import json_repair
import partial_json_parser
import streaming_json_parser_native  # noqa: F401  (without it, its parser would quietly be slower)
from langchain_core.utils.json import parse_partial_json
from streaming_json_parser import StreamingJsonParser

import jsonguard

GUARD = jsonguard.Guard()


def jsonguard_pushed(chunks, guard=GUARD):
    parser = guard.parser()
    for chunk in chunks:
        parser.feed(chunk)
        _ = parser.value
    return parser.close().value


def streaming_json_parser_pushed(chunks):
    parser = StreamingJsonParser()
    for chunk in chunks:
        _ = parser.feed(chunk).value
    return parser.finish().value


def ijson_pushed(chunks):
    events, builder = ijson.sendable_list(), ijson.ObjectBuilder()
    parser = ijson.basic_parse_coro(events, use_float=True)
    for chunk in chunks:
        parser.send(chunk.encode())
        for event in events:
            builder.event(*event)
        events.clear()
    parser.close()
    return builder.value


def parsing_again(parse):
    """These tools keep no state, so each token means parsing all the text so far."""

    def pushed(chunks):
        text, value = "", None
        for chunk in chunks:
            text += chunk
            try:
                value = parse(text)
            except ValueError:
                continue  # not enough text for this tool yet
        return value

    return pushed


# With the largest document that each is given, since most are quadratic.
STREAMING = {
    "jsonguard": (jsonguard_pushed, 100_000),
    "streaming-json-parser": (streaming_json_parser_pushed, 100_000),
    "ijson": (ijson_pushed, 100_000),
    "jiter": (
        parsing_again(lambda text: jiter.from_json(text.encode(), partial_mode="trailing-strings")),
        10_000,
    ),
    "fast-json-repair": (parsing_again(fast_json_repair.loads), 10_000),
    "partial-json-parser": (parsing_again(partial_json_parser.loads), 10_000),
    "LangChain": (parsing_again(parse_partial_json), 10_000),
    "json_repair": (
        parsing_again(lambda text: json_repair.loads(text, stream_stable=True)),
        10_000,
    ),
}
REPAIRING = {"fast-json-repair": fast_json_repair.loads, "json_repair": json_repair.loads}
