"""Four agents at once with as little as will do: the CLI, no tools, no limits, no record."""

import asyncio
import os
from subprocess import PIPE

WORDS = ["-p", "--model", "sonnet", "--tools", "", "--system-prompt", "Answer.", "--safe-mode"]


async def agent(n):
    cli = await asyncio.create_subprocess_exec(
        os.environ["CLAUDE_BIN"], *WORDS, stdin=PIPE, stdout=PIPE
    )
    answer, _ = await cli.communicate(f"Task {n}".encode())
    assert (cli.returncode, answer.strip()) == (0, b"OK")


async def main():
    await asyncio.gather(*map(agent, range(4)))


asyncio.run(main())
