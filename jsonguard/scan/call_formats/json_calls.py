"""Calls whose arguments are JSON already, either after the name or in an envelope with it."""

import json
import re
from functools import cache

from ...grammar.repairs import RepairKind
from ..segments import NOT_JSON
from .formats import ARGUMENT_KEYS, CLOSER, IGNORED_KEYS, NAME_KEYS, OPENER, JsonObject, member
from .marker import Marker
from .source import CallText, Steps, UnreadableError, parameters_of

_BEFORE_CLOSER = Marker(rf"\s*+(?={CLOSER}|```)")
_OPEN_BRACE = Marker(r"\s*+\{")
_OPEN_BRACKET = Marker(r"[{\[]")
_CLOSE_BRACE = Marker(r"\s*+,?\s*+\}")
_COMMA = Marker(r"\s*+,?")
_KEY = Marker(r"\s*+[\"']?(?P<key>[\w.-]++)[\"']?\s*+:\s*+(?=(?P<next>\S))")
_NAME = Marker(r"[\"'](?:functions\.)?(?P<name>[^\"'\n]++)[\"']")
_PLAIN_VALUE = r"\"[^\"\n]*+\"|'[^'\n]*+'|\w++"
_SCALAR = Marker(_PLAIN_VALUE)
_BEFORE_ARGUMENTS = Marker(
    rf"(?:{member(*IGNORED_KEYS)}(?:{_PLAIN_VALUE})\s*+,)+{member(*ARGUMENT_KEYS)}"
)
_NO_ARGUMENTS = Marker(r"null|None|\"\"")
_QUOTE = Marker('"')
_AFTER_CALL = rf"{CLOSER}|{OPENER}|</(?:function|[^<>\s]*?invoke)>|```|<[|｜]"
_END_OF_CALL = Marker(_AFTER_CALL)
_END_OF_ENVELOPE = Marker(rf"\}}\s*+\]?\s*+(?:{_AFTER_CALL}|\Z)|{_AFTER_CALL}")
_MAY_END_CALL = re.compile(r"[}<\[`]")

_NOT_AN_OBJECT = "the arguments are not a JSON object"
_UNKNOWN_KEY = "it has a key beside the name and the arguments"


def read_json_object(source: CallText, style: JsonObject) -> Steps[None]:
    """Read the arguments that follow a tool's name."""
    if (yield from source.take(_BEFORE_CLOSER)):
        source.write("{}")
        return
    yield from source.expect(_OPEN_BRACE, _NOT_AN_OBJECT)
    yield from _read_json(source, "{", _END_OF_CALL)
    if style.end:
        yield from source.take(_end_marker(style.end))


def _read_json(source: CallText, opening: str, end: Marker) -> Steps[None]:
    """Read the JSON that has opened with this bracket.

    If the grammar cannot find its end, it goes as far as `end`, and the judge may yet mend it.
    """
    arguments = yield from source.pass_arguments(opening)
    if arguments.is_closed():
        return
    if arguments.draft.fault is None or arguments.draft.fault.is_limit:
        raise UnreadableError(NOT_JSON)
    yield from source.pass_to(end, _MAY_END_CALL, source.write)


@cache
def _end_marker(end: str) -> Marker:
    return Marker(rf"\s*+{end}")


def read_envelope(source: CallText) -> Steps[None]:
    """Read `{"name": ..., "arguments": ...}`, in any order, and also nested as OpenAI has it.

    The arguments may instead stand beside the name, or under the name as their key.
    """
    yield from source.take(_OPEN_BRACE)
    depth, has_arguments = 1, False
    ignored: list[str] = []
    while depth > 0:
        if (yield from source.take(_CLOSE_BRACE)):
            depth -= 1
            continue
        if has_arguments and (yield from source.peek(_BEFORE_CLOSER)):
            source.guess(RepairKind.MISSING_BRACKET)
            break
        yield from source.take(_COMMA)
        found = yield from source.peek(_KEY)
        if found is None:
            raise UnreadableError("a key or a closing brace is missing")
        key, is_object = found["key"], found["next"] == "{"
        if not has_arguments and (yield from _is_parameter(source, key, is_object)):
            yield from _read_arguments_beside_name(source, ignored)
            depth, has_arguments = depth - 1, True
            continue
        source.advance(len(found[0]))
        if key == "function" and depth == 1 and is_object:
            depth += len(source.advance(1))
        elif key in NAME_KEYS and not (source.name or is_object):
            name = yield from source.expect(_NAME, "the tool's name is not a string")
            source.add_name(name["name"])
        elif key in ARGUMENT_KEYS and not has_arguments:
            has_arguments = True
            yield from _read_arguments(source)
        elif key in IGNORED_KEYS:
            ignored.append(key)
            yield from source.expect(_SCALAR, "a call's id or type is not a plain value")
        elif is_object and not (source.name or has_arguments):
            has_arguments = True
            source.add_name(key)
            yield from _read_arguments(source)
        else:
            raise UnreadableError(_UNKNOWN_KEY)
    if not source.name:
        raise UnreadableError("it names no tool")
    if not has_arguments:
        if parameters_of(source.config.for_arguments(source.name)):
            raise UnreadableError("it gives no arguments, although its tool takes some")
        source.write("{}")


def _is_parameter(source: CallText, key: str, is_object: bool) -> Steps[bool]:
    """Whether the key that comes next is one of the tool's own, and not one of the envelope's."""
    if not (source.name and source.declares(key)) or (key in ARGUMENT_KEYS and is_object):
        return False
    return (yield from source.peek(_BEFORE_ARGUMENTS)) is None


def _read_arguments_beside_name(source: CallText, ignored: list[str]) -> Steps[None]:
    """Take the rest of the envelope, with its closing brace, as the arguments."""
    if any(source.declares(key) for key in ignored):
        raise UnreadableError("a key may belong to the call, or be one of its arguments")
    arguments = yield from source.pass_arguments("{")
    if not arguments.is_closed():
        raise UnreadableError(NOT_JSON)
    if any(key in arguments.value() and not source.declares(key) for key in ARGUMENT_KEYS):
        raise UnreadableError(_UNKNOWN_KEY)


def _read_arguments(source: CallText) -> Steps[None]:
    if (yield from source.take(_NO_ARGUMENTS)):
        source.write("{}")
    elif (yield from source.take(_QUOTE)):
        # Models copy this from OpenAI's API, which gives the arguments as JSON in a string.
        yield from source.pass_string(
            '"', source.write, lambda escape: source.write(_decoded(escape))
        )
    else:
        bracket = yield from source.expect(_OPEN_BRACKET, _NOT_AN_OBJECT)
        yield from _read_json(source, bracket[0], _END_OF_ENVELOPE)


def _decoded(escape: str) -> str:
    """The character that an escape stands for in JSON, or the escape itself if it is not one."""
    try:
        return str(json.loads(f'"{escape}"'))
    except ValueError:
        return escape
