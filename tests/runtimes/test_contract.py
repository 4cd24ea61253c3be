"""What the engine relies on from every runtime.

Each case runs wherever it can: on all runtimes, on those whose answers can be set, or on those
whose requests a mock can see. `--runtime NAME` runs them on a plug-in: see docs/extending.md.
"""

import asyncio
from pathlib import Path

import jsonschema
import psutil
import pytest
from support.agent_clis import CLIS, mocked_cli
from support.harnesses import Harness, OnCli, Scripted, mocked
from support.local_model import local_settings  # noqa: F401
from support.messages_api import HttpError, Reply, tool

from tallyrun.errors import UsageError
from tallyrun.runtimes.protocol import CallFailed, Pause, Transient
from tallyrun.settings import Settings

MOCKED = ["claude", "anthropic", "openai", "compatible"]
on_mocked = pytest.mark.runs_on(*MOCKED)
on_scriptable = pytest.mark.runs_on(*MOCKED, "script")
on_all = pytest.mark.runs_on(*MOCKED, "script", "local")
on_clis = pytest.mark.on_clis  # the other cases need tallyrun's own tools, or exact spend

SCHEMA = {
    "type": "object",
    "properties": {"score": {"enum": [1, 2, 3], "type": "integer"}, "good": {"type": "boolean"}},
    "required": ["score", "good"],
}
OBJECT = {"score": 2, "good": True}
AWKWARD = "\"a\" 'b' $(touch made) `touch made` {{ 7 * 7 }} {% raw %} \\n %s\r\n\t강의 계획 🙂."


def pytest_generate_tests(metafunc):
    kinds = metafunc.definition.get_closest_marker("runs_on").args
    if metafunc.definition.get_closest_marker("on_clis") and metafunc.config.option.agent_clis:
        kinds = (*kinds, *CLIS)
    if metafunc.config.getoption("--runtime"):
        mock = metafunc.config.getoption("--runtime-mock")
        needs_mock = pytest.mark.skip(reason="This case needs --runtime-mock.")
        kinds = [pytest.param(mock, marks=() if mock or "local" in kinds else needs_mock)]
    metafunc.parametrize("harness", kinds, indirect=True)


@pytest.fixture
def harness(request, monkeypatch, tmp_path_factory):
    runtime = request.config.getoption("--runtime")
    if request.param is None:
        yield Harness(Settings(runtime=runtime))
    elif request.param == "local":
        yield Harness(request.getfixturevalue("local_settings"))
    elif request.param in CLIS:
        with mocked_cli(request.param, monkeypatch) as api:
            yield OnCli(request.param, api)
    elif request.param == "script":
        yield Scripted(tmp_path_factory.mktemp("script") / "answers.yaml")
    else:
        with mocked(request.param, monkeypatch, runtime) as harness:
            yield harness


def note(name, text):
    Path(name).write_text(text)
    return str(Path.cwd() / name)


def children():
    return {p.pid for p in psutil.Process().children(recursive=True) if p.status() != "zombie"}


@on_clis
@on_all
def test_it_describes_itself_without_starting_anything(harness):
    async def describe():
        async with harness.runtime() as runtime:
            before = children()
            assert all(runtime.model(tier).id for tier in ("haiku", "sonnet"))
            assert isinstance(runtime.can_search(), bool)
            runtime.check_tools(("Read", "Grep", "Glob", "Edit", "Write"))
            runtime.check_tools(() if runtime.capabilities.own_tools else ("WebFetch",))
            assert children() == before
            payer = await runtime.payer()
            assert payer and "dummy" not in payer

    asyncio.run(describe())


@on_clis
@on_all
def test_a_call_is_held_for_then_charged_and_leaves_nothing(harness):
    before = children()
    harness.will_answer("Hello.")
    assert harness.call().text.strip()
    events = harness.meter.events
    assert events[0] == "hold" and "charge" in events and events[-1] == "release"
    assert harness.guard.turns == 1 and not harness.meter.assumed
    assert children() <= before


