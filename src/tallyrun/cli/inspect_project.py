"""The commands that read a project's files: `check`, `pipelines` and `agents`."""

from pathlib import Path
from typing import Annotated

import typer

from tallyrun.cli import terminal
from tallyrun.cli.arguments import FirstInput, Inputs, Json, PipelineName, Runtime, given_inputs
from tallyrun.errors import UsageError
from tallyrun.util.text import counted


def check(
    pipeline: PipelineName,
    text: FirstInput = None,
    inputs: Inputs = None,
    runtime: Runtime = None,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
    as_json: Json = False,
) -> None:
    """Find every mistake in a pipeline and forecast its cost, without running or spending."""
    from tallyrun.cli import forecast
    from tallyrun.engine.preflight import preflight
    from tallyrun.forecast import graph
    from tallyrun.runtimes import make_runtime
    from tallyrun.service import forecasting, project
    from tallyrun.service.options import settings_for

    if mermaid and as_json:
        raise UsageError("Give only one of --mermaid and --json.")
    loaded = project.load(pipeline)
    chosen = settings_for(Path.cwd(), {"runtime": runtime}, loaded.pipeline.project_settings)
    given = given_inputs(loaded.pipeline, text, inputs)
    known = forecasting.known_inputs(loaded.pipeline, given)
    preflight(loaded.pipeline, make_runtime(chosen), Path.cwd(), known)
    for warning in loaded.warnings:
        terminal.say(str(warning))
    found = forecasting.forecast(loaded, given, chosen.runtime)
    if mermaid:
        terminal.show(graph.mermaid(found.ceilings))
    elif as_json:
        terminal.show_json({"pipeline": loaded.pipeline.name, **found.as_json()})
    else:
        steps = counted(len(loaded.pipeline.steps), "step")
        terminal.show(f"{loaded.pipeline.path}: no mistakes in {steps}.\n\n")
        forecast.show(found)


def pipelines(as_json: Json = False) -> None:
    """List the built-in pipelines and the project's."""
    from tallyrun.definition.discovery import list_pipelines
    from tallyrun.service import project

    found = list_pipelines(project.search_path())
    if as_json:
        terminal.show_json([vars(it) for it in found])
    else:
        rows = ((it.name, "built in" if it.builtin else "project", it.description) for it in found)
        terminal.show_table(("NAME", "FROM", "DESCRIPTION"), rows)


def agents(as_json: Json = False) -> None:
    """List the project's agents and your own."""
    from tallyrun.definition.agents import list_agents
    from tallyrun.service import project

    where = project.search_path()
    folders = where.folders("agents")
    found, problems = list_agents(folders, where.plugins.values())
    for problem in problems:
        terminal.say(str(problem))
    if as_json:
        fields = ("name", "description", "tools", "model", "path")
        terminal.show_json([{name: getattr(it, name) for name in fields} for it in found])
    elif found:
        rows = (
            (it.name, it.model or "auto", _tools(it.tools), it.description or "") for it in found
        )
        terminal.show_table(("NAME", "MODEL", "TOOLS", "DESCRIPTION"), rows)
    else:
        terminal.say(f"No agents yet. Put Markdown files in {' or '.join(map(str, folders))}.")


def _tools(tools: tuple[str, ...] | None) -> str:
    return "(not stated)" if tools is None else ", ".join(tools) or "(none)"
