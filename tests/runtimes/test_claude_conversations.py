"""Going on with a stored conversation on the bundled CLI: same bytes, trimming, and cut replies."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from support.billing import prompt_tokens
from support.claude import Till
from support.long_agent import LongAgent
from support.messages_api import HttpError, Reply, thinking, tool

from tallyrun.definition.tool_names import TOOLS as ALL_TOOLS
from tallyrun.runtimes.protocol import Answer, ContextFull, Conversation, Pause, Transient

READ = Reply(thinking(), "Looking.", tool("Read", file_path="a"))
TOOLS = ("Read", "Write", "Edit")


class Stored(Conversation):
    def __init__(self):
        self.entries, self.said = [], []

    async def save(self, *entries, said="", complete=False):
        self.entries = [*self.entries, *json.loads(json.dumps(entries))]
        self.said += filter(None, [said])


@pytest.fixture
def stored():
    Path("a").write_text("some words\n" * 300)
    return Stored()


def assert_each_reads_the_last_from_the_cache(requests):
    assert not [it.error for it in requests if it.error and it.error.status == 400]
    answered = [it.usage for it in requests if it.usage]
    read = [it["cache_read_input_tokens"] for it in answered[1:]]
    assert read == [prompt_tokens(it) for it in answered[:-1]]


def test_a_retry_and_a_rework_go_on_with_the_same_bytes(agent, stored):
    parallel = Reply(thinking(redacted=True), tool("Read", file_path="no"), tool("Nothing"))
    write = Reply(thinking(), tool("Write", file_path="b", content="end  \n"))
    broken = Reply(thinking(), "Fir", "lost", fault="disconnect")
    first, second = Reply(thinking(), "st."), Reply(thinking(), "Second.")
    only_thinking = Reply(thinking(), "lost", fault="disconnect")
    before, after = [READ, parallel, write], [only_thinking, READ, broken, first, READ, second]
    agent.api.script = [*before, HttpError(500), *after]
    agent.guard.notices = {3: "A notice."}
    fields = {"tools": TOOLS, "conversation": stored, "system": "Be brief. " * 300}
    with pytest.raises(Transient):
        agent(**fields)
    assert agent(prompt="", **fields) == Answer("First.")
    assert agent(prompt="/again @a", **fields) == Answer("Second.")
    assert agent(prompt="", **fields) == Answer("Second.")
    requests = agent.api.requests
    assert len(requests) == 10
    assert_each_reads_the_last_from_the_cache(requests)
    assert requests[-1].mentions("A notice.") and "/again @a" in requests[-1].prompt
    assert stored.said == ["Looking.", "Looking.", "Fir\n\nst.", "Looking.", "Second."]
    files = [it for it in Path.home().rglob("*") if it.is_file() and Path.cwd() not in it.parents]
    assert not [it for it in files if b"some words" in it.read_bytes()]


def test_no_tool_makes_the_cli_add_text_that_the_next_process_lacks(agent, stored):
    agent.api.script = [READ, HttpError(500), READ, "Done."]
    fields = {"tools": ALL_TOOLS, "conversation": stored, "sandbox": None}
    with pytest.raises(Transient):
        agent(**fields)
    assert agent(prompt="", **fields) == Answer("Done.")
    assert_each_reads_the_last_from_the_cache(agent.api.requests)


def test_each_turn_is_stored_before_the_next_request(agent, stored):
    kinds = []

    def script(request):
        kinds.append([it["kind"] for it in stored.entries if it["kind"] in ("reply", "results")])
        return READ if request.turn < 2 else "Done."

    agent(script, tools=TOOLS, conversation=stored)
    assert kinds == [["reply", "results"] * turns for turns in range(3)]


def test_it_goes_on_another_day_from_a_reply_whose_tools_never_ran(agent, stored):
    def stop(*_):
        raise Pause("interrupted", "Stopped.")

    agent.api.script, agent.guard.refuse = [READ, READ, "Done."], stop
    with pytest.raises(Pause):
        agent(tools=TOOLS, conversation=stored)
    yesterday = str(date.today() - timedelta(days=1))
    stored.entries = [it | {"date": yesterday} if "date" in it else it for it in stored.entries]
    stored.altered, agent.guard.refuse, agent.meter.share = True, lambda *_: None, 0
    assert agent(prompt="", tools=TOOLS, conversation=stored) == Answer("Done.")
    assert len(agent.api.requests) == 3 and "some words" in agent.results[0]
    assert agent.api.requests[1].mentions(str(date.today()))
    assert_each_reads_the_last_from_the_cache(agent.api.requests[1:])


@pytest.mark.parametrize(
    ("cut", "tools"),
    [(Reply(thinking(tokens=5000), {"n": "a"}), ()), (Reply("Here:", {"n": "a " * 9000}), TOOLS)],
    ids=["in thinking", "in the object"],
)
def test_a_reply_that_cannot_be_continued_costs_one_request(agent, stored, cut, tools):
    fields = {"schema": {"type": "object"}, "tools": tools, "conversation": stored}
    assert agent([cut], **fields).cut_off
    agent.meter.limit = 16_000
    assert agent(prompt="", **fields).data
    first, second = agent.api.requests
    assert (first.prompt, first.turn) == (second.prompt, second.turn)


def reader(turns):
    long = LongAgent(turns=turns, tokens=5000 * turns)
    long.calls = [it if it["name"] in TOOLS else long.calls[0] for it in long.calls]
    long.prepare()
    return long


def test_a_conversation_that_outgrows_its_context_is_trimmed_and_goes_on(agent, stored):
    long, agent.api.context_window = reader(14), 30_000
    assert agent(long, tools=TOOLS, conversation=stored) == Answer(long.answer)
    assert long.files_in() == long.files and "removed to make room" in agent.results[0]
    refusals = {it.error.body["error"]["message"][:18] for it in agent.api.requests if it.error}
    assert refusals == {"prompt is too long"}
    assert agent.meter.metered == pytest.approx(agent.api.bill) == agent.meter.reported


def test_a_reply_that_fills_the_context_is_asked_for_again_with_room(agent, stored):
    full = Reply(thinking(), stop="model_context_window_exceeded")
    agent.meter = Till(share=0)
    assert agent([READ, full, "Done."], tools=TOOLS, conversation=stored) == Answer("Done.")
    assert "removed to make room" in agent.results[0]


def test_a_prompt_that_is_too_long_by_itself_fails_at_once(agent):
    agent.api.context_window = 100
    with pytest.raises(ContextFull):
        agent(prompt="word " * 1000)
    assert (len(agent.api.requests), agent.meter.reported) == (1, 0)


@pytest.mark.parametrize("share", [100, 0], ids=["ample", "near the cap"])
def test_tools_get_the_text_that_the_model_wrote(agent, stored, share):
    """The CLI strips the trailing spaces from an Edit's new text."""
    patch = "@@ -1,2 +1,2 @@\n \n-a\t\n+\\u00e9  \n"
    Path("b.py").write_text("return value\n")
    calls = [
        tool("Write", file_path="a.patch", content=patch),
        tool("Edit", file_path="b.py", old_string="return ", new_string="yield "),
        tool("Bash", command=r"printf %s '\\;' > c"),
    ]
    agent.meter.share = share
    agent.api.script = [Reply(thinking(), *calls), HttpError(500), "Done."]
    fields = {"tools": (*TOOLS, "Bash"), "conversation": stored, "sandbox": None}
    with pytest.raises(Transient):
        agent(**fields)
    assert agent(prompt="", **fields) == Answer("Done.")
    written = [Path(name).read_text() for name in ("a.patch", "b.py", "c")]
    assert written == [patch, "yield value\n", r"\\;"]
    before, after = (it.body["messages"] for it in agent.api.requests[1:])
    assert [it for it in before if it["role"] == "assistant"] == [
        it for it in after if it["role"] == "assistant"
    ]
