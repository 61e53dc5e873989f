"""The public surface is a promise: add to public_api.txt, but never change or remove a line."""

import dataclasses
import enum
import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import jsonguard
import jsonguard.batch
from jsonguard import integrations, testing
from jsonguard.cli.main import build_parser
from jsonguard.config import Config
from jsonguard.integrations import httpx, httpx2, langchain
from jsonguard.options import Options

MADE_BY_USERS = ("Guard", "Parser")
# The compiled class shows less of its signatures, so they are read from its source.
PARSER_SOURCE = Path(jsonguard.__file__).with_name("parser.py")
PLAIN_PARSER = runpy.run_path(str(PARSER_SOURCE), run_name="jsonguard.plain_parser")["Parser"]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def describe(name, thing):
    if not inspect.isclass(thing):
        yield f"{name}{signature(thing)}"
    elif issubclass(thing, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in thing)
    elif issubclass(thing, Exception):
        yield f"{name}({thing.__base__.__name__})"
    else:
        fields = (
            {f.name: f for f in dataclasses.fields(thing)}
            if dataclasses.is_dataclass(thing)
            else {}
        )
        for member in sorted({*dir(thing), *fields}):
            value = getattr(thing, member, None)
            if member.startswith("_") and not (member == "__init__" and name in MADE_BY_USERS):
                continue
            yield f"{name}.{member}{signature(value) if inspect.isfunction(value) else ''}"


def surface():
    for module in (jsonguard, jsonguard.batch):
        for name in module.__all__:
            yield from describe(name, PLAIN_PARSER if name == "Parser" else getattr(module, name))
    for module in (integrations, testing):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    # The rest of these classes is inherited from their frameworks.
    for module in (httpx, httpx2, langchain):
        for name in module.__all__:
            yield f"{module.__name__}.{name}{signature(getattr(module, name).__init__)}"
    yield from (f"option {name}={getattr(Config, name)!r}" for name in Options.__annotations__)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield from (f"jsonguard {name} {flag}" for flag in command._option_string_actions)


def test_the_public_surface_is_pinned():
    assert sorted(surface()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def test_importing_loads_no_heavy_library():
    program = "import sys, jsonguard; jsonguard.loads('[1,]'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    heavy = ("pydantic", "jsonschema", "referencing", "argparse", "tqdm", "ijson", "openai", "mypy")
    assert [name for name in loaded if name.startswith(heavy)] == []


def is_property(member):
    return isinstance(member, property) or inspect.isgetsetdescriptor(member)


MYPYC_FILLER = "mypyc filler docstring"


def test_everything_public_has_a_docstring_that_help_shows():
    missing = []
    for name in jsonguard.__all__:
        thing = getattr(jsonguard, name)
        members = {name: thing}
        if inspect.isclass(thing):
            members |= {
                f"{name}.{key}": member
                for key, member in vars(thing).items()
                if not key.startswith("_") and (callable(member) or is_property(member))
            }
        missing += [
            key for key, member in members.items() if member.__doc__ in (None, "", MYPYC_FILLER)
        ]
    assert missing == []
