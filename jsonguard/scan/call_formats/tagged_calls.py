"""Calls whose arguments are raw text between tags.

Nothing is escaped in these formats, so a value may hold their own tags. A closing tag ends a value
only if the next argument or the end of the call follows it, and not inside a call that the value
quotes. The text has no types either, so a value is a string unless the tool's schema admits the
number, word, list or object that it spells.
"""

import json
import re
from collections.abc import Callable
from functools import cache, partial

from ...grammar.repairs import RepairKind
from ...grammar.valid import DECLINED, decode_valid
from ..scanner import Scanner
from ..segments import NOT_JSON
from .formats import CLOSER, MARKED_START, Tags
from .literal_calls import JSON_WORDS
from .marker import Marker, without_groups
from .source import CallText, OnText, Steps, UnreadableError

_STRING = frozenset({"string"})
_NOT_STRING = frozenset({"null", "boolean", "integer", "number", "array", "object"})
_WORD_TYPES = {"true": "boolean", "false": "boolean", "null": "null"}

_SCALAR = r"[Tt]rue|[Ff]alse|None|null|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?"
_LINE_BREAK = Marker(r"\r?\n")
_CONTAINER = Marker(r"\s*+(?=(?P<bracket>[\[{]))")
_CDATA_START = Marker(r"\s*+<!\[CDATA\[")
_SQUARE_BRACKET = re.compile(r"\]")
_NOT_CLOSED = "an argument is not closed"


class _TagMarkers:
    """What to look for in one format's calls."""

    def __init__(self, tags: Tags) -> None:
        any_start = without_groups(tags.value_start)
        end = rf"{tags.value_end}(?=\s*+(?:{any_start}|{tags.call_end}|{CLOSER}))"
        self.may_be_markup = re.compile(rf"[\{tags.first_character}\r\n]")
        self.value_start = Marker(rf"\s*+{tags.value_start}")
        self.call_end = Marker(rf"\s*+(?:(?={CLOSER})|{tags.call_end})")
        self.value_end = Marker(rf"(?:\r?\n)?{end}" if tags.pads_values else end)
        self.cdata_end = Marker(rf"\]\]>\s*+{end}")
        missing_end = rf"\r?\n(?={tags.value_start}|{tags.call_end}\s*+{CLOSER})"
        if tags.may_omit_ends:
            missing_end = rf"(?:\r?\n)?(?={tags.value_start}|{tags.call_end}\s*+\Z)"
        self.missing_end = Marker(missing_end)
        self.scalar = Marker(rf"\s*+(?P<scalar>{_SCALAR})\s*+{end}")
        self.clearly_json = Marker(
            rf"\s*+(?:\{{\s*+[\"}}]|\[\s*+[\[{{\"]|\[[-\d\s,.]*+\]\s*+{tags.value_end})"
        )
        self.quoted_call = Marker(rf"{MARKED_START}[\s\w.-]*+(?={any_start})")
        self.quoted_call_end = Marker(tags.call_end)


_markers_of = cache(_TagMarkers)


