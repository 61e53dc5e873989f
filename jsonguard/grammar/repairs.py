"""The kinds of repair, and the log that counts them."""

from enum import StrEnum
from typing import Final, TypeAlias, final

Path: TypeAlias = tuple[str | int, ...]


class RepairKind(StrEnum):
    FENCE = "fence"
    PROSE = "prose"
    REASONING = "reasoning"
    SPECIAL_TOKEN = "special_token"
    LATEX = "latex"
    REPEATED_TAIL = "repeated_tail"
    INLINE_VALUE = "inline_value"
    DUPLICATE_VALUE = "duplicate_value"
    OUTRANKED_VALUE = "outranked_value"
    MULTIPLE_VALUES = "multiple_values"
    JOINED_VALUES = "joined_values"
    VALUE_BEFORE_CUT = "value_before_cut"

    QUOTES = "quotes"
    INNER_QUOTE = "inner_quote"
    MISSING_QUOTE = "missing_quote"
    CONTROL_CHARACTER = "control_character"
    NEEDLESS_ESCAPE = "needless_escape"
    BACKSLASH = "backslash"
    LITERAL_BACKSLASH = "literal_backslash"
    LINE_CONTINUATION = "line_continuation"

    TRAILING_COMMA = "trailing_comma"
    MISSING_COMMA = "missing_comma"
    MISSING_COLON = "missing_colon"
    EXTRA_COMMA = "extra_comma"
    EMPTY_ITEM = "empty_item"
    COMMENT = "comment"
    MISSING_BRACKET = "missing_bracket"
    WRONG_BRACKET = "wrong_bracket"
    EXTRA_BRACKET = "extra_bracket"
    DOUBLED_BRACES = "doubled_braces"
    PUNCTUATION = "punctuation"
    TUPLE = "tuple"
    BARE_KEY = "bare_key"
    MARKDOWN_KEY = "markdown_key"
    BARE_VALUE = "bare_value"
    ELLIPSIS = "ellipsis"

    LITERAL = "literal"
    NON_JSON_VALUE = "non_json_value"
    NUMBER_FORMAT = "number_format"
    DECIMAL_COMMA = "decimal_comma"

    COERCED_SCALAR = "coerced_scalar"
    DECODED_STRING = "decoded_string"
    ENUM_CASE = "enum_case"
    ENUM_SPELLING = "enum_spelling"
    KEY_SPELLING = "key_spelling"
    RENAMED_KEY = "renamed_key"
    PLACEHOLDER = "placeholder"
    UNWRAPPED = "unwrapped"
    SINGLE_ITEM = "single_item"
    WRAPPED_IN_LIST = "wrapped_in_list"
    WRAPPED_IN_OBJECT = "wrapped_in_object"
    SKIPPED_ITEM = "skipped_item"

    TOOL_NAME = "tool_name"
    LEAKED_MARKUP = "leaked_markup"
    RESUMED = "resumed"


# mypyc would drop a docstring that stood in the class.
setattr(RepairKind, "__doc__", "What a repair changed. docs/repairs.md shows each.")  # noqa: B010

# Repairs whose text has a plausible second reading.
GUESSES: Final = frozenset(
    [
        RepairKind.REPEATED_TAIL,
        RepairKind.INLINE_VALUE,
        RepairKind.OUTRANKED_VALUE,
        RepairKind.JOINED_VALUES,
        RepairKind.VALUE_BEFORE_CUT,
        RepairKind.INNER_QUOTE,
        RepairKind.MISSING_QUOTE,
        RepairKind.BACKSLASH,
        RepairKind.LINE_CONTINUATION,
        RepairKind.MISSING_COLON,
        RepairKind.EMPTY_ITEM,
        RepairKind.MISSING_BRACKET,
        RepairKind.WRONG_BRACKET,
        RepairKind.EXTRA_BRACKET,
        RepairKind.BARE_VALUE,
        RepairKind.ELLIPSIS,
        RepairKind.NON_JSON_VALUE,
        RepairKind.DECIMAL_COMMA,
        RepairKind.RENAMED_KEY,
        RepairKind.PLACEHOLDER,
        RepairKind.UNWRAPPED,
        RepairKind.WRAPPED_IN_LIST,
        RepairKind.LEAKED_MARKUP,
    ]
)

# A kind met more often than this becomes one entry with a count, so that reports stay small.
MAX_LISTED: Final = 5


@final
class Tally:
    """How often one kind was met, and the first few places."""

    def __init__(self, kind: RepairKind, count: int, places: list[tuple[int, Path]]) -> None:
        self.kind = kind
        self.count = count
        self.places = places

    def copy(self) -> "Tally":
        return Tally(self.kind, self.count, self.places.copy())


@final
class RepairLog:
    def __init__(self) -> None:
        self.tallies: dict[RepairKind, Tally] = {}
        self._latest: Tally | None = None  # a sloppy answer makes the same repair again and again

    def is_empty(self) -> bool:
        return self._latest is None

    def count(self, kind: RepairKind) -> bool:
        """Count one repair. True if it is early enough to be listed with `place`."""
        tally = self._tally(kind)
        tally.count += 1
        return tally.count <= MAX_LISTED

    def place(self, kind: RepairKind, offset: int, path: Path) -> None:
        self._tally(kind).places.append((offset, path))

    def add(self, kind: RepairKind, offset: int, path: Path = ()) -> None:
        if self.count(kind):
            self.place(kind, offset, path)

    def absorb(self, other: "RepairLog", prefix: Path = ()) -> None:
        if other.is_empty():
            return
        for kind, tally in other.tallies.items():
            if len(prefix) == 0 and kind not in self.tallies:
                self.tallies[kind] = self._latest = tally.copy()
                continue
            for offset, path in tally.places:
                self.add(kind, offset, prefix + path)
            self.tallies[kind].count += tally.count - len(tally.places)

    def entries(self) -> list[tuple[int, RepairKind, Path, int]]:
        """Each repair's offset, kind, path and count, in the order of the text."""
        found: list[tuple[int, RepairKind, Path, int]] = []
        for kind, tally in self.tallies.items():
            if tally.count > MAX_LISTED:
                offset, path = tally.places[0]
                found.append((offset, kind, path, tally.count))
            else:
                found.extend([(offset, kind, path, 1) for offset, path in tally.places])
        return sorted(found, key=lambda entry: entry[0])

    def _tally(self, kind: RepairKind) -> Tally:
        tally = self._latest
        if tally is None or tally.kind is not kind:
            tally = self.tallies.get(kind)
            if tally is None:
                tally = self.tallies[kind] = Tally(kind, 0, [])
            self._latest = tally
        return tally
