"""The terms on which an answer is accepted: a policy and its schemas, prepared once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..policy import Policy
from ..schema.base import Fit, Schema
from ..schema.prepare import prepare_schema, prepare_tools
from ..syntax.repairs import GUESSES, Path, RepairKind
from ..syntax.settings import Settings

_REFUSED = {"all": frozenset[RepairKind](), "safe": GUESSES, "none": frozenset(RepairKind)}


class Terms:
    def __init__(self, schema: Schema | None, policy: Policy, *, for_call: bool = False) -> None:
        self.schema = schema
        self.policy = policy
        self.for_call = for_call
        self.refused = _REFUSED[policy.repair]
        self.settings = Settings(
            max_depth=policy.max_depth,
            max_chars=policy.max_chars,
            max_whitespace=policy.max_whitespace,
            max_repeat=policy.max_repeat,
            literal_backslashes=policy.backslashes == "literal",
            refused=self.refused,
            gives_way=self._gives_way,
            expects=self._expects,
        )
        self.tools = None if policy.tools is None else prepare_tools(policy.tools)
        self._for_tools: dict[Schema | None, Terms] = {}

    @classmethod
    def of(cls, schema: Any, options: Mapping[str, Any]) -> Terms:
        return cls(prepare_schema(schema), Policy.of(options) if options else _DEFAULT_POLICY)

    def for_tool(self, name: str) -> Terms:
        """The terms for a call's arguments. They are whole and single, or nobody should run it."""
        schema = self.schema if self.tools is None else self.tools.get(name)
        if schema not in self._for_tools:
            policy = replace(self.policy, tools=None, partial="reject", multiple="reject")
            self._for_tools[schema] = Terms(schema, policy, for_call=True)
        return self._for_tools[schema]

    def check_takes_text(self) -> None:
        if self.tools is not None and self.schema is None:
            raise TypeError("with tools=..., pass the provider's response: plain text has no calls")

    def fit(self, data: Any) -> Fit:
        if self.schema is None:
            return Fit(data, data)
        return self.schema.fit(data, may_coerce=self.policy.repair != "none")

    def _gives_way(self, value: object) -> bool:
        if self.policy.multiple in ("last", "all"):
            return True
        try:
            return not self.fit(value).ok
        except RecursionError:
            return False

    def _expects(self, path: Path, kind: str) -> bool:
        return self.schema is not None and self.schema.layout.at(path).types - {"null"} == {kind}


_DEFAULT_POLICY = Policy()
