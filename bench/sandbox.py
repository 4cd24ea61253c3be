"""What the sandbox adds to a command, in a small repository and in a large one."""

import asyncio
import operator
import resource
import statistics
import time
from pathlib import Path

from support.repos import repository

from bench.timing import Cost, scratch
from tallyrun import sandbox

REPEATS = 21
COMMAND = ("/bin/sh", "-c", ":")


def _clocks():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(it.ru_utime + it.ru_stime for it in used), time.perf_counter()


async def _cost(work):
    began = _clocks()
    assert (await work).status == 0
    return Cost(*map(operator.sub, _clocks(), began))


async def _alone(policy, workspace):
    async with sandbox.opened(policy, workspace) as own:
        return await own.run(COMMAND)


async def _added(workspace, caches):
    """The medians for a command in an open sandbox, and for one that opens its own."""
    policy = sandbox.Policy(caches=caches)
    async with sandbox.opened(policy, workspace) as confined:
        ways = (
            lambda: _alone(None, workspace),
            lambda: confined.run(COMMAND),
            lambda: _alone(policy, workspace),
        )
        rounds = [[await _cost(way()) for way in ways] for _ in range(REPEATS)]
    plain, *others = (
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    )
    return [
        f"{1000 * (it.elapsed - plain.elapsed):4.0f} ms ({1000 * (it.cpu - plain.cpu):3.0f} ms CPU)"
        for it in others
    ]


def main():
    for count in (100, 5_000, 50_000):
        with scratch():
            repository({f"src/{n // 200}/{n // 10}/f{n}.py": "" for n in range(count)}, "work")
            Path("work/.env").write_text("A=1")
            shared, own = asyncio.run(_added(Path("work").resolve(), Path("caches").resolve()))
        print(f"{count:6,} files: {shared} in an open sandbox, {own} with opening")
