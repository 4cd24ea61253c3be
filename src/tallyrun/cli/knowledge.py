"""`tallyrun knowledge`: the findings that pipelines remembered."""

from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import Json
from tallyrun.util.installed import has_extra, missing_extra

app = typer.Typer(
    no_args_is_help=True, help="Search, correct and export what pipelines remembered."
)


@app.command()
def search(
    query: Annotated[list[str] | None, typer.Argument(help="Words. None lists the newest.")] = None,
    topic: Annotated[str | None, typer.Option(help="Only this topic.")] = None,
    most: Annotated[int, typer.Option("-n", min=1, max=1000, help="How many to list.")] = 10,
    trial: Annotated[bool, typer.Option("--trial", help="Search what trials remembered.")] = False,
    as_json: Json = False,
) -> None:
    """List the findings that fit best, by their words and their meaning."""
    from tallyrun.service import knowledge
    from tallyrun.service.history import open_store

    with open_store() as store:
        found = knowledge.search(store, " ".join(query or ()), most, topic, trial, terminal.say)
    if as_json:
        terminal.show_json([it.as_json() for it in found])
    elif found:
        about = (
            "  ".join(filter(None, (f"#{it.id}", it.date, it.topic, it.source))) for it in found
        )
        terminal.show(
            "\n".join(f"{it.text}\n  {line}" for it, line in zip(found, about, strict=True))
        )
    else:
        terminal.say("No findings match. Pipelines add them with `remember`.")
        if query and not has_extra("search"):
            terminal.say(str(missing_extra("search", "Search by meaning")))


@app.command()
def forget(
    ids: Annotated[list[int], typer.Argument(help="The numbers that `search` shows after #.")],
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
) -> None:
    """Hide wrong findings from searches, agents and exports, even if they are found again."""
    from tallyrun.service import knowledge
    from tallyrun.service.history import open_store

    with open_store() as store:
        for it in (knowledge.restore if undo else knowledge.forget)(store, ids):
            terminal.show(f"{'Restored' if undo else 'Forgot'} #{it.id}: {it.text}")


@app.command()
def index() -> None:
    """Download the model for search by meaning, and prepare every finding for it."""
    from tallyrun.service import knowledge
    from tallyrun.service.history import open_store

    with open_store() as store:
        knowledge.index(store, terminal.say)
    terminal.say("Every finding can be searched by meaning, offline too.")


@app.command()
def export(folder: Annotated[Path, typer.Argument(help="Where to write the notes.")]) -> None:
    """Write a Markdown note for each topic. Other files, and notes you edited, are left alone."""
    from tallyrun.report import knowledge_notes
    from tallyrun.service.history import open_store

    with open_store() as store:
        done = knowledge_notes.export(store, folder)
    for file in done.written:
        terminal.show(str(file))
    for file in done.left:
        terminal.say(f"Left {file} alone: it is yours, or was edited. Move it and export again.")
    if done.left:
        raise typer.Exit(3)
    if not done.written:
        terminal.say("No findings yet. Pipelines add them with `remember`.")
