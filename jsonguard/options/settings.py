"""The options that every entry point takes.

`Settings` declares each one: its type, its default and what it is for. The checks on a caller's
values and the command line's flags are all read from there.
"""

# `_option` makes a dataclass field, which the linter cannot see.
# ruff: noqa: RUF009

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, Literal, Required, TypeAlias, TypedDict, TypeVar, get_args, get_origin

from ..grammar.repairs import RepairKind

T = TypeVar("T")

RepairOption: TypeAlias = Literal["all", "safe", "none"]
PartialOption: TypeAlias = Literal["reject", "values", "strings"]
MultipleOption: TypeAlias = Literal["reject", "first", "last", "all"]
BackslashOption: TypeAlias = Literal["json", "literal"]
# A type checker cannot tell an enum's values, so `refuse` has them spelled out for it.
RepairName: TypeAlias = Literal[
    "fence",
    "prose",
    "reasoning",
    "special_token",
    "latex",
    "repeated_tail",
    "inline_value",
    "duplicate_value",
    "outranked_value",
    "multiple_values",
    "joined_values",
    "value_before_cut",
    "quotes",
    "inner_quote",
    "missing_quote",
    "control_character",
    "needless_escape",
    "backslash",
    "literal_backslash",
    "line_continuation",
    "trailing_comma",
    "missing_comma",
    "missing_colon",
    "extra_comma",
    "empty_item",
    "comment",
    "missing_bracket",
    "wrong_bracket",
    "extra_bracket",
    "doubled_braces",
    "punctuation",
    "tuple",
    "bare_key",
    "markdown_key",
    "bare_value",
    "ellipsis",
    "literal",
    "non_json_value",
    "number_format",
    "decimal_comma",
    "coerced_scalar",
    "decoded_string",
    "enum_case",
    "enum_spelling",
    "key_spelling",
    "renamed_key",
    "placeholder",
    "unwrapped",
    "single_item",
    "wrapped_in_list",
    "wrapped_in_object",
    "skipped_item",
    "tool_name",
    "leaked_markup",
    "resumed",
]
Tools: TypeAlias = Mapping[str, Any] | Sequence[Any]


def _option(default: T, purpose: str, *, least: int = 1) -> T:
    """`least` is the smallest value of an option that counts something."""
    return field(default=default, metadata={"purpose": purpose, "least": least})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Settings:
    """The value of every option. docs/verdicts.md explains each."""

    tools: Tools | None = _option(None, "the tools that the model may call")
    text_calls: bool = _option(False, "read tool calls written as text")
    repair: RepairOption = _option("all", "which repairs to allow; safe refuses guesses")
    refuse: Collection[RepairKind | RepairName] = _option((), "the kinds of repair not to make")
    partial: PartialOption = _option("reject", "what to keep of a cut answer")
    multiple: MultipleOption = _option("reject", "what to do with several different values")
    backslashes: BackslashOption = _option(
        "json", r"literal keeps the backslash of \frac and C:\temp"
    )
    choice: int = _option(0, "which of a response's choices to read", least=0)
    fail_fast: bool = _option(False, "stop a stream that cannot fit the schema")
    max_whitespace: int | None = _option(512, "longest run of whitespace outside strings")
    max_repeat: int | None = _option(4096, "longest stretch of one repeated unit")
    max_text_repeat: int | None = _option(
        4096,
        "longest stretch of text that only repeats itself; it follows max_repeat unless given",
    )
    stop_counting: bool = _option(False, "also stop text that repeats but for its numbers")
    idle_timeout: float | None = _option(None, "seconds that a stream may go without new output")
    max_depth: int = _option(200, "deepest nesting")
    max_chars: int = _option(64_000_000, "longest answer")
    excerpts: bool = _option(False, "quote the model's text in messages")
    context: Any = _option(None, "pydantic's validation context")
    on_result: Callable[[Any], object] | None = _option(None, "called with each final Result")


OPTIONS: Mapping[str, Field[Any]] = {option.name: option for option in fields(Settings)}


def choices_of(option: Field[Any]) -> tuple[str, ...]:
    """The words that an option takes, or nothing if it takes something else."""
    return get_args(option.type) if get_origin(option.type) is Literal else ()


def _as_keyword(name: str, value: object = None) -> str:
    return name if value is None else f"{name}={value!r}".replace("'", '"')


def check_options(options: Mapping[str, Any], spelt: Callable[..., str] = _as_keyword) -> None:
    """Raise `TypeError` or `ValueError` for the caller's first mistake.

    `spelt` writes an option's name, alone or with a value, as the caller would.
    """
    for name, value in options.items():
        if name not in OPTIONS:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        _check_value(OPTIONS[name], spelt(name), value)
    if options.get("text_calls") and options.get("tools") is None:
        raise ValueError(
            f"{spelt('text_calls', True)} needs {spelt('tools')}, to tell a call from other text"
        )
    if options.get("backslashes") == "literal" and options.get("repair") == "none":
        literal, no_repair = spelt("backslashes", "literal"), spelt("repair", "none")
        raise ValueError(f"{literal} is a repair, which {no_repair} forbids")


def _check_value(option: Field[Any], name: str, value: Any) -> None:
    types = get_args(option.type) or (option.type,)
    if choices := choices_of(option):
        if value not in choices:
            raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    elif value is None and type(None) in types:
        return
    elif bool in types:
        if not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
    elif int in types:
        if not isinstance(value, int) or isinstance(value, bool):
            raise TypeError(f"{name} must be an integer, not {value!r}")
        if value < (least := option.metadata["least"]):
            raise ValueError(f"{name} must be at least {least}, not {value}")
    elif float in types:
        if not isinstance(value, (int, float)) or isinstance(value, bool):
            raise TypeError(f"{name} must be a number of seconds, not {value!r}")
        if not value > 0:
            raise ValueError(f"{name} must be more than 0, not {value}")
    elif option.name == "on_result" and not callable(value):
        raise TypeError(f"{name} must be a function, not {value!r}")


# Type checkers cannot read keyword arguments off a dataclass, so these name the options for them.
# They are split by what they make of the value, which lets overloads give it its type.


class ValueOptions(TypedDict, total=False):
    """The options that leave the type of the value as the schema has it."""

    repair: RepairOption
    refuse: Collection[RepairKind | RepairName]
    partial: PartialOption
    backslashes: BackslashOption
    choice: int
    fail_fast: bool
    max_whitespace: int | None
    max_repeat: int | None
    max_text_repeat: int | None
    stop_counting: bool
    idle_timeout: float | None
    max_depth: int
    max_chars: int
    excerpts: bool
    context: Any
    on_result: Callable[[Any], object] | None


class Options(ValueOptions, total=False):
    multiple: MultipleOption
    tools: Tools | None
    text_calls: bool


class OneValueOptions(ValueOptions, total=False):
    multiple: Literal["reject", "first", "last"]
    tools: None


class AllValuesOptions(ValueOptions, total=False):
    multiple: Required[Literal["all"]]
    tools: None


class ToolOptions(ValueOptions, total=False):
    multiple: MultipleOption
    tools: Required[Tools]
    text_calls: bool
