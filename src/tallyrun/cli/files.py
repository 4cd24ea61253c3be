"""The commands that read a project's files: `check`, `pipelines` and `agents`."""

from pathlib import Path

from tallyrun.cli import terminal
from tallyrun.cli.running import PipelineName, Runtime
from tallyrun.cli.terminal import Json


def check(pipeline: PipelineName, runtime: Runtime = None) -> None:
    """Find every mistake in a pipeline, without running or spending anything."""
    from tallyrun import settings
    from tallyrun.api import project
    from tallyrun.engine.preflight import preflight
    from tallyrun.runtimes import make_runtime

    loaded = project.load(pipeline)
    preflight(loaded.pipeline, make_runtime(settings.load(Path.cwd(), runtime=runtime)))
    for warning in loaded.warnings:
        terminal.say(str(warning))
    terminal.show(f"{loaded.pipeline.path}: no mistakes in {len(loaded.pipeline.steps)} steps.")


def pipelines(as_json: Json = False) -> None:
    """List the built-in pipelines and the project's."""
    from tallyrun.api import project
    from tallyrun.definition.places import list_pipelines

    found = list_pipelines(project.places())
    if as_json:
        terminal.show_json([vars(it) for it in found])
    else:
        rows = ((it.name, "built in" if it.builtin else "project", it.description) for it in found)
        terminal.show_table(("NAME", "FROM", "DESCRIPTION"), rows)


def agents(as_json: Json = False) -> None:
    """List the project's agents and your own."""
    from tallyrun.api import project
    from tallyrun.definition.agents import list_agents

    folders = project.places().agent_folders
    found, problems = list_agents(folders)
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
