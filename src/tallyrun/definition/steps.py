"""One step: its kind, the keys that go with that kind, and the keys that any step takes."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from tallyrun.definition import schemas, values
from tallyrun.definition.actions import KINDS
from tallyrun.definition.errors import DefinitionError, Location
from tallyrun.definition.load_context import BROKEN, FileContext
from tallyrun.definition.model import Ask, Quorum, Repeat, Schema, Step
from tallyrun.definition.names import is_own_iteration, step_named
from tallyrun.definition.snapshot import Disk
from tallyrun.definition.spec import StepSpec
from tallyrun.definition.templates.template import Template
from tallyrun.definition.templates.text import as_text
from tallyrun.errors import suggest

_GOES_WITH = {
    **dict.fromkeys(
        (
            "agent",
            "continues",
            "with_comment",
            "model",
            "tools",
            "skills",
            "slash_command",
            "mcp",
            "context",
            "attach",
            "review",
        ),
        ("prompt",),
    ),
    **dict.fromkeys(("sandbox", "env"), ("prompt", "run")),
    **dict.fromkeys(("secrets", "stdin", "exit_codes", "retries"), ("run",)),
    "script_default": ("prompt",),
    "runtime": ("prompt", "pipeline"),
    "folder": ("prompt", "run", "call"),
    **dict.fromkeys(("quorum", "concurrency", "per_call"), ("for_each",)),
    "with": ("call", "pipeline"),
    **dict.fromkeys(("by_hand", "input_files"), ("call", "run")),
}
_ENFORCED_ON = {
    **dict.fromkeys(values.LIMITS, ("prompt", "pipeline")),
    "timeout": ("prompt", "pipeline", "run", "call"),
    "items": ("for_each", "pipeline"),
}
_KEYS = {field.alias or name for name, field in StepSpec.model_fields.items()}
_ALWAYS: Template[bool] = Template(True)
_ALL = Template("all", values.quorum)


def read_step(
    ctx: FileContext, name: str, spec: StepSpec, steps: Collection[str]
) -> tuple[Step | None, frozenset[str]]:
    """The step, unless a mistake leaves it without an action, and the steps that it waits for."""
    at = ("steps", name)
    written, valid = ctx.document.data["steps"][name], spec.model_fields_set
    if spec.slash_command and written.keys().isdisjoint(KINDS):  # it needs no arguments
        written, valid = {**written, "prompt": None}, {*valid, "prompt"}
    first_use = len(ctx.uses)
    kinds = _kinds(ctx, at, written)
    actions = [KINDS[kind](ctx, at, spec) for kind in kinds if kind in valid]
    shared = {
        "when": _when(ctx, at, spec),
        "output": _output(ctx, (*at, "output"), spec.output),
        "limits": ctx.limits((*at, "limits"), spec.limits),
        "save": _save(ctx, (*at, "save"), spec),
        "folder": ctx.template((*at, "folder"), spec.folder, as_text) if spec.folder else None,
        "runtime": ctx.template((*at, "runtime"), spec.runtime, values.runtime),
        "repeat": _repeat(ctx, (*at, "repeat"), spec),
        "input_files": _input_files(ctx, (*at, "input_files"), spec),
        **_fan_out(ctx, at, spec),
        **_command_results(ctx, at, spec),
    }
    for n, other in enumerate(spec.after):
        if other not in steps:
            ctx.report((*at, "after", n), f"There is no step '{other}'.", suggest(other, steps))
    uses = ctx.uses[first_use:]
    mentioned = [step_named(it) for where, it in uses if not is_own_iteration(where, it)]
    needs = frozenset(each for each in (*mentioned, *spec.after, spec.continues) if each in steps)
    if len(actions) != 1 or actions[0] is None:
        return None, needs
    step = Step(
        name=name,
        line=ctx.document.line(at),
        action=actions[0],
        needs=needs,
        optional=spec.optional,
        always=spec.always,
        idempotent=spec.idempotent,
        workspace=spec.workspace,
        after=tuple(spec.after),
        continues=spec.continues,
        by_hand=spec.by_hand.strip(),
        script_default=spec.script_default,
        **shared,
    )
    if step.per_call:
        _check_per_call(ctx, at, step)
    return step, needs


def _kinds(ctx: FileContext, at: Location, written: dict[str, Any]) -> list[str]:
    kinds = [key for key in written if key in KINDS]
    if len(kinds) > 1:
        cause = f"The step '{at[1]}' has both `{kinds[0]}` and `{kinds[1]}`."
        ctx.report((*at, kinds[1]), cause, "A step does one thing: split it in two.")
    elif kinds:
        _check_keys(ctx, at, written, kinds[0])
    elif written.keys() <= _KEYS:  # else the kind is likely misspelt, which is reported already
        if "agent" in written:
            ctx.report(at, f"The step '{at[1]}' has an agent but no `prompt`.", "Add one.")
        else:
            remedy = f"Give it one of: {', '.join(KINDS)}."
            ctx.report(at, f"The step '{at[1]}' does nothing.", remedy)
    return kinds


def _check_keys(ctx: FileContext, at: Location, written: dict[str, Any], kind: str) -> None:
    def lacking(partners: Collection[str]) -> str:
        absent = partners and not any(each in written for each in partners)
        return " or ".join(f"`{each}`" for each in partners) if absent else ""

    if (
        kind in ("prompt", "approve")
        and isinstance(written[kind], str)
        and not written[kind].strip()
    ):
        ctx.report((*at, kind), f"'{kind}' is empty.", "Write its text.")
    for key in written:
        if partners := lacking(_GOES_WITH.get(key, ())):
            cause = f"'{key}' goes only with {partners}."
            ctx.report((*at, key), cause, f"Remove it from this `{kind}` step.")
    if written.get("workspace") == "worktree" and "for_each" not in written:
        remedy = "Move it to the top of the file, for the whole pipeline."
        ctx.report((*at, "workspace"), "On a step, a worktree needs `for_each`.", remedy)
    for key in written["limits"] if isinstance(written.get("limits"), dict) else ():
        if partners := lacking(_ENFORCED_ON.get(key, ())):
            cause = f"The limit '{key}' cannot be enforced on this `{kind}` step."
            ctx.report((*at, "limits", key), cause, f"Remove it: it goes with {partners}.")


def _when(ctx: FileContext, at: Location, spec: StepSpec) -> Template[bool]:
    if spec.when is True:
        return _ALWAYS
    if not isinstance(spec.when, bool | str):
        ctx.report((*at, "when"), "'when' must be an expression.", "Write one: count > 3")
    return ctx.template((*at, "when"), spec.when, values.condition, expression=True)


def _fan_out(ctx: FileContext, at: Location, spec: StepSpec) -> dict[str, Any]:
    for_each = None
    quorum: Template[Quorum] = _ALL
    if "for_each" in spec.model_fields_set:
        here = (*at, "for_each")
        if spec.for_each is None:
            ctx.report(here, "'for_each' is empty.", "Give a list, or name one.")
        for_each = ctx.template(here, spec.for_each, values.items, expression=True)
        quorum = ctx.template((*at, "quorum"), spec.quorum, values.quorum)
    at_once = concurrency(ctx, (*at, "concurrency"), spec.concurrency)
    found = {"for_each": for_each, "quorum": quorum, "concurrency": at_once}
    if spec.per_call is not None:
        found["per_call"] = ctx.template((*at, "per_call"), spec.per_call, values.per_call)
    return found


def _check_per_call(ctx: FileContext, at: Location, step: Step) -> None:
    """Items can share a request only if each needs nothing but its prompt."""
    ask, at = step.action, (*at, "per_call")
    if not isinstance(ask, Ask):
        ctx.report(at, "'per_call' goes only with `prompt`.", "Remove it.")
    elif ask.tools:
        remedy = "Write `tools: []`, and pass each item's text in the prompt."
        ctx.report(at, "An agent with tools cannot take several items at once.", remedy)
    elif ask.attach.source or step.repeat:
        ctx.report(at, "'per_call' cannot go with `attach` or `repeat`.", "Remove one.")
    elif "usd" in (step.limits.source or {}):
        remedy = "Move `usd` to the pipeline's `limits`."
        ctx.report(at, "Items that share a request have no cost of their own to limit.", remedy)


def _repeat(ctx: FileContext, at: Location, spec: StepSpec) -> Repeat | None:
    if "repeat" not in spec.model_fields_set:
        return None
    if spec.repeat is None or spec.repeat.most is None:
        remedy = "Give the most iterations, as in `repeat: {until: value.done, max: 10}`."
        ctx.report(at, "'repeat' needs `max`, so that it always ends.", remedy)
        return Repeat(None, BROKEN)
    until = None
    if "until" in spec.repeat.model_fields_set:
        if not isinstance(spec.repeat.until, str):
            ctx.report((*at, "until"), "'until' must be an expression.", "Write one: value.done")
        until = ctx.template((*at, "until"), spec.repeat.until, values.condition, expression=True)
    return Repeat(until, ctx.template((*at, "max"), spec.repeat.most, values.iterations))


def _command_results(ctx: FileContext, at: Location, spec: StepSpec) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with ctx.collecting((*at, "exit_codes")):
        found["exit_codes"] = values.exit_codes(spec.exit_codes)
    with ctx.collecting((*at, "retries")):
        found["retries"] = values.retries(spec.retries)
    return found


def concurrency(ctx: FileContext, at: Location, stated: Any) -> Template[int] | None:
    if stated is None:
        return None
    return ctx.template(at, stated, partial(values.count, "concurrency", 1))


def _output(ctx: FileContext, at: Location, written: dict[str, Any] | None) -> Schema | None:
    if written is None:
        return None
    if not written or (written.get("type") == "object" and "properties" in written):
        remedy = "List the fields directly, as in `output: {title: string}`."
        ctx.report(at, "'output' must list the value's fields.", remedy)
        return {"type": "object"}
    fields: dict[str, Any] = {name: {} for name in written}
    required = list(written)
    for name, each in written.items():
        schema = dict(each) if isinstance(each, dict) else each
        if isinstance(schema, dict) and isinstance(schema.get("optional"), bool):
            required = [it for it in required if it != name or not schema["optional"]]
            del schema["optional"]
        with ctx.collecting((*at, name)):
            fields[name] = schemas.field_schema(name, schema)
    return schemas.object_of(fields) | {"required": required}


def _input_files(ctx: FileContext, at: Location, spec: StepSpec) -> Template[list[str]] | None:
    if spec.input_files is None:
        return None
    if not spec.idempotent:
        cause = "A step with `input_files` runs again when they change."
        ctx.report(at, cause, "If that is safe, add `idempotent: true`.")
    return ctx.template(at, spec.input_files, partial(values.paths, "input_files"))


def _save(ctx: FileContext, at: Location, spec: StepSpec) -> Template[str] | None:
    if spec.save is None:
        return None
    # The fixed parts of a file name can be checked before its templates are rendered.
    sample = re.sub(r"(?s)\{[{%#].*[}%#]\}", "x", spec.save)
    try:
        values.save(sample)
    except DefinitionError as error:
        if isinstance(ctx.load.sources, Disk):
            ctx.report_error(at, error)
            return BROKEN
        return ctx.template(at, spec.save, values.stored_save, text=True)
    save = ctx.template(at, spec.save, values.save, text=True)
    if save is not BROKEN and spec.for_each is not None and not save.names & {"item", "index"}:
        remedy = "Put {{ index }} or {{ item }} in the name, or save from a later `value` step."
        ctx.report(at, "Each item would overwrite the one before.", remedy)
    return save
