r"""Takes the LaTeX off JSON that a model wrote inside `\boxed{...}`."""

from typing import Final

from ..grammar.patterns import LazyPattern
from ..grammar.repairs import RepairKind
from .edits import Edit

BOX: Final = "\\boxed"
_BOX_OPENS: Final = LazyPattern(r"(?:\\[\[(]\s*+)?\\boxed\s*+\{")
_BOX_CLOSES: Final = LazyPattern(r"\s*+\\[\])]")
_TEXT_COMMAND: Final = r"\\(?:text(?:tt|bf|rm|sf)?|math(?:rm|tt|bf))\s*+\{"
_LATEX_SPACE: Final = (
    r"\\(?:left|right|[bB]ig[lr]?|q?quad)(?![a-zA-Z])|\\[,;:! \\]|[&~]"
    r"|\\(?:begin|end)\{\w+\*?\}(?:\{[lcr]+\})?"
)
_IN_BOX: Final = LazyPattern(
    r"(?P<string>\"(?:[^\"\\\n]|\\.)*+\"?)"
    rf"|(?P<group>{_TEXT_COMMAND})|(?P<space>{_LATEX_SPACE})|(?P<escaped>\\[{{}}])|[{{}}]"
)
_HOLDS_JSON: Final = LazyPattern(r"\s*+(?:\{\s*+[\"'][^\"'\n]*+[\"']\s*+:|\[[^()]*+\Z|\[\s*+[\"{])")
_STRING_IN_TEXT_COMMAND: Final = LazyPattern(rf"\"{_TEXT_COMMAND}([^{{}}\"]*+)\}}\"")
_LATEX_ESCAPE: Final = LazyPattern(r"(?<!\\)\\(?=[%$&#_])")
_START_OF_CONTENT: Final = 512  # enough of a box to tell whether it holds JSON


def unbox(text: str, start: int) -> tuple[list[Edit], int]:
    """Edits that take the LaTeX off JSON in the `\\boxed{...}` at `start`, and where the box ends.

    There are none if the box holds no JSON, or is never closed.
    """
    opening = _BOX_OPENS.search(text, max(0, start - 8), start + 16)
    if opening is None or opening.end() <= start:
        return [], start + len(BOX)
    edits = [_blank(opening.start(), opening.end())]
    is_latex = [True]  # for each open brace, whether it is LaTeX's or the JSON's
    content = ""  # its start, with the markup taken out
    end = opening.end()
    while is_latex:
        match = _IN_BOX.search(text, end)
        if match is None:
            return [], len(text)
        kept = text[end : match.start()]
        end = match.end()
        if match.lastgroup == "string":
            kept += match.group()
            if (plain := _plain_string(match.group())) != match.group():
                edits.append(Edit(match.start(), end, plain, RepairKind.LATEX))
        elif match.lastgroup == "escaped":
            edits.append(_blank(match.start(), end - 1))
            kept += text[end - 1]
        elif match.group() == "{" or (match.group() == "}" and not is_latex.pop()):
            is_latex += [False] * (match.group() == "{")
            kept += match.group()
        else:
            is_latex += [True] * (match.lastgroup == "group")
            edits.append(_blank(match.start(), end))
        if len(content) < _START_OF_CONTENT:
            content += kept
    if closing := _BOX_CLOSES.match(text, end):
        edits.append(_blank(closing.end() - 2, closing.end()))
    return (edits if _HOLDS_JSON.match(content) else []), end


def _plain_string(string: str) -> str:
    """A quoted string without LaTeX's text command around its content, or its escapes."""
    inner = _STRING_IN_TEXT_COMMAND.fullmatch(string)
    return _LATEX_ESCAPE.sub("", f'"{inner[1]}"' if inner else string)


def _blank(start: int, end: int) -> Edit:
    return Edit(start, end, "", RepairKind.LATEX)
