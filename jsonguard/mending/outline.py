"""The outline of a document: its keys, scalars and brackets, whether or not the brackets pair up.

The outline stops at anything that it is not sure of, such as a quote that may or may not end its
string. It is only used to propose edits, so stopping early loses a proposal and nothing else.
"""

import re
from typing import Final, final

from ..grammar.chars import FULL_WIDTH
from ..grammar.lookahead import ELLIPSIS

# A token's symbol is one of these, or else the bracket itself.
KEY: Final = "k"
SCALAR: Final = "v"
END: Final = "$"

OPENERS: Final = "{["
CLOSERS: Final = "}]"
CLOSER_OF: Final = {"{": "}", "[": "]"}

_GAP: Final = re.compile(rf"(?:[\s,，]++|//[^\n]*+|#\s[^\n]*+|/\*[^*]*+\*/|{ELLIPSIS})*+")
_COMMENT: Final = re.compile(r"//.*|#.*|/\*[^*]*\*/")
# A quote that a word follows cannot end its string, and a pair of such quotes is plainly content.
_QUOTATION: Final = r"\"(?=\w)[^\"\\\n]*+\"(?=[ .!?)]++[^\W\d]|[.!?)]?\")"
_TOKEN: Final = re.compile(
    r"([\[\]{}［］｛｝])"
    rf"|(\"(?:[^\"\\]++|\\.|{_QUOTATION})*+\"|'(?:[^'\\]++|\\.)*+'|“[^\"“”]*+”"
    r"|[\w$@+.-]++(?: [^\W\d]\w*+)*+)(?:(\s*+[:：])|(?![\w\"']))",
    re.DOTALL,
)
_QUOTES: Final = "\"'“"


@final
class Token:
    """A key, a scalar, a bracket or the end of the outline, and how it is laid out."""

    def __init__(self, symbol: str, text: str, start: int, end: int) -> None:
        self.symbol: Final = symbol
        self.text: Final = text  # a key's name, or a scalar as it is written
        self.start: Final = start
        self.end: Final = end
        self.commas = 0  # between it and the token before it
        self.starts_line = False
        self.indent = 0  # of the line that it stands on


def outline(text: str, start: int) -> list[Token]:
    """The tokens of the document that begins at `start`. The last one is always END."""
    tokens: list[Token] = []
    indent = _indent_at(text, start)
    depth = 0
    position = start
    while True:
        gap_match = _GAP.match(text, position)
        assert gap_match is not None
        gap = gap_match.group()
        token = _token_at(text, gap_match.end())
        if gap:
            punctuation = _COMMENT.sub("", gap) if "/" in gap or "#" in gap else gap
            token.commas = punctuation.count(",") + punctuation.count("，")
            if "\n" in gap:
                line = gap[gap.rfind("\n") + 1 :]
                token.starts_line = True
                indent = len(line) - len(line.lstrip())
        token.indent = indent
        if tokens and _is_beyond_document(text, token, tokens[-1], tokens[0], depth):
            token = Token(END, "", token.start, token.start)
        tokens.append(token)
        if token.symbol == END:
            return tokens
        depth += (token.symbol in OPENERS) - (token.symbol in CLOSERS)
        position = token.end


def _token_at(text: str, start: int) -> Token:
    match = _TOKEN.match(text, start)
    if match is None:
        return Token(END, "", start, start)
    bracket, word, colon = match.groups()
    if bracket:
        return Token(FULL_WIDTH.get(bracket, bracket), "", start, match.end())
    if colon:
        return Token(KEY, word[1:-1] if word[0] in _QUOTES else word, start, match.end())
    return Token(SCALAR, word, start, match.end())


def _indent_at(text: str, offset: int) -> int:
    """The indentation of the line that holds `offset`, or 0 if the line began long before."""
    _, newline, line = text[max(0, offset - 200) : offset].rpartition("\n")
    return len(line) - len(line.lstrip()) if newline or offset <= 200 else 0


def _is_beyond_document(text: str, token: Token, previous: Token, first: Token, depth: int) -> bool:
    """Whether prose or another document begins here. `depth` counts openers less closers."""
    if token.commas > 0 or previous.symbol not in CLOSERS or token.symbol in "}]$":
        return False
    if token.symbol in OPENERS:
        is_like_first = token.symbol == first.symbol and CLOSER_OF[first.symbol] == previous.symbol
        return depth <= 0 or (is_like_first and token.starts_line and token.indent <= first.indent)
    if text[token.start] in _QUOTES:
        return depth <= 0 and token.symbol == SCALAR
    return depth <= 0 or text[token.start].isalpha()