class TaggedCall:
    """Reads one call's arguments, from after its name."""

    def __init__(self, source: CallText, tags: Tags) -> None:
        self._source = source
        self._config = source.config.for_arguments(source.name)
        self._tags = tags
        self._markers = _markers_of(tags)
        self._key = ""  # of the value that is being read

    def read(self) -> Steps[None]:
        """Read to the end of the call."""
        source, markers = self._source, self._markers
        keys: set[str] = set()
        source.write("{")
        while not (yield from source.take(markers.call_end)):
            start = yield from source.expect(markers.value_start, "text stands between its tags")
            self._key = key = start["key"].strip()
            if key in keys:
                raise UnreadableError("it gives one argument twice")
            source.write(f"{', ' if keys else ''}{json.dumps(key, ensure_ascii=False)}: ")
            keys.add(key)
            yield from self._read_value(self._types(start.groupdict().get("is_string")))
        source.write("}")

    def _types(self, is_string: str | None) -> frozenset[str]:
        if is_string == "true":
            return _STRING
        schema = self._config.schema
        types = _NOT_STRING | _STRING if schema is None else schema.layout.child(self._key).types
        return (types - _STRING or types) if is_string == "false" else types

    def _read_value(self, types: frozenset[str]) -> Steps[None]:
        source, markers = self._source, self._markers
        if types - _STRING:
            scalar = yield from source.peek(markers.scalar)
            if scalar and _is_meant(word := JSON_WORDS.get(scalar[1], scalar[1]), types):
                source.advance(len(scalar[0]))
                source.write(word)
                return
            if (yield from self._starts_container(types)):
                yield from self._read_container()
                return
            if self._tags.has_own_names and (yield from source.peek(markers.value_start)):
                raise UnreadableError("an argument is made of further tags")
        source.write('"')
        if self._tags.has_cdata and (yield from source.take(_CDATA_START)):
            if not (
                yield from source.pass_to(markers.cdata_end, _SQUARE_BRACKET, source.write_content)
            ):
                raise UnreadableError(_NOT_CLOSED)
            yield from source.take(markers.cdata_end)
        else:
            if self._tags.pads_values:
                yield from source.take(_LINE_BREAK)
            yield from self._pass_value(
                partial(source.pass_content, self._tags.first_character), source.write_content
            )
        source.write('"')

    def _starts_container(self, types: frozenset[str]) -> Steps[bool]:
        start = yield from self._source.peek(_CONTAINER)
        if start is None or "string" not in types:
            return start is not None
        if ("array" if start["bracket"] == "[" else "object") not in types:
            return False
        return (yield from self._source.peek(self._markers.clearly_json)) is not None

    def _read_container(self) -> Steps[None]:
        """The text joins the other arguments as it is, so it must be one value and no more."""
        pieces: list[str] = []

        def write(piece: str) -> None:
            pieces.append(piece)
            self._source.write(piece)

        yield from self._pass_value(
            partial(self._source.pass_until, self._markers.may_be_markup, write), write
        )
        text = "".join(pieces).strip()
        if decode_valid(text, self._config.grammar) is DECLINED:
            scanner = Scanner(self._config.grammar)
            value = scanner.begin_value()
            scanner.feed(text)
            scanner.finish()
            if not value.is_closed():
                raise UnreadableError(NOT_JSON if value.draft.fault else "its JSON is not closed")
            if value.end < len(text):
                raise UnreadableError("text follows an argument's JSON")

    def _pass_value(self, pass_on: Callable[[], Steps[str]], on_text: OnText) -> Steps[None]:
        """Hand on the text of a value, and read past its end. `pass_on` goes to the next tag."""
        source, markers = self._source, self._markers
        quoted_calls = 0
        while stop := (yield from pass_on()):
            if quoted_calls == 0 and (yield from self._take_end()):
                return
            if source.has_run_out():
                break
            if stop == "<" and not self._tags.has_own_names:
                if (yield from source.peek(markers.quoted_call)):
                    quoted_calls += 1
                elif quoted_calls > 0 and (yield from source.peek(markers.quoted_call_end)):
                    quoted_calls -= 1
            on_text(source.advance(1))
        raise UnreadableError(_NOT_CLOSED)

    def _take_end(self) -> Steps[bool]:
        """Read past the end of a value, or guess it where the next tag shows that it is missing."""
        source = self._source
        end = yield from source.peek(self._markers.value_end)
        if end is not None and end.groupdict().get("closes", self._key) == self._key:
            source.advance(len(end[0]))
            return True
        if self._tags.has_own_names:
            return False
        following = yield from source.take(self._markers.missing_end)
        if following is None:
            return False
        if following["key"] is not None and not source.declares(following["key"]):
            raise UnreadableError("a tag may start an argument, or be part of the one before it")
        source.guess(RepairKind.MISSING_BRACKET)
        return True


def _is_meant(scalar: str, types: frozenset[str]) -> bool:
    """Whether text that spells a JSON scalar stands for that scalar, and not for a string."""
    if "string" not in types:
        return True
    if scalar in _WORD_TYPES:
        return _WORD_TYPES[scalar] in types
    number = json.loads(scalar)
    # As a number, `1.10` would lose what tells it from `1.1`.
    return ("integer" if isinstance(number, int) else "number") in types and str(number) == scalar
