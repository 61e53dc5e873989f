"""The caller's options, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias, TypedDict, get_args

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


class Options(TypedDict, total=False):
    """The keyword options, for type checkers. docs/verdicts.md explains each."""

    repair: RepairOption
    partial: PartialOption
    multiple: MultipleOption
    backslashes: BackslashOption
    tools: Tools | None
    choice: int
    fail_fast: bool
    max_whitespace: int | None
    max_repeat: int | None
    max_depth: int
    max_chars: int


@dataclass(frozen=True, slots=True)
class Policy:
    repair: RepairOption = "all"
    partial: PartialOption = "reject"
    multiple: MultipleOption = "reject"
    backslashes: BackslashOption = "json"
    tools: Tools | None = None
    choice: int = 0
    fail_fast: bool = False
    max_whitespace: int | None = 512
    max_repeat: int | None = 4096
    max_depth: int = 200
    max_chars: int = 64_000_000

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Policy":
        if unknown := sorted(options.keys() - _NAMES):
            raise TypeError(f"unknown option {unknown[0]!r}; the options are {', '.join(_NAMES)}")
        return cls(**options)

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
        for name in ("max_whitespace", "max_repeat"):
            if getattr(self, name) is not None:
                _check_count(name, getattr(self, name), least=1)
        _check_count("max_depth", self.max_depth, least=1)
        _check_count("max_chars", self.max_chars, least=1)
        _check_count("choice", self.choice, least=0)
        if not isinstance(self.fail_fast, bool):
            raise TypeError(f"fail_fast must be True or False, not {self.fail_fast!r}")
        if self.backslashes == "literal" and self.repair == "none":
            raise ValueError('backslashes="literal" is a repair, which repair="none" forbids')


_NAMES = [field.name for field in fields(Policy)]


def _check_count(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
