"""The `serve` command."""

from typing import Annotated

import typer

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
) -> None:
    """Show runs, spend, schedules and knowledge in a browser, live."""
    require_extra("web", "`serve`")
    if not host.strip():  # which a socket takes for every address
        raise UsageError("--host is empty. Give an address, or leave it out for this machine only.")
    from tallyrun.web import server

    server.serve(host, port, names or [], _ready)


def _ready(link: str, loopback: bool) -> None:
    if not loopback:
        say("Other machines can reach this, over plain HTTP. Put TLS in front, or use `ssh -L`.")
    say("Open this link. Whoever has it can approve and spend. Ctrl-C stops the server, not runs.")
    print(link, flush=True)
