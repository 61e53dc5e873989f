"""How to decode a string whose backslashes were not escaped.

One invalid escape shows that the model did not escape its backslashes, so the string is read
again with that in mind: the `\\t` of `\\theta` is then no tab. A `\\n` stays a newline unless it
starts a LaTeX command or a folder name. A raw line break shows as much, in a string that has a
LaTeX command. In a string that is valid JSON, only the backslashes that `notations.py` singles out
are kept. What one string shows counts for the whole answer.
"""

import re
from bisect import bisect_right
from typing import Final, NamedTuple, final

from ..patterns import LazyPattern
from ..repairs import RepairKind
from .notations import (
    ENVIRONMENT,
    ESCAPED_COMMAND,
    LATEX_NAME,
    LATEX_START,
    LINE_BREAK,
    MATH,
    ROW_BREAK,
    SHORT_LATEX_NAME,
    has_doubtful_end,
    has_garbled_unicode,
    lost_backslashes,
    may_be_path_or_lines,
    path_spans,
    starts_known_command,
    sure_path_spans,
)

SIMPLE: Final = {
    '"': '"',
    "\\": "\\",
    "/": "/",
    "b": "\b",
    "f": "\f",
    "n": "\n",
    "r": "\r",
    "t": "\t",
}

# Evidence of why backslashes were left unescaped, as flags. LATEX and PATH come with UNESCAPED.
NO_EVIDENCE: Final = 0
UNESCAPED: Final = 1
LATEX: Final = 2
PATH: Final = 4
ALL_EVIDENCE: Final = 7

UNICODE: Final = LazyPattern(
    r"\\u(?:[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|[0-9a-fA-F]{4})"
)
# How Python and JavaScript write a character by its number.
FOREIGN_ESCAPE: Final = LazyPattern(
    r"\\(?:x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|u\{[0-9a-fA-F]{4,5}\})"
)
LINE_CONTINUATION: Final = LazyPattern(r"\\\r?\n")

_ESCAPE: Final = LazyPattern(rf"{UNICODE.pattern}|\\(?:\r\n|.|\Z)", re.DOTALL)
_RAW_LINE_BREAK: Final = LazyPattern(r"[^\\\r]\r?\n")
_BROKEN_UNICODE: Final = LazyPattern(r"\\u(?=[0-9a-fA-F]{0,2}[0-9])")
_SURROGATE: Final = LazyPattern(r"[\ud800-\udfff]")
_MATH_SPACE: Final = LazyPattern(r"\\[!:][\w\\]")
_UNDERSCORE_IS_NOTATION: Final = LazyPattern(r"\A\^|\\[bf]")
# Signs that `\xa0` is itself the subject: it is quoted, in a regex's set, or one of UTF-8's bytes.
_ESCAPE_AS_CODE: Final = LazyPattern(
    r"\\x(?!27\w)[0-9]|\\x[c-fC-F].\\x[89abAB]"
    r"|['\"`\[^|/](?:\\x..)++['\"`\]|/+*-]|\\x..(?:-\\|[\]+*])"
)

_QUOTED_CODE: Final = LazyPattern(
    r"(?:(?<![\w\\])|(?<=\b[bfr])|(?<=\\[nt])|(?<=\\[nt][bfr]))(['`])(?:(?!\1)[^\\]|\\[^n]){0,300}+\1"
)
_ESCAPED_UNDERSCORE: Final = LazyPattern(r"(\\\\)|\\(_)")

# Outside quoted code nothing escapes these marks, so a backslash before one is a slip.
_NEVER_ESCAPED: Final = "'`‘’“”!<>@=:"
# Markdown escapes these, and so does LaTeX or a regex: the backslash may or may not be content.
_OFTEN_ESCAPED: Final = "$%&#*-~"
_LINE_BREAKS: Final = ("\n", "\r\n")


class DecodedString(NamedTuple):
    """A string's value, the repair that it took if any, and what it shows about the answer."""

    value: str
    kind: RepairKind | None
    evidence: int = NO_EVIDENCE
    needs_latex: bool = False  # it holds only if another string shows that the answer is LaTeX


