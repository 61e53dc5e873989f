"""A whole text or response, as a turn of one chunk."""

from typing import Any

from ..grammar.valid import DECLINED, decode_valid
from ..options.config import Config
from ..result import Result
from ..schema.fit import Fit
from ..verdict.leaked_markup import leak_in_answer
from .text import StoredChannel
from .turn import Turn


def parse(source: object, config: Config, finish_reason: str | None) -> Result[Any]:
    return _turn_of(source, config).close(finish_reason)


def loads(source: object, config: Config, finish_reason: str | None) -> Any:
    needs_no_result = config.wants_one_value and config.on_result is None
    if isinstance(source, str) and finish_reason is None and needs_no_result:
        return _loads_text(source, config)
    return _turn_of(source, config).unwrap(finish_reason)


def _turn_of(source: object, config: Config) -> Turn:
    turn = Turn(config, False)
    turn.feed(source)
    return turn


def _loads_text(text: str, config: Config) -> Any:
    """Valid JSON that fits its schema is its own value, so most answers need no turn at all."""
    data = decode_valid(text, config.grammar) if len(text) <= config.max_chars else DECLINED
    fit = None
    if data is not DECLINED:
        if config.schema is None:
            return data
        fit = _fit(data, text, config)
        has_leak = "<" in text and leak_in_answer(data, text, config) is not None
        if fit is not None and fit.ok and not (fit.repairs or has_leak):
            return fit.value
    turn = _turn_of(text, config)
    assert isinstance(turn.text, StoredChannel)
    turn.text.reuse(data, fit)
    return turn.unwrap(None)


def _fit(data: Any, text: str, config: Config) -> Fit | None:
    try:
        return config.fit(data, text)
    except RecursionError:
        return None  # the judge will meet it too, and name it
