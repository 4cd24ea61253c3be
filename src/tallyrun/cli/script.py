"""The `script` command, which saves a stored run as a test."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import RunName
from tallyrun.errors import UsageError


def script(
    run: RunName = "last",
    file: Annotated[Path | None, typer.Argument(help="A new file. By default, stdout.")] = None,
) -> None:
    """Save a run's answers as a script, which replays it for nothing."""
    import asyncio

    from tallyrun.service.history import open_store
    from tallyrun.service.record_script import record_script
    from tallyrun.store.queries import find_run

    with open_store() as store:
        made = asyncio.run(record_script(store, find_run(store, run)))
    if file:
        _write_new(file, made.text)
    else:
        terminal.show(made.text)
    for caution in made.cautions:
        terminal.say(caution)
    terminal.say(f"Replay with: {shlex.join([*made.command, '--script', str(file or 'FILE')])}")


def _write_new(file: Path, text: str) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8") as out:
            out.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Name another file.") from None
