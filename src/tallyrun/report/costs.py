"""Where the money went, and the limit that would cut the largest part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, Literal

from tallyrun.store import queries
from tallyrun.store.database import Store
from tallyrun.store.records import CallRecord, Spend, owner, without_items

_Group = Literal["run", "model", "step"]


@dataclass(frozen=True)
class Costs:
    total: Spend
    runs: dict[str, Spend]
    steps: dict[str, Spend]  # a step's items, rounds and reviewers together
    models: dict[str, Spend]
    days: dict[str, Spend]
    advice: str | None


def costs(store: Store, run: str | None, days: int) -> Costs:
    """The costs of one run or, if `run` is None, of the last `days` days."""
    since = (date.today() - timedelta(days=days - 1)).isoformat()
    return _costs(
        store,
        queries.spend_by_step(store, run=run, since=since),
        queries.spend_by(store, "run", run=run, since=since),
        queries.spend_by(store, "model", run=run, since=since),
        queries.spend_by(store, "day", run=run, since=since),
        lambda step, paths: run or _costliest_run(store, step, paths, since),
    )


class RecentCosts:
    """For a page that asks again and again. Days that are over are added up only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._past = lru_cache(maxsize=16)(self._read_past)
        self._example = lru_cache(maxsize=16)(self._find_example)

    def of_days(self, days: int) -> Costs:
        """As `costs`, but without the days."""
        today = self._store.now().date()
        first, yesterday = today - timedelta(days=days - 1), today - timedelta(days=1)
        charges = queries.count_charges(self._store, first, yesterday)  # changed by `prune`

        def spend(group: _Group) -> dict[tuple[Any, ...], Spend]:
            found = dict(self._past(group, first, yesterday, charges))
            for key, it in queries.spend_in_days(self._store, group, today, today).items():
                found[key] = found.get(key, Spend()) + it
            return found

        runs = {run: it for (run,), it in spend("run").items()}
        models = {model: it for (model,), it in spend("model").items()}

        def example(step: str, paths: list[str]) -> str:
            return self._example(step, tuple(paths), first, charges, len(runs))

        return _costs(self._store, spend("step"), runs, models, {}, example)

    def _read_past(
        self, group: _Group, first: date, last: date, _charges: int
    ) -> dict[tuple[Any, ...], Spend]:
        return queries.spend_in_days(self._store, group, first, last)

    def _find_example(self, step: str, paths: tuple[str, ...], first: date, *_version: int) -> str:
        return _costliest_run(self._store, step, list(paths), str(first))


def _costs(
    store: Store,
    by_path: Mapping[tuple[Any, ...], Spend],
    runs: Mapping[str, Spend],
    models: Mapping[str, Spend],
    days: Mapping[str, Spend],
    example: Callable[[str, list[str]], str],
) -> Costs:
    """`example` gives a run from which to advise on a step, which has these paths."""
    steps: dict[str, Spend] = defaultdict(Spend)
    paths = defaultdict(list)
    for (pipeline, path), spend in by_path.items():
        name = f"{pipeline}: {_step(path)}"
        steps[name] += spend
        paths[name].append(path)
    ranked = _ranked(steps)
    top = next((name for name, spend in ranked.items() if spend.usd), None)
    return Costs(
        total=sum(steps.values(), Spend()),
        runs=_ranked(runs),
        steps=ranked,
        models=_ranked(models),
        days=dict(sorted(days.items())),
        advice=_advice(store, top, example(top, paths[top])) if top else None,
    )


def _step(path: str) -> str:
    return without_items(owner(path))


def _ranked(spend: Mapping[str, Spend]) -> dict[str, Spend]:
    return dict(sorted(spend.items(), key=lambda pair: -pair[1].usd))


def _costliest_run(store: Store, name: str, paths: list[str], since: str) -> str:
    """The run in which a step cost most. For a huge fan-out, a sample of items is used."""
    spend = queries.spend_on(store, name.rpartition(": ")[0], paths[:1000], since)
    return max(spend, key=lambda run: spend[run].usd)


def _advice(store: Store, name: str, run: str) -> str:
    step = name.rpartition(": ")[2]
    calls = [call for call in queries.calls_of(store, run) if _step(call.path) == step]
    spend = queries.spend_by(store, "call", run=run)
    total = sum((spend.get(call.id, Spend()) for call in calls), Spend())
    return f"The costliest step is {name}. {next(_cost_drivers(calls, total))}"


def _cost_drivers(calls: list[CallRecord], total: Spend) -> Iterator[str]:
    """What drove a step's cost in one run, likeliest first."""
    items = len({owner(call.path) for call in calls})
    uses = [use["name"] for call in calls for use in call.tools if use["outcome"] != "denied"]
    tools = {
        "searches": uses.count("WebSearch"),
        "fetches": uses.count("WebFetch"),
        "reads": uses.count("Read") + uses.count("Grep"),
    }
    each = " an item" if items > 1 else ""
    if items > 20:
        yield f"It ran for {items} items: lower `limits.items`, or shorten the list."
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
