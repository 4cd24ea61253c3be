"""`model: auto`: the cheapest tier that suits the task."""

from collections.abc import Collection

from tallyrun.definition.tiers import TIERS

_EXPLORING = {"Read", "Grep", "Glob", "WebSearch", "WebFetch"}


def route(model: str, tools: Collection[str], *, reviewing: bool, failed: bool) -> tuple[str, str]:
    """A tier or a model's id, and the reason. `failed`: an earlier answer failed a check."""
    if model != "auto":
        return model, "named in the step or its agent"
    if reviewing:
        tier, task = 1, "review"
    elif not tools:
        tier, task = 1, "synthesis or writing, with no tools"
    elif _EXPLORING.issuperset(tools):
        tier, task = 0, "exploring, with tools that only read"
    else:
        tier, task = 1, "changing files or running commands"
    if failed:
        return TIERS[tier + 1], f"auto: {task}; one tier up after a failed check"
    return TIERS[tier], f"auto: {task}"
