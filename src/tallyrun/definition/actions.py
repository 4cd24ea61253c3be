"""What each kind of step does, built from its YAML. None means an error was reported."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from tallyrun.definition import inputs, tool_names, values
from tallyrun.definition.agents import AgentFile, model_of
from tallyrun.definition.errors import Location
from tallyrun.definition.functions import unmatched
from tallyrun.definition.load_context import BROKEN, FileContext
from tallyrun.definition.mcp_servers import read_servers, server_names
from tallyrun.definition.model import (
    Action,
    Approve,
    Ask,
    Call,
    Command,
    Grants,
    Nested,
    Pipeline,
    Review,
    Reviewer,
    Value,
)
from tallyrun.definition.skills import read_command, read_skills, with_plugin_root
from tallyrun.definition.spec import CheckSpec, ReviewerSpec, ReviewSpec, Runnable, StepSpec
from tallyrun.definition.templates.template import Template
from tallyrun.definition.templates.text import as_text

# Go's {{.Name}}, which docker and kubectl take, is not one of our templates.
_TEMPLATE_IN_SHELL = re.compile(r"\{\{-?\s*[\w(\"'][^{}]*\}\}")


def _text(ctx: FileContext, at: Location, source: Any) -> Template[str]:
    return ctx.template(at, source, as_text, text=isinstance(source, str))


def _ask(ctx: FileContext, at: Location, spec: StepSpec) -> Ask:
    file = ctx.agent((*at, "agent"), spec.agent) if spec.agent else None
    agent = file.agent if file else None
    command = (
        read_command(ctx, (*at, "slash_command"), spec.slash_command)
        if spec.slash_command
        else None
    )
    defaults = file or (command.file if command else None)  # of the tools and the model
    stated = spec.tools or (defaults and defaults.agent and defaults.agent.tools) or ()
    given = _tools(ctx, (*at, "tools"), spec.tools, defaults, server_names(spec.mcp, stated))
    servers = read_servers(ctx, (*at, "mcp"), spec.mcp, given)
    skills = read_skills(ctx, (*at, "skills"), spec.skills, file)
    if skills and "Read" not in given:
        cause = "Without Read, the agent gets only the main text of its skills."
        ctx.warn((*at, "skills"), cause, "Add Read to `tools` if they have other files.")
    readable = command.folders if command else ()
    if agent:
        body, plugin = with_plugin_root(ctx, agent.path, agent.body)
        agent, readable = replace(agent, body=body), (*readable, *plugin)
    expand = (lambda it: command.expand(as_text(it))) if command else as_text
    # A check may run what the agent wrote, so it gets the same sandbox as the agent's Bash.
    writes = tool_names.read_only(given) != given or any(it.command for it in servers)
    templated = isinstance(spec.sandbox, str)
    sandbox = ctx.template(
        (*at, "sandbox"),
        True if spec.sandbox is None else spec.sandbox,
        values.sandbox,
        literal=not templated,
    )
    for_checks = writes if templated else _sandbox(ctx, at, spec, writes)
    return Ask(
        prompt=ctx.template((*at, "prompt"), spec.prompt, expand, text=True),
        agent=agent,
        model=ctx.template(
            (*at, "model"),
            spec.model or model_of(defaults.agent if defaults else None),
            values.model,
            literal=not spec.model,
        ),
        tools=given,
        context=ctx.template((*at, "context"), spec.context, partial(values.paths, "context")),
        attach=ctx.template((*at, "attach"), spec.attach, partial(values.paths, "attach")),
        sandbox=sandbox,
        env=_environment(ctx, (*at, "env"), spec),
        review=_review(ctx, (*at, "review"), spec.review, for_checks),
        with_comment=ctx.template((*at, "with_comment"), spec.with_comment, as_text, text=True),
        servers=servers,
        skills=skills,
        slash_command=spec.slash_command,
        readable=readable,
    )


def _tools(
    ctx: FileContext,
    at: Location,
    stated: list[str] | None,
    file: AgentFile | None,
    servers: Collection[str] = (),
) -> tuple[str, ...]:
    agent = file.agent if file else None
    disallowed = agent.disallowed_tools if agent else ()
    if stated is None:
        ctx.load.warnings += file.tool_warnings if file else []
        if agent and agent.tools is None and ".claude" in agent.path.parts:
            cause = f"Claude Code gives {agent.name} every tool. Here it gets Read, Grep and Glob."
            ctx.warn(at, cause, "List its tools, in its file or in the step.")
        for tool in (agent.tools or ()) if agent else ():
            if unserved := _unserved(tool, servers):
                ctx.warn(at, f"{unserved[0]} It is left out.", unserved[1])
        return tool_names.resolve(agent.tools, disallowed, servers) if agent else ()
    for n, tool in enumerate(stated):
        if objection := tool_names.objection(tool) or _unserved(tool, servers):
            ctx.report((*at, n), *objection)
        elif not tool_names.resolve([tool], disallowed, servers):
            cause = f"The agent's disallowedTools withholds '{tool}'."
            ctx.warn((*at, n), cause, "Remove it from one list or the other.")
    return tool_names.resolve(stated, disallowed, servers)


def _unserved(tool: str, servers: Collection[str]) -> tuple[str, str] | None:
    if (server := tool_names.server_of(tool)) is None or server in servers:
        return None
    remedy = f"Name the server '{server}' under the step's `mcp`. Reviewers get no MCP tools."
    return f"There is no tool '{tool}' here.", remedy


def _review(
    ctx: FileContext, at: Location, spec: ReviewSpec | None, sandbox: bool | Grants
) -> Review:
    if spec is None:
        return _NO_REVIEW
    checks = [_check(ctx, (*at, "checks", n), it, sandbox) for n, it in enumerate(spec.checks)]
    places: list[Location] = [(*at, "panel", n) for n in range(len(spec.panel))]
    panel = [_reviewer(ctx, *pair) for pair in zip(places, spec.panel, strict=True)]
    chair = _reviewer(ctx, (*at, "chair"), spec.chair) if spec.chair else None
    taken = set()
    for place, member in zip([*places, (*at, "chair")], [*panel, chair], strict=True):
        if member and member.name in taken:  # results are stored by name
            remedy = "Give each its own, as in {name: second, agent: NAME}."
            ctx.report(place, f"Two reviewers are named '{member.name}'.", remedy)
        taken.add(member and member.name)
    written = ctx.document.data["steps"][at[1]]["review"]
    for key in ("chair", "pass", "floor"):
        if key in written and not written.get("panel"):
            ctx.report((*at, key), f"'{key}' needs a `panel`.", "Add one, or remove this.")
    if not isinstance(spec.approve, bool | str):
        ctx.report((*at, "approve"), "'approve' must be true or false.", "Write `approve: true`.")
    if spec.show and spec.approve is False:
        ctx.report((*at, "show"), "'show' needs `approve`.", "Add `approve: true`, or remove this.")
    return Review(
        approve=ctx.template((*at, "approve"), spec.approve, values.switch),
        show=_show(ctx, (*at, "show"), spec.show) if spec.show else None,
        checks=tuple(filter(None, checks)),
        panel=tuple(panel),
        chair=chair,
        pass_mark=ctx.template((*at, "pass"), spec.pass_mark, partial(values.score, "pass")),
        floor=ctx.template((*at, "floor"), spec.floor, partial(values.score, "floor")),
        rework=ctx.template((*at, "rework"), spec.rework, partial(values.count, "rework", 0)),
    )


def _show(ctx: FileContext, at: Location, name: str) -> Call | None:
    with ctx.collecting(at):
        function, code = ctx.function(name)
        for error in code.mismatches(function.name, {}, True) if code else ():
            ctx.report(at, error.cause, error.remedy)
        return Call(function, Template({}, dict))
    return None


def _reviewer(ctx: FileContext, at: Location, spec: ReviewerSpec) -> Reviewer:
    name = spec.name or spec.agent
    if not name or re.search(r"[/\[\]\x00-\x1f]|^\.+$", name):  # it becomes part of a path
        ctx.report(at, "A reviewer needs a plain name.", "Add `name`, with no / or brackets.")
    agent_name = spec.agent or ("" if spec.prompt else name)
    file = ctx.agent((*at, "agent"), agent_name) if agent_name else None
    agent = file.agent if file else None
    tools = _tools(ctx, at, None, file)
    if withheld := [it for it in tools if it not in tool_names.read_only(tools)]:
        cause = f"As a reviewer, {name} does not get {', '.join(withheld)}."
        ctx.warn(at, cause, "To run something on a draft, use `review.checks`.")
    return Reviewer(
        name=name,
        agent=agent,
        prompt=_text(ctx, (*at, "prompt"), spec.prompt),
        model=model_of(agent),
        tools=tool_names.read_only(tools),
        skills=read_skills(ctx, (*at, "skills"), [], file),
        runtime=ctx.template((*at, "runtime"), spec.runtime, values.runtime),
    )


def _check(
    ctx: FileContext, at: Location, spec: CheckSpec, sandbox: bool | Grants
) -> Call | Command | None:
    stated = spec.model_fields_set - {"optional"}
    if "call" in stated and stated <= {"call", "arguments"}:
        call = _call(ctx, at, spec)
        return call and replace(call, optional=spec.optional)
    if "run" in stated and stated <= {"run", "env", "secrets", "sandbox"}:
        return replace(_command(ctx, at, spec, sandbox), optional=spec.optional)
    remedy = "Write `call` with an optional `with`, or `run` with `env`, `secrets` or `sandbox`."
    ctx.report(at, "A check is one function or one command.", remedy)
    return None


def _command(
    ctx: FileContext, at: Location, spec: Runnable, sandbox: bool | Grants = False
) -> Command:
    run = None if spec.run is None else ctx.document.as_written((*at, "run"), spec.run)
    stdin = spec.stdin if isinstance(spec, StepSpec) else None
    return Command(
        argv=_argv(ctx, (*at, "run"), run),
        env=_environment(ctx, (*at, "env"), spec),
        stdin=_text(ctx, (*at, "stdin"), stdin),
        secrets=_secrets(ctx, (*at, "secrets"), spec),
        sandbox=_sandbox(ctx, at, spec, sandbox),
    )


def _environment(ctx: FileContext, at: Location, spec: Runnable) -> Template[dict[str, str]]:
    written = ctx.document.as_written(at, spec.env)
    return ctx.template(at, written, values.environment, text=True)


def _sandbox(
    ctx: FileContext, at: Location, spec: Runnable, default: bool | Grants
) -> bool | Grants:
    with ctx.collecting((*at, "sandbox")):
        return default if spec.sandbox is None else values.sandbox(spec.sandbox)
    return default


def _secrets(ctx: FileContext, at: Location, spec: Runnable) -> tuple[str, ...]:
    for n, name in enumerate(spec.secrets):
        if not (name.isascii() and name.isidentifier()):  # not shown: it may be the secret itself
            remedy = "Write only the name, as in `secrets: [TRACKER_API_KEY]`."
            ctx.report((*at, n), "This is not the name of an environment variable.", remedy)
        elif name in spec.env:
            cause = f"{name} is under both `env` and `secrets`."
            ctx.report((*at, n), cause, "Remove it from `env`.")
    return tuple(sorted(set(spec.secrets)))


def _argv(ctx: FileContext, at: Location, run: Any) -> Template[list[str]]:
    if isinstance(run, list) and all(isinstance(word, str) for word in run):
        return ctx.template(at, run, values.words, text=True)
    if not isinstance(run, str) or not run.strip():
        remedy = "Write one string for the shell, or a list of words; quote any that hold ': '."
        ctx.report(at, "'run' is not a command.", remedy)
        return BROKEN
    if found := _TEMPLATE_IN_SHELL.search(run):
        cause = "A shell string is never templated, since a value could become a command."
        remedy = 'Pass the value through `env` and write "$NAME", or write `run` as a list.'
        ctx.report(at, cause, remedy, run.count("\n", 0, found.start()))
    return ctx.template(at, ["/bin/sh", "-c", run], values.words, literal=True)


def _call(ctx: FileContext, at: Location, spec: Runnable) -> Call | None:
    arguments: Template[dict[str, Any]] = ctx.template((*at, "with"), spec.arguments, dict)
    with ctx.collecting((*at, "call")):
        function, code = ctx.function(spec.call)
        check = isinstance(spec, CheckSpec)
        for error in code.mismatches(function.name, spec.arguments, check) if code else ():
            ctx.report_error((*at, "with" if error.at else "call"), error)
        return Call(function, arguments)
    return None


def _nested(ctx: FileContext, at: Location, spec: StepSpec) -> Nested | None:
    pipeline = ctx.pipeline((*at, "pipeline"), spec.pipeline)
    declared = pipeline.inputs if pipeline else {}
    texts = [name for name, each in declared.items() if each.type == "string"]
    given = {
        name: ctx.document.as_written((*at, "with", name), value)
        if name in texts and isinstance(value, int | float)
        else value
        for name, value in spec.arguments.items()
    }
    optional = [name for name in texts if not declared[name].required]

    def convert(rendered: dict[str, Any]) -> dict[str, Any]:
        """A step that did not run renders empty, which leaves an optional input at its default."""
        unset = [name for name in optional if rendered.get(name) == "" != given[name]]
        return {name: value for name, value in rendered.items() if name not in unset}

    arguments = ctx.template((*at, "with"), given, convert, text=texts)
    if pipeline is None:
        return None
    if arguments is not BROKEN:
        _check_inputs(ctx, at, pipeline, given)
    return Nested(pipeline, arguments)


def _check_inputs(
    ctx: FileContext, at: Location, pipeline: Pipeline, given: dict[str, Any]
) -> None:
    required = [name for name, each in pipeline.inputs.items() if each.required]
    for error in unmatched(f"'{pipeline.name}'", "input", given, pipeline.inputs, required):
        ctx.report_error((*at, "with" if error.at else "pipeline"), error)
    for name in given.keys() & pipeline.inputs.keys():
        if given[name] is not None or name in required:
            with ctx.collecting((*at, "with", name)):
                Template(given[name], partial(inputs.convert, pipeline.inputs[name]))


def _value(ctx: FileContext, at: Location, spec: StepSpec) -> Value:
    return Value(ctx.template((*at, "value"), spec.value, lambda value: value))


def _approve(ctx: FileContext, at: Location, spec: StepSpec) -> Approve:
    return Approve(_text(ctx, (*at, "approve"), spec.approve))


_NO_REVIEW = Review((), (), None, Template(80.0), Template(0.0), Template(2), Template(False))

KINDS: dict[str, Callable[[FileContext, Location, StepSpec], Action | None]] = {
    "prompt": _ask,
    "run": _command,
    "call": _call,
    "pipeline": _nested,
    "value": _value,
    "approve": _approve,
}
