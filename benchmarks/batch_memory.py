"""Prints the peak memory of `jsonguard batch` at 100,000 and 1,000,000 short rows, on Linux."""

import json
import os
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import pyarrow.json
import pyarrow.parquet
import workloads
from pages import table

COUNTS = (100_000, 1_000_000)
RUNS = {"JSON Lines to reports": "in.jsonl", "Parquet to a table": "in.parquet --table out.parquet"}
# A small process stands in between, since a child's peak starts at its parent's size.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write_inputs(folder: Path, count: int) -> None:
    with (folder / "in.jsonl").open("w") as file:
        for number, text in zip(range(count), cycle(workloads.labels())):
            print(json.dumps({"id": f"row-{number}", "text": text}), file=file)
    pyarrow.parquet.write_table(pyarrow.json.read_json(folder / "in.jsonl"), folder / "in.parquet")
    (folder / "schema.json").write_text(json.dumps(workloads.LABEL_SCHEMA))


def peak(folder: Path, arguments: str) -> str:
    flags = f"{arguments} --field text --schema schema.json --max-reject-rate 6% -o {os.devnull}"
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "jsonguard", "batch"]
    done = subprocess.run([*command, *flags.split()], cwd=folder, capture_output=True, check=True)
    return f"{int(done.stdout) // 1024} MB"


rows = []
for count in COUNTS:
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), count)
        rows.append([f"{count:,}", *(peak(Path(name), run) for run in RUNS.values())])
print(table(["Rows", *RUNS], rows))
