"""The official client, talking to the real command over stdio."""

import asyncio
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.pipelines import run, write

import tallyrun
from tallyrun.mcp_server.server import PAGE, make_server
from tallyrun.service.history import open_store
from tallyrun.store import knowledge, queries

PIPELINE = """
description: Greets
inputs:
  who: {description: Whom to greet}
  budget: {default: 1.0}
  each: {default: 0.5}
  ask: {default: true}
limits: {usd: "{{ budget }}"}
steps:
  share: {value: "{{ each }}"}
  hello: {prompt: "Greet {{ who }}", limits: {usd: "{{ share }}"}}
  ok: {approve: "Send {{ hello }}?", when: ask}
"""


def call(tool, only=(), **arguments):
    async def ask():
        async with Client(make_server(only)) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(ask())


def test_a_client_starts_a_run_follows_it_and_cannot_approve_it():
    write("pipelines/greet.yaml", PIPELINE)
    script = write("answers.yaml", {"hello": {"$answer": "Hello, Ada.", "$usd": 0.25}})
    env = {**os.environ, "TALLYRUN_RUNTIME": "script", "TALLYRUN_SCRIPT": str(script)}
    server = StdioServerParameters(command="tallyrun", args=["mcp", "greet"], env=env)

    async def session():
        async with Client(server) as client:

            async def use(tool, **arguments):
                answer = await client.call_tool(tool, arguments)
                assert not answer.is_error, answer.content
                return answer.structured_content

            assert {it.name for it in (await client.list_tools()).tools} == {
                *("list_pipelines", "start_run", "get_run", "get_result", "search_knowledge"),
                "revise_run",
            }
            [listed] = (await use("list_pipelines"))["pipelines"]
            assert (listed["name"], listed["cap_usd"]) == ("greet", 1)
            assert [it["name"] for it in listed["inputs"] if it["required"]] == ["who"]
            id = (await use("start_run", pipeline="greet", inputs={"who": "Ada"}, usd=0.75))["run"]
            return await use("get_run", run=id, wait=50), await use(
                "get_result", run=id, step="hello"
            )

    status, result = asyncio.run(session())
    assert (status["outcome"], status["reason"]) == ("paused", "approval")
    assert (status["cost_usd"], status["cap_usd"], result["text"]) == (0.25, 0.75, "Hello, Ada.")
    assert tallyrun.approve(status["run"]).outcome == "complete"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"usd": 1.5}, "only the user can raise"),
        ({"usd": -1}, "greater than or equal"),
        ({"inputs": {"who": "x", "budget": 50}}, "only the user can raise"),
        ({"inputs": {"who": "x", "each": 0.9}}, "raise the cap of hello"),
        ({"inputs": {"who": "x", "ask": "no"}}, "skip the approval"),
        ({"inputs": {}}, "'who' (Whom to greet) is missing"),
        ({"pipeline": "pipelines/greet.yaml"}, "no pipeline"),
        ({"pipeline": "loose"}, "no pipeline"),
        ({"pipeline": "required", "inputs": {"budget": 6}}, "is $5, and only the user"),
        (
            {"pipeline": "feature", "inputs": {"request": "x", "test": "true"}},
            "give the input 'test'",
        ),
        (
            {"pipeline": "feature", "inputs": {"request": "x", "setup": ""}},
            "give the input 'setup'",
        ),
        ({"only": ["required"]}, "no pipeline"),
    ],
)
def test_what_a_client_may_not_start(arguments, cause):
    write("pipelines/greet.yaml", PIPELINE)
    write("loose/pipeline.yaml", PIPELINE)
    required = {"inputs": {"budget": {"type": "number"}}, "limits": {"usd": "{{ budget }}"}}
    write("pipelines/required.yaml", {**required, "steps": {"a": {"value": 1}}})
    answer = call("start_run", **{"pipeline": "greet", "inputs": {"who": "x"}, **arguments})
    assert answer.is_error
    assert cause in answer.content[0].text
    with open_store() as store:
        assert queries.recent_runs(store, 1) == []


def test_a_long_result_comes_in_pages():
    text = "한" * (PAGE + 5)
    id = run({"steps": {"a": {"value": text}}}).run
    first = call("get_result", run=id).structured_content
    second = call("get_result", run=id, offset=first["next_offset"]).structured_content
    assert (first["text"] + second["text"], second["next_offset"]) == (text, None)
    assert len(first["text"]) == PAGE


def test_text_that_is_not_unicode_is_still_sent():
    id = run("{inputs: {x: }, steps: {a: {value: '{{ x }}'}}}", inputs={"x": "a\udc80"}).run
    assert call("get_result", run=id).structured_content["text"] == "a?"


def test_knowledge_is_searched_and_cut_to_size():
    text = "Tides turn. " * 5000
    with open_store() as store:
        knowledge.add(store, [knowledge.Finding(text, "sea", ["https://a.test"], "d", "d")], "x")
    [found] = call("search_knowledge", query="tide").structured_content["findings"]
    assert (found["topic"], found["sources"], len(found["text"])) == (
        "sea",
        ["https://a.test"],
        1000,
    )


def test_a_broken_pipeline_is_listed_with_its_problem():
    write("pipelines/broken.yaml", "steps: {a: {promt: x}}")
    listed = {it["name"]: it for it in call("list_pipelines").structured_content["pipelines"]}
    assert "prompt" in listed["broken"]["problem"]
    assert listed["lecture"]["inputs"][0]["name"] == "request"


REVISABLE = """
inputs:
  shell: {default: "", user_only: true}
  ask: {default: false}
limits: {usd: 1}
revise: draft
steps:
  plan: {prompt: Plan., review: {approve: "{{ ask }}"}}
  draft: {prompt: "{{ plan }}", context: "{{ run.comments }}"}
"""


def revisable(inputs=None, **options):
    script = write("answers.yaml", {"plan": "A plan.", "draft": ["one", "two"]})
    return tallyrun.run(write("pipelines/text.yaml", REVISABLE), inputs, script=script, **options)


def test_a_client_revises_under_the_usual_cap_and_its_comment_opens_no_file():
    secret = write(Path.home() / "private.txt", "not for agents")
    answer = call("revise_run", run=revisable(usd=50).run, comment=str(secret)).structured_content
    assert answer["cap_usd"] == 1
    status = call("get_run", run=answer["run"], wait=50).structured_content
    assert (status["outcome"], status["cap_usd"]) == ("failed", 1)
    assert "outside the workspace" in status["notes"][0]


def test_a_revision_cannot_take_more_than_a_client_may_start():
    def refusal(run, only=(), **more):
        answer = call("revise_run", only, run=run, comment="Change it.", **more)
        assert answer.is_error
        return answer.content[0].text

    plain = revisable(usd=0.5).run
    assert "only the user can raise" in refusal(plain, usd=0.75)
    assert "on offer" in refusal(plain, ["lecture"])
    assert "its input 'shell'" in refusal(revisable({"shell": "make"}).run)
    approved = tallyrun.approve(revisable({"ask": True}).run).run
    assert "would not be asked again" in refusal(approved)
