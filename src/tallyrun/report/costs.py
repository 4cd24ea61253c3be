"""Where the money went, and the limit that would cut the largest part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from tallyrun.store import daily_spend, queries
from tallyrun.store.database import Store
from tallyrun.store.records import CallRecord, RunRecord, Spend, owner, step_name

_MANY_ITEMS = 20


@dataclass(frozen=True)
class Costs:
    total: Spend
    runs: dict[str, Spend]
    steps: dict[str, Spend]  # a step's items, rounds and reviewers together
    models: dict[str, Spend]
    days: dict[str, Spend]
    advice: str | None


def of_run(store: Store, run: RunRecord) -> Costs:
    steps: dict[str, Spend] = defaultdict(Spend)
    for path, spend in queries.spend_by(store, "path", run=run.id).items():
        steps[step_name(run.pipeline, path)] += spend
    top = _costliest(steps)
    return Costs(
        total=sum(steps.values(), Spend()),
        runs=queries.spend_by(store, "run", run=run.id),
        steps=_ranked(steps),
        models=_ranked(queries.spend_by(store, "model", run=run.id)),
        days=dict(sorted(queries.spend_by(store, "day", run=run.id).items())),
        advice=top and _advice(store, top, run.id),
    )


def since(store: Store, first: date, most: int | None = None) -> Costs:
    """Real spend from a day on, with the `most` costliest runs, steps and models."""
    days = daily_spend.costliest(store, "day", str(first))
    steps = daily_spend.costliest(store, "step", str(first), most)
    top = _costliest(steps)
    return Costs(
        total=sum(days.values(), Spend()),
        runs=daily_spend.costliest(store, "run", str(first), most),
        steps=steps,
        models=daily_spend.costliest(store, "model", str(first), most),
        days=dict(sorted(days.items())),
        advice=top and _advice(store, top, daily_spend.latest_run(store, top)),
    )


def _ranked(spend: Mapping[str, Spend]) -> dict[str, Spend]:
    return dict(sorted(spend.items(), key=lambda pair: -pair[1].usd))


def _costliest(steps: Mapping[str, Spend]) -> str | None:
    return next((name for name, spend in _ranked(steps).items() if spend.usd), None)


def _advice(store: Store, step: str, run: str) -> str:
    pipeline, named = step.rpartition(": ")[0], f"The costliest step is {step}."
    every = queries.calls_of(store, run, texts=False)
    calls = [it for it in every if step_name(pipeline, it.path) == step]
    if not calls:  # the run has been pruned
        return named
    if (items := _items(calls)) > _MANY_ITEMS:  # which spares reading all of their texts
        return f"{named} It ran for {items} items: lower `limits.items`, or shorten the list."
    whole = [call for it in calls if (call := queries.call(store, run, it.id))]
    spend = queries.spend_by(store, "call", run=run)
    total = sum((spend.get(call.id, Spend()) for call in calls), Spend())
    return f"{named} {next(_cost_drivers(whole, total))}"


def _items(calls: Iterable[CallRecord]) -> int:
    return len({owner(call.path) for call in calls})


def _cost_drivers(calls: list[CallRecord], total: Spend) -> Iterator[str]:
    """What drove a step's cost in one run, likeliest first."""
    items = _items(calls)
    uses = [use["name"] for call in calls for use in call.tools if use["outcome"] != "denied"]
    tools = {
        "searches": uses.count("WebSearch"),
        "fetches": uses.count("WebFetch"),
        "reads": uses.count("Read") + uses.count("Grep"),
    }
    each = " an item" if items > 1 else ""
    limit, count = max(tools.items(), key=lambda pair: pair[1])
    if count > items:
        yield f"It made {count / items:.3g} {limit}{each}: lower `limits.{limit}`."
    if (rounds := max((call.round for call in calls), default=1)) > 1:
        yield f"It took {rounds} rounds: lower `review.rework`."
    if len(uses) > 2 * items:
        yield f"It made {len(uses) / items:.3g} tool calls{each}: lower `limits.turns`."
    if total.output_tokens * 5 > total.input_tokens:  # output costs about five times as much
        yield "Most of that is the length of its answer: set `limits.words`."
    yield "Most of that is its prompt: set `limits.words` on the steps that feed it."
