"""Backslashes that JSON does not allow.

One impossible escape shows that the model did not escape its backslashes, so the whole string
is read again with that in mind: the `\\t` of `\\theta` is then no tab. A `\\n` stays a newline
unless it starts a LaTeX command or a folder name.
"""

import re
from typing import Final

from ..repairs import RepairKind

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

# Marks that no notation escapes, and those that Markdown escapes as readily as LaTeX or a regex.
_NEEDLESS: Final = "'`‘’“”!<>@=:"
_AMBIGUOUS: Final = "$%&#*-~\r\n"

UNICODE: Final = re.compile(
    r"\\u(?:[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|[0-9a-fA-F]{4})"
)
_ESCAPE: Final = re.compile(rf"{UNICODE.pattern}|\\(?:.|\Z)", re.DOTALL)
_PYTHON_ESCAPE: Final = re.compile(r"\\(?:x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5})")
_BROKEN_UNICODE: Final = re.compile(r"\\u(?=[0-9a-fA-F]{0,2}[0-9])")
_MATH: Final = re.compile(r"(?<!\\)\$[^$]*[^$\\]\$")
_NOTATION: Final = re.compile(r"\A\^|\\[bf]")
_PATH_START: Final = re.compile(
    r"(?:\b[A-Za-z]:(?!\\n)|\b[C-Z]:(?=\\n[a-z])|%\w{1,40}%|(?<![^\s'])\.\.?|\bHK[A-Z_]{2,20})"
    r"(?=\\(?!\\))"
    r"|\A\\\\[\w.$-]+(?=\\(?!\\))"  # a network share
    r"|\A(?=[\w .-]*+(?:\\[\w .-]++)++(?<=\w)\Z)(?=.*\.\w{1,5}\Z)"  # a relative file name
)
# Names joined by backslashes: a path or a namespace, if one of them is an impossible escape.
_JOINED_NAMES: Final = re.compile(r"(?<![^\s'(])[\w.-]++(?:\\(?!n(?![a-z]))[\w.-]++){2,}+")
_IMPOSSIBLE_NAME: Final = re.compile(r"\\(?![bfnrt_]|u[0-9a-fA-F]{4})")
_PATH_REST: Final = re.compile(r"(?:\\(?!n(?![a-z\d_]))(?!r\\n)[^\\\"<>|?*:\r\n]*+)*+")
_FILE_THEN_TEXT: Final = re.compile(r"\.[A-Za-z]{2,4}\\[nt]\w+ ")
_LATEX: Final = re.compile(
    r"\\(?:t(?:heta|imes|ext[a-z]*|anh?|au|op?|ilde|riangle[a-z]*|[df]?rac|frac|herefore|ag|t)"
    r"|r(?:ho|ight[a-z]*|angle|floor|ceil|brace|[vV]ert|m|ef)"
    r"|n(?:abla|eq|eg|u|[ei](?![).:,])|ot(?:in)?|mid|[lg]eq|ewline|ewcommand|oindent|onumber|exists)"
    r")(?![A-Za-z])"
    r"|(?<!\\[nt])\\[rt][a-z]{2}"  # any other name, but for indentation
)
_LATEX_COMMAND: Final = re.compile(r"\\(?:[b-z][a-z]+|[A-Z][a-z]+|a[a-z]+|[(\[])")
_SHORT_COMMAND: Final = re.compile(r"\\n[eui](?![A-Za-z])")


def decode_unicode(escape: str) -> str:
    """The character of one `\\uXXXX`, or of a surrogate pair of them."""
    first = int(escape[2:6], 16)
    if len(escape) == 6:
        return chr(first)
    return chr(0x10000 + ((first - 0xD800) << 10) + int(escape[8:12], 16) - 0xDC00)