@final
class RawString:
    """A string as it was written, with the evidence of the answer's other strings."""

    def __init__(self, raw: str, quote: str, evidence: int) -> None:
        self.raw = raw
        self.quote = quote
        self.evidence = evidence
        self.invalid = [m for m in _ESCAPE.finditer(raw) if not _is_valid(m.group(), quote)]
        self.marks = {match.group()[1:] for match in self.invalid}
        self.has_math = MATH.search(raw) is not None
        self.has_raw_latex = _RAW_LINE_BREAK.search(raw) is not None and any(
            starts_known_command(raw, match.start()) for match in _ESCAPE.finditer(raw)
        )
        may_hold_paths = self.invalid or evidence & PATH or (evidence and "\\f" in raw)
        self.paths = path_spans(raw) if may_hold_paths else sure_path_spans(raw)
        # In code that quotes something, a backslash inside the quotes belongs to that code.
        quoted = _QUOTED_CODE.finditer(raw) if self.invalid and quote != "'" else ()
        self.quoted_code = [match.span() for match in quoted]

    def keeps_needless_escape(self, at: int) -> bool:
        """Whether the backslash at `at` may mean something, though JSON has no need of it."""
        if self.raw[at + 1 : at + 2] == "_" or self.raw[max(at - 1, 0) : at + 3] == " \\! ":
            return True  # as in SQL's patterns, and in the arguments of `find`
        number = bisect_right(self.quoted_code, (at, 0)) - 1
        return number >= 0 and at < self.quoted_code[number][1]


def reread(raw: str, quote: str, evidence: int) -> DecodedString | None:
    """Decode the source of a string. None if it has two readings."""
    reading = _read(RawString(raw, quote, evidence))
    if reading is not None and reading.kind is not None and has_lone_surrogate(reading.value):
        return None  # half of a character, which no caller could encode
    return reading


def is_valid(raw: str) -> bool:
    """Whether JSON has each of the escapes in `raw`."""
    return all(_is_valid(match.group(), '"') for match in _ESCAPE.finditer(raw))


def without_escaped_underscores(raw: str) -> str:
    """A name as it was meant, by a model that escapes underscores as Markdown does."""
    return raw if MATH.search(raw) else _ESCAPED_UNDERSCORE.sub(r"\1\2", raw)


def decode_unicode(escape: str) -> str:
    """The character of one `\\uXXXX`, or of a surrogate pair of them."""
    first = int(escape[2:6], 16)
    if len(escape) == 6:
        return chr(first)
    return chr(0x10000 + ((first - 0xD800) << 10) + int(escape[8:12], 16) - 0xDC00)


def decode_foreign(escape: str) -> str:
    """The character of a match of FOREIGN_ESCAPE."""
    return chr(int(escape[2:].strip("{}"), 16))


def has_lone_surrogate(value: str) -> bool:
    """Whether `value` holds half of a UTF-16 pair."""
    return _SURROGATE.search(value) is not None


def _read(source: RawString) -> DecodedString | None:
    """Read the string by the first rule that applies."""
    raw = source.raw
    if has_garbled_unicode(raw):
        return None
    if source.paths:
        return None if has_doubtful_end(raw, source.paths) else _read_unescaped(source)
    if not source.evidence & LATEX and may_be_path_or_lines(raw):
        return None
    if source.has_raw_latex:
        return _read_unescaped(source)
    if _has_only_slips(source):
        return _read_slips(source)
    if all(FOREIGN_ESCAPE.match(raw, one.start()) for one in source.invalid if one[0] != "\\'"):
        return _read_foreign_escapes(source)
    if _BROKEN_UNICODE.match(raw, source.invalid[0].start()):
        return None
    if _may_be_markdown(source):
        return DecodedString(
            _decode_unescaped(source, True), RepairKind.BACKSLASH, needs_latex=True
        )
    return _read_unescaped(source)


def _has_only_slips(source: RawString) -> bool:
    """Each invalid escape, if there is any, is needless or continues a line."""
    if "_" in source.marks and (source.has_math or _UNDERSCORE_IS_NOTATION.search(source.raw)):
        return False
    if source.evidence & LATEX and _MATH_SPACE.search(source.raw):
        return False
    return all(_is_slip(mark) or mark == "_" for mark in source.marks)


def _may_be_markdown(source: RawString) -> bool:
    if source.has_math or source.evidence & LATEX:
        return False
    return all(mark in _OFTEN_ESCAPED or _is_slip(mark) for mark in source.marks)


