"""Where the logs of evaluation and tracing tools keep a model's outputs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from .fields import lookup


class LogFormat(NamedTuple):
    """Where one tool's log keeps things. Each path is dotted, and starts at a record."""

    name: str
    known_by: tuple[str, ...]  # sets of keys, one of which each record has in full
    arrays: tuple[str, ...]  # where the records stand in a JSON document
    answer: str
    reason: str | None = None  # if it is not where `usual_reasons` looks
    model: str | None = None
    tokens: tuple[str, str] | None = None
    error: str | None = None
    is_generation: Callable[[Any], bool] = lambda record: True


def _is_inspect_generation(record: Any) -> bool:
    """A log with no samples is one record, its header. That of a failed run must not go unseen."""
    return "epoch" in record or record.get("status") == "error"


def _is_lm_eval_generation(record: Any) -> bool:
    """Tasks that score given texts have log-likelihoods in `resps`, and no sampling settings."""
    if "resps" not in record:
        return False  # the file of totals
    paths = ("arguments.gen_args_0.arg_1", "arguments.0.1")
    return "arguments" not in record or any(isinstance(lookup(record, p), dict) for p in paths)


LOG_FORMATS = (
    LogFormat(
        "Inspect",
        known_by=("epoch input output", "epoch input target messages", "version eval plan"),
        arrays=("samples",),
        answer="output",
        model="output.model",
        tokens=("output.usage.input_tokens", "output.usage.output_tokens"),
        is_generation=_is_inspect_generation,
    ),
    LogFormat(
        "lm-evaluation-harness",
        known_by=("doc_id resps", "results configs n-shot"),
        arrays=(),
        answer="resps",
        is_generation=_is_lm_eval_generation,
    ),
    LogFormat(
        "promptfoo",
        known_by=("promptIdx testIdx", "prompt provider success", "evalId results config"),
        arrays=("results.results", "results"),
        answer="response",
        model="provider.id",
        tokens=("response.tokenUsage.prompt", "response.tokenUsage.completion"),
        is_generation=lambda record: "results" not in record,  # a run with no results
    ),
    LogFormat(
        "Langfuse",
        known_by=("traceId type", "trace_id type start_time"),
        arrays=("observations", "data"),
        answer="output",
        reason="metadata.attributes.gen_ai.response.finish_reasons",
        tokens=("usageDetails.input", "usageDetails.output"),
        error="statusMessage",
        is_generation=lambda row: row["type"] == "GENERATION" or not str(row["type"]).isupper(),
    ),
)
LOG_ARRAYS = {tuple(path.split(".")) for log in LOG_FORMATS for path in log.arrays}


def log_format_of(record: Any) -> LogFormat | None:
    """The format of the log that this is a record of, if we know it."""
    return _format_with_keys(tuple(record)) if isinstance(record, dict) else None


@lru_cache(256)
def _format_with_keys(keys: tuple[Any, ...]) -> LogFormat | None:
    for log in LOG_FORMATS:
        if any(set(signs.split()).issubset(keys) for signs in log.known_by):
            return log
    return None
