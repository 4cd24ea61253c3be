"""The keys that go on with an agent's conversation: `continues` and `revise`."""

from collections.abc import Mapping

from tallyrun.definition.load_context import FileContext
from tallyrun.definition.model import Ask, Nested, Pipeline, Step, Value
from tallyrun.definition.spec import StepSpec
from tallyrun.definition.tool_names import server_of
from tallyrun.errors import suggest

_OF_THE_AGENT = ("agent", "model", "tools", "skills", "mcp")


def with_inherited(
    specs: Mapping[str, StepSpec], name: str, seen: tuple[str, ...] = ()
) -> StepSpec:
    """A step that continues another is the same agent, except in what it states."""
    spec = specs[name]
    if spec.continues not in specs or name in seen:
        return spec
    earlier = with_inherited(specs, spec.continues, (*seen, name))
    keys = {"context", "attach", "runtime", *(() if spec.agent else _OF_THE_AGENT)}
    keys -= spec.model_fields_set
    if spec.tools is not None and not any(map(server_of, spec.tools)):
        keys.discard("mcp")
    return spec.model_copy(update={key: getattr(earlier, key) for key in keys})


def check_continues(
    ctx: FileContext, specs: Mapping[str, StepSpec], steps: Mapping[str, Step | None]
) -> None:
    agents = _agents(steps)
    for name, spec in specs.items():
        at, earlier = ("steps", name, "continues"), steps.get(spec.continues)
        if not spec.continues or name not in agents:
            continue
        if spec.continues not in steps:
            others = [it for it in agents if it != name]
            ctx.report(at, f"There is no step '{spec.continues}'.", suggest(spec.continues, others))
        elif earlier and earlier.name not in agents:
            cause = f"'{earlier.name}' is not an agent step, so it has no conversation."
            ctx.report(
                at, cause, f"To use its value, write {{{{ {earlier.name} }}}} in the prompt."
            )
        elif earlier and earlier.for_each and specs[earlier.name].for_each != spec.for_each:
            cause = f"'{earlier.name}' has a conversation for each of its items."
            ctx.report(at, cause, "Give this step the same `for_each`.")
        if "attach" in spec.model_fields_set:
            cause = "Files can be attached only at the start of a conversation."
            remedy = f"Move `attach` to '{spec.continues}', or give this step Read."
            ctx.report(("steps", name, "attach"), cause, remedy)


def check_revise(ctx: FileContext, name: str, steps: Mapping[str, Step | None]) -> None:
    if name not in steps:
        ctx.report(("revise",), f"There is no step '{name}'.", suggest(name, _agents(steps)))
    elif (step := steps[name]) and not (_revisable(step) or _is_plain_value(step)):
        if isinstance(step.action, Nested):
            cause = f"The pipeline that '{name}' runs does not say which step to revise."
            ctx.report(("revise",), cause, f"Add `revise` to {step.action.pipeline.path.name}.")
        else:
            agents = ", ".join(_agents(steps))
            remedy = f"Name one of: {agents}." if agents else "Remove `revise`."
            ctx.report(
                ("revise",), f"'{name}' is not an agent step, so it takes no comment.", remedy
            )


def default_step(pipeline: Pipeline) -> str | None:
    """The path that a comment goes to: `revise`, else the result's agent, else the only one."""
    if pipeline.revise and _is_plain_value(pipeline.steps[pipeline.revise]):
        return pipeline.revise
    agents = [it for it in pipeline.steps.values() if isinstance(it.action, Ask | Nested)]
    names = [pipeline.revise or pipeline.result, *(it.name for it in agents if len(agents) == 1)]
    return next(filter(None, (_revisable(pipeline.steps[it]) for it in names)), None)


def _revisable(step: Step) -> str | None:
    if isinstance(step.action, Nested):
        inner = default_step(step.action.pipeline)
        return inner and f"{step.name}/{inner}"
    return step.name if isinstance(step.action, Ask) else None


def _is_plain_value(step: Step) -> bool:
    """With such a step as `revise`, no agent gets the comment unless its prompt mentions it."""
    return isinstance(step.action, Value) and not (step.for_each or step.repeat)


def _agents(steps: Mapping[str, Step | None]) -> list[str]:
    return [name for name, it in steps.items() if it and isinstance(it.action, Ask)]
