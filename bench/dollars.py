"""Modelled dollars and tokens, against what people would otherwise do.

Both sides run against a mock that gives their agents the same work and answers, and bills list
prices with the prompt cache. They use the real Claude Code CLI, unless a name says `api`. The
modules beside this one hold that work.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from bench import dollars_feature as feature
from bench import dollars_lecture as lecture
from bench import dollars_night as night
from bench import dollars_no_code as no_code
from bench.dollars_stage import Levers

AT_ONCE = 2  # runs; much of their time is the mock's delay
ROUTING = {"on Sonnet": False, "routed": True}
LEVERS = {
    "on api": Levers("api"),
    "on api with Brave": Levers("api", "brave"),
    "on api with Brave and batches at 98% cache hits": Levers("api", "brave", 0.98),
    "on api with Brave and batches at 30% cache hits": Levers("api", "brave", 0.3),
    "on api with batches alone": Levers("api", None, 0.98),
}


def nights():
    ours, firsts = night.by_tallyrun()
    yield "tallyrun, routed", ours
    yield "a script, routed", night.by_script(firsts)
    for name, levers in LEVERS.items():
        yield f"tallyrun {name}, routed", night.by_tallyrun(levers)[0]


def side_by_side(sides):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for name, run in sides.items():
            names = (f"{name}, {it}" for it in ROUTING)
            yield from zip(names, pool.map(run, ROUTING.values()), strict=True)


def lectures():
    yield from side_by_side(
        {
            "tallyrun": lecture.by_tallyrun,
            "a Workflow, draft in a file": lambda routed: no_code.workflow(routed, in_file=True),
            "a Workflow, draft in a variable": lambda routed: no_code.workflow(
                routed, in_file=False
            ),
            "the exported project, through files": no_code.through_files,
            "the exported project, re-typed": no_code.retyped,
        }
    )
    for name, levers in LEVERS.items():
        yield f"tallyrun {name}, routed", lecture.by_tallyrun(True, levers)


def features():
    return side_by_side({"tallyrun": feature.by_tallyrun, "a /feature prompt": feature.by_prompt})


WORK = {"lecture": lectures, "feature": features, "night": nights}


def main(*chosen):
    print("Dollars are modelled, not billed. Each ratio is to tallyrun, routed alike.\n")
    for work in chosen or WORK:
        ours = {}
        for name, bill in WORK[work]():
            first = ours.setdefault(name.rpartition(", ")[2], bill)
            print(
                f"{work} by {name}: ${bill.usd:.4f} ({bill.usd / first.usd:.2f}x); searches "
                f"${bill.search_usd:.4f}; {bill.sent:,} tokens sent; {bill.batches} batches",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
