"""Calls whose arguments are raw text between tags.

Nothing is escaped in these formats, so a value may hold their own tags. A closing tag ends a value
only if the next argument or the end of the call follows it, and not inside a call that the value
quotes. The text has no types either, so a value is a string unless the tool's schema admits the
number, word, list or object that it spells.
"""

import json
import re
from functools import cache

from ...grammar.repairs import RepairKind
from .formats import CLOSER, MARKED_START, Tags, without_groups
from .json_calls import read_json_value
from .literal_calls import JSON_WORDS
from .marker import Marker
from .pieces import Kind
from .source import Reading, Source, UnreadableError

_STRING = frozenset({"string"})
_NOT_STRING = frozenset({"null", "boolean", "integer", "number", "array", "object"})
_WORD_TYPES = {"true": "boolean", "false": "boolean", "null": "null"}

_SCALAR = r"[Tt]rue|[Ff]alse|None|null|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
_MAY_BE_MARKUP = re.compile(r"[<\r\n]")
_LINE_BREAK = Marker(r"\r?\n")
_CONTAINER = Marker(r"\s*+(?=(?P<bracket>[\[{]))")


class _Markers:
    """What to look for in one format's calls."""

    def __init__(self, tags: Tags) -> None:
        any_start = without_groups(tags.value_start)
        end = rf"{tags.value_end}(?=\s*+(?:{any_start}|{tags.call_end}|{CLOSER}))"
        self.value_start = Marker(rf"\s*+{tags.value_start}")
        self.call_end = Marker(rf"\s*+(?:(?={CLOSER})|{tags.call_end})")
        self.string_end = Marker(rf"(?:\r?\n)?{end}" if tags.pads_values else end)
        self.json_end = Marker(rf"\s*+{end}")
        self.missing_end = Marker(rf"\r?\n(?={tags.value_start}|{tags.call_end}\s*+{CLOSER})")
        self.scalar = Marker(rf"\s*+(?P<scalar>{_SCALAR})\s*+{end}")
        self.clearly_json = Marker(
            rf"\s*+(?:\{{\s*+[\"}}]|\[\s*+[\[{{\"]|\[[-\d\s,.]*+\]\s*+{tags.value_end})"
        )
        self.quoted_call = Marker(rf"{MARKED_START}[\s\w.-]*+(?={any_start})")
        self.quoted_call_end = Marker(tags.call_end)


_markers_of = cache(_Markers)


class TaggedCall:
    """Reads one call's arguments, from after its name."""

    def __init__(self, source: Source, name: str, tags: Tags) -> None:
        schema = source.config.for_arguments(name).schema
        self._source = source
        self._name = name
        self._pads_values = tags.pads_values
        self._markers = _markers_of(tags)
        self._shape = None if schema is None else schema.layout
        self._keys: set[str] = set()

    def read(self) -> Reading[None]:
        """Read to the end of the call."""
        source, markers = self._source, self._markers
        source.write("{")
        while not (yield from source.take(markers.call_end)):
            start = yield from source.expect(markers.value_start, "text stands between its tags")
            key = start["key"].strip()
            if key in self._keys:
                raise UnreadableError("it gives one argument twice")
            source.write(f"{', ' if self._keys else ''}{json.dumps(key, ensure_ascii=False)}: ")
            self._keys.add(key)
            yield from self._read_value(self._types(key, start.groupdict().get("is_string")))
        source.write("}")

    def _types(self, key: str, is_string: str | None) -> frozenset[str]:
        if is_string == "true":
            return _STRING
        types = _NOT_STRING | _STRING if self._shape is None else self._shape.child(key).types
        return (types - _STRING or types) if is_string == "false" else types

    def _read_value(self, types: frozenset[str]) -> Reading[None]:
        source, markers = self._source, self._markers
        if types - _STRING:
            scalar = yield from source.peek(markers.scalar)
            if scalar and _is_meant(word := JSON_WORDS.get(scalar[1], scalar[1]), types):
                source.advance(len(scalar[0]))
                source.write(word)
                return
            if (yield from self._starts_container(types)):
                yield from source.take(_CONTAINER)
                yield from read_json_value(source, self._name)
                if not (yield from self._take_end(markers.json_end)):
                    raise UnreadableError("text follows an argument's JSON")
                return
        yield from self._read_string()

    def _starts_container(self, types: frozenset[str]) -> Reading[bool]:
        start = yield from self._source.peek(_CONTAINER)
        if start is None or "string" not in types:
            return start is not None
        if ("array" if start["bracket"] == "[" else "object") not in types:
            return False
        return (yield from self._source.peek(self._markers.clearly_json)) is not None

    def _read_string(self) -> Reading[None]:
        source, markers = self._source, self._markers
        source.write('"')
        if self._pads_values:
            yield from source.take(_LINE_BREAK)
        quoted_calls = 0
        while stop := (yield from source.pass_until(_MAY_BE_MARKUP, source.write_content)):
            if quoted_calls == 0 and (yield from self._take_end(markers.string_end)):
                source.write('"')
                return
            if source.has_run_out():
                break
            if stop == "<" and (yield from source.peek(markers.quoted_call)):
                quoted_calls += 1
            elif quoted_calls > 0 and (yield from source.peek(markers.quoted_call_end)):
                quoted_calls -= 1
            source.write_content(source.advance(1))
        raise UnreadableError("an argument is not closed")

    def _take_end(self, end: Marker) -> Reading[bool]:
        """Read past the end of a value, or guess it where the next tag starts a line."""
        source = self._source
        if (yield from source.take(end)):
            return True
        following = yield from source.take(self._markers.missing_end)
        if following is None:
            return False
        if following["key"] is not None and not self._declares(following["key"]):
            raise UnreadableError("a tag may start an argument, or be part of the one before it")
        source.emit(Kind.GUESS, RepairKind.MISSING_BRACKET)
        return True

    def _declares(self, key: str) -> bool:
        return self._shape is not None and any(key in b.properties for b in self._shape.branches)


def _is_meant(scalar: str, types: frozenset[str]) -> bool:
    """Whether text that spells a JSON scalar stands for that scalar, and not for a string."""
    if "string" not in types:
        return True
    if scalar in _WORD_TYPES:
        return _WORD_TYPES[scalar] in types
    number = json.loads(scalar)
    # As a number, `1.10` would lose what tells it from `1.1`.
    return ("integer" if isinstance(number, int) else "number") in types and str(number) == scalar
