"""Compiles the hot path with mypyc. Without a C compiler, the same source runs interpreted.

JSONGUARD_COMPILE=no skips compiling, and JSONGUARD_COMPILE=require makes a failure an error.
MYPYC_OPT_LEVEL=0 builds faster, and runs slower.
"""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODE = os.environ.get("JSONGUARD_COMPILE", "try")
# Compiling is slow, so a module is here only if a token passes through it in some benchmark.
COMPILED = (
    "grammar/**/[!_]*.py",
    "scan/[!_]*.py",
    "monitors/[!_]*.py",
    "turn/preview.py",
    "turn/text.py",
    "turn/turn.py",
    "views/items.py",
    "views/live.py",
    "views/partials.py",
    "views/simple.py",
    "streaming/reader.py",
    "parser.py",
)
# Of those, these run once for an answer or more rarely.
INTERPRETED = ("grammar/locate.py", "scan/mended.py")


def extensions() -> list[Extension]:
    if MODE == "no":
        return []
    from mypyc.build import mypycify

    package = Path("jsonguard")
    paths = {path for pattern in COMPILED for path in package.glob(pattern)}
    paths -= {package / name for name in INTERPRETED}
    # The build environment lacks our dependencies, which no compiled module imports.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    return mypycify(
        [*flags, *sorted(map(str, paths))],
        opt_level=os.environ.get("MYPYC_OPT_LEVEL", "3"),
        debug_level="0",
        group_name="jsonguard._core",
    )


class AllOrNothing(build_ext):
    """The compiled modules are stubs for one library, so a partial build could not be imported."""

    def build_extension(self, extension: Extension) -> None:
        if self.compiler.compiler_type == "unix":
            # These let the compiler call our functions, and Python's, directly.
            flags = ["-fvisibility=hidden"]
            flags += ["-fno-plt"] if sys.platform == "linux" else []
            extension.extra_compile_args = [*extension.extra_compile_args, *flags]
        super().build_extension(extension)

    def run(self) -> None:
        try:
            super().run()
        except Exception as error:
            if MODE == "require":
                raise
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []
            self.warn(f"jsonguard will run interpreted, since it could not be compiled: {error}")


setup(ext_modules=extensions(), cmdclass={"build_ext": AllOrNothing})
