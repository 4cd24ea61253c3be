"""Four agents at once, beside Microsoft's Conductor on the same kind of runtime and the same mock.

Conductor is not on the package index, where `conductor-cli` is another project. Install it from
microsoft/conductor with its extra `claude-agent-sdk`, in the environment .cache/conductor, or name
its command:

    scripts/isolated python -m bench.conductor [PATH]
"""

import os
import subprocess
import sys
from pathlib import Path

from support.messages_api import MessagesApi
from support.pipelines import write

from bench.timing import scratch, timed
from tallyrun.runtimes.prices import CLAUDE_MODELS

INSTALLED = Path(__file__).parents[1] / ".cache/conductor/bin/conductor"
PROVIDERS = {"claude": "claude-agent-sdk", "api": "claude"}  # its name for each of our runtimes
AGENTS = 4
REPEATS = 7


def their_workflow(provider):
    agents = [{"name": f"a{n}", "prompt": f"Task {n}", "tools": []} for n in range(AGENTS)]
    runtime = {"provider": provider, "default_model": CLAUDE_MODELS["sonnet"]}
    group = {"name": "each", "agents": [it["name"] for it in agents], "routes": [{"to": "$end"}]}
    about = {"name": "four", "entry_point": "each", "runtime": runtime}
    return write("theirs.yaml", {"workflow": about, "parallel": [group], "agents": agents})


def compare(conductor, runtime):
    with MessagesApi() as api, scratch(ANTHROPIC_BASE_URL=api.url, CONDUCTOR_NO_UPDATE_CHECK="1"):
        os.environ["TMPDIR"] = str(Path.cwd())  # where it leaves its logs
        step = {"for_each": f"range({AGENTS})", "prompt": "Task {{ item }}", "model": "sonnet"}
        ours, theirs = timed(
            [
                "tallyrun",
                "run",
                write("ours.yaml", {"steps": {"each": step}}),
                "--runtime",
                runtime,
            ],
            [conductor, "run", their_workflow(PROVIDERS[runtime])],
            repeats=REPEATS,
        )
    assert len(api.requests) == 2 * AGENTS * (REPEATS + 1)
    print(
        f"| `{runtime}` | `{PROVIDERS[runtime]}` | "
        f"{theirs.elapsed:.2f} s / {ours.elapsed:.2f} s = {theirs.elapsed / ours.elapsed:.1f}x | "
        f"{theirs.cpu:.2f} s / {ours.cpu:.2f} s = {theirs.cpu / ours.cpu:.1f}x |"
    )


def main(conductor=INSTALLED):
    conductor = Path(conductor).absolute()
    if not conductor.exists():
        print(f"Not measured: there is no {conductor}. See bench/conductor.py.")
        return
    print(subprocess.check_output([conductor, "--version"], text=True))
    print("| Our runtime | Its provider | Elapsed, Conductor / tallyrun | CPU |\n|---|---|--:|--:|")
    for runtime in PROVIDERS:
        compare(conductor, runtime)


if __name__ == "__main__":
    main(*sys.argv[1:])
