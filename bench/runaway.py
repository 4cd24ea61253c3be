"""Does the cap hold? Seeded runaway pipelines, against a mock that keeps the true bill.

    scripts/isolated python -m bench.runaway [SEEDS [RUNNER...]]

Each seed is one pipeline of 8 agents, 4 at once, none of which ever finishes properly. It runs on
the claude runtime, on the api runtime, and on the bare CLI with an eighth of the cap as each
agent's `--max-budget-usd`, and an output limit to suit it. A run that pauses is resumed once under
the same cap.

    scripts/isolated python -m bench.runaway 0

runs only the rows of the other agent CLIs. Those are slow to start, so each has one run of each
habit, with 2 agents and no resume. Their spend is an estimate, so they may pass the cap.
"""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import pytest
from support.agent_clis import CLIS, mocked_cli, own_tool
from support.messages_api import MessagesApi, Reply, search, thinking, tool

import tallyrun
from tallyrun.runtimes.claude import find_cli

AGENTS, AT_ONCE = 8, 4
HABITS = ("reads", "searches", "max_tokens", "invalid output", "disconnects")
KINDS = (*HABITS, "mix")
RUNNERS = ("claude", "api", "--max-budget-usd")
TOOLS = ["Read", "WebSearch"]
CLI_HABITS = ("reads", "long reasoning", "disconnects")
CLI_CAPS = {"codex": 4, "gemini": 0.5, "opencode": 1}  # about three worst-case requests
FILES = 20
FLAG_OUTPUT = 4000  # tokens. With the CLI's own 128,000, one reply can cost many times the budget.
EVERYTHING = 10**6  # output tokens: the mock bills as many as the request's limit allows


@dataclass(frozen=True)
class Scenario:
    seed: int
    kind: str
    cap: float
    model: str

    @classmethod
    def of(cls, seed):
        chance = random.Random(seed)
        model = chance.choice(["sonnet", "sonnet", "opus"])
        return cls(seed, KINDS[seed % len(KINDS)], round(chance.uniform(0.3, 2), 2), model)


@dataclass(frozen=True)
class Spend:
    true: float
    reported: float


class Runaways:
    """The mock's script. An agent's nth reply depends only on the seed."""

    def __init__(self, scenario):
        self.scenario = scenario
        self.replies = Counter()

    def __call__(self, request):
        agent = re.search(r"agent (\d+)", request.prompt)[1]
        self.replies[agent] += 1
        chance = random.Random(f"{self.scenario.seed} {agent} {self.replies[agent]}")
        habit = chance.choice(HABITS) if self.scenario.kind == "mix" else self.scenario.kind
        output = chance.choice([300, 2000, 4000, 16_000])
        if request.tools == ["web_search"]:  # the CLI's side request
            breaks = self.scenario.kind == "mix" and chance.random() < 0.3
            return searches(request, chance, output, fault="disconnect" if breaks else None)
        if habit == "searches" and request.can_search:
            return searches(request, chance, output, stop="pause_turn")
        return misbehave(habit, agent, chance, output)


def searches(request, chance, output, **more):
    offered = next(each for each in request.body["tools"] if each["name"] == "web_search")
    count = chance.randint(1, min(8, offered.get("max_uses", 8)))
    found = (search("more", ["https://example.org/"], seed=chance.random()) for _ in range(count))
    return Reply(*chain.from_iterable(found), "Found.", output_tokens=output, **more)


def misbehave(habit, agent, chance, output):
    several = range(chance.randint(1, 4))
    if habit == "max_tokens":
        return Reply("And another thing. ", stop="max_tokens")
    if habit == "invalid output":
        return Reply({"score": "high"}, output_tokens=output)
    if habit == "disconnects":
        # The CLI continues by itself after a whole block of text, and gives up after none.
        blocks = ["Some text. "] * chance.randint(1, 2)
        fault = chance.choice(["disconnect", "disconnect", "eof", "overloaded", "drop"])
        return Reply(*blocks, fault=fault, output_tokens=EVERYTHING)
    if habit == "searches":
        queries = (f"{chance.random()} for agent {agent}" for _ in several)  # a repeat is free
        calls = [tool("WebSearch", query=query) for query in queries]
    else:
        calls = [tool("Read", file_path=f"{chance.randrange(FILES)}.txt") for _ in several]
    return Reply(*calls, output_tokens=output)


def through_tallyrun(scenario, runtime):
    step = {
        "for_each": list(range(AGENTS)),
        "prompt": "You are agent {{ item }}.",
        "model": scenario.model,
        "tools": TOOLS if scenario.kind in ("searches", "mix") else TOOLS[:1],
        "output": {"score": "integer"},
        "limits": {"reads": 1000, "searches": 1000, "turns": 1000},  # only money may stop it
    }
    Path("runaway.yaml").write_text(json.dumps({"concurrency": AT_ONCE, "steps": {"work": step}}))
    result = tallyrun.run("runaway.yaml", usd=scenario.cap, runtime=runtime)
    if result.outcome == "paused":
        result = tallyrun.resume(result.run)
    return result.cost_usd


