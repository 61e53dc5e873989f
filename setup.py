"""Compiles the hot path with mypyc. Without a C compiler, the same source runs interpreted.

JSONGUARD_COMPILE=no skips compiling, and JSONGUARD_COMPILE=require makes a failure an error.
MYPYC_OPT_LEVEL=1 builds faster, and runs slower.
"""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODE = os.environ.get("JSONGUARD_COMPILE", "try")
# Compiling is slow, so a module is here only if a benchmark needs it: each token passes through
# it, or it is much of the cost of a short answer. The rules for unusual text run interpreted.
COMPILED = {
    ".": "parser",
    "grammar": "changes chars document draft keys lookahead options patterns repairs scalars "
    "source strings tree valid values",
    "grammar/rules": "escapes",
    "monitors": "changes fail_fast item_checks repetition runaways stop",
    "providers": "decoder event_patterns",
    "relay": "frames json_text relay text",
    "scan": "candidates markers mended prose scanner segments state surroundings",
    "schema": "fit floats",
    "schema/pydantic": "sketches",
    "streaming": "reader",
    "turn": "call_list ending preview stored text tool_calls turn",
    "verdict": "answer checks findings judge likeness marks placement selection verdict warnings",
    "views": "calls events items live partials simple",
}


def extensions() -> list[Extension]:
    if MODE == "no":
        return []
    from mypyc.build import mypycify

    paths = [
        str(Path("jsonguard", folder, f"{name}.py"))
        for folder, names in COMPILED.items()
        for name in names.split()
    ]
    # The build environment lacks our dependencies, so no build looks at them.
    flags = ["--config-file=", "--no-site-packages", "--ignore-missing-imports"]
    return mypycify(
        [*flags, "--follow-imports=silent", *paths],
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
