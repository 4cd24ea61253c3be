"""The commands that start something new in a project, and list its swarms."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.running import Runtime, Script, Usd
from tallyrun.cli.terminal import Json, say
from tallyrun.errors import FileError, UsageError

if TYPE_CHECKING:
    from tallyrun.api.options import RunOptions


def new(
    name: Annotated[str, typer.Argument(help="What to make: swarm.")],
    text: Annotated[str | None, typer.Argument(help="The swarm's topic.")] = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    as_json: Json = False,
) -> None:
    """Have an agent draft a research swarm, in swarms/."""
    if name != "swarm":
        raise UsageError(f"Cannot make '{name}'. Try: tallyrun new swarm \"TOPIC\"")
    _swarm(text or "", {"usd": usd, "runtime": runtime, "script": script}, as_json)


def _swarm(topic: str, options: "RunOptions", as_json: bool) -> None:
    from tallyrun.api import project, running
    from tallyrun.cli.attend import attend
    from tallyrun.library.research import drafting

    if not drafting.place(Path.cwd(), topic).parent.exists():
        say("Once swarms/ exists, `night` runs its swarms in place of the shipped ones.")
    loaded = project.load(drafting.PIPELINE)
    attend(
        lambda watch, _: running.start(loaded, {"topic": topic}, {**options, "on_event": watch}),
        as_json,
    )


def swarms(as_json: Json = False) -> None:
    """List the swarms that `night` runs, and check their files."""
    from tallyrun.library.research.swarm_file import load
    from tallyrun.library.research.swarms import files

    rows, problems = [], []
    for file in files(Path.cwd()):
        try:
            swarm = load(file)
        except FileError as error:
            problems += error.problems
        else:
            rows.append((file.stem, swarm.cadence, swarm.topic, str(file)))
    heads = ("name", "cadence", "topic", "path")
    if as_json:
        terminal.show_json([dict(zip(heads, row, strict=True)) for row in rows])
    else:
        terminal.show_table([it.upper() for it in heads[:3]], [row[:3] for row in rows])
    if problems:
        raise FileError(problems)
