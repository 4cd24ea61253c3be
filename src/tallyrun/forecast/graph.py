"""A pipeline's steps and their order, in words and as a Mermaid flowchart."""

import math
import re
from collections.abc import Iterator
from functools import reduce
from operator import or_

from tallyrun.definition.model import Approve, Ask, Call, Command, Nested, Value
from tallyrun.forecast.ceilings import Ceiling, Ceilings
from tallyrun.util.text import counted


def waits(level: Ceilings) -> dict[str, list[str]]:
    """For each step, the steps that it waits for, without indirect dependencies."""
    bits = {it.step.name: 1 << n for n, it in enumerate(level.steps)}
    behind: dict[str, int] = {}  # as bits, since sets would grow with the square of a long chain
    direct = {}
    for step in (it.step for it in level.steps):
        implied = reduce(or_, (behind[name] for name in step.needs), 0)
        behind[step.name] = implied | sum(bits[name] for name in step.needs)
        direct[step.name] = sorted(name for name in step.needs if not implied & bits[name])
    return direct


def does(it: Ceiling) -> str:
    step = it.step
    parts = list(_action(it))
    if it.skipped:
        return f"{parts[0]}, skipped"
    if step.per_call:
        parts.insert(1, "several in a request")
    if step.repeat:
        parts.insert(1, _up_to(it.iterations, "iteration"))
    if step.for_each:
        parts.insert(1, _up_to(it.items, "item"))
    if step.when.source is not True:
        parts.append("conditional")
    if step.optional:
        parts.append("optional")
    return ", ".join(parts)


def _action(it: Ceiling) -> Iterator[str]:
    match action := it.step.action:
        case Ask():
            yield from _agent(it, action)
        case Call():
            yield f"call {action.function.ref}"
        case Nested():
            yield f"pipeline {action.pipeline.name}"
        case Command():
            yield "command"
        case Value():
            yield "value"
        case Approve():
            yield "approval"


def _agent(it: Ceiling, ask: Ask) -> Iterator[str]:
    agent, review = ask.agent, ask.review
    yield f"agent {agent.name}" if agent else "agent"
    if it.step.continues:
        yield f"continues {it.step.continues}"
    if review.checks:
        yield counted(len(review.checks), "check")
    if review.panel:
        yield f"panel of {len(review.panel)}{' and a chair' * bool(review.chair)}"
    if it.approval:
        yield "approval"
    if review.checks or review.panel or it.approval:
        yield _up_to(it.rounds, "round")


def _up_to(most: float, noun: str) -> str:
    return f"up to {counted(most, noun)}" if math.isfinite(most) else f"any number of {noun}s"


def mermaid(top: Ceilings) -> str:
    ids = {it.path: f"s{n}" for n, it in enumerate(top.every())}  # `end` is no usable id

    def lines(level: Ceilings, indent: str) -> Iterator[str]:
        own = {it.step.name: ids[it.path] for it in level.steps}
        for it in level.steps:
            name, about = _escaped(it.step.name), _escaped(does(it))
            if it.inner:
                yield f'{indent}subgraph {ids[it.path]} ["{name}: {about}"]'
                yield from lines(it.inner, indent + "  ")
                yield f"{indent}end"
            else:
                left, right = ("(", ")") if isinstance(it.step.action, Ask) else ("[", "]")
                yield f'{indent}{ids[it.path]}{left}"{name}<br/>{about}"{right}'
        for name, earlier in waits(level).items():
            yield from (f"{indent}{own[each]} --> {own[name]}" for each in earlier)

    return "\n".join(["flowchart TD", *lines(top, "  ")])


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ,.:/-]", lambda found: f"#{ord(found[0])};", text)
