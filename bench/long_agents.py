"""Stops long agents at seeded moments, resumes them, and compares each with an unbroken run.

    scripts/isolated python -m bench.long_agents --stops 100 --runtime api claude

A stop is `kill -9` or Ctrl-C. It comes a random part of two turns after a chosen request, so it
falls in requests, tool calls and writes to the store. Odd seeds work in a worktree. When a mail is
`uncertain`, the trial does as a person would: it looks in the outbox, and asks for `--redo` only
if the mail is not there.
"""

import argparse
import json
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import chdir, suppress
from pathlib import Path

from support import forked, mail_server
from support.long_agent import LongAgent
from support.messages_api import MessagesApi
from support.repos import git, repository

FAULTS = ("repeated_more", "wrong_mails", "wrong_files", "unfinished", "underreported")


class Trial:
    """One run of one agent. `stops` gives, by turn, a signal and its delay in turns."""

    def __init__(self, seed, runtime, stops=(), turns=None):
        self.agent = LongAgent(seed, turns=turns, delay=0.02)
        self.runtime, self.in_worktree, self.stops = runtime, bool(seed % 2), dict(stops)
        self.asked = []  # for each process, the turns that it asked the model for
        self.stopped, self.uncertain = 0, 0

    def run(self):
        with (
            tempfile.TemporaryDirectory() as folder,
            MessagesApi(self._reply) as api,
            mail_server.over_http(Path(folder, "outbox")) as mail,
        ):
            self._folder, self._url = Path(folder).resolve(), api.url
            self._prepare(mail)
            result = self._tallyrun("run", "flow.yaml", "--usd", "20")
            while result is None or result["reason"] in ("interrupted", "uncertain"):
                uncertain = result is not None and result["reason"] == "uncertain"
                self.stopped += not uncertain
                self.uncertain += uncertain
                redo = uncertain and not any(
                    it in result["notes"][0] for it in self._quoted_mails()
                )
                result = self._tallyrun("resume", *["--redo"] * redo)
            self.result, self.bill, self.files = result, api.bill, self._files(result)
            self.mails = self.agent.mails_in(self._folder / "outbox")
        return self

    def repeats(self):
        """For each process after the first, how many of its requests had been made before."""
        seen, counts = set(), []
        for turns in self.asked:
            counts.append(len(turns) - len(set(turns) - seen))
            seen.update(turns)
        return counts[1:]

    def _prepare(self, mail):
        project = self._folder / "project"
        self.agent.prepare(project)
        step = self.agent.step(self._folder / "outbox", model="sonnet", mcp={"mail": {"url": mail}})
        pipeline = {"steps": {"build": step}}
        if self.in_worktree:
            pipeline["workspace"] = "worktree"
        (project / "flow.yaml").write_text(json.dumps(pipeline))
        if self.in_worktree:
            with chdir(project):
                repository({})

    def _tallyrun(self, *words):
        """Its result, or None if it was killed."""
        self.asked.append([])
        self._timer, self._times = None, []
        env = {"TALLYRUN_HOME": str(self._folder / "state"), "TALLYRUN_RUNTIME": self.runtime}
        env = {**os.environ, **env, "ANTHROPIC_BASE_URL": self._url}
        outputs = self._folder / "stdout", self._folder / "stderr"
        self._process = forked.start([*words, "--json"], self._folder / "project", env, *outputs)
        self._process.join()
        printed, said = (it.read_text() for it in outputs)
        if self._timer:
            self._timer.cancel()
        if self._timer and not printed:
            return None
        assert printed, said
        return json.loads(printed)

    def _reply(self, request):
        self.asked[-1].append(turn := self.agent.turn_of(request))
        self._times.append(time.monotonic())
        if not self._timer and (due := [it for it in self.stops if it <= turn]):
            kind, delay = self.stops.pop(min(due))
            pace = self._times[-1] - self._times[-2] if len(self._times) > 1 else 0.05
            self._timer = threading.Timer(
                delay * min(pace, 0.5), _signal, [self._process.pid, kind]
            )
            self._timer.start()
        return self.agent(request)

    def _quoted_mails(self):
        return map(json.dumps, self.agent.mails_in(self._folder / "outbox"))

    def _files(self, result):
        project = self._folder / "project"
        if self.in_worktree and result["outcome"] == "complete":
            git("checkout", "--quiet", "tallyrun/" + result["run"], cwd=project)
        return self.agent.files_in(project)


def _signal(pid, kind):
    with suppress(ProcessLookupError):
        os.kill(pid, kind)


def stops_of(seed, turns, count):
    chance = random.Random(f"stops {seed}")
    chosen = chance.sample(range(1, turns - 4), count)
    kinds = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT]
    return {turn: (chance.choice(kinds), chance.uniform(0, 2)) for turn in chosen}


def measure(runtime, stops, each=10, first=0, turns=None):
    """Counts of what happened, and for each run its stops and its cost over an unbroken run's."""
    counts, costs = Counter(dict.fromkeys(("stops", "uncertain", "repeated", *FAULTS), 0)), []
    while counts["stops"] < stops:
        seed = first + len(costs)
        unbroken = Trial(seed, runtime, turns=turns).run()
        agent = unbroken.agent
        assert (unbroken.files, unbroken.mails) == (agent.files, agent.mails), unbroken.result
        planned = stops_of(seed, agent.turns, min(each, stops - counts["stops"]))
        trial = Trial(seed, runtime, planned, turns).run()
        counts.update(
            stops=trial.stopped,
            uncertain=trial.uncertain,
            repeated=sum(trial.repeats()),
            repeated_more=sum(count > 1 for count in trial.repeats()),
            wrong_mails=trial.mails != unbroken.mails,
            wrong_files=trial.files != unbroken.files,
            unfinished=(trial.result["outcome"], trial.result["result"])
            != ("complete", agent.answer),
            underreported=trial.result["cost_usd"] < trial.bill - 1e-9,
        )
        costs.append((trial.stopped, trial.bill / unbroken.bill - 1))
        print(
            f"seed {seed}: {trial.stopped} stops cost {costs[-1][1]:+.1%}; {dict(counts)}",
            flush=True,
        )
    return counts, costs


def main(stops=100, runtimes=("api", "claude"), each=10, first=0):
    for runtime in runtimes:
        counts, costs = measure(runtime, stops, each, first)
        worst = max(extra / max(stopped, 1) for stopped, extra in costs)
        print(f"{runtime}: {dict(counts)}; a stop cost at most {worst:.1%} on average in any run")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=100)
    parser.add_argument("--each", type=int, default=10, help="stops in each run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--runtime", dest="runtimes", nargs="+", default=["api", "claude"])
    main(**vars(parser.parse_args()))
