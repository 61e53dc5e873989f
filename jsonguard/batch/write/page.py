"""Makes one self-contained HTML page from stored reports, in bounded memory and of bounded size."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ...excerpts import printable
from ...result import FORMAT_VERSION
from ..read.fields import MISSING, decode_stored, lookup
from ..read.inputs import FileName, Inputs, ReadOptions
from ..summary import (
    Summary,
    commonest_first,
    commonest_values,
    group_name,
    is_countable,
    merge,
    percent,
    summarise,
)
from .examples import Examples
from .files import check_targets, whole_or_not_at_all

_BLOCK_ROWS = 256


def write_page(
    sources: Sequence[FileName], output: FileName, group_by: str | None, title: str, excerpts: bool
) -> None:
    """Read the reports in `sources`, and write their page. Only with `excerpts` does it quote."""
    inputs = Inputs(sources, ReadOptions())
    check_targets([output], [name for name, _ in inputs.files])
    total, examples = Summary(), Examples()
    files: Counter[str] = Counter()
    reports = _grouped(_reports(inputs, files), group_by, by_file=len(sources) > 1)
    while block := list(islice(reports, _BLOCK_ROWS)):
        try:
            block = block if excerpts else list(map(_without_text, block))
            merge(total, summarise(block, excerpts=True))
            for report in block:
                group = group_name(report["group"]) if "group" in report else None
                examples.consider(report, group)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"a report is damaged: {error!r}") from None
    inputs.raise_if_unreadable()
    page = _template().render(
        title=title, total=total, examples=examples.by_topic, files=files, excerpts=excerpts
    )
    with whole_or_not_at_all([output]) as opened:
        opened[output].write(page.encode(errors="backslashreplace"))


def _reports(inputs: Inputs, files: Counter[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each report with its file's name, less the folders that all share, which are private."""
    folders = [os.path.dirname(os.path.abspath(name)) for name, _ in inputs.files]
    shared = os.path.commonpath(folders) if folders else ""
    short_names = {name: os.path.relpath(name, shared) for name, _ in inputs.files}
    for name, line in inputs:
        file = short_names[name]
        files[file] += 1
        report = decode_stored(line) if isinstance(line, str) else None
        if not isinstance(report, dict) or not is_countable(report):
            advice = "give the JSON Lines that `jsonguard batch` writes without --values"
            raise ValueError(f"row {files[file]:,} of {name} is not a report; {advice}")
        if report["format_version"] != FORMAT_VERSION:
            version = printable(str(report["format_version"]))
            raise ValueError(f"{name} has reports of format {version}, which needs a later release")
        report.setdefault("row", files[file])
        yield file, report


def _without_text(report: dict[str, Any]) -> dict[str, Any]:
    """A stored report's kinds and counts. It names what it keeps, so a new key cannot leak."""
    errors = [
        {
            "kind": error["kind"],
            "keyword": error.get("keyword"),
            "message": "",
            "path": error.get("safe_path", ["*"] * len(error["path"])),
        }
        for error in report["errors"]
    ]
    return {
        **{key: report[key] for key in ("row", "status", "ending", "group") if key in report},
        "errors": errors,
        "repairs": [{"kind": each["kind"], "guess": each["guess"]} for each in report["repairs"]],
        "warnings": [{"kind": each["kind"]} for each in report.get("warnings") or ()],
    }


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
