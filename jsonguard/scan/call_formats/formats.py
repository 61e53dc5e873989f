"""The formats in which models write tool calls as text.

A format is a `start`, which names the tool, and one of four ways to write the arguments. Most
models also put their calls between an opener and a closer. Any opener goes with any format, since
models mix them up. To add a format, add its row to `FORMATS`, and its opener and closer if new.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from .marker import Marker, any_of, without_groups


class StartsAt(Enum):
    """Where a format's start is believed."""

    ANYWHERE = auto()  # it is markup in itself
    LINE = auto()  # it is markup, but of a kind that a sentence could hold
    OPENER = auto()
    REPLY = auto()  # it is bare JSON or Python, with no markup to show that it is meant


@dataclass(frozen=True)
class JsonObject:
    """The arguments are a JSON object."""

    end: str = ""  # a tag or bracket that may follow it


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
    value_end: str  # if it has a group `closes`, that must be the same key
    call_end: str
    pads_values: bool = False  # a line break after the start and before the end is not content
    has_cdata: bool = False
    first_character: str = "<"  # of each of its tags
    # The next tag shows that a value's end is missing, even if it starts no new line.
    may_omit_ends: bool = False

    @property
    def has_own_names(self) -> bool:
        """Whether a tag is named after its argument, so that it could be any XML."""
        return "<closes>" in self.value_end


# None stands for a start that is the whole call.
Body = JsonObject | Envelope | Literals | Tags | None


@dataclass(frozen=True)
class CallFormat:
    """In `start`, the group `name` is the tool, and `list` is a bracket around several calls.

    With the group `tool` in place of `name`, the start is believed only if that tool is on offer.
    So is one with the group `plain`, which is a value that cannot be an object of arguments.
    """

    name: str
    place: StartsAt
    start: Marker
    body: Body


_NAMESPACE = r"(?:functions\.|default_api\.)?"
_NAME = rf"{_NAMESPACE}(?P<name>[\w.-]{{1,128}}?)"
_TOOL = rf"{_NAMESPACE}(?P<tool>[\w.-]{{1,128}}?)"
_KEY = r"(?P<key>[^<>\"'\n]{1,128}+)"
_ELEMENT = r"[\w.-]{1,128}+"
_QUOTE = "[\"']"
_LIST = r"(?P<list>\[\s*+)"
_BEFORE_JSON = r"\s*+(?=\{)"
_MINIMAX = r"(?:\]<\]minimax\[>\[)"  # M3 writes this before every tag
_PREFIX = r"(?:\w{1,16}[:_]|[｜|]{1,2}DSML[｜|]{1,2} ?)?"
_XML_WRAPPER = rf"{_PREFIX}(?:tools|tool_calls?|tool_use|function_calls?|TOOLCALL)>"
# A server that decodes tokens badly gives `Ġ` for a space, or nothing.
_NAME_IS = "[ Ġ]?name="


def _deepseek(words: str) -> str:
    return f"<[｜|]{words.replace(' ', '[▁_]')}[｜|]>"


OPENER = any_of(
    f"{_MINIMAX}?<{_XML_WRAPPER}",
    r"\[TOOL_(?:CALLS?|REQUEST)\]",
    r"<\|(?:python_tag|python_start|tool_call_start|tool_calls_section_begin)\|>",
    r"<\|(?:tools_prefix|function_call|START_ACTION|action_start\|> ?<\|plugin)\|>",
    _deepseek("tool calls? begin"),
    r"<\|tool_call\|?>",
    "<start_function_call>",
    r"(?:<\|message_sep\|>\s*+)?function call<\|role_sep\|>",
    rf"(?:<\|message_model\|>{_ELEMENT})?<\|content_invoke_tool_\w++\|>",
)
CLOSER = any_of(
    f"{_MINIMAX}?</{_XML_WRAPPER}",
    r"\[(?:END_TOOL_REQUEST|/TOOL_CALLS?)\]",
    r"<\|(?:python_end|tool_calls_section_end|call|tools_suffix|END_ACTION|action_end)\|>",
    _deepseek("tool calls? end"),
    r"<tool_call\|>",
    "<end_function_call>",
)
FENCE_START = Marker(r"(?:```++|~~~++) ?(?P<label>[\w+#.-]*+)\s*+")
# A fence with one of these labels is an opener too.
CALL_FENCES = ("tool_code", "tool_call", "tool_calls", "tool_use", "function_call")
# Kimi makes real calls before it closes its reasoning.
OPENER_IN_REASONING = Marker(r"<\|tool_call(?:s_section)?_begin\|>")

# The members of an envelope.
NAME_KEYS = ("name", "tool", "tool_name", "function", "function_name", "recipient_name", "action")
ARGUMENT_KEYS = (
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "action_input",
    "tool_input",
    "tool_args",
)
IGNORED_KEYS = ("type", "id", "index", "call_id", "tool_call_id")