def _read_slips(source: RawString) -> DecodedString:
    """Decode as JSON does, but drop needless backslashes and keep those that JSON would lose."""
    raw = source.raw
    lost = lost_backslashes(raw, source.evidence != NO_EVIDENCE)
    kept = lost | {
        match.start()
        for match in source.invalid
        if match[0][1:].isascii() and match[0][1:] not in _LINE_BREAKS
        if source.keeps_needless_escape(match.start())
    }
    if lost and not ESCAPED_COMMAND.search(raw):
        kept |= {match.start() for match in LINE_BREAK.finditer(raw)}
    value = _ESCAPE.sub(lambda m: m[0] if m.start() in kept else _decode_escape(m[0]), raw)
    if kept:
        return DecodedString(value, RepairKind.BACKSLASH, UNESCAPED if lost else NO_EVIDENCE)
    if any(mark in _LINE_BREAKS for mark in source.marks):
        return DecodedString(value, RepairKind.LINE_CONTINUATION)
    return DecodedString(value, RepairKind.NEEDLESS_ESCAPE if source.marks else None)


def _read_foreign_escapes(source: RawString) -> DecodedString | None:
    """In Python's quotes they are characters. In JSON's, only where they stand in running text."""
    raw = source.raw
    if source.quote != "'" and _ESCAPE_AS_CODE.search(raw):
        return None
    pieces: list[str] = []
    done = 0
    for match in source.invalid:
        escape = FOREIGN_ESCAPE.match(raw, match.start())
        if escape:
            pieces += [decode(raw[done : escape.start()]), decode_foreign(escape.group())]
            done = escape.end()
    return DecodedString("".join(pieces) + decode(raw[done:]), RepairKind.BACKSLASH)


def _read_unescaped(source: RawString) -> DecodedString:
    raw = source.raw
    is_latex = (
        (source.has_math and len(source.invalid) > 0)
        or source.has_raw_latex
        or any(LATEX_START.match(raw, match.start()) for match in source.invalid)
        or (source.evidence & LATEX != 0 and len(lost_backslashes(raw, True)) > 0)
    )
    evidence = UNESCAPED | (PATH if source.paths else LATEX if is_latex else 0)
    value = _decode_unescaped(source, is_latex)
    if not source.invalid and value == decode(raw):
        return DecodedString(value, None)
    return DecodedString(value, RepairKind.BACKSLASH, evidence)


def _is_valid(escape: str, quote: str) -> bool:
    return len(escape) >= len(r"\u0000") or escape[1:] in SIMPLE or escape[1:] == quote


def _is_slip(mark: str) -> bool:
    if len(mark) != 1 or mark == "\n":
        return mark in _LINE_BREAKS
    return mark in _NEVER_ESCAPED or not (mark.isascii() or mark.isalnum())


def decode(raw: str) -> str:
    """Decode the valid escapes, and drop the backslash of the others."""
    return _ESCAPE.sub(lambda match: _decode_escape(match.group()), raw)


def _decode_escape(escape: str) -> str:
    mark = escape[1:]
    if mark in _LINE_BREAKS:
        return ""
    return decode_unicode(escape) if len(mark) > 1 else SIMPLE.get(mark, mark)


def _decode_unescaped(source: RawString, is_latex: bool) -> str:
    """Keep each backslash, but for those that even such a model means as JSON's escapes."""
    raw, paths = source.raw, source.paths
    pieces: list[str] = []
    done = 0
    next_path = 0
    has_dollars = "$" in raw
    dollars = 0
    line_break = ROW_BREAK if ENVIRONMENT.search(raw) else LINE_BREAK
    for match in _ESCAPE.finditer(raw):
        start = match.start()
        escape = match.group()
        mark = escape[1:]
        pieces.append(raw[done:start])
        dollars += pieces[-1].count("$")
        done = match.end()
        while next_path < len(paths) and paths[next_path][1] <= start:
            next_path += 1
        if next_path < len(paths) and paths[next_path][0] <= start and mark != '"':
            keep = mark != "\\" or start == 0
        elif mark in ("n", "r", "t"):
            # Outside the dollars of a formula, `\ne` is a line that starts with an e.
            in_prose = has_dollars and dollars % 2 == 0 and SHORT_LATEX_NAME.match(raw, start)
            keep = is_latex and not in_prose and bool(LATEX_NAME.match(raw, start))
        elif mark == "\\":
            keep = is_latex and bool(line_break.match(raw, start))
        elif mark in _LINE_BREAKS:
            keep = not raw.endswith("\\n", 0, start)  # after `\n`, it only continues the line
        elif mark == "'":
            keep = source.keeps_needless_escape(start)
        else:
            keep = mark not in ('"', "/") and not UNICODE.match(escape)
        pieces.append(escape if keep else _decode_escape(escape))
    pieces.append(raw[done:])
    return "".join(pieces)
