"""The commands that run until they are stopped: `serve`, `worker` and `mcp`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import completion
from tallyrun.cli.terminal import say
from tallyrun.errors import UsageError
from tallyrun.util.installed import require_extra


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8255,
    names: Annotated[
        list[str] | None,
        typer.Option("--allow-host", help="Another name that it is reached by. Repeatable."),
    ] = None,
    hooks: Annotated[
        list[str] | None,
        typer.Option("--hook", help="A pipeline that POST /hooks/NAME may start. Repeatable."),
    ] = None,
) -> None:
    """Show runs, spend, schedules and knowledge in a browser, live."""
    require_extra("web", "`serve`")
    if not host.strip():  # which a socket takes for every address
        raise UsageError("--host is empty. Give an address, or leave it out for this machine only.")
    from tallyrun.web import server

    server.serve(host, port, names or [], hooks or [], _ready)


def _ready(link: str, loopback: bool) -> None:
    if not loopback:
        say("Other machines can reach this, over plain HTTP. Put TLS in front, or use `ssh -L`.")
    say("Open this link. Whoever has it can approve and spend. Ctrl-C stops the server, not runs.")
    print(link, flush=True)


def mcp(
    pipelines: Annotated[
        list[str] | None,
        typer.Argument(
            help="Offer only these. By default, all.", autocompletion=completion.pipelines
        ),
    ] = None,
) -> None:
    """Serve this project's pipelines to an MCP client, over stdio."""
    from tallyrun.mcp_server.server import make_server

    make_server(pipelines or ()).run()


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

    work(chosen, slots, lambda text: say(f"{time.strftime('%F %T')} {text}"), rejoin=rejoin)
