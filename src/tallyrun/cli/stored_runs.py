"""What becomes of a stored run: `script` keeps it as a test, and `prune` deletes it."""

import shlex
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.terminal import Json, RunName
from tallyrun.errors import UsageError
from tallyrun.util.text import counted


def script(
    run: RunName = "last",
    file: Annotated[Path | None, typer.Argument(help="A new file. By default, stdout.")] = None,
) -> None:
    """Save a run's answers as a script, which replays it for nothing."""
    import asyncio

    from tallyrun.service.history import open_store
    from tallyrun.service.record_script import script_of
    from tallyrun.store.queries import find_run

    with open_store() as store:
        made = asyncio.run(script_of(store, find_run(store, run)))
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


def prune(
    older_than: Annotated[float, typer.Option(metavar="DAYS", help="Days since a run ended.")],
    paused: Annotated[bool, typer.Option("--paused", help="Delete paused runs too.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list them.")] = False,
    as_json: Json = False,
) -> None:
    """Delete old runs. Knowledge, git branches and --out folders stay."""
    from tallyrun.service.prune import prune as prune_runs

    found = prune_runs(older_than, paused=paused, dry_run=dry_run)
    gone = [it for it in found if not it.problem]
    if as_json:
        terminal.show_json([vars(it) for it in found])
    elif gone:
        rows = (
            (
                it.run,
                it.outcome,
                time.strftime("%Y-%m-%d", time.localtime(it.ended)),
                "" if it.own_folder else str(it.folder),
            )
            for it in gone
        )
        terminal.show_table(("RUN", "OUTCOME", "ENDED", "FOLDER THAT STAYS"), rows)
    sys.stdout.flush()
    for it in found:
        if it.problem:
            terminal.say(f"Kept {it.run}. {it.problem}")
        elif it.worktrees and not dry_run:
            terminal.say(f"Edits stay in git: git for-each-ref 'refs/tallyrun/{it.run}*/*'")
        if it.kept:
            terminal.say(f"Files that git ignores are kept in {it.kept}")
    verb = "Would delete" if dry_run else "Deleted"
    terminal.say(f"{verb} {counted(len(gone), 'run')}.")
    raise typer.Exit(len(gone) < len(found))
