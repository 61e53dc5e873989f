"""The wrappers that models put around an answer: reasoning blocks, special tokens and fences."""

import re
from bisect import bisect_left
from typing import Final

from ..grammar.patterns import LazyPattern
from ..grammar.source import Transcript

# The longest marker that we recognise.
MARKER_CHARS: Final = 96
REASONING_END_CHARS: Final = 64
# Text after a marker of gpt-oss's can still change what it means, for this many characters.
HEADER_LOOKAHEAD: Final = 4

# What is left of gpt-oss's markers before its answer when special tokens are stripped.
FINAL_CHANNEL: Final = "assistantfinal"

_THOUGHT: Final = (
    r"(?:\w{1,8}:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis)"
)

REASONING_START: Final = LazyPattern(
    rf"<{_THOUGHT}(?:\s[^<>]*)?(?<!/)>|\[THINK\]|◁think▷"
    r"|<\|channel\|>analysis(?:<\|message\|>)?|<\|channel>thought"
    r"|<\|(?:begin_of_thought|start_thinking|thinking|think)\|>",
    re.IGNORECASE,
)
REASONING_END: Final = LazyPattern(
    rf"</{_THOUGHT}\s?>|\[/THINK\]|◁/think▷"
    r"|(?:<\|start\|>assistant)?<\|channel\|>(?:final|commentary)(?! to=)"
    r"|<channel\|>|<\|(?:end_of_thought|end_thinking|/thinking|/think)\|>",
    re.IGNORECASE,
)
# Inside reasoning, gpt-oss's end of a message also ends it, if an answer or a call comes next.
OPEN_REASONING_END: Final = LazyPattern(
    rf"{REASONING_END.pattern}|(?=<\|channel\|>commentary to=)"
    r"|<\|end\|>(?:(?:<\|start\|>assistant)?<\|channel\|>(?:final|commentary)(?! to=)"
    r"|(?=\s{0,8}[{\[`]|(?:<\|start\|>assistant)?(?:<\|channel\|>\w{1,12})? to=))",
    re.IGNORECASE,
)
TAG_START: Final = LazyPattern(r"[<\[◁]")
TAG_AS_CODE: Final = LazyPattern(r"<[^<>]*>`")
SPECIAL_TOKEN: Final = LazyPattern(
    r"<\|(?:start|im_start|channel|constrain|start_header_id)\|>[a-z]{0,12}(?![a-z])"
    r"|<[|｜]?/?[^\W\d][\w▁:.=-]*(?:\s[\w-]+=\"[^\"<>]*\")*\s?/?[|｜]?>"
    r"|\[/?(?:TOOL_CALLS|TOOL_REQUEST|END_TOOL_REQUEST|INST|ARGS|JSON|OUTPUT|ANSWER)\]"
)
# The special tokens that only a model writes. Any other tag may be HTML that it means to show.
MODEL_TOKEN: Final = LazyPattern(r"\[|<[|｜]|<\w+\|>|</s>|<eos>|<(?:start|end)_of_turn>")
_SETTLED_TAG: Final = LazyPattern(
    r"(?i)<(?!\|)[^<>]*>|<\|(?!start|im_start|channel|constrain)[^<>]*>"
    r"|<(?:[^\w|｜/]|\d)|\[/?+[a-z_]*+[^a-z_]"
)

FENCE: Final = LazyPattern(r"(`{3,}|~{3,})([A-Za-z][\w+#.-]*| (?i:json)\b| \w+(?=\r?\n))?")
FENCE_SO_FAR: Final = LazyPattern(r"[`~]++ ?[\w+#.-]*+\r?\Z")
OPENING_FENCE_SO_FAR: Final = LazyPattern(r"[`~]{3,}+ ?[\w+#.-]*+\s*+\Z")
END_OF_CODE: Final = LazyPattern(r"(?:`{3,32}+|~{3,32}+)(?![\w\"'])|</think>")
END_OF_CODE_START: Final = LazyPattern(r"[`~<]")

# With no tools to go by, any name may be a tool's, so only the markup shows where arguments are.
_CALL_ELEMENT: Final = r"(?:function|[^<>\s]*?(?:param(?:eter)?|invoke))"
_TAG_BEFORE_ARGUMENTS: Final = (
    rf"<{_CALL_ELEMENT}(?:=| name=)|<arg_value>|\[ARGS\]|tool[▁_]sep|argument_begin\|>"
    r"| to=functions\.|(?:tool_call\|?>|function_call>)call:"
)
_OPENER_AND_NAME: Final = (
    r"(?:(?:tool|function)_calls?(?:_start)?\|?>|python_(?:tag|start)\|>|TOOL_CALLS\]|```tool_\w++)"
    r"\s*+\[?[\w.-]++\s*+(?=[({])"
)
_END_OF_ARGUMENTS: Final = (
    rf"</(?:{_CALL_ELEMENT}|arg_value|tool_call)>|call[▁_]end|call\|>|<end_function_call>|\Z"
)
_PYTHON_CALL: Final = r"(?<=\w)\((?=\s*+\w++\s*+=(?!=))|\[[\w.]++\((?=\s*+\{)"  # f(key= or [f({
_PYTHON_STRING: Final = r"\"(?:[^\"\\]|\\.)*+\"?|(?<!\w)'(?:[^'\\]|\\.)*+'?"
_ARGUMENTS: Final = LazyPattern(
    rf"(?:{_TAG_BEFORE_ARGUMENTS}|{_OPENER_AND_NAME})(?s:.*?)(?:{_END_OF_ARGUMENTS})"
    rf"|(?:{_PYTHON_CALL})(?:{_PYTHON_STRING}|\([^()]*+\)|[^)`\n]|\n(?!\n))*+"
)

_JSON_LANGUAGE: Final = LazyPattern(r"(?i)\w*json\w*(?:-\w+)?|text|txt|plain(?:text)?|output")


def is_settled(text: str, i: int) -> bool:
    """Whether the text at `i` shows what tag starts there, or that none does."""
    return _SETTLED_TAG.match(text, i) is not None


def is_inside_call(text: str, offsets: list[int]) -> bool:
    """Whether one of these offsets, which ascend, lies in the arguments of a call in the text.

    An object that holds both the name and the arguments does not count, since it is a whole value.
    """
    lead = text[: offsets[-1] + 1]
    if not ("<" in lead or "(" in lead or " to=" in lead or "[ARGS" in lead or "[TOOL" in lead):
        return False  # which clears nearly all prose, far sooner than the pattern would
    for found in _ARGUMENTS.finditer(lead):
        if bisect_left(offsets, found.start() + 1) < bisect_left(offsets, found.end()):
            return True
    return False


def ends_with_final_channel(transcript: Transcript, end: int) -> bool:
    """Whether gpt-oss's reasoning ends at `end`, with its special tokens stripped."""
    return transcript.between(max(0, end - len(FINAL_CHANNEL)), end) == FINAL_CHANNEL


def writes_json_literals(language: str) -> bool:
    """Whether a fence in this language may hold one bare literal, and no code."""
    return language.lower() in ("python", "py", "javascript", "js", "typescript", "ts")


def is_json_language(language: str) -> bool:
    return language == "json" or language == "" or _JSON_LANGUAGE.fullmatch(language) is not None
