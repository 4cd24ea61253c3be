"""`worker`: one machine's part in a cluster."""

import time
from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli.terminal import say


def worker(
    slots: Annotated[
        int | None,
        typer.Option(
            min=1, help="Agent calls at once on each worker, for all workers. At first 5."
        ),
    ] = None,
    rejoin: Annotated[
        bool, typer.Option("--rejoin", help="If Postgres does not answer, wait for it.")
    ] = False,
) -> None:
    """Work for the cluster whose Postgres `database` names. SIGTERM or Ctrl-C drains."""
    from tallyrun import cluster, settings

    chosen = settings.load(Path.cwd(), project_file=False)
    cluster.require(bool(chosen.database))
    from tallyrun.cluster.worker import work

    work(chosen, slots, lambda text: say(f"{time.strftime('%F %T')} {text}"), rejoining=rejoin)
