"""Keeping a script's made-up answers out of people's mail and out of real runs."""

from tallyrun.engine.context import Context
from tallyrun.store import queries


def in_trial(here: Context) -> bool:
    return queries.find_run(here.store, here.run).trial
