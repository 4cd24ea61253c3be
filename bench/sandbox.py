"""What the sandbox adds to a command, in a small repository and in a large one."""

import asyncio
import statistics
import time
from pathlib import Path

from support.repos import repository

from bench.timing import scratch
from tallyrun import sandbox

REPEATS = 21
COMMAND = ("/bin/sh", "-c", ":")


async def _milliseconds(work):
    began = time.perf_counter()
    assert (await work).status == 0
    return 1000 * (time.perf_counter() - began)


async def _alone(policy, workspace):
    async with sandbox.opened(policy, workspace) as own:
        return await own.run(COMMAND)


async def _added(workspace, caches):
    """For a command in an open sandbox, and for one that opens its own."""
    policy = sandbox.Policy(caches=caches)
    plain, shared, own = [], [], []
    async with sandbox.opened(policy, workspace) as confined:
        for _ in range(REPEATS):
            plain.append(await _milliseconds(_alone(None, workspace)))
            shared.append(await _milliseconds(confined.run(COMMAND)))
            own.append(await _milliseconds(_alone(policy, workspace)))
    median = statistics.median
    return [
        f"{median(it) - median(plain):4.0f} ms (best {min(it) - min(plain):3.0f})"
        for it in (shared, own)
    ]


def main():
    for count in (100, 5_000, 50_000):
        with scratch():
            repository({f"src/{n // 200}/{n // 10}/f{n}.py": "" for n in range(count)}, "work")
            Path("work/.env").write_text("A=1")
            shared, own = asyncio.run(_added(Path("work").resolve(), Path("caches").resolve()))
        print(f"{count:6,} files: {shared} in an open sandbox, {own} with opening")
