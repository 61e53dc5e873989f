"""Calls whose arguments are JSON already, either after the name or in an envelope with it."""

from ...grammar.repairs import RepairKind
from .formats import ARGUMENT_KEYS, CLOSER, IGNORED_KEYS, NAME_KEYS
from .marker import Marker
from .pieces import NOT_JSON, Kind
from .source import Reading, Source, UnreadableError
from .strings import decode_json_escape, read_string

_BEFORE_OBJECT = Marker(r"\s*+(?=\{)")
_BEFORE_CLOSER = Marker(rf"\s*+(?={CLOSER}|```)")
_OPEN_BRACE = Marker(r"\s*+\{")
_CLOSE_BRACE = Marker(r"\s*+,?\s*+\}")
_KEY = Marker(r"\s*+,?\s*+[\"']?(?P<key>\w++)[\"']?\s*+:\s*+")
_NAME = Marker(r"[\"'](?:functions\.)?(?P<name>[^\"'\n]++)[\"']")
_SCALAR = Marker(r"\"[^\"\n]*+\"|'[^'\n]*+'|\w++")
_NO_ARGUMENTS = Marker(r"null|None|\"\"")
_QUOTE = Marker('"')


def read_json_object(source: Source, name: str) -> Reading[None]:
    """Read the arguments that follow a tool's name."""
    if (yield from source.take(_BEFORE_CLOSER)):
        source.write("{}")
        return
    yield from source.expect(_BEFORE_OBJECT, "the arguments are not a JSON object")
    yield from read_json_value(source, name)


def read_json_value(source: Source, name: str) -> Reading[None]:
    """Copy one JSON value into the arguments of a call to this tool."""
    if not (yield from source.pass_json(source.config.for_arguments(name), source.write)):
        raise UnreadableError(NOT_JSON)


def read_envelope(source: Source) -> Reading[None]:
    """Read `{"name": ..., "arguments": ...}`, in any order, and also nested as OpenAI has it."""
    yield from source.take(_OPEN_BRACE)
    depth, name, has_arguments = 1, "", False
    while depth > 0:
        if (yield from source.take(_CLOSE_BRACE)):
            depth -= 1
            continue
        if has_arguments and (yield from source.peek(_BEFORE_CLOSER)):
            source.emit(Kind.GUESS, RepairKind.MISSING_BRACKET)
            break
        key = (yield from source.expect(_KEY, "a key or a closing brace is missing"))["key"]
        if key == "function" and depth == 1 and (yield from source.take(_OPEN_BRACE)):
            depth += 1
        elif key in NAME_KEYS and not name:
            name = (yield from source.expect(_NAME, "the tool's name is not a string"))["name"]
            source.emit(Kind.NAME, name)
        elif key in ARGUMENT_KEYS and not has_arguments:
            has_arguments = True
            yield from _read_arguments(source, name)
        elif key in IGNORED_KEYS:
            yield from source.expect(_SCALAR, "a call's id or type is not a plain value")
        else:
            raise UnreadableError("it has a key beside the name and the arguments")
    if not name:
        raise UnreadableError("it names no tool")
    if not has_arguments:
        source.write("{}")


def _read_arguments(source: Source, name: str) -> Reading[None]:
    if (yield from source.take(_NO_ARGUMENTS)):
        source.write("{}")
    elif (yield from source.take(_QUOTE)):
        # Models copy this from OpenAI's API, which gives the arguments as JSON in a string.
        yield from read_string(
            source, '"', source.write, lambda escape: source.write(decode_json_escape(escape))
        )
    else:
        yield from read_json_value(source, name)
