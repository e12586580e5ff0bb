"""The list of commands, and how failures reach the user."""

from __future__ import annotations

import errno
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from stillthere.core.addresses import scrubbed
from stillthere.core.errors import StillthereError
from stillthere.core.installation import explaining_opencv

# Each is a function in the module of the same name. `--help` lists them in this order.
COMMANDS: tuple[str, ...] = (
    "demo",
    "open",
    "track",
    "review",
    "measure",
    "plot",
    "score",
    "export",
    "teach",
    "detect",
    "adapt",
    "batch",
    "simulate",
    "evaluate",
    "train",
    "report",
)

DISK_MENDS = {
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EFBIG: "Write to a disk that allows larger files.",
    errno.EACCES: "Check its permissions, or choose another place.",
}


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run the command. It always ends in `SystemExit`."""
    # A polite kill then unwinds as Ctrl-C does, which removes half-written files.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings(), explaining_opencv():
            warnings.showwarning = _show_warning
            _build_app()(args, prog_name="stillthere")
    except StillthereError as error:
        _fail(str(error))
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        mend = DISK_MENDS.get(error.errno or 0, "Check the path and the disk.")
        _fail(f"{error.strerror or error}{place}.\n{mend}")
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    sys.exit(0)


def _build_app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"stillthere.cli.{name}"), name))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("stillthere", version("stillthere"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Track an object in a video, also while it is behind, inside or carried by something.

    Begin with `stillthere demo`. `stillthere COMMAND --help` explains a command.
    """


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {scrubbed(str(message))}", file=sys.stderr)


def _fail(message: str) -> NoReturn:
    print(f"error: {scrubbed(message)}", file=sys.stderr)
    sys.exit(1)
