"""What is suspect in an accepted value: valid JSON that is probably not what the model meant.

None of this runs until someone reads `result.warnings`.
"""

import re
from typing import Any, Final, final

from ..config import Config
from ..excerpts import dotted, printable
from ..grammar.locate import repeated_keys
from ..grammar.repairs import Path
from ..grammar.valid import DECLINED, decode_valid
from ..result import AnswerWarning, WarningKind
from ..scan.call_formats import holds_call_markup
from ..schema.shape import Branch, Shape
from .redaction import known_path

_MAX_WARNINGS: Final = 20

# Each pattern matches a string as it was decoded, so `\t` here is a real tab.
_LOST_BACKSLASH: Final = re.compile(
    # No text puts a backspace or a form feed before a word.
    r"[\x08\f][A-Za-z]"
    # The rest of a LaTeX command that no English word begins like.
    r"|\t(?:heta|imes|ext(?:bf|it|rm|tt|sf|style)?(?=[ ]?[{\\(])|ilde|riangle|herefore|[dh]?frac)"
    r"|\t(?:anh?|au|o|op|ag)(?=[ ]?[\\{(^_$=])"
    r"|\r(?:ho|ight|angle|floor|ceil|brace|[vV]ert|ef\{|m\b)"
    r"|\n(?:abla|eq(?=[ ]?[\w\\{$-]{0,2}(?:[ \\$]|\Z))|otin\b|mid[ ]|[lg]eq\b|ewline|onumber)"
    # A drive letter, or a path that is written with backslashes elsewhere.
    r"|(?<![^\s\"'(=])[A-Za-z]:[\t\r]\w|(?<![^\s\"'(=])[C-Z]:\n[a-z_]\w*+[\\\t\r\n.]"
    r"|(?<![^\s\"'(=])[A-Za-z]:\\[^\s\"]*+[\t\r][a-z]"
)
# Between two dollar signs, with no space after the first, any letter after a tab or return.
_IN_MATH: Final = re.compile(r"\$(?=[^\s\d])[^$\n]{0,200}?[\t\r][a-z]{1,12}[^$\n]{0,200}\$")


@final
class Origin:
    """What a result remembers of how it was made, to work out its warnings and advice later."""

    def __init__(
        self, config: Config, starts: list[int], is_list: bool, runaway_start: int | None
    ) -> None:
        self.runaway_start = runaway_start  # the offset in the text at which a runaway began
        self.config = config
        self._starts = starts  # where the candidates that make up the value begin in the text
        self._is_list = is_list  # whether the value is a list of those candidates

    def may_salvage(self) -> bool:
        """Whether the `partial` option is still open to the caller."""
        return self.config.partial == "reject" and not self.config.is_for_arguments

    def warnings(self, data: Any, text: str) -> tuple[AnswerWarning, ...]:
        search = _Search(self.config)
        layout = None if self.config.schema is None else self.config.schema.layout
        if self.config.multiple == "all":
            for index, value in enumerate(data):
                search.walk(value, (index,), layout)
        else:
            search.walk(data, (), layout)
        # Each key is followed by a colon, so a key can only have been lost if colons are left over.
        answer = text[min(self._starts) :] if self._starts else ""
        if answer.count(":") + answer.count("：") > search.colons:
            for index, start in enumerate(self._starts):
                for path in repeated_keys(text, start, self.config.grammar):
                    search.add(
                        WarningKind.DUPLICATE_KEY,
                        (index, *path) if self._is_list else path,
                        "is given twice with different values, and the last one was kept",
                    )
        return tuple(search.found)


@final
class _Search:
    def __init__(self, config: Config) -> None:
        self.found: list[AnswerWarning] = []
        self.colons = 0  # in the value written as JSON: one for each key, and those in strings
        self._config = config
        self._pending: list[tuple[object, Path, Shape | None]] = []

    def walk(self, root: object, root_path: Path, root_shape: Shape | None) -> None:
        if isinstance(root, str) and _needs_a_look(root):
            self._check_string(root, root_path)
        self._pending.append((root, root_path, root_shape))
        while self._pending:
            container, path, shape = self._pending.pop()
            if isinstance(container, dict):
                branches = [] if shape is None else shape.branches_for(container)
                for key, member in container.items():
                    self._visit(member, path, key, shape, branches)
                self.colons += len(container)
                self._check_object(container, path, branches)
            elif isinstance(container, list):
                branches = [] if shape is None else shape.branches_for(container)
                for index, item in enumerate(container):
                    self._visit(item, path, index, shape, branches)

    def _visit(
        self, entry: object, path: Path, step: str | int, shape: Shape | None, among: list[Branch]
    ) -> None:
        """`path`, `shape` and the branches `among` are those of the entry's container."""
        if isinstance(entry, str):
            if _needs_a_look(entry):
                self._check_string(entry, path + (step,))
        elif isinstance(entry, (dict, list)):
            # Only objects are checked against the schema, so a list of scalars needs no shape.
            child = (
                None if shape is None or _is_flat_list(entry) else shape.child_among(among, step)
            )
            self._pending.append((entry, path + (step,), child))

    def add(self, kind: WarningKind, path: Path, what: str) -> None:
        if len(self.found) < _MAX_WARNINGS:
            shown = path if self._config.excerpts else known_path(path, self._config.schema)
            self.found.append(AnswerWarning(kind, path, f"The value at {dotted(shown)} {what}."))

    def _check_string(self, string: str, path: Path) -> None:
        self.colons += string.count(":")
        if not string.isprintable() and self._config.backslashes == "json":
            match = _LOST_BACKSLASH.search(string) or _IN_MATH.search(string)
            if match is not None:
                quoted = f" (`{printable(match.group(), 40)}`)" if self._config.excerpts else ""
                self.add(
                    WarningKind.CONTROL_CHARACTER,
                    path,
                    f"has a control character where a LaTeX command or a path seems meant{quoted}; "
                    'backslashes="literal" keeps such backslashes',
                )
        if holds_call_markup(string):
            what = "holds tool-call markup, so other arguments may be trapped inside it"
            self.add(WarningKind.CALL_MARKUP, path, what)

    def _check_object(self, members: dict[str, Any], path: Path, branches: list[Branch]) -> None:
        """`branches` are the alternatives that the schema allows here."""
        known: set[str] | None = None
        for branch in branches:
            if not branch.properties:
                return
            known = branch.properties if known is None else known | branch.properties
        if known is None:
            return
        if members and known.isdisjoint(members):
            names = printable(", ".join(sorted(known)))
            self.add(WarningKind.NO_KNOWN_PROPERTY, path, f"has none of the properties {names}")
        for key, member in members.items():
            if isinstance(member, str) and member.startswith("{"):
                held = decode_valid(member, self._config.grammar)
                if held is not DECLINED and held and held.keys() <= known - members.keys():
                    what = "is a string of JSON with properties that belong beside it"
                    self.add(WarningKind.JSON_IN_STRING, (*path, key), what)


def _needs_a_look(string: str) -> bool:
    """A quick test that clears most strings. A batch runs it on each string of each row."""
    return ":" in string or "<" in string or not string.isprintable()


def _is_flat_list(value: object) -> bool:
    if not isinstance(value, list):
        return False
    for item in value:  # noqa: SIM110 (compiled, a loop is faster than a generator)
        if isinstance(item, (dict, list)):
            return False
    return True