@on_clis
@on_all
def test_a_schema_gives_an_object(harness):
    harness.will_answer(OBJECT)
    jsonschema.validate(harness.call("Score this poem: roses.", schema=SCHEMA).data, SCHEMA)


@on_clis
@on_all
def test_a_pause_from_the_meter_passes_through(harness):
    harness.meter.pause_after = 0
    with pytest.raises(Pause) as pause:
        harness.call()
    assert (pause.value.reason, str(pause.value)) == ("budget", "The cap is reached.")
    assert not harness.meter.charges


@on_clis
@on_scriptable
@pytest.mark.parametrize("text", [AWKWARD, ""], ids=["awkward", "empty"])
def test_text_comes_back_as_it_was_said(harness, text):
    harness.will_answer(text)
    answer = harness.call()
    assert (answer.text, answer.data, answer.cut_off) == (text, None, False)


@on_clis
@on_scriptable
def test_an_answer_that_was_cut_off_says_so(harness):
    harness.will_answer("It stops in the", cut_off=True)
    answer = harness.call()
    assert answer.cut_off and answer.text.startswith("It stops in the")


@on_clis
@on_scriptable
def test_prose_where_an_object_was_asked_for_is_left_to_the_engine(harness):
    harness.will_answer("I would rather not.")
    answer = harness.call(schema=SCHEMA)
    assert answer.data is None and "I would rather not." in answer.text


@on_scriptable
def test_an_allowed_tool_is_asked_for_run_and_recorded(harness):
    arguments = {"file_path": note("a.txt", "the secret word")}
    harness.will_answer(OBJECT, after=[("Read", arguments)])
    assert harness.call(tools=("Read",), schema=SCHEMA).data == OBJECT
    assert harness.guard.asked == [("Read", arguments)]
    [use] = harness.guard.uses
    assert (use.name, use.arguments, use.outcome) == ("Read", arguments, "ok")
    assert "the secret word" in use.result


@on_scriptable
def test_files_can_be_written_and_edited(harness):
    path = str(Path.cwd() / "a.txt")
    write = ("Write", {"file_path": path, "content": "one two\n"})
    edit = ("Edit", {"file_path": path, "old_string": "two", "new_string": "둘"})
    harness.will_answer("Done.", after=[write, edit])
    harness.call(tools=("Write", "Edit"))
    assert Path(path).read_text(encoding="utf-8") == "one 둘\n"


@on_scriptable
def test_a_refused_tool_does_not_run(harness):
    harness.guard.refuse = lambda tool, arguments: "Finish with what you have."
    write = ("Write", {"file_path": str(Path.cwd() / "a.txt"), "content": "x"})
    harness.will_answer("Done.", after=[write])
    assert harness.call(tools=("Write",)).text == "Done."
    assert not Path("a.txt").exists() and harness.guard.uses == []


@on_scriptable
def test_a_tool_that_was_not_given_is_denied(harness):
    write = ("Write", {"file_path": str(Path.cwd() / "a.txt"), "content": "x"})
    harness.will_answer("Done.", after=[write])
    assert harness.call(tools=("Read",)).text == "Done."
    assert [(use.name, use.outcome) for use in harness.guard.uses] == [("Write", "denied")]
    assert not Path("a.txt").exists()


@on_scriptable
def test_grep_and_glob_show_only_what_is_readable(harness):
    note("open.txt", "needle in the open")
    note("hidden.txt", "needle under wraps")
    harness.guard.hide = lambda path: path.name == "hidden.txt"
    grep = ("Grep", {"pattern": "needle", "output_mode": "content"})
    harness.will_answer("Done.", after=[grep, ("Glob", {"pattern": "*.txt"})])
    harness.call(tools=("Grep", "Glob"))
    seen = [use.result for use in harness.guard.uses]
    if hasattr(harness, "api"):
        seen += harness.api.requests[-1].tool_results
    assert len(seen) >= 2
    assert all("open.txt" in r and "hidden" not in r and "wraps" not in r for r in seen)


