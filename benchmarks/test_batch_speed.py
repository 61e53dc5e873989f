"""Rows a second by the wall clock, for whole commands with their start-up."""

import json
import subprocess
import sys
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import workloads
from support.cli import COMMAND, write_lines

PLAIN_LOOP = "json_repair and jsonschema"


class Rows(NamedTuple):
    answers: list[str]  # repeated until there are `count`
    schema: dict[str, Any]
    count: int
    percent_ok: int


VALID = workloads.records(1100)
ROWS = {
    "long rows": Rows(
        [VALID, workloads.sloppy(1100), VALID, VALID[:-150]], workloads.RECORDS_SCHEMA, 40_000, 75
    ),
    "short rows": Rows(workloads.labels(), workloads.LABEL_SCHEMA, 200_000, 94),
}


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp("batch") for name in ROWS}
    for name, rows in ROWS.items():
        numbered = zip(range(rows.count), cycle(rows.answers))
        write_lines(folders[name] / "in.jsonl", ({"id": n, "text": text} for n, text in numbered))
        (folders[name] / "schema.json").write_text(json.dumps(rows.schema))
    return folders


@pytest.mark.parametrize("tool", [PLAIN_LOOP, "jsonguard batch", "jsonguard batch --jobs 2"])
@pytest.mark.parametrize("name", ROWS)
def test_batch(measure, folders, name, tool):
    rows, folder = ROWS[name], folders[name]
    if tool == PLAIN_LOOP:
        script = Path(__file__).with_name("plain_loop.py")
        command = [sys.executable, script, "schema.json", "in.jsonl", "out.jsonl"]
    else:
        flags = "in.jsonl -o out.jsonl --field text --schema schema.json".split()
        command = [*COMMAND, *tool.split()[1:], *flags]

    def work():
        (folder / "out.jsonl").unlink(missing_ok=True)
        subprocess.run(command, cwd=folder, capture_output=True)
        return (folder / "out.jsonl").read_bytes().count(b'"ok": true')

    expected = rows.count * rows.percent_ok // 100
    measure(work, expected, table="batch", row=tool, column=name, amount=rows.count)
