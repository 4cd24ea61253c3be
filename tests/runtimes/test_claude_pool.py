"""CLIs that are started before their call is due."""

import asyncio
import os
import signal
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from support.claude import clis, wait_for, working_here
from support.messages_api import Reply, tool

from tallyrun.runtimes.claude import pool, process
from tallyrun.runtimes.claude.launch import Command
from tallyrun.runtimes.protocol import Answer


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(process, "SPARE_AFTER", 0)


async def until(condition):
    await asyncio.to_thread(wait_for, condition)


async def leave_a_spare(agent, **fields):
    await agent.start(["First."], **fields)
    await until(lambda: len(clis()) == 1)
    [spare] = clis()
    return spare


def sent(request):
    return {name: value for name, value in request.body.items() if name != "metadata"}


def test_a_spare_costs_nothing_and_then_sends_what_a_new_cli_would(agent, monkeypatch):
    Path("a").write_text("In the file.")
    second = {"system": "Be thorough.", "prompt": "Read @a", "tools": ("Read",)}

    async def chain():
        spare = await leave_a_spare(agent, tools=("Glob",))
        await asyncio.sleep(0.5)
        assert len(agent.api.requests) == 1
        monkeypatch.setattr(process, "SPARE_AFTER", 60)
        running = []

        def model(request):
            running.append(clis())
            return "Second." if request.turn else Reply(tool("Read", file_path="a"))

        assert await agent.start(model, **second) == Answer("Second.")
        assert running == [{spare}, {spare}]
        assert "In the file." in agent.results[0]
        await agent.start(**second)
        await agent.runtime.close()

    asyncio.run(chain())
    assert sent(agent.api.requests[1]) == sent(agent.api.requests[3])
    assert agent.meter.reported == pytest.approx(agent.api.bill)
    assert working_here() == []


def test_a_call_with_another_model_limit_folder_or_day_gets_no_spare(agent, monkeypatch):
    taken = []
    take = pool.Pool.take

    def record(self, command, history):
        taken.append(command)
        return take(self, command, history)

    monkeypatch.setattr(pool.Pool, "take", record)
    monkeypatch.setattr(process, "SPARE_AFTER", 60)
    Path("inner").mkdir()
    agent()
    agent(model="haiku")
    agent(effort="low")
    agent(tools=("Read",))
    agent(workspace=Path("inner").absolute())
    agent.meter.limit = 1000
    agent()
    assert len(set(taken)) == 6
    assert taken[0] != replace(taken[0], day=date(2020, 1, 1))


def test_a_spare_that_died_is_not_used(agent):
    async def chain():
        os.kill(await leave_a_spare(agent), signal.SIGKILL)
        await until(lambda: not working_here())
        assert await agent.start(["Second."]) == Answer("Second.")
        await agent.runtime.close()

    asyncio.run(chain())


def test_a_spare_works_in_a_folder_that_was_made_again(agent):
    folder = Path("inner").absolute()
    folder.mkdir()

    async def chain():
        await leave_a_spare(agent, workspace=folder)
        folder.rmdir()
        folder.mkdir()
        assert await agent.start(["Second."], workspace=folder) == Answer("Second.")
        await agent.runtime.close()

    asyncio.run(chain())


def test_spares_are_few_and_do_not_stay(monkeypatch):
    def waiting(n):
        return Command(("/bin/sh", "-c", "read _", str(n)), Path.cwd(), frozenset(), "{}")

    def numbers():
        return sorted(it[3] for it in working_here() if it[:3] == ["/bin/sh", "-c", "read _"])

    async def prepare():
        spares = pool.Pool()
        for n in (0, 1, 2, 3, 3, 4):
            spares.prepare(waiting(n))
        await until(lambda: numbers() == ["2", "3", "4"])
        monkeypatch.setattr(pool, "LIFETIME", 0)
        spares.prepare(waiting(5))
        await until(lambda: numbers() == ["3", "4"])
        await spares.close()

    asyncio.run(prepare())
    assert working_here() == []
