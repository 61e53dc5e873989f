"""The public surface is a promise: add to public_api.txt, but never change or remove a line."""

import dataclasses
import enum
import inspect
import subprocess
import sys
from pathlib import Path

import jsonguard
import jsonguard.batch
from jsonguard.cli.main import build_parser
from jsonguard.config import Config
from jsonguard.grammar.repairs import RepairKind
from jsonguard.options import Options
from jsonguard.requests.problem import RequestProblem, RequestProblemKind
from jsonguard.result import ProblemKind

# Not exported, but users meet their fields and values.
REACHED = [ProblemKind, RepairKind, RequestProblem, RequestProblemKind]
MADE_BY_USERS = ("Guard", "Parser")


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


def parser_class():
    """Parser as its source declares it, since compiled methods keep no signatures."""
    source = (Path(jsonguard.__file__).parent / "parser.py").read_text()
    names = {"__name__": "jsonguard.parser", "__package__": "jsonguard"}
    exec(source, names)
    return names["Parser"]


def surface():
    for module in (jsonguard, jsonguard.batch):
        for name in module.__all__:
            yield from describe(name, parser_class() if name == "Parser" else getattr(module, name))
    yield from (f"option {name}={getattr(Config, name)!r}" for name in Options.__annotations__)
    for thing in REACHED:
        yield from describe(thing.__name__, thing)
    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        yield from (f"jsonguard {name} {flag}" for flag in command._option_string_actions)


def test_the_public_surface_is_pinned():
    assert sorted(surface()) == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def test_importing_loads_no_heavy_library():
    program = "import sys, jsonguard; jsonguard.loads('[1,]'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    heavy = ("pydantic", "jsonschema", "referencing", "argparse", "tqdm", "ijson", "openai", "mypy")
    assert [name for name in loaded if name.startswith(heavy)] == []
