"""Turn one saved output (text, a response body or a captured stream) into JSON."""

import argparse
import sys
from typing import Any, get_args

from ..batch.read.inputs import read_whole
from ..batch.write.lines import json_line
from ..excerpts import dotted, line_and_column
from ..result import Repair, Result, Status, plain_value
from .options import add_encoding, add_guard_options, exit_status, guard_from
from .saved import BodyFormat, judge_saved


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    parser.add_argument("file", nargs="?", default="-", help="default: standard input")
    parser.add_argument(
        "--from",
        dest="form",
        choices=get_args(BodyFormat),
        help="what the input is, if not as it looks",
    )
    parser.add_argument("--finish-reason", metavar="WORD", help="how the provider said it ended")
    parser.add_argument("--report", action="store_true", help="print the report, not the value")
    add_encoding(parser.add_argument)
    add_guard_options(parser)


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    guard = guard_from(arguments)
    text = read_whole(arguments.file, arguments.encoding)
    result = judge_saved(text, guard, arguments.form, arguments.finish_reason)
    for line in _findings(result):
        print(line, file=sys.stderr)
    if arguments.report or result.status is not Status.REJECTED:
        data = result.to_dict() if arguments.report else plain_value(result)
        sys.stdout.buffer.write(json_line(data, indent=2 if sys.stdout.isatty() else None))
    return exit_status([result.status])


def _findings(result: Result[Any]) -> list[str]:
    parts: list[Result[Any]] = [call.result for call in result.tool_calls] or [result]
    lines = [_describe(repair, part.text) for part in parts for repair in part.repairs]
    lines += [f"warning at {dotted(one.path)}: {one.message}" for one in result.warnings]
    if result.status is Status.REJECTED:
        first, *others = [problem.message for problem in result.errors]
        lines += [f"rejected (ending: {result.ending}): {first}", *others]
        lines += filter(None, [result.provenance.advice.on_command_line])
    elif result.status is Status.PARTIAL:
        lines.append(f"partial (ending: {result.ending}): cut in {dotted(result.cut_path or ())}")
    return lines


def _describe(repair: Repair, text: str) -> str:
    line, column = line_and_column(text, repair.offset)
    place = f" at {dotted(repair.path)}" if repair.path else ""
    times = f", {repair.count:,} times" if repair.count > 1 else ""
    guess = " (a guess)" if repair.guess else ""
    return f"line {line}, column {column}: {repair.kind}{place}{times}{guess}"
