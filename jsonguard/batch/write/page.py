"""Makes one self-contained HTML page from stored reports, in bounded memory and of bounded size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ...excerpts import printable
from ...result import FORMAT_VERSION
from ..read.decoding import decode_json
from ..read.fields import MISSING, lookup
from ..read.inputs import Inputs, Layout, Source
from ..summary import (
    Summary,
    commonest_first,
    commonest_values,
    group_name,
    merge,
    percent,
    summarise,
)
from .examples import Examples
from .outputs import check_targets, whole_or_not_at_all

_BLOCK_ROWS = 256
_REPORT_KEYS = frozenset(["format_version", "status", "ending", "repairs", "errors"])


def write_page(sources: Sequence[Source], output: Source, group_by: str | None, title: str) -> None:
    """Read the reports in `sources`, and write their page."""
    inputs = Inputs(sources, Layout())
    check_targets([output], inputs.identities())
    total, examples = Summary(), Examples()
    files: Counter[str] = Counter()
    reports = _grouped(_reports(inputs, files), group_by, by_file=len(sources) > 1)
    while block := list(islice(reports, _BLOCK_ROWS)):
        try:
            merge(total, summarise(block))
            for report in block:
                examples.consider(
                    report, group_name(report["group"]) if "group" in report else None
                )
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"a report is damaged: {error!r}") from None
    page = _template().render(title=title, total=total, examples=examples.by_topic, files=files)
    with whole_or_not_at_all([output]) as (file,):
        assert file is not None
        file.write(page.encode(errors="backslashreplace"))


def _reports(inputs: Inputs, files: Counter[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for file, line in inputs:
        files[file] += 1
        try:
            report = decode_json(line) if isinstance(line, str) else None
        except (ValueError, RecursionError):
            report = None
        if not isinstance(report, dict) or not report.keys() >= _REPORT_KEYS:
            advice = "give the JSON Lines that `jsonguard batch` writes without --values"
            raise ValueError(f"row {files[file]:,} of {file} is not a report; {advice}")
        if report["format_version"] != FORMAT_VERSION:
            version = printable(str(report["format_version"]))
            raise ValueError(f"{file} has reports of format {version}, which needs a later release")
        report.setdefault("row", files[file])
        yield file, report


def _grouped(
    reports: Iterator[tuple[str, dict[str, Any]]], group_by: str | None, *, by_file: bool
) -> Iterator[dict[str, Any]]:
    """The reports with their `group`: the field named, else the batch's own, else the file."""
    is_found = group_by in (None, "file")
    for file, report in reports:
        if group_by == "file" or (group_by is None and by_file and "group" not in report):
            report["group"] = file
        elif group_by is not None:
            cells = [lookup(fields, group_by) for fields in (report.get("kept"), report)]
            found = [cell for cell in cells if cell is not MISSING]
            report["group"] = found[0] if found else None
            is_found = is_found or bool(found)
        yield report
    if not is_found:
        raise ValueError(f"no report has the field {group_by!r}; `batch --keep` copies one in")


def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (commonest_first, commonest_values, percent, printable)
    environment.globals.update({helper.__name__: helper for helper in helpers})
    environment.filters["thousands"] = "{:,}".format
    return environment.get_template("page.html")
