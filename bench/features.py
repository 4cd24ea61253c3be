"""Each feature through each interface, at a usual size and at ten times that.

    scripts/isolated python -m bench.features [CASE...]

A time runs from asking until the caller knows the outcome. The command is a new process each time.
Python, the web server and the MCP server are running already.
"""

import asyncio
import json
import os
import subprocess
import sys
import time

from mcp import Client, StdioServerParameters
from support.pipelines import until, write
from support.serving import Server

import tallyrun
from bench.feature_cases import USUAL_SIZES, revisable
from bench.timing import scratch
from tallyrun.service.history import open_store
from tallyrun.store import queries

COMMENT = "Shorter, please."


async def command(revise):
    words = ["revise", revise, COMMENT] if revise else ["run", "case"]
    began = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        "tallyrun", *words, "--json", stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    output, _ = await process.communicate()
    return time.perf_counter() - began, json.loads(output)["run"]


async def python(revise):
    began = time.perf_counter()
    result = await (tallyrun.arevise(revise, COMMENT) if revise else tallyrun.arun("case"))
    return time.perf_counter() - began, result.run


async def web(revise):
    """Until the run's page, with its outcome, has arrived."""
    with Server() as server, open_store() as store:
        server.client.get("new/case").raise_for_status()
        began = time.perf_counter()
        path = f"runs/{revise}/revise" if revise else "new/case"
        sent = server.client.post(path, data={"comment": COMMENT})
        run = sent.headers["location"].rpartition("/")[2]
        until(lambda: time.sleep(0.02) or queries.find_run(store, run).outcome != "running", 600)
        server.client.get(f"runs/{run}").raise_for_status()
        return time.perf_counter() - began, run


async def mcp(revise):
    server = StdioServerParameters(command="tallyrun", args=["mcp"], env=dict(os.environ))
    asked = {"run": revise, "comment": COMMENT} if revise else {"pipeline": "case"}
    async with Client(server) as client:
        await client.call_tool("list_pipelines", {})
        began = time.perf_counter()
        answer = await client.call_tool("revise_run" if revise else "start_run", asked)
        while (found := answer.structured_content).get("outcome", "running") == "running":
            answer = await client.call_tool("get_run", {"run": found["run"], "wait": 50})
        return time.perf_counter() - began, found["run"]


def seconds(case, size):
    """Through each interface. The first run warms this process, and is the one that is revised."""
    with scratch(TALLYRUN_RUNTIME="script", TALLYRUN_SCRIPT="answers.yaml"):
        pipeline, script = case(size)
        write("pipelines/case.yaml", pipeline)
        write("answers.yaml", script)
        first = tallyrun.run("case")
        assert first.outcome == "complete" or case is revisable, first.notes
        for interface in (command, python, web, mcp):
            took, run = asyncio.run(interface(first.run if case is revisable else None))
            assert (result := tallyrun.show(run)).outcome == "complete", result.notes
            yield took


def main(*only):
    print("| Seconds, at the size and at ten times it | Size | Command | Python | Web | MCP |")
    print("|---|--:|--:|--:|--:|--:|")
    for case, size in USUAL_SIZES.items():
        if not only or case.__name__ in only:
            pairs = zip(list(seconds(case, size)), list(seconds(case, 10 * size)), strict=True)
            cells = " | ".join(f"{usual:.2f}; {large:.2f}" for usual, large in pairs)
            print(f"| {case.__name__} | {size:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
