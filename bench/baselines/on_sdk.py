"""The same four agents through the official SDK, which tallyrun uses too."""

import asyncio
import os

from claude_agent_sdk import ClaudeAgentOptions, query

OPTIONS = ClaudeAgentOptions(
    cli_path=os.environ["CLAUDE_BIN"],
    model="sonnet",
    tools=[],
    system_prompt="Answer.",
    extra_args={"safe-mode": None},
)


async def agent(n):
    messages = [it async for it in query(prompt=f"Task {n}", options=OPTIONS)]
    assert messages[-1].result == "OK"


async def main():
    await asyncio.gather(*map(agent, range(4)))


asyncio.run(main())
