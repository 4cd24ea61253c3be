"""Prints docs/reference.md from the code. `make generated` writes it."""

import typer.main
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from tallyrun.cli import application
from tallyrun.definition import spec
from tallyrun.runtimes import capabilities_of
from tallyrun.runtimes.protocol import RUNTIME_LIMITS
from tallyrun.settings import Settings

RUNTIMES = ("claude", "api", "local", "codex", "gemini", "opencode")
SECTIONS = {
    "A pipeline": spec.PipelineSpec,
    "An input": spec.InputSpec,
    "A step": spec.StepSpec,
    "`limits`": spec.LimitsSpec,
    "`review`": spec.ReviewSpec,
    "A check": spec.CheckSpec,
    "A reviewer": spec.ReviewerSpec,
    "`schedule`": spec.ScheduleSpec,
    "An MCP server": spec.ServerSpec,
}


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(it.replace('|', ' or ') for it in line)} |" for line in lines)


def commands(group, words):
    for name, command in group.commands.items():
        if hasattr(command, "commands") and not command.hidden:
            yield from commands(command, [*words, name])
        elif not command.hidden:
            shown = [it for it in command.params if not getattr(it, "hidden", False)]
            arguments = [spelt(it) for it in shown if it.param_type_name == "argument"]
            yield f"### `{' '.join([*words, name, *arguments])}`"
            yield command.help
            if rows := [(f"`{spelt(it)}`", it.help) for it in shown if it.help]:
                yield "\n".join(f"- {name}: {said}" for name, said in rows)


def spelt(parameter):
    if parameter.param_type_name == "option":
        return ", ".join(parameter.opts)
    return parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]"


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        default = "" if field.default in (None, "", [], {}, PydanticUndefined) else field.default
        kinds = getattr(field.annotation, "__args__", (field.annotation,))
        section = isinstance(kinds[0], type) and issubclass(kinds[0], BaseModel)
        if section and model is Settings:
            yield from keys(kinds[0], f"{name}.")
        else:
            shown = str(default).lower() if isinstance(default, bool) else str(default)
            yield f"`{prefix}{field.alias or name}`", shown and f"`{shown}`", field.description


def abilities():
    runtimes = [capabilities_of(it) for it in RUNTIMES]

    def row(title, has, yes="yes", no="no"):
        return title, *(yes if has(it) else no for it in runtimes)

    yield row("Spend is", lambda it: it.estimated_spend, "estimated, and can pass a cap", "metered")
    for limit in sorted(RUNTIME_LIMITS):
        yield row(f"`limits.{limit}`", lambda it, limit=limit: limit in it.limits)
    yield row("Tools are", lambda it: it.own_tools, "its own", "tallyrun's")
    yield row("`mcp`, WebFetch, Bash patterns", lambda it: not it.own_tools)
    yield row("`attach`", lambda it: it.attachments)
    yield row("Goes on with a conversation", lambda it: it.continues)


def sections():
    yield "# Reference"
    yield "Generated from the code by `make generated`."
    yield "## Commands"
    yield from commands(typer.main.get_command(application()), [])
    yield "## Pipeline files"
    for title, model in SECTIONS.items():
        yield f"### {title}"
        yield table(("Key", "Default", "Meaning"), keys(model))
    yield "## What each runtime enforces"
    yield (
        "Stating what a runtime lacks is an error in `check`. The other limits hold on all. An "
        "agent under `acp` in your settings is like `codex`."
    )
    yield table(("", *(f"`{it}`" for it in RUNTIMES)), abilities())
    yield "## Settings"
    yield "As a variable, `api.url` is `TALLYRUN_API__URL`."
    yield table(("Key", "Default", "Meaning"), keys(Settings))


print("\n\n".join(sections()))
