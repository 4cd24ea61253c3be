"""How long to wait after a transient error, and what happens when the retries run out."""

import random
import time
from collections.abc import Sequence
from itertools import takewhile

from tallyrun.runtimes.protocol import CallFailed, Pause, Transient
from tallyrun.store.records import CallRecord

RETRIES = 6
# Seconds until a paused run is tried again: as long as the trouble has lasted, within these.
SHORTEST_PAUSE, LONGEST_PAUSE = 60, 15 * 60
SERVER_PATIENCE = 3600  # seconds; a 500 that lasts longer is taken to be the request's fault


class NoResponse(Transient):
    """The time ran out with no sign of life."""


def delay(failures: Sequence[Transient]) -> float:
    wait = failures[-1].wait
    return 2 ** (len(failures) - 1) * random.uniform(0.75, 1.25) if wait is None else wait


def used_up(failures: Sequence[Transient]) -> bool:
    return len(failures) > RETRIES or sum(isinstance(it, NoResponse) for it in failures) > 1


def give_up(failures: Sequence[Transient], attempts: Sequence[CallRecord]) -> Exception:
    """A pause if the trouble is the provider's or the network's. `attempts` span all resumes."""
    error, now = failures[-1], time.time()
    fruitless = takewhile(lambda it: it.outcome == "retried" and not it.tools, reversed(attempts))
    lasted = now - min((it.started for it in fruitless), default=now)
    if not error.lasting or (error.lasting == "server" and lasted > SERVER_PATIENCE):
        return CallFailed(f"{error} Gave up after {len(failures)} tries.")
    until = now + min(max(lasted, SHORTEST_PAUSE), LONGEST_PAUSE)
    if error.lasting == "quota":
        advice = "If this goes on, check the account's rate and spend limits."
        return Pause("quota", f"{error} {advice}", until=until)
    advice = "Resume when the network and the provider are back."
    return Pause("outage", f"{error} {advice}", until=until)
