"""Compiles the hot path with mypyc. Without a C compiler, the same source runs interpreted.

JSONGUARD_COMPILE=no skips compiling, and JSONGUARD_COMPILE=require makes a failure an error.
MYPYC_OPT_LEVEL=0 builds faster, and runs slower.
"""

import ast
import json
import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

MODE = os.environ.get("JSONGUARD_COMPILE", "try")
COMPILED = [
    str(path)
    for pattern in (
        "grammar/**/[!_]*.py",
        "scan/**/[!_]*.py",
        "monitors/[!_]*.py",
        "mending/[!_]*.py",
        "verdict/[!_]*.py",
        "views/[!_]*.py",
        "schema/fit.py",
        "schema/pydantic/sketches.py",
        "streaming/reader.py",
        "turn/[!_]*.py",
        "parser.py",
    )
    for path in sorted(Path("jsonguard").glob(pattern))
    # These run once for a view, or define a dataclass that users meet.
    if path.name not in ("paths.py", "event.py")
    # These describe the formats of calls, and cache with properties that mypyc does not support.
    and path.name not in ("formats.py", "marker.py")
]


def extensions() -> list[Extension]:
    if MODE == "no":
        return []
    from mypyc.build import mypycify

    # The build environment lacks our dependencies, which no compiled module imports.
    flags = ["--config-file=", "--ignore-missing-imports", "--follow-imports=silent"]
    level = os.environ.get("MYPYC_OPT_LEVEL", "3")
    built = mypycify(
        [*flags, *COMPILED], opt_level=level, debug_level="0", group_name="jsonguard._core"
    )
    for source in built[0].sources:
        if Path(source).name.startswith("__native"):
            add_parser_docstrings(Path(source))
    return built


def add_parser_docstrings(c_file: Path) -> None:
    """mypyc drops docstrings. `Parser` is the one compiled class whose `help()` users read."""
    module = ast.parse(Path("jsonguard/parser.py").read_text("utf-8"))
    (parser,) = (node for node in module.body if isinstance(node, ast.ClassDef))
    code = c_file.read_text("utf-8")
    for node in [parser, *parser.body]:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            literal = json.dumps(ast.get_docstring(node)).replace("\\", "\\\\")
            # A class or a method has its signature there, and C joins neighbouring strings.
            signature = rf'(?:___Parser___{node.name},\s*METH[^"]*"|"{node.name}\(schema)[^"]*"'
            code = re.sub(signature, rf"\g<0> {literal}", code, count=1)
            getter = rf"(___Parser_get_{node.name},\s*NULL, )NULL"
            code = re.sub(getter, rf"\1{literal}", code, count=1)
    c_file.write_text(code, "utf-8")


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