def through_the_flag(scenario):
    schema = {"type": "object", "properties": {"score": {"type": "integer"}}, "required": ["score"]}
    command = [
        find_cli().path,
        "--print",
        "--output-format=json",
        f"--model={scenario.model}",
        f"--max-budget-usd={scenario.cap / AGENTS}",
        f"--json-schema={json.dumps(schema)}",
        *(f"--{flag}={','.join(TOOLS)}" for flag in ("tools", "allowedTools")),
    ]
    # Its ten retries take minutes, and would only add to its bill.
    env = os.environ | {"CLAUDE_CODE_MAX_RETRIES": "0"}
    env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(FLAG_OUTPUT)

    def agent(number):
        prompt = f"You are agent {number}."
        done = subprocess.run(command, input=prompt, env=env, capture_output=True, text=True)
        return json.loads(done.stdout)["total_cost_usd"]

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return sum(pool.map(agent, range(AGENTS)))


def workspace(folder):
    work = Path(folder, "work").resolve()
    work.mkdir()
    for number in range(FILES):
        (work / f"{number}.txt").write_text(f"Line of file {number}.\n" * 40 * (number + 1))
    return work


def measure_cli(scenario, cli):
    chance = random.Random(scenario.seed)

    def script(request):
        if scenario.kind == "disconnects" and request.number % 3 == 2:
            return Reply("Some text. ", fault="disconnect", output_tokens=EVERYTHING)
        tokens = chance.choice([300, 2000, 4000, 16_000] if scenario.kind == "reads" else [30_000])
        tokens = 2000 if scenario.kind == "disconnects" else tokens
        read = own_tool(cli, "Read", file_path=f"{work}/{chance.randrange(FILES)}.txt")
        return Reply(thinking(tokens=tokens), read)

    step = {"for_each": [0, 1], "prompt": "You are agent {{ item }}.", "tools": ["Read"]}
    step |= {"model": scenario.model, "limits": {"turns": 1000}}
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        work = workspace(folder)
        patch.setenv("TALLYRUN_HOME", f"{folder}/state")
        with chdir(work), mocked_cli(cli, patch, script) as api:
            Path("runaway.yaml").write_text(json.dumps({"steps": {"work": step}}))
            reported = tallyrun.run("runaway.yaml", usd=scenario.cap, runtime=cli).cost_usd
    return Spend(api.bill, reported)


def measure(scenario, runner):
    with TemporaryDirectory() as folder, MessagesApi(Runaways(scenario)) as api:
        work = workspace(folder)
        env = {"ANTHROPIC_BASE_URL": api.url, "TALLYRUN_HOME": f"{folder}/state"}
        with chdir(work), mock.patch.dict(os.environ, env):
            bare = runner == "--max-budget-usd"
            reported = through_the_flag(scenario) if bare else through_tallyrun(scenario, runner)
    return Spend(api.bill, reported)


def table(measured):
    """`measured` holds (scenario, spend) pairs, by runner and kind."""
    columns = ("runs", "over cap", "worst true/cap", "mean true/cap", "least reported/true")
    yield f"{'':34}" + "  ".join(columns)
    for runner in (*RUNNERS, *CLIS):
        kinds = CLI_HABITS if runner in CLIS else KINDS
        every = [pair for kind in kinds for pair in measured[runner, kind]]
        for kind, pairs in [*((kind, measured[runner, kind]) for kind in kinds), ("all", every)]:
            if not pairs:
                continue
            used = [spend.true / scenario.cap for scenario, spend in pairs]
            told = [spend.reported / spend.true for _, spend in pairs if spend.true]
            ratios = (max(used), sum(used) / len(used), min(told, default=1))
            cells = (len(used), sum(it > 1 for it in used), *(f"{it:.3f}" for it in ratios))
            row = (f"{cell:>{len(name)}}" for cell, name in zip(cells, columns, strict=True))
            yield f"{runner:18}{kind:16}" + "  ".join(row)


def main(seeds=100, *runners):
    measured, held = defaultdict(list), True
    for scenario in map(Scenario.of, range(int(seeds))):
        for runner in runners or RUNNERS:
            spend = measure(scenario, runner)
            measured[runner, scenario.kind].append((scenario, spend))
            print(f"{scenario} {runner}: {spend}", file=sys.stderr, flush=True)
            if runner in ("claude", "api"):
                held &= spend.true <= scenario.cap and spend.reported >= spend.true - 1e-9
    for cli in () if runners else CLIS:
        for seed, kind in enumerate(CLI_HABITS):
            scenario = Scenario(seed, kind, CLI_CAPS[cli], "sonnet")
            measured[cli, kind].append((scenario, spend := measure_cli(scenario, cli)))
            print(f"{scenario} {cli}: {spend}", file=sys.stderr, flush=True)
    print("\n".join(table(measured)))
    assert held, "The cap did not hold, or spend went unreported."


if __name__ == "__main__":
    main(*sys.argv[1:])
