"""The most agents that each step can start, and the most that it can spend."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from tallyrun.definition import inputs, values
from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.model import (
    Approve,
    Ask,
    Nested,
    Pipeline,
    Schema,
    StatedLimits,
    Step,
    Value,
)
from tallyrun.definition.templates.template import Template, has_markup
from tallyrun.engine.agent.loop import MEMBER_REWORK
from tallyrun.engine.agent.person import MOST_REJECTIONS
from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.forecast import size_bounds
from tallyrun.forecast.size_bounds import UNKNOWN, SizeBounds


@dataclass(frozen=True)
class Ceiling:
    """The worst case of one step, in one use of its pipeline."""

    path: str
    step: Step
    skipped: bool  # whatever the agents answer
    items: float
    iterations: float
    rounds: float
    agents: float
    cap: float  # its own `limits.usd`, for each item
    usd: float
    inner: "Ceilings | None"
    approval: bool  # a person may be asked


@dataclass(frozen=True)
class Ceilings:
    """Of one pipeline."""

    steps: list[Ceiling]  # each after those that it waits for
    cap: Any  # its `limits.usd`: a number, None or UNKNOWN

    @property
    def agents(self) -> float:
        return sum(it.agents for it in self.steps)

    @property
    def usd(self) -> float:
        """The sum of the steps' own limits."""
        return sum(it.usd for it in self.steps)

    def every(self) -> Iterator[Ceiling]:
        for step in self.steps:
            yield step
            yield from step.inner.every() if step.inner else ()


def ceilings(pipeline: Pipeline, known: Mapping[str, Any]) -> Ceilings:
    """For these inputs, on any date. An input that is not among them may be anything."""
    bounds = SizeBounds(dict(known), {name: {} for name in pipeline.inputs})
    return _Estimator(pipeline, bounds, "", ()).run()


def in_order(pipeline: Pipeline) -> Iterator[Step]:
    """Each step after those that it waits for. Steps that are ready together keep their order."""
    order = TopologicalSorter({name: step.needs for name, step in pipeline.steps.items()})
    order.prepare()
    while ready := order.get_ready():
        yield from sorted((pipeline.steps[name] for name in ready), key=lambda it: it.line)
        order.done(*ready)


