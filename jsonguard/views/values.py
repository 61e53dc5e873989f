"""The view of the live value itself."""

from typing import Any, final

from ..grammar.values import same
from ..result import Result
from .base import View


@final
class Values(View):
    def after_chunk(self) -> list[Any]:
        return [self._live.shown_value()] if self._live.has_changed() else []

    def after_verdict(self, result: Result[Any]) -> list[Any]:
        values = self.after_chunk()
        final_value = self._live.value()
        return values if same(self._live.shown_value(), final_value) else [final_value]
