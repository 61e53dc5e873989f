"""The manual's programs and the examples pass mypy and pyright, and mistakes in them do not."""

import re
import shutil
import subprocess
import sys

import pytest
from support.data import ROOT

# The names that the manual's programs take as given.
PREAMBLE = """\
import jsonguard
from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam
from pydantic import BaseModel

class Invoice(BaseModel):
    total: int

client = OpenAI()
model = "m"
messages: list[ChatCompletionMessageParam] = []
"""
# Each line that ends in "wrong" must be reported, and no other.
USES = """\
from collections.abc import AsyncIterator, Iterator
from typing import assert_type

def pay(total: int) -> None: ...

guard = jsonguard.Guard(Invoice, refuse=["ellipsis", jsonguard.RepairKind.PROSE])
assert_type(guard.stream([""]).partials(), Iterator[Invoice])
assert_type(guard.astream([""]).partials(), AsyncIterator[Invoice])
assert_type(guard.retry(lambda attempt: attempt.prefix, context={}).unwrap(), Invoice)
for call in jsonguard.loads({}, tools=[pay]):
    pay(**call.result.value)
reply = client.chat.completions.create(
    model=model, messages=messages, tools=[jsonguard.tool_definition(pay, api="chat")]
)
tool = jsonguard.tool_definition(pay, api="responses")
client.responses.create(model=model, input="", tools=[tool])

jsonguard.Guard(refuse=["elipsis"])  # wrong
jsonguard.Guard(refuse="ellipsis")  # wrong
jsonguard.Guard(repair="most")  # wrong
print(guard.parse("").value.total)  # wrong
"""
CHECKERS = {
    "mypy": ["mypy", "--ignore-missing-imports", "--check-untyped-defs", "--follow-imports=silent"],
    "pyright": ["pyright", "--pythonpath", sys.executable],
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    (folder / "uses.py").write_text(PREAMBLE + USES)
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        if page.name != "frameworks.md":  # Its recipes need frameworks that are not installed here.
            blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
            for number, block in enumerate(blocks):
                name = f"{page.stem.replace('-', '_')}_{number}.py"
                (folder / name).write_text(PREAMBLE + block, "utf-8")
    # The source tree has the same types as a wheel, whose marker `make installs` checks.
    (folder / "jsonguard").symlink_to(ROOT / "jsonguard")
    return folder


@pytest.mark.parametrize("checker", CHECKERS)
def test_only_the_mistakes_are_reported(checker, programs):
    files = [path.name for path in programs.glob("*.py")]
    command = [sys.executable, "-m", *CHECKERS[checker], *files]
    output = subprocess.run(command, cwd=programs, capture_output=True, text=True).stdout
    reported = set(re.findall(r"(\w+\.py):(\d+)(?::\d+ -|:) error", output))
    lines = enumerate((PREAMBLE + USES).splitlines(), 1)
    assert reported == {("uses.py", str(n)) for n, line in lines if line.endswith("wrong")}, output
