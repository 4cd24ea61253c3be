"""What can be known to go wrong on this runtime, found before anything is spent."""

from collections.abc import Iterator
from pathlib import Path

from tallyrun import sandbox
from tallyrun.definition.model import Ask, Command, Nested, Pipeline, agent_steps
from tallyrun.definition.tool_names import gives, server_of
from tallyrun.documents import formats
from tallyrun.engine.agent.task import route
from tallyrun.engine.limits import protected
from tallyrun.errors import FileError, Problem, UsageError
from tallyrun.runtimes.protocol import RUNTIME_LIMITS, Runtime
from tallyrun.runtimes.tools.mcp_client import variables
from tallyrun.util.installed import require_extra
from tallyrun.util.secrets import HOW_TO_SET, values_of


def secret_names(pipeline: Pipeline) -> list[str]:
    """The variables that its commands name under `secrets`, in nested pipelines too."""
    names: set[str] = set()
    for step in pipeline.steps.values():
        if isinstance(step.action, Nested):
            names.update(secret_names(step.action.pipeline))
        works = step.action.review.checks if isinstance(step.action, Ask) else [step.action]
        names.update(name for it in works if isinstance(it, Command) for name in it.secrets)
    return sorted(names)


def require_secrets(pipeline: Pipeline) -> None:
    """A resume needs those of finished steps too: their values must still be hidden."""
    names = secret_names(pipeline)
    if missing := [name for name in names if name not in values_of(names)]:
        raise UsageError(
            f"{pipeline.name} names {', '.join(missing)} under `secrets`, but no value is set. "
            + HOW_TO_SET.format(missing[0])
        )


def require_server_variables(pipeline: Pipeline) -> None:
    """Those of the MCP servers that the run cannot do without."""
    for step in pipeline.steps.values():
        if step.optional or step.when.source is not True:
            continue
        if isinstance(step.action, Nested):
            require_server_variables(step.action.pipeline)
        for server in step.action.servers if isinstance(step.action, Ask) else ():
            variables.require(server)


def preflight(pipeline: Pipeline, runtime: Runtime, workspace: Path) -> None:
    problems = [*_sandbox_problems(pipeline, runtime, workspace), *_save_problems(pipeline)]
    models: set[str] = set()
    exposed = protected.has_confined_writer(pipeline)
    for owner, step, ask, stated in agent_steps(pipeline):
        try:
            if ignored := sorted(stated & RUNTIME_LIMITS - runtime.capabilities.limits):
                raise UsageError(
                    f"This runtime cannot enforce `{ignored[0]}`. Drop it or use another runtime."
                )
            if stated & {"files", "writes"} and gives(ask.tools, "Bash"):
                raise UsageError(
                    "`files` and `writes` cannot be enforced on Bash. Drop the tool or the limit."
                )
            if stated & {"files", "writes"} and any(it.command for it in ask.servers):
                raise UsageError(
                    "`files` and `writes` cannot be enforced on an MCP server. Drop one of them."
                )
            for script in protected.scripts(ask.servers, workspace) if exposed else ():
                if script.resolve().parent == workspace.resolve():
                    raise UsageError(
                        f"An MCP server runs outside the sandbox, and an agent could put modules "
                        f"beside {script.name}. Move it to a folder of its own."
                    )
            _check_attach(ask, runtime)
            own = tuple(tool for tool in ask.tools if not server_of(tool))
            runtime.check_tools(own)
            for model in sorted(_models(ask) - models):
                models.add(model)
                runtime.model(model)
        except UsageError as error:
            problems.append(Problem(owner.path, step.line, f"Step '{step.name}':", str(error)))
    if problems:
        raise FileError(problems)


def _check_attach(ask: Ask, runtime: Runtime) -> None:
    if not ask.attach.source:
        return
    if not runtime.capabilities.attachments:
        raise UsageError("This runtime cannot take `attach`. Use `load`, or another runtime.")
    require_extra("documents", "`attach`")


def _save_problems(pipeline: Pipeline) -> Iterator[Problem]:
    for step in pipeline.steps.values():
        if step.optional or step.when.source is not True:
            continue  # the run can do without it
        if isinstance(step.action, Nested):
            yield from _save_problems(step.action.pipeline)
        try:
            formats.require_writer(step.save.source if step.save else "")
        except UsageError as error:
            yield Problem(pipeline.path, step.line, f"Step '{step.name}':", str(error))


def _sandbox_problems(
    pipeline: Pipeline, runtime: Runtime, workspace: Path | None
) -> Iterator[Problem]:
    """`workspace` is None where steps will work in a folder of the run's own."""
    for step in pipeline.steps.values():
        action, folder = step.action, None if pipeline.worktree or step.workspace else workspace
        if isinstance(action, Nested):
            yield from _sandbox_problems(action.pipeline, runtime, folder)
        commands = action.review.checks if isinstance(action, Ask) else [action]
        confined = [it.sandbox for it in commands if isinstance(it, Command)]
        runs_commands = runtime.capabilities.runs_commands
        if isinstance(action, Ask) and gives(action.tools, "Bash") and runs_commands:
            confined.append(not action.sandbox.names and action.sandbox.render({}))
        try:
            if any(confined):
                sandbox.require(folder)
        except UsageError as error:
            yield Problem(pipeline.path, step.line, f"Step '{step.name}':", str(error))


def _models(ask: Ask) -> set[str]:
    """Every tier or model that the step may come to use, unless a template chooses it."""
    reviewers = filter(None, (*ask.review.panel, ask.review.chair))
    wanted = [(it.model, it.tools, True) for it in reviewers]
    if not ask.model.names:
        wanted.append((ask.model.render({}), ask.tools, False))
    return {
        route(model, tools, reviewing=reviewing, failed=failed)[0]
        for model, tools, reviewing in wanted
        for failed in (False, True)
    }
