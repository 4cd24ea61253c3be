"""How much of its cap has a long agent spent when it pauses, and is the advised cap enough?

    scripts/isolated python -m bench.cap_use [RUNTIME]

One agent on Opus reads, writes and sends mail. Its conversation grows at the pace given, and the
prompt cache has expired by the time that it is resumed.
"""

import json
import os
import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from support.long_agent import LongAgent
from support.messages_api import MessagesApi

import tallyrun

# The cap, the agent's turns, and the tokens that a turn adds.
TRIALS = [
    (1, 48, 2800),
    (3, 48, 2800),
    (3, 100, 2800),
    (5, 140, 2800),
    (3, 120, 1500),
    (5, 160, 1500),
    (3, 150, 900),
]


def measure(runtime, cap, turns, pace):
    agent = LongAgent(turns=turns, tokens=turns * pace)
    with TemporaryDirectory() as folder, MessagesApi(agent) as api:
        work = Path(folder, "work")
        agent.prepare(work)
        step = agent.step(Path(folder, "outbox"), model="opus")
        env = {"ANTHROPIC_BASE_URL": api.url, "TALLYRUN_HOME": f"{folder}/state"}
        with chdir(work), mock.patch.dict(os.environ, env):
            Path("long.yaml").write_text(json.dumps({"steps": {"build": step}}))
            result = tallyrun.run("long.yaml", usd=cap, runtime=runtime)
            said = f"{result.outcome} at ${api.bill:.2f} ({api.bill / cap:.0%})"
            if result.reason != "budget":
                return said
            advised = float(re.search(r"--usd (\d+\.\d+)", result.notes[0])[1])
            api.clock.advance(3600)
            result = tallyrun.resume(usd=advised)
            return f"{said}; under the advised ${advised:g}, {result.outcome} at ${api.bill:.2f}"


def main(runtime="api"):
    for cap, turns, pace in TRIALS:
        print(f"${cap}, {turns} turns of {pace} tokens: {measure(runtime, cap, turns, pace)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
