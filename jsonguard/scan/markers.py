"""The wrappers that models put around an answer: reasoning blocks, special tokens and fences."""

import re
from typing import Final

from ..grammar.source import Transcript

# The longest marker that we recognise.
MARKER_CHARS: Final = 96
REASONING_END_CHARS: Final = 40

# What is left of gpt-oss's markers before its answer when special tokens are stripped.
FINAL_CHANNEL: Final = "assistantfinal"

_THOUGHT: Final = (
    r"(?:\w{1,8}:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad|analysis)"
)

REASONING_START: Final = re.compile(
    rf"<{_THOUGHT}(?:\s[^<>]*)?(?<!/)>|\[THINK\]|◁think▷"
    r"|<\|channel\|>analysis|<\|channel>thought"
    r"|<\|(?:begin_of_thought|start_thinking|thinking|think)\|>",
    re.IGNORECASE,
)
REASONING_END: Final = re.compile(
    rf"</{_THOUGHT}\s?>|\[/THINK\]|◁/think▷"
    r"|<\|channel\|>(?:final|commentary)"
    r"|<channel\|>|<\|(?:end_of_thought|end_thinking|/thinking|/think)\|>",
    re.IGNORECASE,
)
# Inside reasoning, gpt-oss's end of a message also ends it, if the answer follows with no header.
OPEN_REASONING_END: Final = re.compile(
    rf"{REASONING_END.pattern}|<\|end\|>(?=\s{{0,8}}[{{\[`])", re.IGNORECASE
)
SPECIAL_TOKEN: Final = re.compile(
    r"<\|(?:start|im_start|channel|constrain|start_header_id)\|>[a-z]{0,12}(?![a-z])"
    r"|<[|｜]?/?[^\W\d][\w▁:.=-]*(?:\s[\w-]+=\"[^\"<>]*\")*\s?/?[|｜]?>"
    r"|\[/?(?:TOOL_CALLS|TOOL_REQUEST|END_TOOL_REQUEST|INST|ARGS|JSON|OUTPUT|ANSWER)\]"
)
_SHORT_TAG: Final = re.compile(r"(?i)<(?!\|)[^<>]*>|<\|(?!start|im_start|channel|constrain)[^<>]*>")

FENCE: Final = re.compile(r"(`{3,}|~{3,})([A-Za-z][\w+#.-]*| (?i:json)\b| \w+(?=\r?\n))?")
FENCE_SO_FAR: Final = re.compile(r"[`~]++ ?[\w+#.-]*+\r?\Z")
END_OF_CODE: Final = re.compile(r"(?:`{3,32}+|~{3,32}+)(?![\w\"'])|</think>")

_JSON_LANGUAGE: Final = re.compile(r"(?i)\w*json\w*(?:-\w+)?|text|txt|plain(?:text)?|output")


def is_settled(text: str, i: int) -> bool:
    """Whether the tag at `i` is complete, and no text after it could be part of the marker."""
    return _SHORT_TAG.match(text, i) is not None


def ends_with_final_channel(transcript: Transcript, end: int) -> bool:
    """Whether gpt-oss's reasoning ends at `end`, with its special tokens stripped."""
    return transcript.between(max(0, end - len(FINAL_CHANNEL)), end) == FINAL_CHANNEL


def writes_json_literals(language: str) -> bool:
    """Whether a fence in this language may hold one bare literal, and no code."""
    return language.lower() in ("python", "py", "javascript", "js", "typescript", "ts")


def is_json_language(language: str) -> bool:
    return language == "json" or language == "" or _JSON_LANGUAGE.fullmatch(language) is not None
