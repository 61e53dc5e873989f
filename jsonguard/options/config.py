"""A schema and the caller's options, checked and prepared once for any number of turns."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..grammar.options import GrammarOptions
from ..grammar.repairs import GUESSES, RepairKind
from ..schema.fit import Fit
from .settings import Settings, check_options

if TYPE_CHECKING:
    from ..schema.base import FitOptions, Schema

_REFUSED = {
    "all": frozenset[RepairKind](),
    "safe": GUESSES,
    # An item is only ever skipped because the caller asked for that.
    "none": frozenset(RepairKind) - {RepairKind.SKIPPED_ITEM},
}


@dataclass(frozen=True, eq=False, repr=False)
class Config(Settings):
    """The settings, with the schema, the tools and the refused repairs in their prepared form."""

    schema: Schema | None = None
    tools: Mapping[str, Schema | None] | None = None
    refuse: tuple[RepairKind, ...] = ()
    is_for_arguments: bool = False
    _for_arguments: dict[Schema | None, Config] = field(default_factory=dict, init=False)

    @staticmethod
    def of(schema: Any, options: Mapping[str, Any]) -> Config:
        if schema is None and not options:
            return _DEFAULT
        check_options(options)
        prepared = dict(options)
        if schema is not None or options.get("tools") is not None:
            from ..schema.prepare import prepare_schema, prepare_tools

            tools = options.get("tools")
            prepared["tools"] = None if tools is None else prepare_tools(tools)
            prepared["schema"] = prepare_schema(schema)
        prepared.setdefault("max_text_repeat", options.get("max_repeat", Config.max_repeat))
        if "refuse" in options:
            prepared["refuse"] = _repair_kinds(options["refuse"])
        return Config(**prepared)

    @cached_property
    def refused(self) -> frozenset[RepairKind]:
        """The repairs that get an answer rejected."""
        return _REFUSED[self.repair].union(self.refuse)

    @cached_property
    def takes_text(self) -> bool:
        """Whether plain text goes straight to the scanner, as an answer."""
        return self.tools is None or (self.schema is not None and not self.text_calls)

    @cached_property
    def wants_one_value(self) -> bool:
        """Whether the answer is a value in the text, and no list of values or of calls."""
        return self.tools is None and self.multiple != "all"

    @cached_property
    def stops_early(self) -> bool:
        """Whether `fail_fast` applies. Under `multiple`, a later value may always be the one."""
        return self.fail_fast and self.schema is not None and self.multiple == "reject"

    @cached_property
    def least_limit(self) -> int:
        """No text of up to this length can be a runaway or too long, so it needs no watching."""
        limits = (self.max_whitespace, self.max_repeat, self.max_text_repeat, self.max_chars)
        return min(limit for limit in limits if limit is not None)

    @cached_property
    def grammar(self) -> GrammarOptions:
        return GrammarOptions(
            max_depth=self.max_depth,
            literal_backslashes=self.backslashes == "literal",
            refused=self.refused,
            trusts_valid_json=self.repair == "none",
            schema=self.schema,
        )

    def for_arguments(self, tool: str) -> Config:
        """The config for a call's arguments, which must be one whole value to be fit to run."""
        schema = self.schema if self.tools is None else self.tools.get(tool)
        if schema not in self._for_arguments:
            self._for_arguments[schema] = replace(
                self,
                schema=schema,
                tools=None,
                text_calls=False,
                partial="reject",
                multiple="reject",
                is_for_arguments=True,
            )
        return self._for_arguments[schema]

    def with_context(self, context: Any) -> Config:
        """The config for one answer that has a validation context of its own."""
        return self if context is None else replace(self, context=context)

    def notify(self, result: object) -> None:
        """Hand a final `Result` to the caller's `on_result`."""
        if self.on_result is not None:
            self.on_result(result)

    def may_fit(self, data: Any) -> bool:
        """False only if `data` is sure to fail the schema. None of the user's code runs."""
        try:
            return self.schema is None or self.schema.may_fit(data)
        except RecursionError:
            return True

    def fit(self, data: Any, source: str | None = None, text: str = "") -> Fit:
        """Check `data` against the schema.

        `source` is valid JSON for it, if that is at hand. `text` is any text that it was read from.
        """
        if self.schema is None:
            return Fit(data, data)
        return self.schema.fit(data, self._fit_options, source, text)

    @cached_property
    def _fit_options(self) -> FitOptions:
        from ..schema.base import FitOptions

        return FitOptions(self.repair != "none", self.context)


def _repair_kinds(names: Any) -> tuple[RepairKind, ...]:
    if isinstance(names, str) or not isinstance(names, Collection):
        raise TypeError(f'refuse is a list of repair kinds, such as ["ellipsis"], not {names!r}')
    for name in names:
        if name not in list(RepairKind):
            raise ValueError(f"{name!r} is not a repair; the kinds are {', '.join(RepairKind)}")
    return tuple(map(RepairKind, names))


_DEFAULT = Config()
