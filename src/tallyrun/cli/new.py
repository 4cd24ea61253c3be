"""The commands that start something new in a project, and list its swarms."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tallyrun.cli import completion, terminal
from tallyrun.cli.arguments import Json, Runtime, Script, Usd
from tallyrun.cli.terminal import say
from tallyrun.errors import FileError, UsageError

if TYPE_CHECKING:
    from tallyrun.service.options import RunOptions


def new(
    name: Annotated[str, typer.Argument(help="The new pipeline's name, or: swarm.")],
    text: Annotated[str | None, typer.Argument(help="The swarm's topic.")] = None,
    builtin: Annotated[
        str | None,
        typer.Option("--from", help="Copy this built-in.", autocompletion=completion.builtins),
    ] = None,
    usd: Usd = None,
    runtime: Runtime = None,
    script: Script = None,
    as_json: Json = False,
) -> None:
    """Start a pipeline in pipelines/, or have an agent draft a research swarm in swarms/."""
    if name == "swarm" and builtin is None:
        _swarm(text or "", {"usd": usd, "runtime": runtime, "script": script}, as_json)
    elif name == "swarm" or (text, usd, runtime, script) != (None,) * 4:
        raise UsageError('Write `tallyrun new NAME [--from BUILTIN]`, or `new swarm "TOPIC"`.')
    else:
        _pipeline(name, builtin, as_json)


def schema() -> None:
    """Print the JSON Schema of a pipeline file, for editors."""
    from tallyrun.definition import json_schema

    terminal.show(json_schema.text())


def _pipeline(name: str, builtin: str | None, as_json: bool) -> None:
    from tallyrun.service.scaffold import create

    folder = create(name, builtin).relative_to(Path.cwd())
    if as_json:
        terminal.show_json({"name": name, "path": folder / "pipeline.yaml"})
    else:
        terminal.show(str(folder / "pipeline.yaml"))
    say(f"See its steps and limits: tallyrun check {name}")
    if builtin is None:
        say(f"Try it for nothing: tallyrun run {name} tides --script {folder}/answers.yaml")


def _swarm(topic: str, options: "RunOptions", as_json: bool) -> None:
    from tallyrun.cli.foreground import run_in_foreground
    from tallyrun.library.research import drafting
    from tallyrun.service import project
    from tallyrun.service.start import start_run

    if not drafting.place(Path.cwd(), topic).parent.exists():
        say("Once swarms/ exists, `night` runs its swarms in place of the shipped ones.")
    loaded = project.load(drafting.PIPELINE)
    run_in_foreground(partial(start_run, loaded, {"topic": topic}), options, as_json)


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
