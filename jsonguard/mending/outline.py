"""The outline of a document: its keys, scalars and brackets, whether or not the brackets pair up.

The grammar reads each key and each scalar, so a string ends here where it will end once the
brackets are mended. The outline stops at the first thing that the grammar cannot read.
"""

from typing import Final, final

from ..grammar.chars import CLOSE_BRACE, CLOSE_BRACKET, FULL_WIDTH, ODD_SPACES, QUOTES
from ..grammar.document import document_over
from ..grammar.draft import CLOSED, VALUE
from ..grammar.keys import read_key
from ..grammar.lookahead import ELLIPSIS
from ..grammar.options import GrammarOptions
from ..grammar.patterns import LazyPattern

# A token's symbol is one of these, or else the bracket itself.
KEY: Final = "k"
SCALAR: Final = "v"
END: Final = "$"

OPENERS: Final = "{["
CLOSERS: Final = "}]"
CLOSER_OF: Final = {"{": "}", "[": "]"}

_COMMENT: Final = LazyPattern(r"//[^\n]*+|#\s[^\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/")
_GAP: Final = LazyPattern(
    rf"(?:[\s,，、{ODD_SPACES}]++|\\[nrt\r\n]|{_COMMENT.pattern}|{ELLIPSIS})*+"
)
_COLON: Final = LazyPattern(rf"(?:[\s{ODD_SPACES}]*+(?:[:：](?:\*\*)?|=>?))?")
# The brackets cannot say whether a well-formed string is a key or an item, but what follows it can.
_STRING_AND_SEQUEL: Final = LazyPattern(
    r"""(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')\s*+(?:(?P<key>[:：])"""
    r"""|(?P<item>\]|,\s*+(?:[\[{]|(?:"[^"\n]*+"|[\w.-]++)\s*+[,\]]))|[,}])"""
)
_TYPE_NAMES: Final = {str: "string", int: "number", float: "number", list: "array"}


@final
class Token:
    """A key, a scalar, a bracket or the end of the outline, and how it is laid out."""

    def __init__(self, symbol: str, name: str, start: int, end: int) -> None:
        self.symbol: Final = symbol
        self.name: Final = name  # of a key; for a scalar, that of its type or literal
        self.start: Final = start
        self.end: Final = end  # for END, how far the text was looked at
        self.commas = 0  # between it and the token before it
        self.starts_line = False
        self.indent = 0  # of the line that it stands on


def outline(text: str, start: int, options: GrammarOptions) -> list[Token]:
    """The tokens of the document that begins at `start`. The last one is always END."""
    reader = _TokenReader(text, options)
    tokens: list[Token] = []
    indent = _indent_at(text, start)
    depth = 0
    position = start
    while True:
        gap = _GAP.match(text, position)
        assert gap is not None
        token = reader.read(gap.end())
        if gap[0]:
            punctuation = _COMMENT.sub("", gap[0])
            token.commas = sum(map(punctuation.count, ",，、"))
            _, newline, line = gap[0].rpartition("\n")
            if newline:
                token.starts_line = True
                indent = len(line) - len(line.lstrip())
        token.indent = indent
        if tokens and _is_beyond_document(text, token, tokens[-1], tokens[0], depth):
            token = Token(END, "", token.start, token.end)
        tokens.append(token)
        if token.symbol == END:
            return tokens
        depth += (token.symbol in OPENERS) - (token.symbol in CLOSERS)
        position = token.end


@final
class _TokenReader:
    """Has the grammar read one key or scalar at a time, inside a stand-in object or array."""

    def __init__(self, text: str, options: GrammarOptions) -> None:
        self._text: Final = text
        self._document: Final = document_over(text, options)
        self._document.draft.knows_paths = False
        self._document.draft.opens_block = True
        self._document.outer_depth = 1
        self._openers: Final[list[str]] = []  # a rough record, as the brackets may be wrong
        self._follows_key = False
        self._read_to = 0
        # What a failed scalar ran over is read again, which must not happen at every token.
        self._may_reread = 2 * len(text)

    def read(self, start: int) -> Token:
        """The token at `start`, or END."""
        mark = self._text[start : start + 1]
        mark = FULL_WIDTH.get(mark, mark)
        token = None
        if mark in CLOSER_OF:
            self._openers.append(mark)
            token = Token(mark, "", start, start + 1)
        elif mark and mark in CLOSERS:
            del self._openers[-1:]
            token = Token(mark, "", start, start + 1)
        elif mark and self._may_reread > 0:
            token = self._key_or_scalar(start)
        self._follows_key = token is not None and token.symbol == KEY
        return token or Token(END, "", start, max(start, self._read_to))

    def _key_or_scalar(self, start: int) -> Token | None:
        plain = _STRING_AND_SEQUEL.match(self._text, start)
        if plain is None:
            expects_key = self._openers[-1:] == ["{"] and not self._follows_key
        else:
            expects_key = plain.lastgroup == "key"
        in_object = self._follows_key and not (plain and plain.lastgroup == "item")
        if expects_key:
            return self._key(start) or self._scalar(start, in_object)
        return self._scalar(start, in_object) or self._key(start)

    def _key(self, start: int) -> Token | None:
        draft = self._document.draft
        self._enter(CLOSE_BRACE)
        end = read_key(draft, self._text, start)
        if end == start:
            self._read_to = len(self._text) if self._has_run_out() else self._read_to
            return None
        colon = _COLON.match(self._text, end)
        assert colon is not None
        self._openers[-1:] = "{"
        return Token(KEY, draft.tree.top.key, start, colon.end())

    def _scalar(self, start: int, in_object: bool) -> Token | None:
        document = self._document
        self._enter(CLOSE_BRACE if in_object else CLOSE_BRACKET)
        end = document.read(self._text, start)
        self._read_to = max(self._read_to, len(self._text) if self._has_run_out() else end)
        if document.state != CLOSED or document.draft.fault is not None:
            self._may_reread -= end - start
            return None
        top = document.tree.top
        value = top.container()[top.newest_step()]
        name = _TYPE_NAMES.get(type(value), "null" if value is None else "boolean")
        # A string that was never closed has run over the brackets after it, which are tokens.
        return Token(SCALAR, name, start, end - len(document.string.overrun))

    def _has_run_out(self) -> bool:
        return self._document.cursor.waiting and self._document.draft.fault is None

    def _enter(self, closer: int) -> None:
        """Forget the last token, and expect a value in a new container."""
        document = self._document
        while document.tree.depth > 0:
            document.tree.close()
        document.tree.open(closer)
        document.state = VALUE
        document.string.overrun = ""
        document.draft.fault = None
        document.cursor.waiting = False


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
    if text[token.start] in QUOTES:
        return depth <= 0 and token.symbol == SCALAR
    return depth <= 0 or text[token.start].isalpha()
