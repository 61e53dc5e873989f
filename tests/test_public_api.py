"""What a user meets on importing the package. The manual's tests pin the names that it shows."""

import inspect
import subprocess
import sys

import jsonguard
from jsonguard.options import OPTIONS, Options


def test_type_checkers_know_every_option():
    assert {name: option.type for name, option in OPTIONS.items()} == Options.__annotations__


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
