"""Markup that has leaked into the arguments of a call, or into an answer.

A server turns a model's markup into JSON. When the model slips, the tag that should have ended a
value stays in it, and any later arguments are trapped behind that tag:

    {"path": "/data</parameter>\\n<parameter name=\\"dry_run\\">true"}

An argument may also be about such markup. It is the model's own only where it ends something that
the string never began, and nothing follows but more markup.

A call's leak is taken out where it has one reading. An answer with a leak is rejected.
"""

from __future__ import annotations

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ..grammar.patterns import LazyPattern
from ..grammar.repairs import Path
from ..grammar.values import copied, same
from ..options.config import Config

if TYPE_CHECKING:
    from ..schema.shape import Shape

_PREFIX = r"(?:\w{1,16}:|[｜|]{1,2}DSML[｜|]{1,2} ?)?"
_TOKEN = r"<[｜|][^\s<>]{1,40}[｜|]>|<end_of_turn>"
# What a server has left of a closing tag or token that it only partly took away.
_HALF_AN_END = rf'(?:</{_PREFIX}(?:parameter|arg_value)|</[｜|][^\s<>]*+|(?<=\w)<\|"?\|?)\Z'
_ENDS_REPLY = ("think", "s")  # special tokens that look like ordinary tags
ARGUMENT_START = (
    rf"<{_PREFIX}param(?:eter)?(?: name)?=[\"']?(?P<key>[^\"'<>\n]{{1,128}}+)[\"']?[^<>]{{0,32}}+>"
    r"|<arg_key>(?P<glm_key>[^<>]{1,128}+)</arg_key>\s*+<arg_value>"
)
# A closing tag, and straight after it the next argument or the end of a call. JSON has `\n` there.
_END_OF_ARGUMENT = LazyPattern(
    r"</[\w:.-]++>(?:\s|\\n)*+"
    r"<(?:\w++:)?(?:parameter\b|arg_key>|/(?:\w++:)?(?:invoke|function|tool_call)>)"
)
# A model that misses the end of a string writes the next key or the last brackets into it.
_RUNS_ON_INTO_JSON = LazyPattern(
    r'[^"{}\[\]]*?[\w./]'
    r"""(?:(?:',\s*+["']|(?:"|<\|"\|>),\s*+["']?)(?P<key>\w++)["']?\s*+[:=]"""
    r"""|"[}\]]++<\||"?[}\]]{3,}+\Z)"""
)
_SIGN_OF_LEAK = LazyPattern(r"""<|\\u003[cC]|\\",|',|[}\]]{3}\"""")
_PLAIN_CLOSER = LazyPattern(r"</([\w.:-]++)>")
_ANY_TAG = LazyPattern(r"</?[^\W\d][^<>]*+>")
_IN_KEY = LazyPattern(rf"</?{_PREFIX}(?:arg_key|arg_value|parameter)\b|{_TOKEN}")
_WITH_ITS_OPENER = LazyPattern(
    r'(?:<\|"\|>|<arg_value>)((?:(?!<\||</?arg_).)++)(?:<\|"\|>|</arg_value>)?', re.DOTALL
)
_SPACE = LazyPattern(r"\s*+")


class Leak(NamedTuple):
    """What became of arguments that markup has leaked into."""

    path: Path  # of the first string with a leak
    arguments: dict[str, Any] | None  # without the markup; None if there is no one reading


class _NoReadingError(Exception):
    """The markup is the model's own, and what it meant cannot be told."""


def leak_in_answer(data: Any, text: str, config: Config) -> Path | None:
    """The path of the first string with a leak. With no schema, no member can be missed."""
    is_checked = config.schema is not None and config.repair != "none"
    if not (is_checked and isinstance(data, (dict, list)) and _END_OF_ARGUMENT.search(text)):
        return None
    leak = find_leak(data, None)
    return None if leak is None else leak.path


def may_leak_into_arguments(text: str) -> bool:
    """A quick test on the JSON text, which clears most calls."""
    return _SIGN_OF_LEAK.search(text) is not None


def find_leak(arguments: Any, shape: Shape | None) -> Leak | None:
    """None if the arguments are clean. `shape` is that of the tool's schema."""
    cleaned, first = copied(arguments), None
    pending: list[tuple[Path, Any]] = [((), cleaned)]
    while pending:
        path, container = pending.pop()
        entries: Any = container.items() if isinstance(container, dict) else enumerate(container)
        for step, value in list(entries):
            if _has_markup(step) and not _is_declared(step, shape, path):
                return Leak(path, None)
            if isinstance(value, (dict, list)):
                pending.append(((*path, step), value))
            elif isinstance(value, str) and _runs_on_into_json(value, container, shape, path):
                return Leak((*path, step), None)
            elif isinstance(value, str) and "<" in value:
                try:
                    container[step] = _cleaned(value, step, container, shape and shape.at(path))
                except _NoReadingError:
                    return Leak((*path, step), None)
                if container[step] is not value:
                    first = first or (*path, step)
    return None if first is None else Leak(first, cleaned)


