"""A schema and the caller's options, checked and prepared once for any number of turns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .grammar.options import GrammarOptions
from .grammar.repairs import GUESSES, Path, RepairKind
from .options import BackslashOption, MultipleOption, PartialOption, RepairOption, check_options
from .schema.base import Fit, Schema
from .schema.prepare import prepare_schema, prepare_tools

_REFUSED = {"all": frozenset[RepairKind](), "safe": GUESSES, "none": frozenset(RepairKind)}


@dataclass(frozen=True, eq=False)
class Config:
    """Each option is a field of the same name, with `tools` as each tool's prepared schema."""

    schema: Schema | None = None
    tools: Mapping[str, Schema | None] | None = None
    repair: RepairOption = "all"
    partial: PartialOption = "reject"
    multiple: MultipleOption = "reject"
    backslashes: BackslashOption = "json"
    choice: int = 0
    fail_fast: bool = False
    max_whitespace: int | None = 512
    max_repeat: int | None = 4096
    max_depth: int = 200
    max_chars: int = 64_000_000
    is_for_arguments: bool = False
    _for_arguments: dict[Schema | None, Config] = field(default_factory=dict, init=False)

    @staticmethod
    def of(schema: Any, options: Mapping[str, Any]) -> Config:
        if schema is None and not options:
            return _DEFAULT
        check_options(options)
        tools = options.get("tools")
        prepared = {**options, "tools": None if tools is None else prepare_tools(tools)}
        return Config(prepare_schema(schema), **prepared)

    @cached_property
    def refused(self) -> frozenset[RepairKind]:
        """The repairs that get an answer rejected."""
        return _REFUSED[self.repair]

    @cached_property
    def grammar(self) -> GrammarOptions:
        return GrammarOptions(
            max_depth=self.max_depth,
            max_chars=self.max_chars,
            max_whitespace=self.max_whitespace,
            max_repeat=self.max_repeat,
            literal_backslashes=self.backslashes == "literal",
            refused=self.refused,
            gives_way=self._gives_way,
            expects=self._expects,
        )

    def for_arguments(self, tool: str) -> Config:
        """The config for a call's arguments, which must be one whole value to be fit to run."""
        schema = self.schema if self.tools is None else self.tools.get(tool)
        if schema not in self._for_arguments:
            self._for_arguments[schema] = replace(
                self,
                schema=schema,
                tools=None,
                partial="reject",
                multiple="reject",
                is_for_arguments=True,
            )
        return self._for_arguments[schema]

    def check_takes_text(self) -> None:
        if self.tools is not None and self.schema is None:
            raise TypeError("with tools=..., pass the provider's response: plain text has no calls")

    def fit(self, data: Any, source: str | None = None) -> Fit:
        """Check `data` against the schema. `source` is valid JSON for it, if that is at hand."""
        if self.schema is None:
            return Fit(data, data)
        return self.schema.fit(data, source=source, may_repair=self.repair != "none")

    def _gives_way(self, value: object) -> bool:
        if self.multiple in ("last", "all"):
            return True
        try:
            return not self.fit(value).ok
        except RecursionError:
            return False

    def _expects(self, path: Path, kind: str) -> bool:
        return self.schema is not None and self.schema.layout.at(path).types - {"null"} == {kind}


_DEFAULT = Config()
