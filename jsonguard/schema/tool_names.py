"""Which of the offered tools a name means, when it is not written as the definition has it."""

import re
from collections.abc import Collection

# Special tokens with the words that belong to them, bare tags, what stands before a name, and half
# of a closing tag. A tag with attributes may hold arguments, so it is never set aside.
_MARKUP = re.compile(
    r"(?:^assistant)?<\|(?:channel|constrain)\|>\s*+\w*+|<[^<>=\s]*+>|\[(?:TOOL_CALLS|ARGS)\]"
    r"|\b(?:function|to|invoke name)=|</[^<>=\s]*+\Z"
)
_KIMI_ID = re.compile(r"\s*+(functions\.[^:]++):\d++\s*+")
_NAMESPACE_END = re.compile(r"[.:/]++|__|(?<=^functions)_|(?<=^default_api)_")
_SEPARATORS = re.compile(r"[\W_]++")
_WORD = re.compile(r"[\w.-]++")
_LONGEST_NAME = 512


def offered_name(written: str, tools: Collection[str]) -> str | None:
    """The one tool that is meant, once case, separators, a namespace and markup are set aside."""
    if written in tools:
        return written
    if len(written) > _LONGEST_NAME:
        return None
    if kimi := _KIMI_ID.fullmatch(written):
        written = kimi[1]
    name = _only_match(_MARKUP.sub(" ", written), tools)
    in_markup = (word for tag in _MARKUP.findall(written) for word in _WORD.findall(tag))
    names_another = any(word in tools and word != name for word in in_markup)
    return None if names_another else name


def _only_match(written: str, tools: Collection[str]) -> str | None:
    offered = {tool: _parts(tool) for tool in tools if not tool.endswith(".*")}
    parts, whole = _parts(written), _folded(written)
    matches = [tool for tool in offered if whole and _folded(tool) == whole]
    if not matches:
        matches = [tool for tool, own in offered.items() if _differ_by_namespace(parts, own)]
        # A namespace that is itself a tool, or one of a provider's sets, cannot be set aside.
        taken = {_folded(tool) for tool in tools}
        if len(matches) == 1 and not taken.isdisjoint(parts[: -len(offered[matches[0]])]):
            return None
    return matches[0] if len(matches) == 1 else None


def _differ_by_namespace(one: list[str], other: list[str]) -> bool:
    """Whether one is the other in a namespace. A digit may be all that tells two tools apart."""
    shorter, longer = sorted((one, other), key=len)
    if not shorter or longer[-len(shorter) :] != shorter:
        return False
    return not any(char.isdigit() for part in longer[: -len(shorter)] for char in part)


def _parts(name: str) -> list[str]:
    return [part for part in map(_folded, _NAMESPACE_END.split(name.strip())) if part]


def _folded(name: str) -> str:
    """In lower case and without separators, but for those that keep two numbers apart."""

    def kept(separator: re.Match[str]) -> str:
        start, end = separator.span()
        return "_" if name[start - 1 : start].isdigit() and name[end : end + 1].isdigit() else ""

    return _SEPARATORS.sub(kept, name).casefold()
