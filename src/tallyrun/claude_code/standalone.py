"""Which steps can run without tallyrun, and which ones `export` must refuse."""

import ast
import re
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path

from tallyrun.definition.functions import find_module
from tallyrun.definition.model import Ask, Call, Command, Function, Nested, Pipeline, Step
from tallyrun.definition.templates.template import Template
from tallyrun.errors import Problem

ERRORS = ("StepFailed", "TallyrunError", "UsageError")  # all that the copied package offers
_ENGINE = "Run this pipeline with `tallyrun run`, or from a slash command."
_BY_HAND = "Add `by_hand` to the step, saying what a model should do in its place."


def work_of(step: Step) -> list[Call | Command]:
    """The functions and commands that the exported step runs."""
    if isinstance(step.action, Ask):
        return list(step.action.review.checks)
    return [step.action] if isinstance(step.action, Call | Command) and not step.by_hand else []


def script_name(function: Function) -> str:
    return re.sub(r"[^\w.-]", "_", function.ref.rpartition(":")[0]).lstrip(".")


def refusals(pipeline: Pipeline) -> Iterator[Problem]:
    for step in pipeline.steps.values():
        for cause, remedy in _obstacles(step, pipeline):
            cause = f"The step '{step.name}' cannot be exported: {cause}."
            yield Problem(pipeline.path, step.line, cause, remedy)


def _obstacles(step: Step, pipeline: Pipeline) -> Iterator[tuple[str, str]]:
    action = step.action
    needs_folder = pipeline.worktree or pipeline.uses_artifacts
    if step.workspace or step.folder or (needs_folder and step.name == next(iter(pipeline.steps))):
        yield "it works in a folder or worktree that only the engine makes", _ENGINE
    if isinstance(action, Nested):
        yield "it runs another pipeline", "Copy that pipeline's steps into this one."
    if isinstance(action, Ask):
        if (
            action.servers
            or action.slash_command
            or len(action.skills) > len(action.agent.skills if action.agent else ())
        ):
            yield "it names MCP servers, skills or a slash command", _ENGINE
        if action.model.names:
            yield "its model is a template", "Name one model."
        if any("(" in tool for tool in action.tools):
            yield "an agent file cannot restrict Bash to a pattern", _ENGINE
    if "rotate" in _names(step):
        yield "it uses rotate(), which counts the engine's days", "Make the choice an input."
    for work in work_of(step):
        if cause := _needs(work.function) if isinstance(work, Call) else _pastes(work):
            yield cause, "Change the check, or drop it." if work is not action else _BY_HAND


def _needs(function: Function) -> str | None:
    if function.source is None:
        return f"the function {function.ref} is not in a file that can be copied"
    if lacking := [name for name, source in imported(function.source).items() if source is None]:
        return f"{function.ref} needs {lacking[0]}, and only Python's standard library is available"
    return None


def imported(source: str) -> dict[str, str | None]:
    """Its imports outside the standard library: each with its source if it can be copied."""
    found: dict[str, str | None] = {}
    waiting = [source]
    while waiting:
        for name in _imports(waiting.pop()):
            if name not in found and name.partition(".")[0] not in sys.stdlib_module_names:
                found[name] = text = _own_module(name)
                waiting += [text] if text else []
    return found


def _own_module(name: str) -> str | None:
    """Our helpers, such as the one that escapes Markdown, may be copied too."""
    spec = find_module(name) if name.startswith("tallyrun.") else None
    if spec and spec.origin and not spec.submodule_search_locations:
        return Path(spec.origin).read_text(encoding="utf-8")
    return None


def _imports(source: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module="tallyrun", names=names):
                yield from (f"tallyrun.{it.name}" for it in names if it.name not in ERRORS)
            case ast.ImportFrom(module=module, level=level):
                yield "." * level + (module or "")
            case ast.Import(names=names):
                yield from (it.name for it in names)
            case ast.Name(id="__file__"):
                yield "the files beside it"


def _pastes(command: Command) -> str | None:
    if command.argv.names or command.env.source or command.stdin.source or command.secrets:
        return "a model would have to paste values into its command"
    return None


def _names(part: object) -> set[str]:
    """Every name that the templates in a part of a step mention."""
    if isinstance(part, Template):
        return set(part.names)
    if is_dataclass(part) and not isinstance(part, Nested):
        part = tuple(getattr(part, field.name) for field in fields(part))
    return set().union(*map(_names, part)) if isinstance(part, tuple) else set()