@dataclass
class _Estimator:
    """Visits the steps as the interpreter does, with JSON Schemas in place of values."""

    pipeline: Pipeline
    bounds: SizeBounds
    prefix: str
    item_limits: tuple[Any, ...]  # the callers' `limits.items`

    def run(self) -> Ceilings:
        self.facts: dict[str, Schema] = {}
        self.bounds.shapes |= {name: {} for name in self.pipeline.steps}
        self.bounds.shapes["steps"] = {"type": "object", "properties": self.facts}
        cap = self._limit(self.pipeline.limits, "usd")
        return Ceilings([self._step(it) for it in in_order(self.pipeline)], cap)

    def _step(self, step: Step) -> Ceiling:
        bounds, action = self.bounds, step.action
        own = self._limit(step.limits, "items")
        limits = (
            *self.item_limits,
            self._limit(self.pipeline.limits, "items") if own is None else own,
        )
        skipped = bounds.value(step.when) is False
        items = 0 if skipped else self._items(step, limits)
        iterations = self._number(step.repeat.most) if step.repeat else 1
        rounds, agents, usd, inner = 0.0, 0.0, 0.0, None
        approval = isinstance(action, Approve)
        if isinstance(action, Ask):
            rounds = 1 + max(0, self._number(action.review.rework))
            approval = bounds.value(action.review.approve) is not False
            rounds *= 1 + MOST_REJECTIONS * approval
            agents, usd = _agents(action, rounds), math.inf
        elif isinstance(action, Nested):
            path = f"{self.prefix}{step.name}/"
            inner = _Estimator(action.pipeline, self._arguments(action), path, limits).run()
            agents, usd = inner.agents, min(inner.usd, or_infinity(inner.cap))
        cap = or_infinity(self._limit(step.limits, "usd"))
        self._learn(step, items)
        agents, usd = _times(iterations, agents), min(_times(iterations, usd), cap)
        agents, usd = _times(items, agents), _times(items, usd)
        return Ceiling(
            self.prefix + step.name,
            step,
            skipped,
            items,
            iterations,
            rounds,
            agents,
            cap,
            usd,
            inner,
            approval and bool(items),
        )

    def _items(self, step: Step, limits: tuple[Any, ...]) -> float:
        if not step.for_each:
            return 1
        source = step.for_each.source
        if isinstance(source, str):
            source = source.strip() if has_markup(source) else f"{{{{ {source} }}}}"
        shape = self.bounds.shape(source)
        self.bounds.shapes["item"] = size_bounds.member(shape)
        stated = (or_infinity(it) for it in limits if it is not None)
        limit = min(stated, default=EffectiveLimits.items)
        return min(size_bounds.longest(shape), limit)

    def _learn(self, step: Step, items: float) -> None:
        """What later steps can rely on about this one's value."""
        bounds, shape = self.bounds, step.output or {}
        if isinstance(step.action, Value):
            shape = step.output or bounds.shape(step.action.template.source)
            may_fail = step.output or step.save or not step.needs <= bounds.values.keys()
            certain = bounds.value(step.when) is True and not (
                step.for_each or step.repeat or may_fail
            )
            if certain and (value := bounds.value(step.action.template)) is not UNKNOWN:
                bounds.values[step.name] = value
        if step.for_each:
            item = bounds.shapes.pop("item", {})
            done = size_bounds.array(items, size_bounds.record({"item": item, "value": shape}))
            missing = size_bounds.array(items, size_bounds.record({"item": item}))
            self.facts[step.name] = size_bounds.record({"done": done, "missing": missing})
            shape = size_bounds.array(items, shape)
        elif step.repeat:
            values = size_bounds.array(self._number(step.repeat.most), shape)
            self.facts[step.name] = size_bounds.record({"iterations": values})
        bounds.shapes[step.name] = shape

    def _arguments(self, nested: Nested) -> SizeBounds:
        inner = SizeBounds()
        for name, declared in nested.pipeline.inputs.items():
            source, text = nested.arguments.source.get(name), declared.type == "string"
            value = self.bounds.value(Template(source, text=text)) if source is not None else None
            default = size_bounds.shape_of(declared.default)
            inner.shapes[name] = (
                {} if text else size_bounds.either([self.bounds.shape(source), default])
            )
            if value is None:
                inner.values[name] = declared.default
            elif value is not UNKNOWN and (value != "" or source == ""):  # else maybe the default
                with suppress(DefinitionError):
                    inner.values[name] = inputs.convert(declared, value)
        return inner

    def _number(self, template: Template[int]) -> float:
        if (value := self.bounds.value(template)) is not UNKNOWN:
            return float(value)
        return size_bounds.greatest(self.bounds.shape(template.source))

    def _limit(self, limits: Template[StatedLimits], name: str) -> Any:
        """One limit alone, since another may mention what is not known."""
        source = (limits.source or {}).get(name)
        stated = self.bounds.value(Template({name: source}, values.limits))
        return stated if stated is UNKNOWN else getattr(stated, name)


def _agents(ask: Ask, rounds: float) -> float:
    """The panel judges every draft, and the chair speaks before every rework."""
    review = ask.review
    members = _times(rounds, len(review.panel)) + (rounds - 1 if review.chair else 0)
    return rounds + members * (1 + MEMBER_REWORK)


def _times(a: float, b: float) -> float:
    return a * b if a and b else 0  # 0 times infinity must be 0


def or_infinity(limit: Any) -> float:
    return math.inf if limit is None or limit is UNKNOWN else float(limit)
