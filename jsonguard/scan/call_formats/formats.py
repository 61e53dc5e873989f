"""The formats in which models write tool calls as text.

A format is a `start`, which names the tool, and one of four ways to write the arguments. Most
models also put their calls between an opener and a closer. Any opener goes with any format, since
models mix them up. To add a format, add its row to `FORMATS`, and its opener and closer if new.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from .marker import Marker, any_of


class Place(Enum):
    """Where a format's start is believed."""

    ANYWHERE = auto()  # it is markup in itself
    AFTER_OPENER = auto()
    APART = auto()  # it is unmarked, so it must start a line or a sentence
    LINE_START = auto()  # it is unmarked, and its first word is the name of a tool


@dataclass(frozen=True)
class JsonObject:
    """The arguments are a JSON object."""


@dataclass(frozen=True)
class Envelope:
    """One JSON object holds both the name and the arguments."""


@dataclass(frozen=True)
class Literals:
    """The arguments are `key=value` or `key:value`, with values much like Python's literals."""

    quote: str  # what opens a string
    has_bare_keys: bool = False  # in nested objects too

    @cached_property
    def string_start(self) -> Marker:
        """Finds the quote that opens a string."""
        return Marker(rf"\s*+(?P<prefix>[rRuU]?)(?P<quote>{self.quote})")


@dataclass(frozen=True)
class Tags:
    """Each argument is raw text between tags, and takes its type from the tool's schema."""

    value_start: str  # its group `key` names the argument
    value_end: str
    call_end: str
    pads_values: bool = False  # a line break after the start and before the end is not content


@dataclass(frozen=True)
class CallFormat:
    """In `start`, the group `name` is the tool, and `list` is a bracket around several calls."""

    name: str
    place: Place
    start: Marker
    body: JsonObject | Envelope | Literals | Tags


_NAME = r"(?:functions\.|default_api\.)?(?P<name>[\w.-]{1,128}?)"
_KEY = r"(?P<key>[^<>\"'\n]{1,128}+)"
_QUOTE = "[\"']"
_FUNCTION_TAG = f"<function={_QUOTE}?{_NAME}{_QUOTE}?>"
_LIST = r"(?P<list>\[\s*+)"
_DSML = r"[｜|]{1,2}DSML[｜|]{1,2} ?"
_XML_WRAPPER = rf"(?:\w{{1,16}}:|{_DSML})?(?:tool_calls?|tool_use|function_calls?|TOOLCALL)>"


def _deepseek(words: str) -> str:
    return f"<[｜|]{words.replace(' ', '[▁_]')}[｜|]>"


OPENER = any_of(
    f"<{_XML_WRAPPER}",
    r"\[TOOL_(?:CALLS|REQUEST)\]",
    r"<\|(?:python_tag|python_start|tool_call_start|tool_calls_section_begin)\|>",
    _deepseek("tool calls? begin"),
    r"<\|tool_call\|?>",
    "<start_function_call>",
)
CLOSER = any_of(
    f"</{_XML_WRAPPER}",
    r"\[END_TOOL_REQUEST\]",
    r"<\|(?:python_end|tool_calls_section_end|call)\|>",
    _deepseek("tool calls? end"),
    r"<tool_call\|>",
    "<end_function_call>",
)
# A fence with one of these labels is an opener too.
CALL_FENCES = ("tool_code", "tool_call", "tool_calls", "tool_use", "function_call")
# Kimi makes real calls before it closes its reasoning.
OPENER_IN_REASONING = Marker(r"<\|tool_call(?:s_section)?_begin\|>")

# The members of an envelope.
NAME_KEYS = ("name", "tool", "tool_name", "function")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
IGNORED_KEYS = ("type", "id", "index", "call_id", "tool_call_id")


def _member(*keys: str) -> str:
    return rf"\s*+[\"']{any_of(*keys)}[\"']\s*+:\s*+"


_IGNORED = rf"(?:{_member(*IGNORED_KEYS)}[\w\"'.:-]++\s*+,)*"
_NAMED = rf"{_member(*NAME_KEYS)}[\"']{_NAME}[\"']"
_ENVELOPES = rf"(?P<list>(?:\{{{_member('tool_calls')})?\[\s*+)?"
_ENVELOPE_START = rf"\{{{_IGNORED}(?:{_member('function')}\{{)?"
_ARGUMENTS = _member(*ARGUMENT_KEYS)
_KEYWORDS = r"(?P<bracket>\()(?=\s*+(?:\w++\s*+=|[){\"']))"

_PYTHON = Literals("\"\"\"|'''|\"|'")
_GEMMA = Literals(r"<\|\"\|>|<escape>|\"|'", has_bare_keys=True)
_QWEN = Tags(
    f"<parameter={_QUOTE}?{_KEY}{_QUOTE}?>", "</parameter>", "</function>", pads_values=True
)
_GLM = Tags(rf"<arg_key>{_KEY}</arg_key>\s*+<arg_value>", "</arg_value>", "</tool_call>")
_PREFIX = rf"(?:\w{{1,16}}:|{_DSML})?"
_INVOKE = Tags(
    f'<{_PREFIX}parameter name={_QUOTE}{_KEY}{_QUOTE}(?: string="(?P<is_string>true|false)")?>',
    f"</{_PREFIX}parameter>",
    f"</{_PREFIX}invoke>",
)

