"""Turn stored reports into one HTML page that shows why rows fail."""

import argparse

from ..batch.write.page import write_page
from .options import ALL_OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    add = parser.add_argument
    add("files", nargs="*", default=["-"], metavar="REPORTS", help="what `jsonguard batch` wrote")
    add("-o", "--output", default="-", metavar="FILE.html", help="default: standard output")
    add(
        "--group-by",
        metavar="NAME",
        help="a key of the reports, a kept field, or `file` (default: as the batch was grouped)",
    )
    add("--title", default="How the model's answers held up", help="the page's heading")
    add(
        "--excerpts",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="show examples of the model's text (the default), or leave out all text",
    )


def run(arguments: argparse.Namespace) -> int:
    """Run the command. Rejected rows are its subject, so they do not change its exit status."""
    write_page(
        arguments.files, arguments.output, arguments.group_by, arguments.title, arguments.excerpts
    )
    return ALL_OK
