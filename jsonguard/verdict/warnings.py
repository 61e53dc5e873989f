"""What is suspect in an accepted value: valid JSON that is probably not what the model meant.

None of this runs until someone reads `result.warnings`.
"""

import re
from typing import Any, Final, final

from ..config import Config
from ..display import dotted, printable
from ..grammar.locate import repeated_keys
from ..grammar.repairs import Path
from ..grammar.valid import DECLINED, decode_valid
from ..result import AnswerWarning, WarningKind
from ..scan.call_formats import holds_call_markup
from ..schema.shape import Shape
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
        self._config = config
        self._starts = starts  # where the candidates that make up the value begin in the text
        self._is_list = is_list  # whether the value is a list of those candidates

    def may_salvage(self) -> bool:
        """Whether the `partial` option is still open to the caller."""
        return self._config.partial == "reject" and not self._config.is_for_arguments

    def warnings(self, data: Any, text: str) -> tuple[AnswerWarning, ...]:
        search = _Search(self._config)
        layout = None if self._config.schema is None else self._config.schema.layout
        if self._config.multiple == "all":
            for index, value in enumerate(data):
                search.walk(value, (index,), layout)
        else:
            search.walk(data, (), layout)
        # Each key is followed by a colon, so a key can only have been lost if colons are left over.
        if text.count(":") + text.count("：") > search.colons:
            for index, start in enumerate(self._starts):
                for path in repeated_keys(text, start, self._config.grammar):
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

    def walk(self, root: Any, root_path: Path, root_shape: Shape | None) -> None:
        if isinstance(root, str):
            self._check_string(root, root_path)
        pending: list[tuple[Any, Path, Shape | None]] = []
        if isinstance(root, (dict, list)):
            pending.append((root, root_path, root_shape))
        while pending:
            container, path, shape = pending.pop()
            branches = [] if shape is None else shape.branches_for(container)
            entries: Any = (
                container.items() if isinstance(container, dict) else enumerate(container)
            )
            for step, entry in entries:
                if isinstance(entry, str):
                    self._check_string(entry, (*path, step))
                elif isinstance(entry, (dict, list)):
                    child = None if shape is None else shape.child_among(branches, step)
                    pending.append((entry, (*path, step), child))
            if isinstance(container, dict):
                self.colons += len(container)
                self._check_object(container, path, [branch.properties for branch in branches])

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

    def _check_object(self, members: dict[str, Any], path: Path, declared: list[Any]) -> None:
        """`declared` has the properties of each alternative that the schema allows here."""
        if not declared or not all(declared):
            return
        known = set().union(*declared)
        if members and known.isdisjoint(members):
            names = printable(", ".join(sorted(known)))
            self.add(WarningKind.NO_KNOWN_PROPERTY, path, f"has none of the properties {names}")
        for key, member in members.items():
            if isinstance(member, str) and member.startswith("{"):
                held = decode_valid(member, self._config.grammar)
                if held is not DECLINED and held and held.keys() <= known - members.keys():
                    what = "is a string of JSON with properties that belong beside it"
                    self.add(WarningKind.JSON_IN_STRING, (*path, key), what)
