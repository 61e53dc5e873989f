"""Judge many stored outputs: a report for each row, a table, and why rows fail."""

import argparse
import gc
import os
import sys
from contextlib import ExitStack
from typing import get_args

from ..batch import Summary, UnreadableInputError, parse_files
from ..batch.read.inputs import STANDARD_STREAM, InputFormat
from ..batch.write.files import check_targets
from .options import (
    ALL_OK,
    REJECTED,
    WRONG_CALL,
    add_encoding,
    add_guard_options,
    exit_status,
    guard_from,
)
from .summary_text import summary_text

_BLOCKS_A_WORKER = 3
# By default, the garbage collector would go through the objects of one block of rows many times.
_OBJECTS_A_COLLECTION = 50_000
# The flags that `parse_files` takes under the same name.
_PASSED_ON = """input_format encoding rows_at field id_field finish_reason_field parsed values
    rejects summary table keep group_by requests resubmit token_cap""".split()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    add = parser.add_argument_group("what is read").add_argument
    add("files", nargs="*", default=["-"], metavar="FILE", help="files, folders, or - (default)")
    forms = get_args(InputFormat)
    add("--from", dest="input_format", choices=forms, help="the format, if not as the name says")
    add_encoding(add)
    add("--rows-at", metavar="KEY", help="the key or dotted path of the rows in a JSON document")
    add("--field", metavar="NAME", help="the answer's key, dotted path or column; . is the row")
    add("--parsed", action="store_true", help="that field holds the answers themselves, parsed")
    add("--id-field", metavar="NAME", help="the one that holds the row's id")
    add("--finish-reason-field", metavar="NAME", help="the one that holds the finish reason")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="worker processes (default: 1)")

    add = parser.add_argument_group("what is written").add_argument
    add("-o", "--output", metavar="OUT", help="the reports, as JSON Lines (default: print them)")
    add("--values", action="store_true", help="write only the accepted values, not reports")
    add("--rejects", metavar="FILE", help="each rejected row; no other output has whole rows")
    add("--summary", metavar="FILE", help="the closing summary, as JSON")
    add("--table", metavar="FILE", help="a .parquet or .csv table, with a row for each row")
    keep = "fields of the input to copy into the table and the reports"
    add("--keep", type=names, action="extend", default=[], metavar="A,B", help=keep)
    add("--group-by", metavar="NAME", help="compare the rows by a field, `file` or `model`")
    rate_help = "exit with 1 only if a greater share is rejected, such as 0.05 or 5%%"
    add("--max-reject-rate", type=rate, metavar="RATE", help=rate_help)

    add = parser.add_argument_group("sending requests again").add_argument
    add("--requests", metavar="IN", help="the batch requests; each row is judged by its own")
    add("--resubmit", metavar="OUT", help="write those that are worth sending again")
    add("--token-cap", type=int, metavar="N", help="raise no request's token limit past this")
    add_guard_options(parser)


def names(text: str) -> list[str]:
    """Names parted by commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def rate(text: str) -> float:
    """A share from 0 to 1, or a percentage."""
    share = float(f"{text[:-1]}e-2" if text.endswith("%") else text)
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1; a percentage needs its %")
    return share


def run(arguments: argparse.Namespace) -> int:
    """Run the command, and return its exit status."""
    if arguments.jobs < 1:
        raise ValueError("--jobs must be at least 1")
    try:
        summary = _parse_files(arguments)
    except UnreadableInputError as error:
        summary = error.summary
    print(summary_text(summary, sys.stderr.encoding.lower().startswith("utf")), file=sys.stderr)
    if arguments.finish_reason_field and summary.endings.keys() == {"unknown"}:
        print(f"No row has a finish reason in {arguments.finish_reason_field!r}.", file=sys.stderr)
    if summary.unreadable:
        return WRONG_CALL
    if arguments.max_reject_rate is None:
        return exit_status(summary.statuses)
    return _status_by_rate(summary, arguments.max_reject_rate)


def _parse_files(arguments: argparse.Namespace) -> Summary:
    guard = guard_from(arguments)
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    output = arguments.output
    # Someone who asks for a table does not want every report on their screen as well.
    if output is None and not ((arguments.table or arguments.resubmit) and sys.stdout.isatty()):
        output = STANDARD_STREAM
    settings = (getattr(arguments, name, "") for name in ("schema", "tools"))
    targets = [output, arguments.rejects, arguments.summary, arguments.table, arguments.resubmit]
    check_targets(targets, filter(os.path.isfile, settings))
    with ExitStack() as stack:
        executor = progress = None
        if arguments.jobs > 1:
            from .workers import worker_pool

            executor = stack.enter_context(worker_pool(arguments.jobs))
        if sys.stderr.isatty():
            from tqdm import tqdm

            progress = stack.enter_context(tqdm(unit=" rows", leave=False)).update
        return parse_files(
            arguments.files,
            output,
            guard,
            executor=executor,
            max_pending=arguments.jobs * _BLOCKS_A_WORKER,
            progress=progress,
            **{name: getattr(arguments, name) for name in _PASSED_ON},
        )


def _status_by_rate(summary: Summary, limit: float) -> int:
    if not summary.rows:
        print("\nThere are no rows to judge, which fails --max-reject-rate.", file=sys.stderr)
        return REJECTED
    is_over = summary.reject_rate > limit
    verdict = f"{'over' if is_over else 'within'} the limit of {limit * 100:g}%"
    print(f"\n{summary.reject_rate:.2%} of the rows were rejected: {verdict}.", file=sys.stderr)
    return REJECTED if is_over else ALL_OK
