"""What can be known to go wrong on this runtime, found before anything is spent."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallyrun import sandbox
from tallyrun.definition.model import Ask, Command, Nested, Pipeline
from tallyrun.definition.tool_names import gives, server_of
from tallyrun.documents import formats
from tallyrun.engine.agent.task import route
from tallyrun.engine.limits import protected
from tallyrun.engine.placement import Placed, place
from tallyrun.errors import FileError, Problem, UsageError
from tallyrun.runtimes import Runtimes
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


def preflight(
    pipeline: Pipeline, runtime: Runtime, workspace: Path, inputs: Mapping[str, Any] = {}
) -> None:
    """`runtime` is the run's own. The `inputs` may choose others for its steps."""
    problems = [*_sandbox_problems(pipeline, runtime, workspace), *_save_problems(pipeline)]
    runtimes, models = Runtimes(runtime), set[tuple[str, str]]()
    exposed = protected.has_confined_writer(pipeline)
    for it in place(pipeline, inputs, runtimes.name("")):
        try:
            _check_runtime(it, runtimes[it.runtime])
            if not it.reviewer:
                _check_step(it, workspace, exposed)
            for model in sorted(_models(it)):
                if (it.runtime, model) not in models:
                    models.add((it.runtime, model))
                    runtimes[it.runtime].model(model)
        except UsageError as error:
            problem = Problem(it.pipeline.path, it.step.line, f"Step '{it.step.name}':", str(error))
            problems += [problem] * (problem not in problems)
    if problems:
        raise FileError(problems)


def require_batches(pipeline: Pipeline, runtime: Runtime, inputs: Mapping[str, Any]) -> None:
    """No agent may pay the full price unnoticed. A script answers at once, batch or not."""
    runtimes = Runtimes(runtime)
    for it in () if runtime.capabilities.scripted else place(pipeline, inputs, runtimes.name("")):
        for model in sorted(_models(it)):
            runtimes[it.runtime].check_batches(runtimes[it.runtime].model(model))


def _check_runtime(agent: Placed, runtime: Runtime) -> None:
    if ignored := sorted(agent.limits & RUNTIME_LIMITS - runtime.capabilities.limits):
        raise UsageError(
            f"The runtime {agent.runtime} cannot enforce `{ignored[0]}`. Drop it or use another "
            "runtime."
        )
    if agent.reviewer is None or agent.reviewer is not agent.ask.review.chair:
        _check_attach(agent.ask, runtime)
    tools = (agent.reviewer or agent.ask).tools
    if runtime.capabilities.own_tools and any(map(server_of, tools)):
        raise UsageError(f"The runtime {agent.runtime} cannot take `mcp`. Use another runtime.")
    if runtime.capabilities.own_tools:
        if agent.ask.sandbox.source is False and not agent.reviewer:
            raise UsageError(f"The runtime {agent.runtime} runs only in the sandbox.")
        if problem := sandbox.problem():
            raise UsageError(f"The runtime {agent.runtime} needs the sandbox. {problem}")
    runtime.check_tools(tuple(tool for tool in tools if not server_of(tool)))


def _check_step(agent: Placed, workspace: Path, exposed: bool) -> None:
    ask, stated = agent.ask, agent.limits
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


def _models(agent: Placed) -> set[str]:
    """Every tier or model that the agent may come to use, unless a template chooses it."""
    ask, reviewer = agent.ask, agent.reviewer
    if not reviewer and ask.model.names:
        return set()
    model, tools = (reviewer.model if reviewer else ask.model.render({})), (reviewer or ask).tools
    return {route(model, tools, reviewing=bool(reviewer), failed=it)[0] for it in (False, True)}
