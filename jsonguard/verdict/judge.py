"""Turns the findings of a closed turn into its verdict. Every `Result` comes from here."""

from dataclasses import fields
from typing import Any

from ..options.config import Config
from ..result import Result
from .answer import judge_answer
from .call_verdicts import judge_calls, reject_calls_in_text
from .findings import Findings
from .verdict import Verdict


def judge(findings: Findings, config: Config) -> Verdict:
    """The verdict. A retry may still add to it, and `loads` rarely needs its `result()`."""
    if findings.answer is None:
        verdict = judge_calls(findings, config)
    else:
        verdict = judge_answer(findings.answer, findings.end, config)
    if config.tools is not None or not verdict.log.is_empty():
        reject_calls_in_text(verdict, findings, config)
    verdict.record = findings.record
    return verdict


def with_attempts(given: Result[Any], earlier: tuple[Result[Any], ...]) -> Result[Any]:
    """The result of a retry whose last call returned a verdict of its own, which stands."""
    values = {one.name: getattr(given, one.name) for one in fields(given)}
    return Result(**{**values, "attempts": earlier})
