"""Where the test data is. Other projects' suites are read in place, and skipped when absent."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "corpus"
OUTSIDE = Path(os.environ.get("JSONGUARD_OUTSIDE_DATA", ROOT.parent / "shared" / "outside"))


def rows(name):
    return [json.loads(line) for line in (CORPUS / name).read_bytes().splitlines()]


def outside(folder):
    if not (OUTSIDE / folder).is_dir():
        pytest.skip(f"{folder} is not in JSONGUARD_OUTSIDE_DATA")
    return OUTSIDE / folder
