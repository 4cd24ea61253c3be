"""Siblings pay once for the text that they share."""

import pytest
from support.billing import marks
from support.messages_api import HttpError, MessagesApi, Reply, tool
from support.pipelines import write

import tallyrun

MANUAL = "The harbour's manual says much.\n" * 1000  # 8,000 tokens
SLOW = Reply("Done.", delay=0.3)  # what it caches serves only after this


def fan_out(monkeypatch, runtime="api", replies=(SLOW,), items=("a", "b", "c"), **step):
    write("manual.md", MANUAL)
    step = {"for_each": items, "model": "sonnet", "prompt": "Item {{ item }}"} | step
    with MessagesApi(replies) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run(write("flow.yaml", {"steps": {"each": step}}), runtime=runtime)
    assert result.cost_usd == pytest.approx(api.bill)
    return result, api.requests


def cached(requests, how):
    return [it.usage[f"cache_{how}_input_tokens"] // 8000 for it in requests if it.usage]


@pytest.mark.parametrize("runtime", ["api", "claude"])
@pytest.mark.parametrize(
    "step",
    [{"prompt": MANUAL + "Item {{ item }}"}, {"context": ["manual.md"]}],
    ids=["prompt", "context"],
)
def test_the_first_writes_what_is_shared_and_the_others_read_it(monkeypatch, runtime, step):
    result, requests = fan_out(monkeypatch, runtime, items=["ab", "cd"], **step)
    assert result.outcome == "complete"
    assert (cached(requests, "creation"), cached(requests, "read")) == ([1, 0], [0, 1])
    assert all(it.mentions(MANUAL) for it in requests)
    assert sorted(it.prompt.split("Item ")[1][:2] for it in requests) == ["ab", "cd"]


def test_agents_with_tools_share_their_system_prompt(monkeypatch):
    _, requests = fan_out(monkeypatch, context=["manual.md"], tools=["Read"])
    assert cached(requests, "read") == [0, 1, 1]


def test_items_that_wait_for_a_slot_read_it_too(monkeypatch):
    monkeypatch.setenv("TALLYRUN_CONCURRENCY", "1")
    _, requests = fan_out(monkeypatch, replies=["Done."], prompt=MANUAL + "{{ item }}")
    assert cached(requests, "read") == [0, 1, 1]


def test_the_same_prompt_twice_leaves_no_blank_block(monkeypatch):
    _, requests = fan_out(monkeypatch, prompt=MANUAL + "Go.\n\n")
    assert cached(requests, "read") == [0, 1, 1]
    assert [it["text"] for it in requests[0].body["messages"][0]["content"]] == [MANUAL, "Go.\n\n"]


@pytest.mark.parametrize(
    "step",
    [
        {"prompt": "Item {{ item }}\n" + MANUAL},
        {"prompt": MANUAL + "{{ item }}", "items": ["alone"]},
        {"prompt": MANUAL + "{{ item }}", "model": "haiku"},
    ],
    ids=["nothing in common", "no sibling", "too little to save"],
)
def test_nothing_is_written_where_it_would_not_pay(monkeypatch, step):
    _, requests = fan_out(monkeypatch, replies=["Done."], **step)
    assert requests and not any(it.mentions("cache_control") for it in requests)


def test_the_others_go_on_when_the_first_fails(monkeypatch):
    replies = [HttpError(400), "Done."]
    result, _ = fan_out(monkeypatch, replies=replies, prompt=MANUAL + "{{ item }}", quorum=2)
    assert (result.outcome, result.result) == ("degraded", ["Done.", "Done."])


@pytest.mark.parametrize(("tools", "told"), [([], False), (["Read"], True)])
def test_only_an_agent_that_works_in_the_folder_is_told_of_it(monkeypatch, project, tools, told):
    _, [request] = fan_out(monkeypatch, "claude", ["Done."], ["alone"], tools=tools)
    assert request.mentions(str(project)) == told
    assert request.mentions("Today's date")


def looks_then_answers(request):
    return Reply("Done." if request.turn else tool("Read", file_path="manual.md"), delay=0.3)


@pytest.mark.parametrize("runtime", ["api", "claude"])
def test_agents_with_tools_share_the_start_of_their_prompt(monkeypatch, runtime):
    step = {"prompt": MANUAL + "Item {{ item }}", "tools": ["Read"], "items": ["a", "b"]}
    result, requests = fan_out(monkeypatch, runtime, looks_then_answers, **step)
    assert result.outcome == "complete"
    assert cached([it for it in requests if it.turn == 0], "read") == [0, 1]
    assert cached([it for it in requests if it.turn == 1], "read") == [1, 1]


@pytest.mark.parametrize("tools", [[], ["Read"]])
def test_each_opening_is_shared_by_those_that_have_it(monkeypatch, tools):
    step = {"prompt": "{{ item[0] }}" + MANUAL + "{{ item }}", "context": ["short.md"]}
    write("short.md", "A rule of the harbour.\n" * 200)
    _, requests = fan_out(monkeypatch, items=["a1", "b1", "a2", "b2"], tools=tools, **step)
    assert sorted(cached(requests, "read")) == [0, 0, 1, 1]


def test_a_cli_that_leaves_no_cache_mark_for_us_costs_no_step(monkeypatch):
    def only_three_marks(request):
        if marks(request.body) > 3:
            return HttpError(400, "A maximum of 3 blocks with cache_control may be provided.")
        return "Done."

    step = {"prompt": MANUAL + "Item {{ item }}", "tools": ["Read"], "items": ["a", "b"]}
    result, requests = fan_out(monkeypatch, "claude", only_three_marks, **step)
    assert (result.outcome, result.assumed_usd) == ("complete", 0)
    assert any(it.usage is None for it in requests)
