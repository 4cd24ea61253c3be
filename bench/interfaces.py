"""Each command, Python function and MCP tool, on a store of 1,000 runs and one of 10,000."""

import asyncio
import os
import statistics
import time
from functools import partial
from itertools import count

from mcp import Client, StdioServerParameters
from support.pipelines import run, write

import tallyrun
from bench.pages import add_findings, add_runs
from bench.timing import once, scratch

REPEATS = 5
COMMANDS = (
    "--help",
    "runs",
    "show",
    "cost",
    "cost --days 90",
    "run flow.yaml",
    "resume",
    "cancel",
    "script",
    "check flow.yaml",
    "check lecture",
    "pipelines",
    "agents",
    "swarms",
    "schema",
    "new mine{n}",
    "install",
    "export lecture out{n}",
    "knowledge search batteries",
    "knowledge export notes{n}",
    "knowledge forget {n}",
    "steer open-models --clear",
    "schedule list",
    "schedule next night",
    "tick",
    "prune --older-than 60 --dry-run",
)


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def commands():
    numbers = count()
    for line in COMMANDS:
        lines = (line.format(n=next(numbers)).split() for _ in range(REPEATS))
        yield line.replace("{n}", ""), [once(["tallyrun", *it]).elapsed for it in lines]
    yield "approve", [paused() and once(["tallyrun", "approve"]).elapsed for _ in range(REPEATS)]


def paused():
    return tallyrun.run(write("gate.yaml", "steps: {ok: {approve: May I}}"))


def functions():
    """In a process that has loaded tallyrun already."""
    for name, given in (("run", "flow.yaml"), ("show", "last"), ("resume", "last")):
        work = partial(getattr(tallyrun, name), given)
        yield f"tallyrun.{name}()", [seconds(work) for _ in range(REPEATS)]
    yield "tallyrun.approve()", [paused() and seconds(tallyrun.approve) for _ in range(REPEATS)]


async def tools():
    asked = {
        "list_pipelines": {},
        "get_run": {"run": "last"},
        "get_result": {"run": "last"},
        "search_knowledge": {"query": "batteries"},
        "start_run": {"pipeline": "small"},
    }
    server = StdioServerParameters(command="tallyrun", args=["mcp"], env=dict(os.environ))
    found = {f"MCP {name}": [] for name in asked}
    async with Client(server) as client:
        for name, arguments in asked.items():
            for _ in range(REPEATS):
                began = time.perf_counter()
                answer = await client.call_tool(name, arguments)
                found[f"MCP {name}"].append(time.perf_counter() - began)
                assert not answer.is_error, answer.content
                await client.call_tool("get_run", {"run": "last", "wait": 10})
    return found.items()


def medians(runs):
    with scratch(TALLYRUN_RUNTIME="script", TALLYRUN_SCRIPT="answers.yaml"):
        pipeline = "steps: {a: {prompt: x}}"
        add_runs(run(pipeline, {"a": "ok"}).run, runs)
        add_findings(runs)
        write("pipelines/small.yaml", pipeline)
        times = [*functions(), *asyncio.run(tools()), *commands()]
    return {name: statistics.median(each) for name, each in times}


def main():
    usual, large = medians(1000), medians(10_000)
    print(f"{'median seconds':36}{'1,000':>8}{'10,000':>8}")
    for name in usual:
        print(f"{name:36}{usual[name]:8.3f}{large[name]:8.3f}")
