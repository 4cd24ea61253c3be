"""Modelled dollars and tokens, against what people would otherwise do.

Both sides run on the real Claude Code CLI, against a mock that gives their agents the same work and
answers, and bills list prices with the prompt cache. The modules beside this one hold that work.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.billing import PRICES

from bench import dollars_feature as feature
from bench import dollars_lecture as lecture
from bench import dollars_night as night
from bench import dollars_no_code as no_code

AT_ONCE = 4  # runs; most of their time is the mock's delay
THINKING = 1000  # tokens for each agent call, in one of the variations


def start(pool, run, *more):
    """Begin a run all on Sonnet and a routed one. Gives a function that awaits their bills."""
    futures = [pool.submit(run, routed, *more) for routed in (False, True)]
    return lambda: [future.result() for future in futures]


def cheapest(*forms):
    return lambda: [
        min(bills, key=lambda bill: bill.usd) for bills in zip(*(it() for it in forms), strict=True)
    ]


def lecture_rows(pool):
    """By whether the rework is edits: a baseline's name, both sides' runs, and two targets."""
    retyped, in_variables = (
        start(pool, no_code.retyped),
        start(pool, no_code.workflow, False, False),
    )
    rows = {}
    for edits in (True, False):
        ours = start(pool, lecture.by_tallyrun, edits)
        files = start(pool, no_code.through_files, edits)
        workflow = cheapest(in_variables, start(pool, no_code.workflow, edits, True))
        rows[edits] = [
            ("exported project, re-typed", retyped, ours, 2.3, None),
            ("the same, through files", files, ours, 1.5, 2),
            ("saved Workflow script", workflow, ours, 1.2, 2),
        ]
    return rows


def times(theirs, ours, target=None):
    ratio = theirs / ours
    return f"{ratio:.2f}x" + (
        f" ({'meets' if ratio >= target else 'MISSES'} {target})" if target else ""
    )


def table(title, head, rows):
    print(f"{title}\n")
    for cells in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def dollars(name, theirs, ours, same_target, routing_target):
    theirs, ours = theirs(), ours()
    alike = (
        f"${them.usd:.3f} / ${us.usd:.3f} = {times(them.usd, us.usd, same_target)}"
        for them, us in zip(theirs, ours, strict=True)
    )
    return name, *alike, times(theirs[0].usd, ours[1].usd, routing_target)


def variations(calls, name, theirs, ours, *_):
    """All on Sonnet. What both sides pay alike pulls a ratio towards 1."""
    them, us = theirs()[0], ours()[0]
    thinking = calls * THINKING * PRICES["claude-sonnet-5-"][1] / 1e6
    unsearched = times(them.usd - them.search_usd, us.usd - us.search_usd)
    ceiling = times(them.usd, us.search_usd) if us.search_usd else ""
    return name, unsearched, times(them.usd + thinking, us.usd + thinking), ceiling


def tokens(name, run, target):
    them, us = run.result()
    sent = f"{them.sent:,} / {us.sent:,} = {times(them.sent, us.sent, target)}"
    return name, sent, f"${them.usd:.3f} / ${us.usd:.3f} = {times(them.usd, us.usd)}"


def main():
    print("Each pair is baseline / tallyrun. Dollars are modelled, not billed.\n")
    head = ["Baseline", "Both on Sonnet", "Both routed alike", "Only tallyrun routed"]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        nights = [pool.submit(night.both, searches) for searches in (2, 0)]
        rows = lecture_rows(pool)
        runs = map(partial(start, pool), (feature.by_prompt, feature.by_tallyrun))
        built = ("/feature with Explore and Plan", *runs, 1.45, 2)
        title = f"Lecture, with a rework that edits {lecture.SHARE:.0%} of the draft"
        table(title, head, [dollars(*row) for row in rows[True]])
        table("Lecture, with a whole rewrite", head, [dollars(*row) for row in rows[False]])
        table("Feature", head, [dollars(*built)])
        table(
            "Variations on the first table and on the feature, both on Sonnet",
            [
                "Baseline",
                "Searches left out",
                f"{THINKING:,} thinking tokens for each agent",
                "If tallyrun paid for nothing but the searches",
            ],
            [
                *(variations(lecture.CALLS, *row) for row in rows[True]),
                variations(feature.CALLS, *built),
            ],
        )
        table(
            "Night, against a script that pipes its prompts to the CLI, both routed alike",
            ["Explorers", "Tokens sent", "Dollars"],
            [tokens("search twice", nights[0], 2.5), tokens("do not search", nights[1], 4.7)],
        )
