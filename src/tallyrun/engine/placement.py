"""Which runtime each agent of a pipeline runs on. It is known before the run starts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tallyrun.definition.model import Ask, Nested, Pipeline, Reviewer, Step
from tallyrun.definition.templates.template import FUNCTIONS, Template
from tallyrun.errors import FileError, Problem
from tallyrun.runtimes import capabilities_of, is_scripted

Lookup = Callable[[str], Any]  # an input's value; raises _Unknown


@dataclass(frozen=True)
class Placed:
    """A step's own agent, or one of its reviewers."""

    pipeline: Pipeline
    step: Step
    ask: Ask
    reviewer: Reviewer | None
    runtime: str
    limits: frozenset[str]  # the names of those that are stated for it, and must be enforced


class _Unknown(Exception):
    """This name has no value until the run is under way."""


def place(pipeline: Pipeline, inputs: Mapping[str, Any], default: str) -> list[Placed]:
    """`default` is the run's runtime. If that is scripted, it takes every agent."""
    lookup = partial(_input, pipeline, inputs, inputs.__getitem__)
    return list(_place(pipeline, lookup, default, frozenset(), is_scripted(default)))


def runtimes_of(pipeline: Pipeline, inputs: Mapping[str, Any], default: str) -> list[str]:
    return list(dict.fromkeys(it.runtime for it in place(pipeline, inputs, default)))


def is_estimated(pipeline: Pipeline, inputs: Mapping[str, Any], default: str) -> bool:
    """Whether some of the run's spend can only be estimated."""
    return any(capabilities_of(it).estimated_spend for it in runtimes_of(pipeline, inputs, default))


def _place(
    pipeline: Pipeline, lookup: Lookup, outer: str, stated: frozenset[str], scripted: bool
) -> Iterator[Placed]:
    def chosen(step: Step, template: Template[str] | None, default: str) -> str:
        try:
            name = template and _render(template, lookup)
        except _Unknown as unknown:
            cause = f"Step '{step.name}': `runtime` depends on '{unknown}', known too late."
            remedy = "Write a runtime's name, or take it from an input of the run."
            raise FileError([Problem(pipeline.path, step.line, cause, remedy)]) from None
        return name if name and not scripted else default

    for step in pipeline.steps.values():
        own = {*(pipeline.limits.source or ()), *(step.limits.source or ())}
        limits = stated | own.difference(pipeline.best_effort)
        runtime, action = chosen(step, step.runtime, outer), step.action
        if isinstance(action, Ask):
            yield Placed(pipeline, step, action, None, runtime, limits)
            for it in filter(None, (*action.review.panel, action.review.chair)):
                yield Placed(pipeline, step, action, it, chosen(step, it.runtime, runtime), limits)
        elif isinstance(action, Nested):
            given = action.arguments.source
            inner = partial(_input, action.pipeline, given, partial(_argument, given, lookup))
            yield from _place(action.pipeline, inner, runtime, limits, scripted)


def _input(pipeline: Pipeline, given: Mapping[str, Any], value: Lookup, name: str) -> Any:
    if name not in pipeline.inputs:
        raise _Unknown(name)
    found = value(name) if name in given else None
    return pipeline.inputs[name].default if found is None else found


def _argument(given: Mapping[str, Any], lookup: Lookup, name: str) -> Any:
    value = _render(Template(given[name]), lookup)
    return None if value == "" != given[name] else value  # as in a run, that means the default


def _render(template: Template[Any], lookup: Lookup) -> Any:
    return template.render({name: lookup(name) for name in template.names - FUNCTIONS})
