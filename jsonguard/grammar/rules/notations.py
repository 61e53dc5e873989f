r"""Recognises the notations that are full of backslashes: LaTeX, Windows paths and regexes.

The patterns read a string as it was written, before any escape is decoded. The hard part is a
backslash that JSON has a use for. `\theta` is a tab and "heta" to JSON, but hardly to its writer,
while `\top` may well be a tab before the word "op". So some names count alone, and the others only
with mathematics or a path around them.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import groupby
from typing import Final

from ..patterns import LazyPattern

# Commands that JSON reads as a control character and some letters, where those are no word.
_PLAIN_COMMANDS: Final = frozenset(
    (
        "backslash bar because begin beta bf bigcap bigcup bigg bigl bigr binom bmod boldsymbol "
        "bot boxed breve bullet fbox flat footnote forall frac frown "
        "nabla newcommand newline newpage nicefrac nleftarrow noindent nolimits nonumber "
        "normalsize notin nrightarrow nRightarrow nsubseteq nsupseteq "
        "rangle rbrace rbrack rceil rfloor rho right rightarrow rightleftharpoons rm rtimes rvert "
        "rVert "
        "tau textbf textcircled textcolor textdegree textit textrm textsc textsf textstyle "
        "textsubscript textsuperscript texttt textasciitilde textbackslash textdollar texteuro "
        "textmu textnormal textsl textup textwidth therefore theta thickapprox thicksim thinspace "
        "tilde times triangle triangledown triangleleft triangleq triangleright twoheadrightarrow"
    ).split()
)
# Here the letters may be a word or a variable that starts a line or a column.
_WORDLIKE_COMMANDS: Final = frozenset(
    (
        "natural ncong ne nearrow neg neq nexists ngeq ngeqslant ngtr ni nleq nleqslant nless nmid "
        "not notag nparallel nsim nsubset nu nwarrow tag tan tanh tbinom text tfrac tiny to top tt"
    ).split()
)
_COMMANDS: Final = _PLAIN_COMMANDS | _WORDLIKE_COMMANDS
_SHORT_COMMANDS: Final = frozenset(name for name in _COMMANDS if len(name) == 2)
# Files and folders whose first letter JSON takes for an escape, and that are common in paths.
_FILE_NAMES: Final = (
    "new news nginx node_modules nodejs notes npm nuget nvm "
    "target tasks temp templates test tests tmp tools types"
).split()


def _any_of(names: Iterable[str], depth: int = 3) -> str:
    """A pattern for these names that branches on their first letters, so that it fails quickly."""
    if depth == 0:
        return f"(?:{'|'.join(sorted(names, reverse=True))})"
    branches = [
        first + _any_of([name[1:] for name in alike], depth - 1) if first else ""
        for first, alike in groupby(sorted(names, reverse=True), lambda name: name[:1])
    ]
    return f"(?:{'|'.join(branches)})"


_FILE_NAME: Final = rf"{_any_of(_FILE_NAMES)}(?![a-z]|(?<=npm)2)"  # pm2 is a command
# `\u00e9` with two more zeros, which leaves a NUL and the rest of the number in a word.
_GARBLED: Final = r"u0000(?:[c-f][0-9]|fc|df)"
_NAMES_AFTER_N_OR_T: Final = _any_of(
    name
    for name in {*_COMMANDS, *_FILE_NAMES}
    if name[0] in "nt" and name not in ("ne", "ni", "nu")
)
# A tab or a line break that follows `C:` or `%TEMP%`, or that begins the last word of its string.
_MAY_BE_STEP: Final = (
    r"[nt][a-z](?:(?<=\b[A-Za-z]:\\..)|(?<=[A-Za-z)]%\\..)|(?P<last_step>[\w.$-]*+(?:\"|\Z)))"
)
_SHORT_COMMAND: Final = r"n[eiu](?![A-Za-z=.,:)]| =)"  # unless it is a variable or a list's label
_SUSPECT: Final = (
    rf"\\(?:b|f|r[a-zV]|{_GARBLED}|{_NAMES_AFTER_N_OR_T}(?![a-z])|{_SHORT_COMMAND}|{_MAY_BE_STEP})"
)
# All valid text is searched for this, so a plain test of three characters goes first.
_SUSPECT_ESCAPE: Final = LazyPattern(rf"\\[bfnrtu][A-Za-z0(\[\\](?<![^b]\\)(?<=(?={_SUSPECT})...)")
_GARBLED_UNICODE: Final = LazyPattern(rf"(?<=[^\W\d_])\\{_GARBLED}")

MATH: Final = LazyPattern(r"(?<!\\)\$[^$]*[^$\\]\$")
# An invalid escape that looks like LaTeX: a name of two letters or more, or the start of a formula.
LATEX_START: Final = LazyPattern(r"\\(?:[A-Za-z][a-z]+|[(\[])")
ESCAPED_COMMAND: Final = LazyPattern(r"(?<!\\)(?:\\\\)+[A-Za-z(\[]")
# A `\n`, `\r` or `\t` that begins a command, in a string whose backslashes are all unescaped.
LATEX_NAME: Final = LazyPattern(
    rf"\\(?!n[ei][).:,]){_any_of(_COMMANDS)}(?![A-Za-z])"
    r"|\\r[a-z]{2}|(?<!\\[nt])(?<!\n)\\t[a-z]{2}"  # any other name, unless the tab indents a line
)
# Two backslashes that break a line. Inside an environment, a row may follow with no space.
LINE_BREAK: Final = LazyPattern(r"(?<!\\)\\\\[ \n]")
ROW_BREAK: Final = LazyPattern(r"(?<!\\)\\\\(?:[\s\d-]|[A-Za-z](?![A-Za-z])|\\[A-Za-z])")
ENVIRONMENT: Final = LazyPattern(r"(?<!\\)\\begin\{")
SHORT_LATEX_NAME: Final = LazyPattern(r"\\n[eui](?![A-Za-z])")

_NAME: Final = LazyPattern(r"\\([A-Za-z]+)")
_CONTROL_ESCAPE: Final = LazyPattern(r"\\\\|\\([bfnrt][A-Za-z]*+)")
# The dollars of a formula hug it, unlike those of prices, variables and Makefiles.
_FORMULA: Final = LazyPattern(
    r"(?<![\w$])\$\$?+(?![\s({])[^$\n]{1,300}+(?<! )\$\$?+(?![\w({])"
    r"|\\\\\([^\n]{1,300}?\\\\\)|\\\\\[[^\n]{1,300}?\\\\\]"
)
# Signs that a backspace is meant: it overstrikes a letter as manual pages do, or erases several.
_REAL_BACKSPACE: Final = LazyPattern(r"(.)\\b\1(?:(.)\\b\2|\b)|_\\b.(?:_\\b|\b)|\\b\\b")
_WORD_BOUNDARY: Final = LazyPattern(r"\\b(?:[A-Za-z]{2}|\(\??:?\w|\[\w|\\\\[dw])")
# What marks a wordlike command as mathematics even with no formula around it.
_USED_AS_COMMAND: Final = LazyPattern(
    r"\\(?:[ft][a-z]++|ref)\{(?!\\n(?![a-z]))"  # \text{, unless the brace opens a block of code
    r"|\\tfrac\d|\\tanh?[(^]|(?:(?<=\^)|(?<=\^\{))\\top"  # \tfrac12, \tan(x), A^\top
    r"|(?<=\S )\\(?:to|tanh?|neq) [^=\s]|(?<=\b\w)(?<!\\.)\\neq \w"  # x \to y, a\neq b
)
# Where even `\tau` and `\theta` may be a tab and a word: in a row of words, or as indentation.
# Chinese and Japanese put no space before a formula, so their letters do not count.
_BEFORE_WORD: Final = LazyPattern(
    r"(?<=[^\W\d\u2e80-\uffff]{2})(?<!sin|cos|tan)\\t(?:au|heta)|(?:\A|(?<=\\n))\\tau [A-Za-z]{2}"
)
_IN_ESCAPED_PATH: Final = LazyPattern(r"\b[A-Za-z]:(?:\\\\[\w.$ -]++)++\Z")
_OPERATORS: Final = " $({=_^"

_WINDOWS_FOLDER: Final = (
    r"%\w{0,24}(?i:data|dir|drive|files(?:\(x86\))?|home(?:path)?|profile|public|root|te?mp)%"
)
# What can only be a folder. Any other variable may as well end a line of a script or a template.
_FOLDER: Final = (
    rf"{_WINDOWS_FOLDER}|(?<![^\s'])(?:~|\.\.?)|\$env:\w++|%~dp0"
    r"|\$[{(]?\w{0,24}(?:HOME|DIR|ROOT|PROFILE|Dir|Root|Folder)[})]?"
)
_VARIABLE: Final = r"(?:%\w{1,40}%|\$[{(]?[A-Za-z_]\w++[})]?)"
_SHARE: Final = r"\\\\[\w.$?-]+"
_HIVE: Final = r"HK(?:EY_[A-Z_]{4,20}+|LM|C[CRU]|U)"  # of the registry
_DRIVE: Final = r"\b[A-Za-z]:(?!\\n)|\b[C-Zcd]:(?=\\n[a-z])"  # "A:" and a new line is more common
_ROOT: Final = rf"(?:{_FOLDER}|{_HIVE}|{_SHARE}|{_VARIABLE})"
_RELATIVE_FILE: Final = r"\A(?=[\w .-]*+(?:\\[\w .-]++)++(?<=\w)\Z)(?=.*\.\w{1,5}\Z)"
_RELATIVE_FOLDER: Final = rf"\A(?=(?:[\w-]++\\r[a-z]|[\w-]*+\\{_FILE_NAME})[\w.\\-]*+\Z)"
_PATH_START: Final = LazyPattern(
    rf"(?:{_DRIVE}|{_FOLDER}|%\w{{1,40}}%|\b{_HIVE}|\A{_SHARE}|\A{_VARIABLE}(?=[\w.\\-]++\Z))"
    rf"(?=\\(?!\\))|{_RELATIVE_FILE}|{_RELATIVE_FOLDER}"
)
# Names joined by backslashes: a path or a namespace, if one of them is an invalid escape.
_JOINED_NAMES: Final = LazyPattern(r"(?<![^\s'(])[\w.-]++(?:\\(?!n(?![a-z]))[\w.-]++){2,}+")
_INVALID_NAME: Final = LazyPattern(r"\\(?![bfnrt_]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})")
_PATH_REST: Final = LazyPattern(r"(?:\\(?!n(?![a-z\d_]))(?!r\\n)[^\\\"<>|?*:\r\n]*+)*+")
_FILE_THEN_TEXT: Final = LazyPattern(r"\.[A-Za-z]{2,4}\\[nt]\w+ ")
_LONGEST_PATH: Final = 260
_MAY_BE_PATH: Final = LazyPattern(r"(?:\\\\[\w.$-]++|[\w-]++)(?:\\[\w.-]++)++")
# A name after a drive or a dot. A search is far quicker for a pattern that opens with a literal.
_MAY_START_PATH: Final = LazyPattern(
    r"\\(?=[nrt]\w)(?:(?<=\b[A-Za-z]:\\)|(?<=(?<![^\s'])\.\\)|(?<=(?<![^\s'])\.\.\\))"
)
# In valid JSON, each step of a path is an escape. A telling one is unlikely to be meant as such.
_STEP: Final = r"(?:\\[bfnrt][\w.$-]*+)"
_TELLING_STEP: Final = rf"(?={_STEP}*?\\(?:[bfr][a-z]|{_FILE_NAME}))"
_EXTENSION: Final = r"(?<=\w)\.[A-Za-z]\w{0,4}\b"
_ONLY_STEPS: Final = r"(?:\\[bfnrt][a-z][\w.$-]*+)++\Z"
_SURE_PATH: Final = LazyPattern(
    rf"(?:[A-Za-z]:|{_ROOT}){_TELLING_STEP}"  # C:\temp
    rf"|[C-Z]:(?=\\t[\w.\\$-]*?{_EXTENSION})"  # C:\todo.txt
    # The rest must be the whole string. N:, O:, Q:, R: and Y: are more often labels than drives.
    rf"|\A(?:[C-MPS-XZ]:|{_FOLDER}|{_HIVE}){_ONLY_STEPS}"  # D:\team
    rf"|\A(?:[C-Z]:|{_SHARE}|{_VARIABLE})(?={_ONLY_STEPS}).*{_EXTENSION}\Z"  # $out\names.csv
    rf"|\A(?=\\{_FILE_NAME}{_ONLY_STEPS})"  # \temp\names
    rf"|\A[C-Z]:(?=(?:\\[nt][a-z][\w.$-]*+){{2,}}+\Z)"  # Q:\team\names
    rf"|\A[\w-]++{_TELLING_STEP}(?=[\w.\\-]*?{_EXTENSION}\Z)"  # src\tests\names.py
)
_WHOLE_PATH: Final = LazyPattern(_ROOT + _ONLY_STEPS)
# `%TEMP%\ndir` in a sentence or a command, when nothing else shows how backslashes are written.
_ONE_STEP_IN_TEXT: Final = LazyPattern(rf"[^\\]*{_WINDOWS_FOLDER}\\[nt][a-z][^\\]*+\Z")
# After a path in running text, `\ndir` is as likely a new line as a folder.
_STEP_OR_LINE: Final = LazyPattern(rf"(?<!\\Users)\\(?!{_FILE_NAME})n[\w-]++(?!\.[A-Za-z]|\\[^n])")


def has_suspect_escape(text: str) -> bool:
    """Whether valid JSON may hold a backslash that is content. If not, it means what it says."""
    match = _SUSPECT_ESCAPE.search(text)
    while match is not None:
        start = match.start()
        is_escaped = text[start - 1 : start] == "\\" and text[max(start - 2, 0) : start] != "\\\\"
        if not is_escaped and (match["last_step"] is None or _ends_whole_path(text, match)):
            return True
        match = _SUSPECT_ESCAPE.search(text, match.end())
    return False


def _ends_whole_path(text: str, step: re.Match[str]) -> bool:
    """Whether the string that ends with this escape and a name is all one path."""
    nearby = text[max(0, step.start() - _LONGEST_PATH) : step.end("last_step")]
    return _WHOLE_PATH.match(nearby.removesuffix('"').rpartition('"')[2]) is not None


def may_be_reread(raw: str) -> bool:
    """Whether a string of valid JSON could have a backslash that JSON takes for an escape."""
    return has_suspect_escape(raw) or bool(
        _MAY_BE_PATH.fullmatch(raw) or _MAY_START_PATH.search(raw)
    )


def may_be_path_or_lines(raw: str) -> bool:
    """Whether a string that is no sure path reads as well as one as it does as lines or columns."""
    return bool(_WHOLE_PATH.match(raw) or _ONE_STEP_IN_TEXT.match(raw))


def has_garbled_unicode(raw: str) -> bool:
    """Whether each NUL in the string stands in a word, and is the start of a longer escape."""
    return 0 < len(_GARBLED_UNICODE.findall(raw)) == raw.count("\\u0000")


# LaTeX and regular expressions.


def lost_backslashes(raw: str, is_expected: bool) -> set[int]:
    """Where a backslash that JSON would take for a control character's escape is content.

    One that is sure makes the likely ones count too. So does `is_expected`, which says that
    another string has shown unescaped backslashes.
    """
    if not has_suspect_escape(raw):
        return set()
    escapes = [(match.start(), match[1]) for match in _CONTROL_ESCAPE.finditer(raw) if match[1]]
    breaks = [at for at, name in escapes if name[0] == "n" and name not in _COMMANDS]
    formulas = [match.span() for match in _FORMULA.finditer(raw)]
    has_tabs = any(
        name[0] == "t" and name not in _COMMANDS and not raw.startswith((" ", "{"), at + 2)
        for at, name in escapes
        if not _USED_AS_COMMAND.match(raw, at) or name == "t"
    )
    has_backspaces = _REAL_BACKSPACE.search(raw) is not None
    sure: set[int] = set()
    likely: set[int] = set()
    for at, name in escapes:
        is_command = name in _COMMANDS or (name[0] in "fr" and len(name) > 2 and name.islower())
        is_plain = name in _PLAIN_COMMANDS and not _BEFORE_WORD.match(raw, at)
        is_in_formula = is_command and _is_in_formula(raw, at, formulas, breaks)
        if (is_plain and is_in_formula) or _ends_escaped_path(raw, at, name):
            sure.add(at)
        elif name[0] == "t" and has_tabs:
            continue  # the string is a table or indented code
        elif is_plain or is_in_formula:
            sure.add(at)
        elif name[0] == "b":
            if not has_backspaces:
                (sure if _WORD_BOUNDARY.match(raw, at) else likely).add(at)
        elif _USED_AS_COMMAND.match(raw, at):
            sure.add(at)
        elif is_command and (name[0] != "n" or _is_among_operators(raw, at, name)):
            likely.add(at)
    return sure | likely if sure or is_expected else set()


def _is_in_formula(raw: str, at: int, formulas: list[tuple[int, int]], breaks: list[int]) -> bool:
    """For a `\\n`, only a formula of one line counts, since a line may start with `u` or `e`."""
    number = bisect_right(formulas, (at, len(raw))) - 1
    if number < 0 or formulas[number][1] <= at:
        return False
    start, end = formulas[number]
    is_display = raw.startswith(("$$", "\\\\["), start)
    is_one_line = not is_display and bisect_right(breaks, start) == bisect_right(breaks, end - 1)
    return raw[at + 1] != "n" or is_one_line


def _ends_escaped_path(raw: str, at: int, name: str) -> bool:
    """Whether this is the one backslash of a path that its writer forgot to escape."""
    is_step = name in _FILE_NAMES or (name[0] in "bfr" and len(name) > 2)
    return is_step and _IN_ESCAPED_PATH.search(raw, max(0, at - _LONGEST_PATH), at) is not None


def _is_among_operators(raw: str, at: int, name: str) -> bool:
    after = raw[at + 1 + len(name) : at + 4 + len(name)]
    is_number = after[:1].isdigit() and "=" not in after
    return at == 0 or raw[at - 1] in _OPERATORS or is_number


def is_plainly_command(written: str, before: str) -> bool:
    """Whether the escape that `written` starts with will most likely prove to be a command."""
    match = _NAME.match(written)
    if match is None or _BEFORE_WORD.match(before + written, len(before)):
        return False
    return match[1] in _PLAIN_COMMANDS or written.startswith("\\text{")


def starts_known_command(raw: str, i: int) -> bool:
    """Whether the escape at `i` is no control character, in an answer that is known to be LaTeX."""
    match = _NAME.match(raw, i)
    if match is None:
        return False
    name = match[1]
    is_after_return = name[0] == "r" and len(name) > 2 and name[1:3].islower()
    is_listed = name in _COMMANDS and name not in _SHORT_COMMANDS
    return name[0] in "bf" or is_after_return or is_listed


# Windows paths.


def path_spans(raw: str) -> list[tuple[int, int]]:
    """Where each path starts and ends, in an answer that is known not to escape backslashes."""
    spans: list[tuple[int, int]] = []
    for start in _PATH_START.finditer(raw):
        if spans and start.start() < spans[-1][1] - 1:
            continue
        first_backslash = raw.find("\\", start.end())
        rest = _PATH_REST.match(raw, first_backslash)
        assert rest is not None
        spans.append((start.start(), rest.end()))
    names = (m for m in _JOINED_NAMES.finditer(raw) if _INVALID_NAME.search(m.group()))
    return spans or [m.span() for m in names]


def sure_path_spans(raw: str) -> list[tuple[int, int]]:
    """The paths in valid JSON that need no other evidence. "Option C:\\nthe rest" is none."""
    if not has_suspect_escape(raw):
        return []
    return [
        (start, end)
        for start, end in path_spans(raw)
        if _SURE_PATH.match(raw, start, min(len(raw), start + _LONGEST_PATH))
    ]


def ends_in_path(raw: str) -> bool:
    """Whether `raw` ends inside a path."""
    spans = path_spans(raw)
    return bool(spans) and spans[-1][1] == len(raw)


def has_doubtful_end(raw: str, paths: list[tuple[int, int]]) -> bool:
    """Whether a `\\n` or `\\t` in one of these paths may as well be a line break or a tab."""
    if _FILE_THEN_TEXT.search(raw):
        return True
    return any(
        _STEP_OR_LINE.search(raw, start, end) for start, end in paths if start > 0 or " " in raw
    )
