"""Turn many stored outputs into JSON Lines, one row for each."""

import argparse
import os
import sys
from collections import Counter
from contextlib import ExitStack
from typing import get_args

from ..batch import Summary, parse_files
from ..batch.inputs import InputFormat
from ..batch.outputs import check_targets
from .options import exit_status, guard_from
from .workers import worker_pool

_BAR_WIDTH = 24
_ROWS_A_SECTION = 8
_BLOCKS_A_WORKER = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        default=["-"],
        metavar="FILE",
        help="files, folders, or - for standard input",
    )
    add("-o", "--output", default="-", metavar="OUT", help="default: standard output")
    add(
        "--from",
        dest="form",
        choices=get_args(InputFormat),
        help="what the files are, if not as they look",
    )
    add("--field", metavar="NAME", help="the key, dotted path or column that holds the answer")
    add("--id-field", metavar="NAME", help="the one that holds the row's id")
    add("--finish-reason-field", metavar="NAME", help="the one that holds the finish reason")
    add("--values", action="store_true", help="write only the accepted values")
    add("--rejects", metavar="FILE", help="write each rejected row here, with its input")
    add("--summary", metavar="FILE", help="write the closing summary here as JSON")
    add("-j", "--jobs", type=int, default=1, metavar="N", help="worker processes (default: 1)")


def run(arguments: argparse.Namespace) -> int:
    if arguments.jobs < 1:
        raise ValueError("--jobs must be at least 1")
    guard = guard_from(arguments)
    settings = (getattr(arguments, name, "") for name in ("schema", "tools"))
    stats = [os.stat(name) for name in settings if os.path.isfile(name)]
    targets = [arguments.output, arguments.rejects, arguments.summary]
    check_targets(targets, {(stat.st_dev, stat.st_ino) for stat in stats})
    with ExitStack() as stack:
        executor = progress = None
        if arguments.jobs > 1:
            executor = stack.enter_context(worker_pool(arguments.jobs))
        if sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would be running when the workers fork
            progress = stack.enter_context(tqdm(unit=" rows", leave=False)).update
        summary = parse_files(
            arguments.files,
            arguments.output,
            guard,
            input_format=arguments.form,
            field=arguments.field,
            id_field=arguments.id_field,
            finish_reason_field=arguments.finish_reason_field,
            values=arguments.values,
            rejects=arguments.rejects,
            summary=arguments.summary,
            executor=executor,
            max_pending=arguments.jobs * _BLOCKS_A_WORKER,
            progress=progress,
        )
    print(_render(summary), file=sys.stderr)
    if arguments.finish_reason_field and summary.endings.keys() == {"unknown"}:
        print(f"No row has a finish reason in {arguments.finish_reason_field!r}.", file=sys.stderr)
    return exit_status(summary.statuses)


def _render(summary: Summary) -> str:
    lines = [f"{summary.rows:,} row{'' if summary.rows == 1 else 's'}"]
    sections: dict[str, Counter[str]] = {
        "Statuses": summary.statuses,
        "Endings": summary.endings,
        "Why rows were rejected": summary.errors,
        "Commonest repairs": summary.repairs,
        "Schema paths that fail most": summary.schema_paths,
    }
    shown = {title: counts.most_common(_ROWS_A_SECTION) for title, counts in sections.items()}
    width = max((len(name) for entries in shown.values() for name, _ in entries), default=0)
    block = "█" if sys.stderr.encoding.lower().startswith("utf") else "#"
    for title, entries in shown.items():
        lines += ["", title] if entries else []
        for name, count in entries:
            share = count / summary.rows
            bar = block * max(1, round(share * _BAR_WIDTH))
            percent = f"{share:.0%}" if 0.01 <= share <= 0.99 or share == 1 else f"{share:.2%}"
            lines.append(f"  {name:<{width}}  {bar:<{_BAR_WIDTH}} {percent:>6}  {count:,}")
    if summary.first_rejection:
        lines += ["", f"The first rejection is {summary.first_rejection}"]
    return "\n".join(lines)
