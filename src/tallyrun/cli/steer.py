"""`tallyrun steer`: what the reader wants of a swarm's next run."""

from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import Json
from tallyrun.errors import UsageError
from tallyrun.util.text import counted


def steer(
    swarm: Annotated[str | None, typer.Argument(help="A swarm's name.")] = None,
    text: Annotated[list[str] | None, typer.Argument(help="A focus or a question.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Drop what is waiting.")] = False,
    as_json: Json = False,
) -> None:
    """Give a swarm's next run a focus or a follow-up question, or list those that are waiting."""
    from tallyrun.service import knowledge
    from tallyrun.service.history import open_store

    if clear and text:
        raise UsageError("Give either a text or --clear.")
    with open_store() as store:
        if clear:
            dropped = knowledge.clear_requests(store, Path.cwd(), swarm)
            terminal.say(f"Dropped {counted(len(dropped), 'request')}.")
        elif swarm and text:
            knowledge.steer(store, Path.cwd(), swarm, " ".join(text))
        waiting = knowledge.requests(store, Path.cwd(), swarm)
    if as_json:
        terminal.show_json([vars(it) for it in waiting])
    elif waiting:
        terminal.show("\n".join(f"{it.swarm}: {it.text}" for it in waiting))
    elif not clear:
        terminal.say('Nothing is waiting. Add to it with: tallyrun steer SWARM "a question"')
