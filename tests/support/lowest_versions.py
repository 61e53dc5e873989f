"""Prints pip constraints for the lowest version that pyproject.toml allows of each dependency."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    # A constraint cannot name extras, as `dask[distributed]` does.
    print(re.sub(r"\[.*\]", "", requirement).replace(">=", "==", 1))
