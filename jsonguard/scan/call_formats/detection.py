"""Finds a call that no format could read, so that its reply does not pass for a finished one.

The rule needs no list of formats. An offered tool's name is set off by markup, and arguments follow
it with no sentence between. A name in a sentence is only a mention, and so is a call in inline
code, in a JSON string, or in a fence that the reply goes on to explain. But a reply that names a
tool, and then ends in an object of only that tool's parameters, is a call in any wording.
"""

import re
from functools import lru_cache

from ...options.config import Config
from ...schema.tool_names import offered_name
from ..markers import REASONING_START
from ..segments import CALL, DATA, FENCED, REASONING, VALUE, Segment
from .call_row import CallStartMatch
from .formats import CLOSER, FENCE_START, FORMATS, OPENER, Envelope, StartsAt, holds_call_markup
from .source import parameters_of

_BEFORE, _AFTER = 80, 300  # how far markup and arguments may lie from the name
_MOST_LABEL_WORDS = 3
_FENCE_HEAD = 200  # a program may call a function of a tool's name further down

_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?!`)((?:(?!\1|\n\r?\n)[\s\S])++)\1")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_WORD = re.compile(r"[\w.:-]+")
_NAME_SEPARATOR = re.compile(r"(?<=[^\W_])(?:[_.-]++(?=\w)|(?<=[a-z])(?=[A-Z]))")
_DEFINITION = re.compile(r"^[ \t]*+(?:async )?(?:def|function|func|fn) (\w++)\(", re.MULTILINE)
# With a space before it, a sentence is speaking of the tag.
_STRAY_TAG = re.compile(rf"(?<! ){CLOSER}|(?m:^){OPENER}(?! [a-z])")

# These match the end of the text before a name.
_NAMESPACE = r"[\"'*]*+(?:(?:functions|default_api|tools?)\.|[\w-]++:)?\Z"
_ADDRESSED = re.compile(
    r"(?i)(?:<[^<>\n]*?(?:function|tool|invoke|call|action)[^<>\n]*?[=:] ?|to=(?=functions)"
    r"|\[(?:tool|function)[ _]call: ?)" + _NAMESPACE
)
_IN_MARKUP = re.compile(
    rf"(?:[<>\[\]|=({{@]|(?:(?<! )>|[\]|{{:：])\**+\s++|[:：]|^\[[^\]\n]*? ){_NAMESPACE}", re.M
)
_STARTS_SENTENCE = re.compile(rf"(?:^[ \t]*+|[.!?] |[。！？]){_NAMESPACE}", re.MULTILINE)
_AFTER_ARGUMENTS = re.compile(r"\}\s*+,\s*+[\"']\w++[\"']\s*+:\s*+[\"']\Z")

# These match the text after a name.
_OBJECT = r"\{\s*+(?:\\?[\"']|[\w-]++\s*+[:=]|\})"
_INPUT_LABEL = r"(?i:(?:action|tool)[ _])?(?i:input|arguments|args)"
_PYTHON_CALL = re.compile(r"\((?:\s*+(?:\w++\s*+=(?!=)|[\"'{])|\))")
_GOES_ON = re.compile(r"[^\n]*\)[^)\n]*?[^\W\d][^)\n]*+(?:\n|\Z)")
_ENDS_REPLY = re.compile(r"\([^\n]*\)[\s.。]*+\Z")
_NOT_A_LABEL = re.compile(r"<[^<>]*+>|\[[^\[\]]*+\]|[\"']\w++[\"']\s*+:\s*+(?:\"[^\"]*+\"|\w++)")
_ATTRIBUTE_OR_CHILD = re.compile(r" \w|>\s*+<\w")
_JSON_TOKEN = re.compile(rf"[\"']?(?<![\w-])(?P<key>[\w-]++)[\"']?\s*+:|{_STRING.pattern}|[{{}}]")
_LETTERS = re.compile(r"[^\W\d]\w*+")
_END_OF_SENTENCE = re.compile(r"[.!?]\s|[。！？]")


def find_unread_call(text: str, segments: list[Segment], config: Config) -> str:
    """Why the text seems to hold a call outside those that were read, or "" if it does not."""
    names = _any_of(tuple(config.tools or ()))
    if not (names.search(text) or holds_call_markup(text)):
        return ""
    last = max((one.end for one in segments if not text[one.start : one.end].isspace()), default=0)
    words = "".join(
        _without_quoted_text(text[one.start : one.end], one, last, config) for one in segments
    )
    words = _INLINE_CODE.sub(_without_code, words.strip())
    defined = set(_DEFINITION.findall(words))
    for name in names.finditer(words):
        if _is_called(words, name, defined, config):
            return "it is in no known format, or has no markup and is not the whole reply"
    return "its markup holds no call that can be read" if _STRAY_TAG.search(words) else ""


def _without_quoted_text(piece: str, segment: Segment, last: int, config: Config) -> str:
    """What is left of a segment once all that it only quotes is taken out."""
    kind = segment.kind
    if kind == CALL or kind == REASONING:
        return "\n"
    if kind == DATA or kind == VALUE:
        if config.schema is not None and not _is_bare_call(piece, config):
            return "{}" if piece.startswith("{") else "[]"  # an answer may well name a tool
        return _STRING.sub(lambda one: one[0] if _WORD.fullmatch(one[0][1:-1]) else '""', piece)
    if kind != FENCED:
        return piece
    fence = FENCE_START.match(piece, 0)
    content = piece[fence.end() :] if fence else piece
    if fence and content.startswith("{") and fence["label"] in (config.tools or ()):
        content = f"{fence['label']} {content}"
    if segment.end == last and holds_call_markup(content):
        return f"\n{content}"
    if _is_bare_call(content, config) or (segment.end == last and config.schema is None):
        return f"\n{content[:_FENCE_HEAD]}\n"
    return "\n"


def _is_bare_call(piece: str, config: Config) -> bool:
    """Whether the text starts as a call in JSON that would have been read as the whole reply."""
    for one in FORMATS:
        if one.place is StartsAt.REPLY and isinstance(one.body, Envelope):
            match = one.start.match(piece, 0)
            if match is not None and CallStartMatch(one, match).is_believed(config):
                return True
    return False


def _without_code(code: re.Match[str]) -> str:
    """Inline code is kept if it is only a name, or if it is the whole reply."""
    is_whole = code.start() == 0 and code.end() == len(code.string)
    return code[2] if is_whole or _WORD.fullmatch(code[2]) else "code"


def _is_called(words: str, name: re.Match[str], defined: set[str], config: Config) -> bool:
    """`defined` holds the functions that the reply's own code defines, and so may call."""
    start, end = name.span()
    lead = max(0, start - _BEFORE)
    after = words[end : end + _AFTER]
    if _ADDRESSED.search(words, lead, start) or _AFTER_ARGUMENTS.search(words, lead, start):
        return True
    if after.startswith("]("):
        return False  # the text of a link
    keys = _parameters_of(name[0], config)
    if _ends_in_arguments(after, keys):
        return True
    if words[start - 1 : start] == "<" and f"</{name[0]}>" in after:
        is_reasoning = REASONING_START.match(words, start - 1) is not None
        return not (is_reasoning or _is_other_element(name[0], after, keys))
    is_in_markup = _IN_MARKUP.search(words, lead, start) is not None
    is_set_off = is_in_markup or _STARTS_SENTENCE.search(words, lead, start) is not None
    if _PYTHON_CALL.match(after):
        if name[0] in defined:
            return False
        if is_set_off:
            return words[start - 1 : start] in tuple("[>]") or not _GOES_ON.match(after)
        return not after.startswith("()") and len(after) < _AFTER and bool(_ENDS_REPLY.match(after))
    arguments = _any_argument(keys).search(after) if is_set_off else None
    if arguments is None:
        return False
    gap = _NOT_A_LABEL.sub("", after[: arguments.start()])
    labels = len(_LETTERS.findall(gap))
    if _END_OF_SENTENCE.search(gap) or labels > _MOST_LABEL_WORDS:
        return False
    return is_in_markup or (labels == 0 and not arguments["field"])


def _ends_in_arguments(after: str, keys: set[str]) -> bool:
    """Whether the first object in the text has only these keys, and no words follow it."""
    depth, given = 0, set[str]()
    for token in _JSON_TOKEN.finditer(after, max(0, after.find("{"))):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 1 and token["key"]:
            given.add(token["key"])
        elif depth <= 0:
            return bool(given) and given <= keys and not _LETTERS.search(after, token.end())
    return bool(given) and given <= keys  # it goes on further than we look


def _is_other_element(name: str, after: str, keys: set[str]) -> bool:
    """Whether XML only shares a plain word such as `book` with a tool, and none of its keys."""
    is_plain_word = _NAME_SEPARATOR.search(name) is None
    has_parts = _ATTRIBUTE_OR_CHILD.match(after) is not None
    return is_plain_word and has_parts and not _any_argument(keys).search(after)


@lru_cache(maxsize=64)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    """Finds a tool's name. One of several words may be spelled otherwise, as in `ReadFile`."""
    spellings = []
    for name in names:
        words = [re.escape(word) for word in _NAME_SEPARATOR.split(name) if word]
        spellings.append(f"(?i:{'[_.-]*+'.join(words)})" if len(words) > 1 else re.escape(name))
    any_name = "|".join(spellings) or "(?!)"
    return re.compile(rf"(?<![A-Za-z0-9_-])(?:{any_name})(?![A-Za-z0-9_-])")


def _parameters_of(name: str, config: Config) -> set[str]:
    return parameters_of(config.for_arguments(offered_name(name, config.tools or ()) or name))


def _any_argument(keys: set[str]) -> re.Pattern[str]:
    """Finds a JSON object, a line of input, or one of these keys where it is given a value."""
    key = f"(?:{'|'.join(map(re.escape, sorted(keys)))})" if keys else r"\w++"
    return re.compile(
        rf"{_OBJECT}|<(?:[^<>]*?[=\"'])?{key}[\"']?(?: [^<>]*+)?>|(?<=>){key}<"
        rf"|(?<!\w){key}(?:=| =>)|--{key} |[\"']{key}[\"']\s*+:"
        rf"|(?P<field>\A\[[^\W\d]|\n[ \t*]*+(?:{key}|{_INPUT_LABEL}):\**+ )"
    )
