"""Runs the manual: `pycon` and `console` blocks against their output, and `python` blocks."""

import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel
from support.apis import CHAT, MESSAGES
from support.data import ROOT
from support.parsing import assert_same, in_any_chunking
from support.server import json_reply

import jsonguard
from jsonguard import Ending, ProblemKind, RepairKind, RequestProblemKind, Status, WarningKind
from jsonguard.options.settings import OPTIONS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def rows_of_repairs():
    """The cells of each row in the tables of repairs. A table may lack the column of options."""
    for line in (ROOT / "docs/repairs.md").read_text("utf-8").splitlines():
        if line.startswith("| `"):
            cells = [re.sub(r"^(`+) ?(.*?) ?\1$", r"\2", cell.strip()) for cell in line.split("|")]
            yield cells[1:6]


REPAIRS = list(rows_of_repairs())


class Invoice(BaseModel):
    total: int


def run_console(block):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        done = subprocess.run(
            f"({command}) 2>&1",
            shell=True,
            capture_output=True,
            text=True,
            env={**os.environ, "PATH": path},
        )
        assert done.stdout == expected


def run_python(block, server):
    text = '{"total": 1250}'
    is_stream = "stream=True" in block
    server.play(
        CHAT.reply(CHAT.events(text, "stop"))
        if is_stream
        else json_reply(CHAT.stored(text, "stop"))
    )
    names = {
        "jsonguard": jsonguard,
        "Invoice": Invoice,
        "client": CHAT.client(server.url),
        "model": "m",
        "messages": MESSAGES,
    }
    exec(block, names)
    assert names["invoice"] == Invoice(total=1250)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "manual"}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs
        elif language == "console":
            run_console(block)
        elif language == "python" and page.name != "frameworks.md":  # `make frameworks` runs those
            run_python(block, server)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"


@pytest.mark.parametrize(
    ("kind", "guess", "before", "after", "options"), REPAIRS, ids=[row[0] for row in REPAIRS]
)
def test_each_repair(kind, guess, before, after, options):
    result = in_any_chunking(before.replace("⏎", "\n"), **eval(f"dict({options})"))
    assert_same(result.value, json.loads(after))
    assert (kind, guess == "yes") in [(repair.kind, repair.guess) for repair in result.repairs]


def test_every_kind_and_option_is_named():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    kinds = [RepairKind, Ending, ProblemKind, RequestProblemKind, Status, WarningKind]
    names = {*OPTIONS, *(str(member) for kind in kinds for member in kind)}
    assert names - set(re.findall(r"`(\w+)[`=]", manual)) == set()
