"""A cluster on real Postgres, all on this machine: its speed-up, and what faults cost it.

    scripts/isolated python -m bench.cluster [speed | faults]

Speed: 1,000 scripted calls of 3 seconds on 1, 2 and 4 workers of 16 slots, timed from the run's
start to its end. The calls only wait, as real ones mostly do, so this measures the coordination.
Faults: the api runtime against a mock that keeps the true bill, with leases of their real length.
"""

import os
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from unittest import mock

from support.cluster import Machines
from support.messages_api import MessagesApi, Reply
from support.pipelines import until, write
from support.postgres import Cable, Postgres, sql

import tallyrun

CALLS, SECONDS, SLOTS = 1000, 3, 16
FAULTS = (
    "restart Postgres",
    "freeze the driver",
    "cut off a worker",
    "kill a worker",
    "kill the driver",
)
ITEMS = 12
ROOMY, TIGHT = 10.0, 1.3  # left to themselves, the items cost $1.44


@contextmanager
def cluster(server, **variables):
    """A new database, an empty project, and machines to add."""
    with TemporaryDirectory() as folder, chdir(folder):
        own = {"TALLYRUN_DATABASE": server.create(), "TALLYRUN_HOME": f"{folder}/state"}
        with mock.patch.dict(os.environ, own, **variables), Machines(folder) as machines:
            yield machines


def ended(run):
    url = os.environ["TALLYRUN_DATABASE"]
    while sql(url, "SELECT outcome FROM runs WHERE id = %s", run) == [("running",)]:
        time.sleep(0.25)
    return tallyrun.show(run)


def speed(server, workers, calls=CALLS, seconds=SECONDS, slots=SLOTS):
    """The seconds that it took, and how many calls each worker made."""
    with cluster(server, TALLYRUN_CONCURRENCY=str(workers * slots)) as machines:
        started = machines.workers(*(f"w{number}" for number in range(workers)), slots=slots)
        flow = write(
            "flow.yaml", {"steps": {"each": {"for_each": f"range({calls})", "prompt": "x"}}}
        )
        script = write("answers.yaml", {"*": {"$answer": "ok", "$usd": 0.001, "$seconds": seconds}})
        result = ended(tallyrun.run(flow, script=script, cluster=True, detach=True).run)
        assert result.result == ["ok"] * calls, result.notes
        return result.seconds, [it.log.count(": answered") for it in started]


@dataclass(frozen=True)
class Trial:
    result: tallyrun.Result
    bill: float
    finished: set[str]  # before the fault
    repeated: set[str]
    recovery: float | None  # seconds from the fault until a call that it cut off began again

    def check(self, fault):
        result = self.result
        assert self.bill - 1e-9 <= result.cost_usd <= result.cap_usd, (self.bill, result)
        assert len(self.finished) >= 4 and not self.finished & self.repeated
        if result.cap_usd == TIGHT:  # it may still finish, on lowered output limits
            assert result.outcome == "complete" or result.reason == "budget", result
            assert result.cost_usd > TIGHT / 2, result
        else:
            assert result.result == [f"answer to item {n}" for n in range(ITEMS)], result
            # Only the calls that were on the lost machine are made again.
            assert len(self.repeated) == (0 if fault == "restart Postgres" else 2), self.repeated


