"""Start-up, and the engine's own cost for each step, on the script runtime."""

from bench.timing import chain, scratch, timed


def main():
    with scratch():
        commands = {it: ["tallyrun", it] for it in ("--help", "runs")}
        commands |= {f"a chain of {steps}": chain(steps) for steps in (1, 10, 1000)}
        costs = timed(*commands.values(), repeats=7)
    for label, cost in zip(commands, costs, strict=True):
        print(f"{label:18}{cost}")
    one = costs[2]
    for steps, cost in zip((10, 1000), costs[3:], strict=True):
        cpu, elapsed = ((cost[n] - one[n]) * 1000 / (steps - 1) for n in (0, 1))
        print(f"each further step of {steps}: {cpu:.2f} ms CPU, {elapsed:.2f} ms elapsed")
