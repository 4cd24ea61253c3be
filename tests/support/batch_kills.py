"""A run in batches that is killed again and again, each time just before one of its commits.

A commit is where a process's knowledge becomes the store's, so this covers every moment at which
the provider knows more than the store does.
"""

import json
import os
import random
import re
import signal
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import tallyrun
from support import forked
from support.groups import answer_each
from support.messages_api import Reply, tool

WORDS = ["a", "b", "c", "d", "e", "f"]
RULES = "Be careful with each word.\n" * 1000  # long enough for a trial of the cache
FLOW = {
    "steps": {
        "grouped": {"for_each": WORDS, "per_call": 3, "prompt": "Say {{ item }} now"},
        "long": {"for_each": WORDS, "prompt": RULES + "Say {{ item }}2 now"},
        "tools": {"for_each": "grouped[:2]", "prompt": "Say {{ item }} now", "tools": ["Read"]},
        "all": {"value": "{{ grouped + long + tools }}"},
    }
}
AFTER_SUBMITTING = ("POST", 1)  # a moment to be killed at
RESULT = [*(f"{it}!" for it in WORDS), *(f"{it}2!" for it in WORDS), "a!!", "b!!"]


def model(request):
    if answers := answer_each(request, "{}!".format):
        return answers
    if request.tools and not request.turn:
        return Reply(tool("Read", file_path="flow.yaml"))
    return re.search(r"Say (\S+) now", request.prompt)[1] + "!"


def run_with_kills(api, seed, kills, first=None):
    """In the current folder. Gives the result, and the last call about batches before each kill."""
    chance, seen, killed_after = random.Random(seed), [], []
    api.script, api.on_call = model, seen.append
    Path("flow.yaml").write_text(json.dumps(FLOW))
    words = ["run", "flow.yaml", "--runtime", "api", "--batch", "--usd", "20"]
    for _ in range(kills + 30):
        seen.clear()
        # Half of the kills come right after a request to the provider, and the others anywhere.
        anywhere = [("", chance.randint(2, 150))] * 2
        moment = chance.choice([AFTER_SUBMITTING, ("GET", chance.randint(1, 3)), *anywhere])
        moment = first if first and not killed_after else moment
        moment = moment if len(killed_after) < kills else ("never", 1)
        process = forked.call(_main, moment, words, Path.cwd(), dict(os.environ))
        process.join(300)
        if process.exitcode == 0:
            break
        assert process.exitcode in (-9, 4), Path("stderr").read_text()
        if process.exitcode == -9:
            killed_after.append(seen[-1] if seen else None)
        if chance.random() < 0.8:
            api.finish()
        if _has_run():
            words = ["resume"]
    result = tallyrun.show()
    assert (result.outcome, result.result) == ("complete", RESULT), result.notes
    paid = Counter((it.prompt, it.turn) for it in api.requests)
    assert (len(paid), set(paid.values()), api.direct) == (2 + 6 + 4, {1}, []), paid.values()
    assert all(it.ended for it in api.batches)
    assert abs(result.cost_usd - result.assumed_usd - api.bill) < 1e-9
    return result, killed_after


def _has_run():
    try:
        return bool(tallyrun.show())
    except tallyrun.UsageError:
        return False


def _main(moment, words, cwd, env):
    """It dies before its `count`th commit since its first request of this method, or its start."""
    import httpx2

    from tallyrun.engine.batches import collector
    from tallyrun.store.database import Store

    method, count = moment
    armed, send, transaction = not method, httpx2.AsyncClient.send, Store.transaction

    async def sending(client, request, **options):
        nonlocal armed
        armed |= request.method == method
        return await send(client, request, **options)

    @contextmanager
    def dying(store, **options):
        nonlocal count
        with transaction(store, **options) as db:
            yield db
            count -= armed
            if armed and count == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    httpx2.AsyncClient.send, Store.transaction, collector.APPEAR_SECONDS = sending, dying, 0
    forked.main(words, cwd, env, os.devnull, "stderr")