def member(*keys: str) -> str:
    """The expression for one of these keys in JSON, with its colon."""
    return rf"\s*+[\"']{any_of(*keys)}[\"']\s*+:\s*+"


_IGNORED = rf"(?:{member(*IGNORED_KEYS)}[\w\"'.:-]++\s*+,)*"
_NAMED = rf"{member(*NAME_KEYS)}[\"']{_NAME}[\"']"
_ENVELOPES = rf"(?P<list>(?:\{{{member('tool_calls')})?\[\s*+)?"
_ENVELOPE_START = rf"\{{{_IGNORED}(?:{member('function')}\{{)?"
_ARGUMENTS = member(*ARGUMENT_KEYS)
_KEYWORDS = r"(?P<bracket>\()(?=\s*+(?:\w++\s*+=|[){\"']))"

_FUNCTION_TAG = f"<function={_QUOTE}?{_NAME}{_QUOTE}?>"
_INVOKE_TAG = f"<{_PREFIX}invoke{_NAME_IS}{_QUOTE}{_NAME}{_QUOTE}"
_ASSISTANT = r"<\|start\|>assistant"
_HARMONY_HEADER = rf"(?:(?: |<\|channel\|>|<\|constrain\|>)\w*+)*<\|message\|>{_BEFORE_JSON}"

GEMMA_QUOTE = r"<\|\"\|>|<escape>"
_PYTHON = Literals("\"\"\"|'''|\"|'")
_GEMMA = Literals(rf"{GEMMA_QUOTE}|\"|'", has_bare_keys=True)
_QWEN = Tags(
    f"<parameter={_QUOTE}?{_KEY}{_QUOTE}?>", "</parameter>", "</function>", pads_values=True
)
_GLM = Tags(
    rf"<arg_key>{_KEY}</arg_key>\s*+(?:<arg_value>|(?=[^<\s]))",
    "</arg_value>",
    "</tool_call>",
    may_omit_ends=True,
)
_INVOKE = Tags(
    f'<{_PREFIX}parameter name={_QUOTE}{_KEY}{_QUOTE}(?: string="(?P<is_string>true|false)")?>',
    f"</{_PREFIX}parameter>",
    f"</{_PREFIX}invoke>",
)
_MINICPM = Tags(
    f"<param(?:eter)?{_NAME_IS}{_QUOTE}{_KEY}{_QUOTE}>",
    "</param(?:eter)?>",
    "</function>",
    has_cdata=True,
)
_ELEMENTS = Tags(
    f"<(?P<key>{_ELEMENT})>",
    f"</(?P<closes>{_ELEMENT})>",
    f"</{_ELEMENT}>",
    pads_values=True,
    has_cdata=True,
)
_MINIMAX_ELEMENTS = Tags(
    f"{_MINIMAX}<(?P<key>{_ELEMENT})>",
    f"{_MINIMAX}</(?P<closes>{_ELEMENT})>",
    f"{_MINIMAX}</invoke>",
    first_character="]",
)

_JSON = JsonObject()
_ENVELOPE = Envelope()
_ANYWHERE, _LINE, _OPENER, _REPLY = StartsAt

