"""The `prune` command."""

import sys
import time
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import Json
from tallyrun.util.text import counted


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