_JSON = JsonObject()
_ENVELOPE = Envelope()
_ANYWHERE, _AFTER_OPENER, _APART, _LINE_START = Place

# The first row that matches wins.
_ROWS: tuple[tuple[str, Place, str, JsonObject | Envelope | Literals | Tags], ...] = (
    ("Llama's function tag", _ANYWHERE, rf"{_FUNCTION_TAG}\s*+(?=\{{)", _JSON),
    ("Qwen's XML", _ANYWHERE, _FUNCTION_TAG, _QWEN),
    ("DSML, MiniMax", _ANYWHERE, f"<{_PREFIX}invoke name={_QUOTE}{_NAME}{_QUOTE}>", _INVOKE),
    (
        "harmony",
        _ANYWHERE,
        rf"(?:<\|start\|>assistant|<\|channel\|>\w++) to={_NAME}"
        r"(?:(?: |<\|channel\|>|<\|constrain\|>)\w*+)*<\|message\|>",
        _JSON,
    ),
    ("Hermes, Llama, Mistral's list", _AFTER_OPENER, rf"{_ENVELOPES}(?=\{{)", _ENVELOPE),
    ("Gemma", _AFTER_OPENER, rf"call:{_NAME}(?P<bracket>[{{(])", _GEMMA),
    ("Mistral", _AFTER_OPENER, rf"{_NAME}(?:\[CALL_ID\]\w++)?\[ARGS\]", _JSON),
    ("DeepSeek V3", _AFTER_OPENER, rf"function{_deepseek('tool sep')}{_NAME}\s*+```\w*+", _JSON),
    ("DeepSeek V3.1", _AFTER_OPENER, rf"{_NAME}{_deepseek('tool sep')}(?=\s*+[{{<`])", _JSON),
    ("Kimi", _AFTER_OPENER, rf"{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>", _JSON),
    ("GLM", _AFTER_OPENER, rf"{_NAME}\s*+(?=<arg_key>|</tool_call>)", _GLM),
    ("a name, then JSON", _AFTER_OPENER, rf"{_NAME}\s*+(?=\{{)", _JSON),
    (
        "pythonic",
        _AFTER_OPENER,
        rf"{_LIST}?(?P<print>print\(\s*+)?{_NAME}(?:\.call)?(?P<bracket>\()"
        r"(?=\s*+(?:[^\w\s]|\d|\w++\s*+[=,)]))",
        _PYTHON,
    ),
    (
        "bare JSON",
        _APART,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{_NAMED}\s*+,{_IGNORED}{_ARGUMENTS})",
        _ENVELOPE,
    ),
    (
        "bare JSON, with the name last",
        _APART,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{_ARGUMENTS}(?s:.*?)[}}\"]\s*+,{_NAMED}\s*+\}})",
        _ENVELOPE,
    ),
    (
        "bare JSON, with the name too far to see",
        _APART,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{_member('arguments')}\{{)",
        _ENVELOPE,
    ),
    ("bare pythonic list", _APART, _LIST + _NAME + _KEYWORDS, _PYTHON),
    (
        "bare pythonic",
        _LINE_START,
        rf"{_NAME}(?P<bracket>\()(?=\s*+(?:\w++\s*+=|[{{\"'])|\)\s*?(?:\n|\Z))",
        _PYTHON,
    ),
    ("GLM-4", _LINE_START, rf"{_NAME}\r?\n(?=\{{)", _JSON),
)
FORMATS = tuple(CallFormat(name, place, Marker(start), body) for name, place, start, body in _ROWS)

_TAGS = tuple(dict.fromkeys(one.body for one in FORMATS if isinstance(one.body, Tags)))
INNER_CLOSER = any_of(*(end for tags in _TAGS for end in (tags.value_end, tags.call_end)))


def without_groups(pattern: str) -> str:
    """The same expression with no named groups, so that it can be joined to others."""
    head, *rest = pattern.split("(?P<")
    return "(?:".join([head, *(part.partition(">")[2] for part in rest)])


MARKED_START = any_of(
    OPENER, *(without_groups(one.start.pattern) for one in FORMATS if one.place is Place.ANYWHERE)
)
_ANY_MARKUP = Marker(
    any_of(MARKED_START, CLOSER, INNER_CLOSER, *(without_groups(t.value_start) for t in _TAGS))
)


def holds_call_markup(text: str) -> bool:
    """Whether the text holds a tag or token that opens, divides or closes a tool call."""
    return ("<" in text or "TOOL_" in text) and _ANY_MARKUP.occurs_in(text)