# The first row that matches wins.
_ROWS: tuple[tuple[str, StartsAt, str, Body], ...] = (
    ("Llama's function tag", _ANYWHERE, _FUNCTION_TAG + _BEFORE_JSON, JsonObject("</function>")),
    ("Qwen's XML", _ANYWHERE, _FUNCTION_TAG, _QWEN),
    ("MiniCPM", _ANYWHERE, f"<function{_NAME_IS}{_QUOTE}{_NAME}{_QUOTE}>", _MINICPM),
    ("MiniMax M3", _ANYWHERE, f"{_MINIMAX}{_INVOKE_TAG}>", _MINIMAX_ELEMENTS),
    ("DSML, with no arguments", _ANYWHERE, f"{_INVOKE_TAG} ?/>", None),
    ("DSML, with JSON", _ANYWHERE, f"{_INVOKE_TAG}>{_BEFORE_JSON}", JsonObject(_INVOKE.call_end)),
    ("DSML, MiniMax M2", _ANYWHERE, f"{_INVOKE_TAG}>", _INVOKE),
    (
        "harmony",
        _ANYWHERE,
        rf"(?:(?:{_ASSISTANT})?<\|channel\|>\w++|{_ASSISTANT}) to={_NAME}{_HARMONY_HEADER}",
        _JSON,
    ),
    ("harmony, after the prompt's header", _LINE, f"to={_NAME}{_HARMONY_HEADER}", _JSON),
    ("Phi", _LINE, rf"functools{_LIST}(?=\{{)", _ENVELOPE),
    ("ReAct", _LINE, rf"Action: *+{_TOOL}\s*+Action Input:{_BEFORE_JSON}", _JSON),
    ("a header in brackets", _LINE, rf"\[Tool [Uu]se: {_NAME}\](?=\s*+<parameter )", _INVOKE),
    ("GLM, with no opener", _LINE, rf"{_TOOL}\s*+(?=<arg_key>)", _GLM),
    (
        "the name as a tag, with JSON",
        _LINE,
        f"<{_TOOL}>{_BEFORE_JSON}",
        JsonObject(f"</{_ELEMENT}>"),
    ),
    ("the name as a tag", _LINE, rf"<{_TOOL}>(?=\s*+</?{_ELEMENT}>)", _ELEMENTS),
    ("Hermes, Llama, Mistral's list, Apertus", _OPENER, rf"{_ENVELOPES}(?=\{{)", _ENVELOPE),
    ("Gemma", _OPENER, rf"call:{_NAMESPACE}(?P<name>[\w.:-]{{1,128}}+)(?P<bracket>[{{(])", _GEMMA),
    ("Mistral", _OPENER, rf"{_NAME}(?:\[CALL_ID\]\w++)?\[ARGS\]", _JSON),
    ("DeepSeek V3", _OPENER, rf"function{_deepseek('tool sep')}{_NAME}\s*+```\w*+", _JSON),
    ("DeepSeek V3.1", _OPENER, rf"{_NAME}{_deepseek('tool sep')}(?=\s*+[{{<`])", _JSON),
    ("Kimi", _OPENER, rf"{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>", _JSON),
    ("GLM, Hunyuan", _OPENER, rf"{_NAME}(?:<tool_sep>)?\s*+(?=<arg_key>|</tool_call>)", _GLM),
    ("a name, then JSON", _OPENER, _NAME + _BEFORE_JSON, _JSON),
    (
        "pythonic",
        _OPENER,
        rf"{_LIST}?(?P<print>print\(\s*+)?{_NAME}(?:\.call)?(?P<bracket>\()"
        r"(?=\s*+(?:[^\w\s]|\d|\w++\s*+[=,)]))",
        _PYTHON,
    ),
    (
        "bare JSON",
        _REPLY,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{_NAMED}\s*+,{_IGNORED}{_ARGUMENTS}"
        r"(?P<plain>\"[^{\"]|\d)?)",
        _ENVELOPE,
    ),
    (
        "bare JSON, with the name last",
        _REPLY,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{_ARGUMENTS}(?s:.*?)[}}\"]\s*+,{_NAMED}\s*+\}})",
        _ENVELOPE,
    ),
    (
        "bare JSON, with the name too far to see",
        _REPLY,
        rf"{_ENVELOPES}(?={_ENVELOPE_START}{member('arguments')}\{{)",
        _ENVELOPE,
    ),
    (
        "bare JSON, with the arguments beside the name",
        _REPLY,
        rf"{_ENVELOPES}(?=\{{{member(*NAME_KEYS)}[\"']{_TOOL}[\"']\s*+(?P<beside>,))",
        _ENVELOPE,
    ),
    ("bare pythonic list", _REPLY, _LIST + _NAME + _KEYWORDS, _PYTHON),
    (
        "bare pythonic",
        _REPLY,
        rf"{_TOOL}(?P<bracket>\()(?=\s*+(?:\w++\s*+=|[{{\"'])|\)\s*?(?:\n|\Z))",
        _PYTHON,
    ),
    ("GLM-4", _REPLY, rf"{_TOOL}\r?\n(?=\{{)", _JSON),
)
FORMATS = tuple(CallFormat(name, place, Marker(start), body) for name, place, start, body in _ROWS)


def starts_at(place: StartsAt) -> str:
    """One expression for the starts of all the formats that are believed in this place."""
    return any_of(*(without_groups(one.start.pattern) for one in FORMATS if one.place is place))


_TAGS = (_QWEN, _GLM, _INVOKE, _MINICPM)
INNER_CLOSER = any_of(*(end for tags in _TAGS for end in (tags.value_end, tags.call_end)))
MARKED_START = any_of(OPENER, starts_at(StartsAt.ANYWHERE))
_VALUE_STARTS = (without_groups(tags.value_start) for tags in _TAGS)
_ANY_MARKUP = Marker(any_of(MARKED_START, CLOSER, INNER_CLOSER, _MINIMAX, *_VALUE_STARTS))


def holds_call_markup(text: str) -> bool:
    """Whether the text holds a tag or token that opens, divides or closes a tool call."""
    return ("<" in text or "TOOL_" in text) and _ANY_MARKUP.occurs_in(text)
