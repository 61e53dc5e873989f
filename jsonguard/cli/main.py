"""Picks the command, and turns whatever goes wrong into a message and an exit status."""

import argparse
import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from .. import __version__
from ..excerpts import printable
from .options import WRONG_CALL

_COMMANDS = ("repair", "batch", "report", "bench", "serve")  # each is a module here
_EPILOG = (
    "exit status: 0 all ok, 1 something rejected, 2 a wrong call or an unreadable file, "
    "3 nothing rejected but something partial"
)
# What a shell reports for a process that these signals end.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv` names, and return its exit status."""
    arguments = _parse_arguments(sys.argv[1:] if argv is None else argv)
    atexit.register(gc.freeze)  # or Python searches all of its objects for garbage before it exits
    _unwind_on_signals()
    warnings.showwarning = _show_warning
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _discard_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        with suppress(OSError):  # the terminal may be gone
            print("jsonguard: interrupted", file=sys.stderr)
        return _INTERRUPTED
    except RecursionError:
        message = "the value nests too deeply to write; lower --max-depth"
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (TypeError, ValueError) as error:
        message = str(error)
    lines = [printable(line, 1000) for line in message.split("\n")]
    print("jsonguard:", "\n".join(lines), file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    return WRONG_CALL


def _unwind_on_signals() -> None:
    """Unwinding, as on Ctrl-C, is what removes half-written files. `nohup` is still obeyed."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP
        if number is not None and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def _show_warning(message: Warning | str, *_where: Any, **_how: Any) -> None:
    print(f"jsonguard: warning: {printable(str(message), 1000)}", file=sys.stderr)


def _discard_output() -> None:
    """Keep Python from failing again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="jsonguard",
        description="Parse, repair and validate JSON from language models.",
        epilog=_EPILOG,
    )
    parser.add_argument("--version", action="version", version=f"jsonguard {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Only the help and a wrong call need all of the commands to be loaded.
    for name in argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS:
        module = import_module(f".{name}", __package__)
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=_EPILOG,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser.parse_args(argv)
