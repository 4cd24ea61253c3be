"""The `tallyrun` command. Each command imports what it needs, so that `--help` loads little."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from tallyrun.cli.terminal import say
from tallyrun.errors import TallyrunError, UsageError
from tallyrun.util.garbage import collect_rarely
from tallyrun.util.installed import require_posix
from tallyrun.util.text import one_line

# Each module of this package with its commands, in the order of `--help`.
_COMMANDS = {
    "running": ("run", "resume", "revise", "approve", "reject", "cancel"),
    "inspect_project": ("check", "pipelines", "agents"),
    "new": ("swarms", "new", "schema"),
    "steer": ("steer",),
    "history": ("runs", "show", "cost"),
    "script": ("script",),
    "prune": ("prune",),
    "doctor": ("doctor",),
    "schedules": ("tick",),
    "servers": ("serve", "worker", "mcp"),
    "claude_code": ("install", "export"),
}
_GROUPS = {"knowledge": "knowledge", "schedule": "schedules", "relay": "relay"}  # and their modules


def application(wanted: str = "") -> typer.Typer:
    """Setting up every command takes a while, so given the name of one, it has only that."""
    app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_tallyrun)
    modules = {name: module for module, names in _COMMANDS.items() for name in names} | _GROUPS
    for name in [wanted] if wanted in modules else modules:
        module = import_module(f"{__name__}.{modules[name]}")
        if name in _GROUPS:
            app.add_typer(module.app, name=name, hidden=name == "relay")
        else:
            app.command()(getattr(module, name))
    return app


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("tallyrun"))
        raise typer.Exit


def _tallyrun(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run pipelines of AI agents unattended, with limits that hold and honest outcomes.

    Exit codes: 0 complete, 1 failed, 2 bad file or usage, 3 degraded, 4 paused.
    """
    context.call_on_close(sys.stdout.flush)  # here a closed pipe is quiet, as after `| head`


def _ready_streams() -> None:
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # it is closed, and the next file to be opened would take its number
            null = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(null, True)
            setattr(sys, name, os.fdopen(null, "r" if name == "stdin" else "w", encoding="utf-8"))
        elif name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")  # cron often has no locale


def _require_text() -> None:
    try:
        words = [os.getcwd(), *sys.argv[1:]]  # noqa: PTH109
    except FileNotFoundError:
        raise UsageError("The current folder is gone. Change to one that exists.") from None
    for word in words:
        try:
            os.fsencode(word).decode()
        except UnicodeError:
            raise UsageError(
                f"'{one_line(word)}' is not UTF-8 text. Retype or rename it."
            ) from None


def main() -> None:
    collect_rarely()
    _ready_streams()
    try:
        require_posix()
        _require_text()
        application(*sys.argv[1:2])(prog_name="tallyrun")
    except TallyrunError as error:
        say(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:  # such as a full disk under a redirected result
        say(f"Cannot use {error.filename or 'a file or stream'}: {error.strerror or error}.")
        sys.stdout = None  # or Python would try once more to write what is left
        sys.exit(1)
