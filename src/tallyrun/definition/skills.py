"""Claude Code's skills and slash commands, as instructions and prompts for a step."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tallyrun.definition.agents import AgentFile, parse_agent, split
from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.load_context import FileContext
from tallyrun.definition.model import Skill
from tallyrun.definition.plugins import ROOT_VARIABLE
from tallyrun.errors import FileError, Problem

_RUNS_COMMAND = re.compile(r"(?<!\S)!`[^`\n]+`|^```!", re.MULTILINE)
_INLINES_FILE = re.compile(r"(?<!\S)@[\w~./-]+\.\w+\b")
_NOT_ACTED_ON = ("hooks", "context", "agent")


def read_skills(
    ctx: FileContext, at: Location, names: list[str], agent: AgentFile | None
) -> tuple[Skill, ...]:
    """The agent file's skills, then the step's."""
    found: list[Skill] = []
    if agent and agent.agent:
        for name in agent.agent.skills:
            try:
                found += _skill(ctx, name, agent.path)
            except DefinitionError as error:  # Claude Code goes on without it too
                ctx.warn(at[:-1], f"{error.cause} {agent.name} runs without it.", error.remedy)
    for number, name in enumerate(names):
        with ctx.collecting((*at, number)):
            found += _skill(ctx, name, ctx.document.path)
    return tuple(dict.fromkeys(found))


def _skill(ctx: FileContext, name: str, asker: Path) -> Iterator[Skill]:
    if path := ctx.load.sources.skill(name, asker, ctx.document.path):
        body, folders = _instructions(ctx, path)
        ctx.parts[f"skill {name}"] = body
        yield Skill(name, body, (str(path.parent), *folders))


@dataclass(frozen=True)
class SlashCommand:
    file: AgentFile  # for its tools and its model
    body: str
    argument_names: tuple[str, ...]
    folders: tuple[str, ...]  # that it refers to

    def expand(self, arguments: str) -> str:
        """The prompt, as Claude Code makes it. What is put in is never scanned again."""
        try:
            words = shlex.split(arguments)
        except ValueError:  # an apostrophe
            words = arguments.split()
        values = {"ARGUMENTS": arguments, **dict.fromkeys(self.argument_names, "")}
        values |= zip(self.argument_names, words, strict=False)
        for number, word in enumerate(words):
            values[str(number)] = values[f"ARGUMENTS[{number}]"] = word
        used = False

        def fill(found: re.Match[str]) -> str:
            nonlocal used
            if found[1] and (found[2] in values or found[2].isdigit()):
                return found[0][1:]
            used = used or found[2] in values
            return values.get(found[2], found[0])

        text = re.sub(r"(\\?)\$(ARGUMENTS\[\d+\]|\w+)", fill, self.body, flags=re.ASCII)
        return text if used or not arguments else f"{text}\n\nARGUMENTS: {arguments}"


def read_command(ctx: FileContext, at: Location, name: str) -> SlashCommand | None:
    with ctx.collecting(at):
        path = ctx.load.sources.command(name.removeprefix("/"), ctx.document.path)
        ctx.parts[f"command {name}"] = text = ctx.load.sources.text(path)
        file = parse_agent(path, text, is_command=True)
        if file.agent is None:
            raise FileError(file.problems)
        ctx.load.warnings += file.problems
        body, folders = _instructions(ctx, path)
        for found in _INLINES_FILE.finditer(body):
            remedy = "Name it under `context`, or give the agent Read."
            _warn(ctx, path, found[0], f"The file {found[0]} is not put into the prompt.", remedy)
        named = next((it.value for it in split(path, text)[0] if it.key == "arguments"), None) or []
        names = tuple(map(str, named.split() if isinstance(named, str) else named))
        own = (str(path.parent),) if path.name == "SKILL.md" else ()
        return SlashCommand(replace(file, name=name), body, names, (*own, *folders))
    return None


def _instructions(ctx: FileContext, path: Path) -> tuple[str, tuple[str, ...]]:
    """A file's body, and the folders outside its own that it refers to."""
    fields, body = split(path, ctx.load.sources.text(path))
    if not body.strip():
        _warn(ctx, path, "---", "The file has no instructions.", "Write them, or leave it out.")
    for field in (it for it in fields if it.key in _NOT_ACTED_ON):
        remedy = "The step decides which agent runs, and what it may do."
        ctx.load.warnings.append(Problem(path, field.line, f"'{field.key}' is ignored.", remedy))
    for found in _RUNS_COMMAND.finditer(body):
        remedy = "Give the agent Bash, or run it in a step and pass its output on."
        _warn(ctx, path, found[0], f"{found[0]} is not run, and stays as text.", remedy)
    return with_plugin_root(ctx, path, body.replace("${CLAUDE_SKILL_DIR}", str(path.parent)))


def with_plugin_root(ctx: FileContext, path: Path, body: str) -> tuple[str, tuple[str, ...]]:
    root = ctx.load.sources.plugin_root(path)
    if root and ROOT_VARIABLE in body:
        return body.replace(ROOT_VARIABLE, root), (root,)
    return body, ()


def _warn(ctx: FileContext, path: Path, passage: str, cause: str, remedy: str) -> None:
    line = ctx.load.sources.text(path).partition(passage)[0].count("\n") + 1
    ctx.load.warnings.append(Problem(path, line, cause, remedy))
