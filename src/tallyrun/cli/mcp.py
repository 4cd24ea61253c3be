"""The `mcp` command."""

from typing import Annotated

import typer

from tallyrun.cli import completion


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
