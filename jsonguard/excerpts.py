"""Puts model text and positions into messages, bounded and safe to print."""

from collections.abc import Sequence

_EXCERPT_CHARS = 24


def printable(text: str, limit: int = 200) -> str:
    """`text` on one line with its control characters escaped, and its middle left out if long."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} ... {text[-(limit // 2) :]}"
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def dotted(path: Sequence[str | int]) -> str:
    return printable(".".join(map(str, path)), 120) if path else "the root"


def line_and_column(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def excerpt_at(text: str, offset: int) -> str:
    """The text on either side of an offset."""
    return text[max(0, offset - _EXCERPT_CHARS) : offset + _EXCERPT_CHARS].strip()


def describe_shape(source: object) -> str:
    """What a source is, for a `TypeError`. A dict may be a parsed answer, so no key is named."""
    if isinstance(source, dict):
        return "this dict"
    return f"an object of type {type(source).__name__}"