@cache
def _any_mark() -> re.Pattern[str]:
    """Finds a tag or token. The tables of formats load here, since few programs need them."""
    from ..scan.call_formats.formats import CLOSER, GEMMA_QUOTE, INNER_CLOSER, MARKED_START

    return re.compile(
        rf"(?P<argument>{ARGUMENT_START})|(?P<start>{MARKED_START})"
        rf"|(?P<end>{CLOSER}|{INNER_CLOSER}|</arg_key>|{_HALF_AN_END})"
        rf"|(?P<token>{_TOKEN}|{GEMMA_QUOTE})"
        r"|</(?P<tag>[\w.-]{1,128}+)>"
    )


def _runs_on_into_json(text: str, members: Any, shape: Shape | None, path: Path) -> bool:
    """Whether the string closes brackets that it never opened, or holds a key that is missing."""
    match = _RUNS_ON_INTO_JSON.match(text)
    if match is None or match["key"] is None:
        return match is not None
    return _is_declared(match["key"], shape, path) and match["key"] not in members


def _has_markup(key: str | int) -> bool:
    return isinstance(key, str) and _IN_KEY.search(key) is not None


def _is_declared(key: str, shape: Shape | None, path: Path) -> bool:
    return shape is not None and key in shape.at(path).properties


def _cleaned(text: str, key: str | int, members: Any, shape: Shape | None) -> str:
    """The string without its leak. Arguments that were trapped in it are put into `members`."""
    if opened := _WITH_ITS_OPENER.fullmatch(text):
        return opened[1]
    text = _with_named_tags_as_arguments(text, key, shape)
    end = _end_of_value(text, key, shape)
    if end is None:
        return text
    at = end
    while at < len(text):
        mark = _any_mark().match(text, at)
        if mark is None or mark["start"]:
            raise _NoReadingError
        at = mark.end()
        if mark["argument"]:
            name = mark["key"] or mark["glm_key"]
            later = (one for one in _any_mark().finditer(text, at) if one["tag"] in (None, name))
            stop = next((one.start() for one in later), len(text))
            _release(name, _unpadded(text[at:stop]), members, shape)
            at = stop
        at = _after_space(text, at)
    return _unpadded(text[:end])


def _with_named_tags_as_arguments(text: str, key: str | int, shape: Shape | None) -> str:
    """Some models make each key a tag, as in `Hi</body><draft>true</draft>`."""
    value, closer, rest = text.partition(f"</{key}>")
    if shape is None or not closer or _ANY_TAG.search(value):
        return text
    for name in shape.properties:
        rest = rest.replace(f"<{name}>", f"<parameter={name}>")
    return value + closer + rest if rest.lstrip().startswith("<parameter=") else text


def _end_of_value(text: str, key: str | int, shape: Shape | None) -> int | None:
    """Where the model's own markup begins, or None if all of the string is content."""
    opened: dict[str, int] = {}  # the offset at which each element first opens
    for mark in _any_mark().finditer(text):
        if mark["tag"] not in (None, key, *_ENDS_REPLY):
            continue
        if closer := _PLAIN_CLOSER.fullmatch(mark[0]):
            if closer[1] not in opened:
                opened[closer[1]] = text.find(f"<{closer[1]}")
            if 0 <= opened[closer[1]] < mark.start():
                continue
        return mark.start() if _is_leak(text, mark, closer is not None, shape) else None
    return None


def _is_leak(text: str, mark: re.Match[str], is_plain_tag: bool, shape: Shape | None) -> bool:
    """Whether the first markup in a string is the model's own."""
    before = text[: mark.start()]
    if mark["start"]:
        return False
    if mark["argument"]:
        is_own = _is_declared(mark["key"] or mark["glm_key"], shape, ())
        return is_own and before[-1:] not in ("", " ") and not _ANY_TAG.search(before)
    is_mentioned = before[-1:] in ("", " ")
    after, count = mark.start(), 0  # the end of this run of markup, and its length
    while (one := _any_mark().match(text, after)) is not None and (
        count == 0 or one["tag"] is None
    ):
        if one["argument"] or one["start"]:
            return not (mark["token"] and is_mentioned)
        after, count = _after_space(text, one.end()), count + 1
    if text[after : after + 1] in ("'", '"', "`"):
        return False  # it stands in a string of the code that the argument holds
    if count > 1:
        return not (mark["token"] and is_mentioned)
    if after < len(text):
        is_inside_word = before[-1:].isalnum() and text[mark.end()].isalnum()
        return is_inside_word and not is_plain_tag and text.find("<|", after) < 0
    # A piece of an XML document may end in a tag that was opened before the piece begins.
    is_xml = is_plain_tag and _ANY_TAG.search(before) is not None
    if mark["end"] and (is_mentioned or is_xml):
        raise _NoReadingError
    return not (is_mentioned or is_xml)


def _release(name: str, text: str, members: Any, shape: Shape | None) -> None:
    """Add a trapped argument. Text between tags has no type, so it takes its schema's."""
    if shape is None or not isinstance(members, dict) or name not in shape.properties:
        raise _NoReadingError
    value: Any = text
    if "string" not in shape.child(name).types:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = text  # which the schema may still coerce
    if not same(members.setdefault(name, value), value):
        raise _NoReadingError


def _unpadded(text: str) -> str:
    """Some formats put a value on a line of its own. In a longer text, line breaks are content."""
    line = text.strip("\n")
    return text if "\n" in line else line


def _after_space(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return at if space is None else space.end()
