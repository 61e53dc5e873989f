"""Rows a second by the wall clock, for whole commands with their start-up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import workloads
from support.cli import COMMAND, write_lines

ROWS = 40_000


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("batch")
    valid = workloads.records(1100)
    answers = [valid, workloads.sloppy(1100), valid, valid[:-150]]
    write_lines(folder / "in.jsonl", ({"id": n, "text": answers[n % 4]} for n in range(ROWS)))
    (folder / "schema.json").write_text(json.dumps(workloads.RECORDS_SCHEMA))
    return folder


@pytest.mark.parametrize(
    "tool", ["json_repair and jsonschema", "jsonguard batch", "jsonguard batch --jobs 2"]
)
@pytest.mark.parametrize("turn", range(2))
def test_batch(measure, folder, tool, turn):
    command = [
        *COMMAND,
        *tool.split()[1:],
        *"in.jsonl -o out.jsonl --field text --schema schema.json".split(),
    ]
    if tool.startswith("json_repair"):
        command = [
            sys.executable,
            Path(__file__).with_name("plain_loop.py"),
            "schema.json",
            "in.jsonl",
            "out.jsonl",
        ]

    def work():
        (folder / "out.jsonl").unlink(missing_ok=True)
        subprocess.run(command, cwd=folder, capture_output=True)
        return (folder / "out.jsonl").read_bytes().count(b'"ok": true')

    measure(work, ROWS * 3 // 4, table="batch", row=tool, column="rows a second", amount=ROWS)
