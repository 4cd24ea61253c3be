"""What a swarm's run takes from its reader, and records once the reader has been served."""

from collections.abc import Sequence
from typing import Any

from tallyrun.engine.context import context
from tallyrun.library.arguments import require
from tallyrun.library.research import Data
from tallyrun.library.research.excerpts import mark_shown
from tallyrun.store import queries, steering

LONGEST_REQUEST = 500


def requests(swarm: str, focus: str) -> dict[str, Any]:
    """The run's own `focus`, and what `tallyrun steer` left for this swarm."""
    short = len(focus) <= LONGEST_REQUEST
    require("focus", len(focus), short, f"at most {LONGEST_REQUEST} characters long")
    here = context()
    waiting = steering.waiting(here.store, str(here.workspace.resolve()), swarm)
    texts = [" ".join(focus.split()), *(it.text for it in waiting)]
    return {"texts": list(dict.fromkeys(filter(None, texts))), "ids": [it.id for it in waiting]}


def served(topic: str, excerpts: Data, roles: Sequence[str], requests: Sequence[int]) -> None:
    """Only after the brief, so that a failed run leaves its items and requests to the next."""
    mark_shown(topic, [key for role in roles for key in excerpts["by_role"][role]["keys"]])
    here = context()
    if not queries.find_run(here.store, here.run).trial:
        steering.close(here.store, requests)