def reread(raw: str, quote: str) -> tuple[str, RepairKind | None] | None:
    """Decode the source of a string, and name the repair. None if it has two readings."""
    impossible = [m for m in _ESCAPE.finditer(raw) if not _is_possible(m.group(), quote)]
    paths = _path_spans(raw) if impossible else []
    marks = [m.group()[1:] for m in impossible]
    if not paths:
        is_notation = "_" in marks and (_MATH.search(raw) or _NOTATION.search(raw))
        if all(_is_needless(mark) or mark == "_" for mark in marks) and not is_notation:
            return _decode(raw, [], False), RepairKind.NEEDLESS_ESCAPE if marks else None
        if all(_PYTHON_ESCAPE.match(raw, m.start()) for m in impossible):
            return _decode_python(raw) if quote == "'" else None
        if _BROKEN_UNICODE.match(raw, impossible[0].start()):
            return None
        in_doubt = all(mark in _AMBIGUOUS or _is_needless(mark) for mark in marks)
        if in_doubt and not _MATH.search(raw):
            return None
    elif _FILE_THEN_TEXT.search(raw):
        return None
    is_latex = any(_LATEX_COMMAND.match(raw, m.start()) for m in impossible) or bool(
        _MATH.search(raw)
    )
    return _decode(raw, paths, True, is_latex), RepairKind.BACKSLASH


def is_in_path(raw: str) -> bool:
    """Whether `raw` ends inside a Windows path."""
    spans = _path_spans(raw)
    return bool(spans) and spans[-1][1] == len(raw)


def _is_possible(escape: str, quote: str) -> bool:
    return len(escape) > 2 or escape[1:] in SIMPLE or escape[1:] == quote


def _is_needless(mark: str) -> bool:
    return mark != "" and (mark in _NEEDLESS or not (mark.isascii() or mark.isalnum()))


def _path_spans(raw: str) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start in _PATH_START.finditer(raw):
        if spans and start.start() < spans[-1][1] - 1:
            continue
        first_backslash = raw.find("\\", start.end())
        rest = _PATH_REST.match(raw, first_backslash)
        assert rest is not None
        spans.append((start.start(), rest.end()))
    names = (m for m in _JOINED_NAMES.finditer(raw) if _IMPOSSIBLE_NAME.search(m.group()))
    return spans or [m.span() for m in names]


def _decode_python(raw: str) -> tuple[str, RepairKind | None]:
    pieces: list[str] = []
    done = 0
    for match in _ESCAPE.finditer(raw):
        escape = _PYTHON_ESCAPE.match(raw, match.start())
        if escape:
            pieces.append(_decode(raw[done : escape.start()], [], False))
            pieces.append(chr(int(escape.group()[2:], 16)))
            done = escape.end()
    pieces.append(_decode(raw[done:], [], False))
    return "".join(pieces), RepairKind.BACKSLASH


def _decode(raw: str, paths: list[tuple[int, int]], unescaped: bool, is_latex: bool = False) -> str:
    pieces: list[str] = []
    done = 0
    span = 0
    has_math = "$" in raw
    dollars = 0
    for match in _ESCAPE.finditer(raw):
        start = match.start()
        escape = match.group()
        mark = escape[1:]
        pieces.append(raw[done:start])
        dollars += pieces[-1].count("$")
        done = match.end()
        while span < len(paths) and paths[span][1] <= start:
            span += 1
        if span < len(paths) and paths[span][0] <= start and mark != '"':
            keep = mark != "\\" or start == 0
        elif not unescaped or len(mark) > 1:
            keep = False
        elif mark in ("n", "r", "t"):
            in_prose = has_math and dollars % 2 == 0 and bool(_SHORT_COMMAND.match(raw, start))
            keep = is_latex and not in_prose and bool(_LATEX.match(raw, start))
        elif mark == "\\":
            keep = is_latex and raw[done : done + 1] in (" ", "\n")  # LaTeX's line break
        else:
            keep = mark not in ('"', "/", "'")
        if keep:
            pieces.append(escape)
        else:
            pieces.append(decode_unicode(escape) if len(mark) > 1 else SIMPLE.get(mark, mark))
    pieces.append(raw[done:])
    return "".join(pieces)
