"""How well does a night use its slots? Each figure is elapsed time over the lower bound."""

import heapq
import random
import statistics
import time
from collections import deque

from support import swarms
from support.pipelines import write

import tallyrun
from bench.timing import scratch
from tallyrun.engine.events import CallEnded

SLOTS, SWARMS, NIGHTS, COMPUTED_NIGHTS = 4, 7, 3, 1000
ANSWERS = {path: it for n in range(SWARMS) for path, it in swarms.answers(f"swarms[{n}]").items()}
ANSWERS |= swarms.CASCADE


class Night:
    """How long each agent takes."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.seconds = {path: 3 * rng.lognormvariate(0, 0.6) for path in ANSWERS}
        self.explorers, self.writers = (
            [t for path, t in self.seconds.items() if it in path] for it in ("explore", "synth")
        )
        self.cascade = [self.seconds[path] for path in swarms.CASCADE]

    def bound(self, cascade):
        """The larger of the critical path, and all the work over the slots."""
        each = (max(self.explorers[3 * n : 3 * n + 3]) + self.writers[n] for n in range(SWARMS))
        work = sum(self.explorers + self.writers + cascade)
        return max(max(each) + max(cascade, default=0), work / SLOTS)

    def measured(self):
        """tallyrun's seconds until the last swarm agent has answered, and until the run ends."""
        script = {path: it if "$answer" in it else {"$answer": it} for path, it in ANSWERS.items()}
        answered = []

        def watch(event):
            if isinstance(event, CallEnded) and event.call.path not in swarms.CASCADE:
                answered.append(time.perf_counter())

        with scratch():
            for n in range(SWARMS):
                swarms.swarm(f"swarm{n}")
            timed = {path: {**it, "$seconds": self.seconds[path]} for path, it in script.items()}
            file, began = write("answers.yaml", timed), time.perf_counter()
            result = tallyrun.run("night", script=file, on_event=watch)
            assert result.outcome == "complete", result.notes
            return answered[-1] - began, time.perf_counter() - began

    def queued(self):
        """The same from one first-in-first-out queue, with no overhead at all."""
        waiting = deque((seconds, n // 3) for n, seconds in enumerate(self.explorers))
        running, exploring, now = [], [3] * SWARMS, 0
        while waiting or running:
            while waiting and len(running) < SLOTS:
                seconds, swarm = waiting.popleft()
                heapq.heappush(running, (now + seconds, swarm))
            now, swarm = heapq.heappop(running)
            exploring[swarm] -= 1
            if exploring[swarm] == 0:
                waiting.append((self.writers[swarm], swarm))
        return now, now + max(self.cascade)

    def in_batches(self):
        def batches(it):
            return sum(max(it[n : n + SLOTS]) for n in range(0, len(it), SLOTS))

        both = batches(self.explorers) + batches(self.writers)
        return both, both + batches(self.cascade)

    def one_at_a_time(self):
        return sum(self.explorers + self.writers), sum(self.seconds.values())


def row(name, way, count=NIGHTS):
    def ratios(night):
        swarms_alone, whole = way(night)
        return swarms_alone / night.bound([]), whole / night.bound(night.cascade)

    means = map(statistics.mean, zip(*(ratios(Night(n)) for n in range(count)), strict=True))
    print(f"{name:34}", *(f"{it:11.2f}x" for it in means), flush=True)


def main():
    print(f"{'':34}{'swarm agents':>13}{'whole night':>13}")
    row("tallyrun", Night.measured)
    row("one queue, no overhead", Night.queued)
    row(f"the same over {COMPUTED_NIGHTS:,} nights", Night.queued, COMPUTED_NIGHTS)
    row("batches of four, no overhead", Night.in_batches)
    row("one at a time, no overhead", Night.one_at_a_time)