@on_clis
@on_scriptable
@pytest.mark.parametrize(
    ("kind", "error"),
    [("error", CallFailed), ("transient", Transient), ("login", Pause), ("quota", Pause)],
)
def test_each_failure_has_its_class(harness, kind, error):
    if harness.settings.runtime == "gemini" and kind in ("transient", "quota"):
        pytest.xfail("Gemini retries these by itself, for minutes.")
    harness.will_fail(kind)
    with pytest.raises(error) as raised:
        harness.call()
    assert getattr(raised.value, "reason", kind) == kind
    assert str(raised.value) and "dummy" not in str(raised.value)


@on_clis
@on_scriptable
def test_cancelling_ends_the_call_and_keeps_its_hold(harness):
    before = children()
    assert harness.cancel_when(harness.will_hang())
    assert harness.meter.held > 0 or harness.meter.assumed
    assert children() <= before


@on_clis
@on_mocked
def test_a_model_without_a_price_is_refused(harness):
    async def resolve():
        async with harness.runtime() as runtime:
            runtime.model("no-such-model")

    with pytest.raises(UsageError, match="prices"):
        asyncio.run(resolve())


@on_mocked
def test_prompts_arrive_byte_for_byte(harness):
    path = note("private.txt", "never inlined")
    prompt = f"/help @{path} {AWKWARD}" + "한글 text " * 90_000 + "end"
    system = f"@{path} {AWKWARD}" + "규칙 rule " * 5500 + "end"
    assert len(prompt.encode()) > 2**20 and len(system.encode()) > 2**16
    harness.call(prompt, system)
    [request] = harness.api.requests
    arrived = prompt in request.prompt and system in request.system  # too long for a diff
    assert arrived
    assert not request.mentions("never inlined") and not Path("made").exists()


@on_mocked
@pytest.mark.parametrize("tools", [(), ("Read", "Glob", "WebFetch")], ids=["none", "three"])
def test_only_the_tools_asked_for_are_offered(harness, tools):
    harness.call(tools=tools)
    [request] = harness.api.requests
    assert sorted(request.tools) == sorted(tools)
    assert request.model == harness.model.id


@on_mocked
def test_the_model_hears_refusals_and_notices(harness):
    harness.guard.refuse = lambda tool, arguments: "Finish with what you have."
    harness.guard.notices = {2: "This is your last turn."}
    harness.will_answer("Done.", after=[("Read", {"file_path": note("a.txt", "unread words")})])
    harness.call(tools=("Read",))
    last = harness.api.requests[-1]
    assert "Finish with what you have." in last.tool_results[0]
    assert last.mentions("This is your last turn.") and not last.mentions("unread words")


@on_mocked
def test_every_request_is_covered_by_a_hold_and_charged_in_full(harness):
    read = tool("Read", file_path=note("a.txt", "word and word\n" * 1500))
    held = []

    def script(request):
        held.append(harness.meter.held)
        return Reply(read if request.turn < 2 else "Done.", output_tokens=request.max_tokens)

    harness.api.script = script
    harness.call(tools=("Read",))
    requests = harness.api.requests
    assert len(requests) == harness.guard.turns == 3
    assert all(each.max_tokens <= harness.meter.limit for each in requests)
    assert all(usd >= each.usd for usd, each in zip(held, requests, strict=True))
    charged = sum(map(harness.model.price.of, harness.meter.charges))
    assert charged == pytest.approx(harness.api.bill) and harness.meter.held == 0


@on_mocked
@pytest.mark.parametrize("limit", ["money", "turns"])
def test_an_endless_agent_is_stopped_before_its_next_request(harness, limit):
    harness.api.script = [Reply(tool("Read", file_path=note("a.txt", "again")))]
    if limit == "money":
        harness.meter.pause_after = 2
    else:
        harness.guard.max_turns = 2
    with pytest.raises(Pause if limit == "money" else CallFailed, match=r"cap is|turns are"):
        harness.call(tools=("Read",))
    assert len(harness.api.requests) == len(harness.meter.charges) == 2