class Trials:
    """Two workers of two slots. Each fault strikes when four items are done and four under way."""

    def __init__(self, server, machines, api, cable):
        self._server, self._machines, self._api, self._cable = server, machines, api, cable
        self._url = os.environ["TALLYRUN_DATABASE"]
        self._workers = []
        self._names = iter(range(100))

    @classmethod
    @contextmanager
    def on(cls, server):
        variables = {
            "TALLYRUN_RUNTIME": "api",
            "TALLYRUN_CONCURRENCY": "4",
            "TALLYRUN_DAY_USD": "99",
        }
        with (
            MessagesApi() as api,
            cluster(server, ANTHROPIC_BASE_URL=api.url, **variables) as machines,
            Cable(os.environ["TALLYRUN_DATABASE"]) as cable,
        ):
            yield cls(server, machines, api, cable)

    def run(self, fault, cap=ROOMY, *, hurry=False):
        """With `hurry`, a silent machine's leases are made to run out at once."""
        self._staff(cabled=fault == "cut off a worker")
        api, struck = self._api, threading.Event()
        api.requests.clear()

        def answer(request):
            if request.number >= 4:
                struck.wait(120)
            return Reply(f"answer to {request.prompt}", output_tokens=12_000)

        api.script = answer
        step = {"for_each": f"range({ITEMS})", "prompt": "item {{ item }}"}
        flow = write("flow.yaml", {"steps": {"each": step}})
        run = tallyrun.run(flow, usd=cap, cluster=True, detach=True).run
        until(lambda: len(api.requests) == 8, 120)
        finished = {request.prompt for request in api.requests[:4]}
        moment = time.monotonic()
        with self._struck(fault, run, hurry):
            struck.set()
            if fault == "restart Postgres":
                time.sleep(1)  # the answers arrive while it is down
                self._server.start()
            before = ended(run)
        result = tallyrun.show(run)
        assert result == before, "a late result was let in"
        asked = Counter(request.prompt for request in api.requests)
        repeated = {prompt for prompt, times in asked.items() if times > 1}
        again = [it.started for it in api.requests[8:] if it.prompt in repeated]
        return Trial(result, api.bill, finished, repeated, max(again) - moment if again else None)

    def _staff(self, cabled):
        self._workers = [it for it in self._workers if it.process.poll() is None]
        if cabled:
            for worker in self._workers[1:]:
                worker.process.terminate()
                worker.process.wait()
            del self._workers[1:]
        while len(self._workers) < 2:
            url = self._cable.url if cabled and self._workers else self._url
            added = self._machines.add(f"w{next(self._names)}", TALLYRUN_DATABASE=url)
            self._workers.append(added.start("--slots", 2))
        for worker in self._workers:
            worker.ready()

    @contextmanager
    def _struck(self, fault, run, hurry):
        [driver] = (it for it in self._workers if f"{run}: driven by" in it.log)
        [other] = (it for it in self._workers if it is not driver)
        victim = driver if "driver" in fault else other
        if fault == "restart Postgres":
            self._server.stop()
            yield
            return
        if fault == "cut off a worker":
            victim = self._workers[1]
            self._cable.whole.clear()
        else:
            victim.signal(signal.SIGSTOP if "freeze" in fault else signal.SIGKILL)
        joined = victim.log.count("is ready")
        if hurry:
            own = [it.name for it in (victim.home / "state/leases").iterdir()]
            sql(self._url, "UPDATE leases SET expires = 1 WHERE id = ANY(%s)", own)
        yield
        if "kill" in fault:
            victim.process.wait()
        else:
            self._cable.whole.set()
            victim.signal(signal.SIGCONT)
            victim.ready(joined + 1)
            assert "its agents are stopped" in victim.log


def speed_table(server):
    print(f"{CALLS} calls of {SECONDS} s, {SLOTS} slots a worker")
    print("workers  seconds  speed-up  of linear  slots busy  load  calls of each")
    alone, fast = None, True
    for workers in (1, 2, 4):
        seconds, each = speed(server, workers)
        alone = alone or seconds
        linear, busy = alone / seconds / workers, CALLS * SECONDS / (workers * SLOTS * seconds)
        print(
            f"{workers:7}  {seconds:7.1f}  {alone / seconds:8.2f}  {linear:9.0%}  {busy:10.0%}  "
            f"{os.getloadavg()[0]:4.1f}  {each}",
            flush=True,
        )
        fast &= linear >= 0.85
    assert fast, "The speed-up is under 85% of linear."


def fault_table(server):
    print("fault              cap    true bill  reported  outcome   made again  within")
    slowest = 0
    with Trials.on(server) as trials:
        for fault in FAULTS:
            for cap in (ROOMY, TIGHT):
                trial = trials.run(fault, cap)
                within = f"{trial.recovery:.1f} s" if trial.recovery else "-"
                print(
                    f"{fault:17}  {cap:5.2f}  {trial.bill:9.2f}  {trial.result.cost_usd:8.2f}  "
                    f"{trial.result.outcome:8}  {len(trial.repeated):10}  {within}",
                    flush=True,
                )
                trial.check(fault)
                slowest = max(slowest, trial.recovery or 0 if cap == ROOMY else 0)
    assert slowest <= 30, "Work took over 30 seconds to go on."


def main(*parts):
    with Postgres() as server:
        for part in parts or ("faults", "speed"):
            {"speed": speed_table, "faults": fault_table}[part](server)


if __name__ == "__main__":
    main(*sys.argv[1:])
