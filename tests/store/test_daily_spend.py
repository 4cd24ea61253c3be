"""The daily totals agree with the charges, whether they were kept or made by the migration."""

import random
from collections import defaultdict
from datetime import date

from support.migrations import rebuild_daily_spend
from support.pipelines import calls, run

from tallyrun.report import costs
from tallyrun.service.history import open_store
from tallyrun.service.prune import prune
from tallyrun.store import spending
from tallyrun.store.records import Spend

FLOW = "steps: {a: {for_each: [1, 2], prompt: '{{ item }}'}, b: {prompt: x}}"
FIRST = date(2026, 1, 2)


def totals():
    with open_store() as store:
        return costs.since(store, FIRST)


def test_totals_follow_charges_a_migration_and_prune(either):
    results = [run(FLOW, {"*": {"$answer": "A.", "$usd": 0.5}}) for _ in range(2)]
    made = [(it.run, call) for it in results for call in calls(it)]
    chance, expected = random.Random(0), defaultdict(lambda: defaultdict(Spend))
    with open_store() as store, store.transaction() as db:
        for _ in range(40):
            (id, call), day = chance.choice(made), f"2026-01-0{chance.randint(1, 3)}"
            usd, model = chance.randint(1, 8) / 4, chance.choice("xy")
            spend = Spend(usd, chance.choice([0, usd]), 2**30, 5, 1)  # a sum passes 32 bits
            spending.charge(db, call.id, [id, day], spend, model)
            names = {"runs": id, "steps": f"flow: {call.path[0]}", "models": model, "days": day}
            for kind, name in names.items() if day >= str(FIRST) else ():
                expected[kind][name] += spend
    kept = totals()
    assert {kind: getattr(kept, kind) for kind in expected} == expected
    assert type(kept.total.input_tokens) is int
    assert kept.advice.startswith("The costliest step is flow: a. Most of that is its prompt")

    with open_store() as store, store.transaction() as db:
        rebuild_daily_spend(db)
    assert totals() == kept

    prune(0)
    left = totals()
    assert (left.runs, left.steps, left.total) == ({}, kept.steps, kept.total)
    assert left.advice == "The costliest step is flow: a."