@on_mocked
@pytest.mark.parametrize("status", [429, 529])
def test_a_throttled_request_is_not_retried_and_costs_nothing(harness, status):
    harness.api.script = [HttpError(status, headers={"retry-after": "7"}), "Retried."]
    with pytest.raises(Transient) as raised:
        harness.call()
    assert raised.value.throttled and len(harness.api.requests) == 1
    assert harness.meter.held == 0 and not harness.meter.assumed


@on_mocked
@pytest.mark.parametrize("fault", ["drop", "disconnect"])
def test_a_lost_answer_is_transient_and_still_counts(harness, fault):
    harness.api.script = [Reply("Lost on the way.", fault=fault, output_tokens=3000)]
    with pytest.raises(Transient):
        harness.call()
    meter = harness.meter
    booked = sum(map(harness.model.price.of, meter.charges + meter.assumed))
    assert booked + meter.held >= harness.api.bill > 0


@on_clis
@on_mocked
def test_a_refusal_is_never_an_answer(harness):
    if harness.settings.runtime == "gemini":
        pytest.xfail("Gemini ends a blocked reply as it ends any other.")
    harness.api.script = [Reply("I cannot", stop="refusal")]
    with pytest.raises(CallFailed):
        harness.call()
    assert harness.meter.charges


def bash(harness, *commands, tools=("Bash",), **fields):
    harness.will_answer("Done.", after=[("Bash", {"command": it}) for it in commands])
    harness.call(tools=tools, **fields)
    return harness.guard.uses


@on_mocked
def test_bash_runs_in_the_sandbox(harness, monkeypatch):
    monkeypatch.setenv("ORDINARY", "CANARY")
    (Path.home() / "diary").write_text("CANARY")
    made, read, fancy = bash(
        harness, "echo hi > made; cat made", "env; cat ~/diary", "echo $(echo a) > $((1 + 1)).txt"
    )
    assert (made.outcome, made.result, Path("made").read_text()) == ("ok", "hi", "hi\n")
    assert read.outcome == "error" and "CANARY" not in read.result
    assert f'"read": ["{Path.home()}/diary"]' in read.result
    assert fancy.outcome == "ok"
    assert sorted(it.name for it in Path().iterdir()) == ["2.txt", "made"]


@on_mocked
@pytest.mark.parametrize("sandbox", [{}, {"sandbox": None}], ids=["confined", "unconfined"])
def test_bash_patterns_are_enforced(harness, sandbox):
    note("x", "SECRET")
    lines = ("touch made && echo ok", "echo a; rm x", "cat x", "echo $(cat x)", "echo > x")
    uses = bash(harness, *lines, tools=("Bash(echo:*)", "Bash(touch made)"), **sandbox)
    assert [use.outcome for use in uses] == ["ok", *["denied"] * 4]
    assert Path("made").exists() and Path("x").read_text() == "SECRET"
    assert "SECRET" not in str(uses)


@on_mocked
def test_bash_outside_the_sandbox_shows_no_secrets(harness, monkeypatch):
    monkeypatch.setenv("SMTP_PASSWORD", "dummy")
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_0123456789abcdef")
    monkeypatch.setenv("ORDINARY", "kept")
    [use] = bash(harness, "env", sandbox=None)
    assert "ORDINARY=kept" in use.result
    assert "dummy" not in use.result and "ghp_0123" not in use.result


@on_mocked
def test_bash_output_has_no_colour_codes(harness):
    [use] = bash(harness, r"printf '\033[1m\033[32m25 passed\033[39m\033[22m'", sandbox=None)
    assert use.result == "25 passed"


@on_mocked
def test_a_command_that_hangs_is_stopped_and_its_output_is_shown(harness):
    hang = {"command": "echo begun; sleep 600", "timeout": 1000}
    harness.will_answer("Done.", after=[("Bash", hang)])
    harness.call(tools=("Bash",))
    [use] = harness.guard.uses
    assert (use.outcome, use.result) == ("error", "Stopped after 1 s.\nbegun")
