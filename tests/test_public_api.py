"""What a user meets on importing the package. The manual's tests pin the names that it shows."""

import inspect
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import jsonguard
from jsonguard.options.settings import OPTIONS, Options, RepairName


def test_type_checkers_know_every_option():
    assert {name: option.type for name, option in OPTIONS.items()} == Options.__annotations__


def test_importing_loads_no_heavy_library():
    program = "import sys, jsonguard; jsonguard.loads('[1,]'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    heavy = ("pydantic", "jsonschema", "referencing", "argparse", "tqdm", "ijson", "openai", "mypy")
    rare = ("jsonguard.retry", "jsonguard.requests", "jsonguard.streaming", "jsonguard.batch")
    assert [name for name in loaded if name.startswith((*heavy, *rare))] == []
    parts = ("providers.registry", "schema.shape", "mending.mend")
    assert [part for part in parts if f"jsonguard.{part}" in loaded] == []


def test_names_that_load_on_use_act_like_the_others():
    assert set(jsonguard.__all__) <= set(dir(jsonguard))
    assert all(getattr(jsonguard, name).__name__ == name for name in jsonguard.__all__)
    assert not hasattr(jsonguard, "Gaurd")


def test_no_two_classes_share_a_name():
    sources = Path(jsonguard.__file__).parent.rglob("*.py")
    # httpx and httpx2 each need their own transports, under the same names.
    texts = [path.read_text("utf-8") for path in sources if path.name != "httpx2.py"]
    names = Counter(re.findall(r"^class _?(\w+)", "\n".join(texts), re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []


MYPYC_FILLER = "mypyc filler docstring"


def test_everything_public_has_a_docstring_that_help_shows():
    missing = []
    for name in jsonguard.__all__:
        thing = getattr(jsonguard, name)
        members = {name: thing}
        # The compiled Parser describes its members in its own docstring.
        if inspect.isclass(thing) and thing is not jsonguard.Parser:
            members |= {
                f"{name}.{key}": member
                for key, member in vars(thing).items()
                if not key.startswith("_") and (callable(member) or isinstance(member, property))
            }
        missing += [
            key
            for key, member in members.items()
            if not isinstance(member.__doc__, str) or member.__doc__ in ("", MYPYC_FILLER)
        ]
    assert missing == []


def test_the_type_of_refuse_names_every_kind_of_repair():
    assert set(get_args(RepairName)) == set(jsonguard.RepairKind)
