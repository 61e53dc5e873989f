"""The keyword options that every entry point takes: their types, and the checks on their values."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict, get_args

RepairOption: TypeAlias = Literal["all", "safe", "none"]
PartialOption: TypeAlias = Literal["reject", "values", "strings"]
MultipleOption: TypeAlias = Literal["reject", "first", "last", "all"]
BackslashOption: TypeAlias = Literal["json", "literal"]
Tools: TypeAlias = Mapping[str, Any] | Sequence[Any]

CHOICES: dict[str, tuple[str, ...]] = {
    "repair": get_args(RepairOption),
    "partial": get_args(PartialOption),
    "multiple": get_args(MultipleOption),
    "backslashes": get_args(BackslashOption),
}
_SWITCHES = (
    "text_calls",
    "fail_fast",
    "stop_counting",
    "excerpts",
)
_LEAST_COUNTS = {
    "choice": 0,
    "max_whitespace": 1,
    "max_repeat": 1,
    "max_text_repeat": 1,
    "max_depth": 1,
    "max_chars": 1,
}
_MAY_BE_NONE = ("max_whitespace", "max_repeat", "max_text_repeat")


class ValueOptions(TypedDict, total=False):
    """The options that leave the type of the value as the schema has it."""

    repair: RepairOption
    refuse: Collection[str]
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


class Options(ValueOptions, total=False):
    """All the options. `Config` has their defaults, and docs/verdicts.md explains each."""

    multiple: MultipleOption
    tools: Tools | None
    text_calls: bool


# These three split `Options` by what they make of the value, so that overloads can type it.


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


def check_options(options: Mapping[str, Any]) -> None:
    """Raise `TypeError` or `ValueError` for the caller's first mistake."""
    for name, value in options.items():
        if name not in Options.__annotations__:
            known = ", ".join(Options.__annotations__)
            raise TypeError(f"unknown option {name!r}; the options are {known}")
        if name in CHOICES and value not in CHOICES[name]:
            raise ValueError(f"{name} must be one of {CHOICES[name]}, not {value!r}")
        if name in _SWITCHES and not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        if name in _LEAST_COUNTS and not (value is None and name in _MAY_BE_NONE):
            _check_count(name, value, least=_LEAST_COUNTS[name])
        if name == "idle_timeout" and value is not None:
            _check_seconds(name, value)
    if options.get("text_calls") and options.get("tools") is None:
        raise ValueError("text_calls=True needs tools=..., to tell a call from other text")
    if options.get("backslashes") == "literal" and options.get("repair") == "none":
        raise ValueError('backslashes="literal" is a repair, which repair="none" forbids')


def _check_seconds(name: str, value: object) -> None:
    if not isinstance(value, (int, float)) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}")
    if not value > 0:
        raise ValueError(f"{name} must be more than 0, not {value}")


def _check_count(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
