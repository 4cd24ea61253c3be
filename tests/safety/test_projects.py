"""One project's marks and runs stay out of another's way."""

import asyncio

import pytest
from mcp import Client
from support.pipelines import run

from tallyrun.mcp_server.server import make_server

MARKING = """
    inputs: {shared: {default: false}}
    steps:
      mark: {call: mark_seen, with: {items: [1], topic: tickets, shared: "{{ shared }}"}}
      new: {call: unseen, with: {items: [1], topic: tickets}}
"""


def enter(monkeypatch, folder):
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)


def call(tool, **arguments):
    async def ask():
        async with Client(make_server()) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(ask())


@pytest.mark.parametrize(("shared", "elsewhere"), [(False, [1]), (True, [])])
def test_marks_hide_items_from_another_project_only_if_shared(
    project, monkeypatch, shared, elsewhere
):
    assert [run(MARKING, inputs={"shared": shared}).result for _ in range(2)] == [[1], []]
    enter(monkeypatch, project / "other")
    assert run(MARKING).result == elsewhere


def test_an_mcp_client_reads_only_the_runs_of_its_folder(project, monkeypatch):
    enter(monkeypatch, project / "app")
    run("steps: {a: {value: ours}}")
    enter(monkeypatch, project / "app-private")
    theirs = run("steps: {a: {value: theirs}}").run
    enter(monkeypatch, project / "app")
    assert call("get_result", run="last").structured_content["text"] == "ours"
    assert all(call(tool, run=theirs).is_error for tool in ("get_run", "get_result"))
