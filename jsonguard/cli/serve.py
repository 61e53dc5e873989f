"""Run a proxy that repairs and guards a model's replies, for any client that takes a base URL."""

import argparse
import json
import os
import sys
from dataclasses import asdict
from typing import Any, get_args

from ..options.settings import OPTIONS
from ..retry.policy import Resume
from .options import ALL_OK, add_guard_options

# Each request brings its own schema and tools, and each of its choices is judged.
_NOT_FOR_A_PROXY = ("schema", "tools", "choice")
_LOGGING: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(message)s", "datefmt": "%Y-%m-%dT%H:%M:%S"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "loggers": {
        name: {"handlers": ["stderr"], "level": "INFO"} for name in ("jsonguard", "uvicorn")
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's flags."""
    add = parser.add_argument
    add("--upstream", required=True, metavar="URL", help="the server that gets every request")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=int, default=8787, help="default: %(default)s")
    add("--workers", type=int, default=1, metavar="N", help="processes (default: %(default)s)")
    add("--attempts", type=int, default=1, metavar="N", help="above 1, ask again after a rejection")
    add("--resume", choices=get_args(Resume), help="have a cut answer finished, not begun again")
    add("--reports", metavar="FILE", help="append a report on each reply, with the model's text")
    add(
        "--max-body",
        type=int,
        default=64_000_000,
        metavar="BYTES",
        help="largest request (default: %(default)s)",
    )
    add(
        "--idle-timeout",
        type=float,
        default=argparse.SUPPRESS,
        metavar="SECONDS",
        help="give up on a stream that sends only keep-alives for this long",
    )
    add_guard_options(parser, without=_NOT_FOR_A_PROXY)


def run(arguments: argparse.Namespace) -> int:
    """Serve until a signal comes, and then until the open streams have finished."""
    try:
        import uvicorn

        from ..integrations import proxy
    except ModuleNotFoundError as error:
        raise ValueError(f"serve needs {error.name}: pip install '.[serve]'") from None
    given = vars(arguments)
    for name in ("workers", "max_body"):
        if given[name] < 1:
            raise ValueError(f"--{name.replace('_', '-')} must be at least 1, not {given[name]}")
    if not 0 <= arguments.port <= 65535:
        raise ValueError(f"--port must be from 0 to 65535, not {arguments.port}")
    settings = proxy.ProxySettings(
        arguments.upstream,
        arguments.max_body,
        proxy.is_loopback(arguments.host),
        arguments.reports,
        {name: given[name] for name in (*OPTIONS, "attempts", "resume") if name in given},
    )
    proxy.create_app(settings)  # so that a wrong setting is reported here, and not by each worker
    if settings.reports is not None:
        proxy.append_to(settings.reports, b"")
    _allow_many_sockets()
    os.environ[proxy.SETTINGS_VARIABLE] = json.dumps(asdict(settings))
    uvicorn.run(
        "jsonguard.integrations.proxy:app_from_environment",
        factory=True,
        host=arguments.host,
        port=arguments.port,
        workers=arguments.workers,
        log_config=_LOGGING,
        access_log=False,
        ws="none",
        proxy_headers=False,
        server_header=False,  # the upstream's own are passed on
        date_header=False,
    )
    return ALL_OK


def _allow_many_sockets() -> None:
    """Each stream takes two, and a shell often starts a program with a limit of 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10_240 if hard == resource.RLIM_INFINITY else hard  # macOS refuses more
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
