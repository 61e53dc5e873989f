"""Installs the package as users do, outside the checkout, and runs the main job."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
USER_FILE = """
from typing import Any, assert_type
from pydantic import BaseModel
import jsonguard

class Invoice(BaseModel):
    total: int

assert_type(jsonguard.loads("", Invoice), Invoice)
assert_type(jsonguard.loads("", list[Invoice], repair="safe"), list[Invoice])
assert_type(jsonguard.loads("", {"type": "object"}), Any)
assert_type(jsonguard.parse("", Invoice).value, Invoice | None)
assert_type(jsonguard.Guard(Invoice).stream([""]).result().unwrap(), Invoice)
assert_type(jsonguard.loads("", Invoice, multiple="all"), list[Invoice])
assert_type(jsonguard.loads({}, tools=[Invoice]), list[jsonguard.ToolCall])
assert_type(jsonguard.loads({}, Invoice, tools=[Invoice]), Any)
assert_type(jsonguard.Guard(Invoice, multiple="all").loads(""), list[Invoice])
assert_type(jsonguard.Guard(tools=[Invoice]).loads({}), list[jsonguard.ToolCall])
assert_type(jsonguard.Parser(Invoice).close().unwrap(), Invoice)
"""


def run(*command, **how):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in [
        *pyenv.glob(f"versions/{version}.*/bin/python"),
        *ROOT.glob(f".cache/python{version}/bin/python"),
        shutil.which(f"python{version}"),
    ]:
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    pytest.skip(f"Python {version} is not installed")


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run("git", "clone", ROOT, folder / "clone")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, folder / "clone")
    return next(folder.glob("*.tar.gz"))


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("has_compiler", [True, False])
@pytest.mark.parametrize("origin", ["wheel", "sdist", "git"])
def test_the_main_job_runs(tmp_path, sdist, version, has_compiler, origin):
    run(find_python(version), "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    # Unoptimised, since so many builds are slow enough.
    compiler = (
        {"CFLAGS": "-O0", "MYPYC_OPT_LEVEL": "0"} if has_compiler else {"CC": "no-such-compiler"}
    )
    how = {"cwd": tmp_path, "env": {**os.environ, **compiler, "JSONGUARD_COMPILE": "try"}}
    source = f"git+{ROOT.as_uri()}" if origin == "git" else sdist
    # A copy has no wheel in pip's cache, built with or without a compiler.
    source = source if origin == "git" else shutil.copy(sdist, tmp_path)
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", source, **how)
        source = next(tmp_path.glob("*.whl"))
    run(*pip, "install", "--no-compile", source, **how)

    (tmp_path / "schema.json").write_text('{"required": ["title"]}')
    recording = ROOT / "corpus/wire/chat_prose_and_fence.sse"
    output = run(
        python.with_name("jsonguard"), "repair", "--schema", "schema.json", recording, **how
    )
    assert json.loads(output) == {"title": "The Great Gatsby", "year": 1925}
    module = run(
        python, "-c", "import jsonguard.grammar.document as p; print(p.__file__)", **how
    ).strip()
    assert module.endswith(".py") is not has_compiler

    if (origin, has_compiler) == ("wheel", True):
        (tmp_path / "user.py").write_text(USER_FILE)
        run(
            sys.executable,
            "-m",
            "mypy",
            "--strict",
            "--python-executable",
            python,
            "user.py",
            **how,
        )
        run(sys.executable, "-m", "pyright", "--pythonpath", python, "user.py", **how)
