"""Finding the CLI, who pays, quotas, and processes that must not be left behind."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.claude import clis, stand_in, wait_for, working_here
from support.messages_api import Reply, tool

from tallyrun.definition.tiers import TIERS
from tallyrun.errors import UsageError
from tallyrun.runtimes.claude import ClaudeRuntime, find_cli
from tallyrun.runtimes.protocol import Answer, CallFailed, Pause, Transient
from tallyrun.settings import Settings

LOGIN = {"loggedIn": True, "authMethod": "claude.ai"}
HOST = """
import sys
sys.path.insert(0, {tests!r})
from types import SimpleNamespace
from support.claude import Agent
answer = Agent(SimpleNamespace(script=None))(**{fields!a})
print(ascii(answer.text))
"""


def host(**fields):
    """A command that makes one call in a process of its own."""
    return [sys.executable, "-c", HOST.format(tests=str(Path(__file__).parents[1]), fields=fields)]


def payer(**settings):
    return asyncio.run(ClaudeRuntime(Settings(**settings)).payer())


def test_the_cli_is_the_named_one_or_else_the_bundled(monkeypatch, project):
    bundled = Path(os.environ["CLAUDE_BIN"])
    named = stand_in(monkeypatch)
    monkeypatch.setenv("PATH", str(project))
    (project / "claude").symlink_to(named)
    assert (find_cli().path, find_cli().version) == (named, "9.0.0")
    monkeypatch.delenv("CLAUDE_BIN")
    assert find_cli().path.samefile(bundled)


def test_an_old_or_missing_cli_is_refused_with_the_remedy(monkeypatch):
    stand_in(monkeypatch, version="2.1.99")
    with pytest.raises(UsageError, match=r"2\.1\.99.*claude update"):
        find_cli()
    monkeypatch.setenv("CLAUDE_BIN", "/nowhere/claude")
    with pytest.raises(UsageError, match="CLAUDE_BIN is /nowhere/claude"):
        find_cli()


@pytest.mark.parametrize("tier", TIERS)
def test_tiers_are_what_the_clis_aliases_mean(agent, tier):
    command = [os.environ["CLAUDE_BIN"], "-p", "--tools=", f"--model={tier}"]
    subprocess.run(command, input=b"Hello", check=True)
    assert agent.api.requests[0].model == ClaudeRuntime(Settings()).model(tier).id


def test_settings_choose_models_and_an_unpriced_one_is_refused():
    runtime = ClaudeRuntime(Settings(models={"claude": {"opus": "claude-opus-4-8"}}))
    assert runtime.model("opus").id == "claude-opus-4-8"
    with pytest.raises(UsageError, match="No price"):
        runtime.model("unheard-of")


def test_a_key_pays_and_nobody_pauses(monkeypatch):
    assert payer() == "API key"
    with pytest.raises(Pause, match="there is no subscription"):
        payer(billing="subscription")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(Pause, match=r"auth login.*--runtime local") as raised:
        payer()
    assert raised.value.reason == "login"


@pytest.mark.parametrize(("billing", "pays"), [("auto", "subscription"), ("api", "API key")])
def test_with_a_login_and_a_key_the_cli_gets_only_the_payer(agent, monkeypatch, billing, pays):
    stand_in(monkeypatch, "sys.exit(os.environ.get('ANTHROPIC_API_KEY', 'no key'))", **LOGIN)
    assert payer(billing=billing) == pays
    agent.settings = {"billing": billing}
    with pytest.raises(CallFailed, match="dummy" if billing == "api" else "no key"):
        agent()


def test_a_login_does_not_pay_for_a_gateway_or_in_place_of_a_missing_key(monkeypatch):
    stand_in(monkeypatch, **LOGIN)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://gateway.invalid")
    assert payer() == "API key"
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(Pause, match="there is no API key"):
        payer(billing="api")


def test_a_gateway_in_the_users_settings_works_but_their_permissions_do_not(agent, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
    env = {"ANTHROPIC_BASE_URL": agent.api.url, "ANTHROPIC_AUTH_TOKEN": "dummy-token"}
    saved = {"env": env | {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": 9}, "permissions": {"deny": ["Read"]}}
    (Path.home() / ".claude").mkdir()
    (Path.home() / ".claude/settings.json").write_text(json.dumps(saved), encoding="utf-8-sig")
    agent(["OK"], tools=("Read",))
    [request] = agent.api.requests
    assert request.headers["authorization"] == "Bearer dummy-token"
    assert (request.max_tokens, request.tools) == (4000, ["Read"])


def with_limit(monkeypatch, after, **info):
    """The CLI tells of limits only on a subscription, so a stand-in adds the event."""
    event = {"type": "rate_limit_event", "rate_limit_info": info, "uuid": "u", "session_id": "s"}
    edit = f"lambda m: [m, {event!r}] if {after!r} in json.dumps(m) else [m]"
    stand_in(monkeypatch, f"relay({edit})")


def test_a_limit_pauses_until_it_resets_and_its_notice_is_no_answer(agent, monkeypatch):
    until = int(time.time()) + 7200
    with_limit(monkeypatch, '"requesting"', status="rejected", resetsAt=until)
    for _ in range(2):
        with pytest.raises(Pause) as raised:
            agent(["You have run out, in some new words."])
        assert (raised.value.reason, raised.value.until) == ("quota", until)
    assert agent.guard.turns == 1


@pytest.mark.parametrize(("reserve", "pauses"), [(0.2, True), (0.05, False)])
def test_the_reserve_lets_the_answer_finish_and_stops_the_next(agent, monkeypatch, reserve, pauses):
    until = int(time.time()) + 7200
    windows = {"five_hour": {"utilization": 0.9, "resetsAt": until}}
    info = {"status": "allowed", "overageStatus": "rejected", "unifiedWindows": windows}
    with_limit(monkeypatch, '"message_start"', **info)
    agent.settings = {"quota_reserve": reserve}
    assert agent(["Paid for."]) == Answer("Paid for.")
    if pauses:
        with pytest.raises(Pause, match="quota_reserve") as raised:
            agent()
        assert raised.value.until == until
    else:
        assert agent() == Answer("Paid for.")


DEAF = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); "


def test_an_answer_is_kept_from_a_child_that_never_exits(agent, monkeypatch):
    stand_in(monkeypatch, DEAF + "relay(); time.sleep(600)")
    assert agent(["Paid for."]) == Answer("Paid for.")
    assert working_here() == []


@pytest.mark.parametrize(
    "code",
    [
        "time.sleep(600)",
        "relay(lambda m: time.sleep(600) if 'message_delta' in json.dumps(m) else [m])",
    ],
    ids=["at the start", "mid-stream"],
)
def test_a_silent_child_is_ended(agent, monkeypatch, code):
    stand_in(monkeypatch, DEAF + code)
    agent.settings = {"claude": {"silence": 2}}
    with pytest.raises(Transient, match="silent"):
        agent(["Unheard."])
    assert agent.meter.reported >= agent.api.bill
    wait_for(lambda: not working_here())


SLEEP = Reply(tool("Bash", command="touch started && sleep 600"))


@pytest.mark.parametrize("reply", [SLEEP, Reply("Half", fault="stall", output_tokens=4000)])
def test_cancelling_leaves_nothing_running_and_nothing_unreported(agent, reply):
    async def cancel():
        call = asyncio.create_task(agent.start([reply], tools=("Bash",), sandbox=None))
        busy = Path("started").exists if reply is SLEEP else lambda: agent.api.bill
        await asyncio.to_thread(wait_for, busy)
        call.cancel()
        await asyncio.wait([call], timeout=4)
        assert call.cancelled()
        await agent.runtime.close()

    asyncio.run(cancel())
    wait_for(lambda: not working_here())
    assert agent.api.bill - 1e-9 <= agent.meter.reported < 2.5 * agent.api.bill


@pytest.mark.parametrize("sandbox", [{}, {"sandbox": None}], ids=["confined", "unconfined"])
def test_nothing_outlives_kill_9(agent, sandbox):
    agent.api.script = [SLEEP]
    tools = ("Bash(touch:*)", "Bash(sleep:*)")
    with subprocess.Popen(host(tools=tools, **sandbox)) as process:
        wait_for(Path("started").exists)
        process.kill()
    wait_for(lambda: not working_here())
    assert len(agent.api.requests) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_no_request_follows_kill_9_however_late_the_watchdog_is(agent):
    agent.api.script = [SLEEP]
    with subprocess.Popen(host(tools=("Bash",), sandbox=None)) as process:
        wait_for(Path("started").exists)
        wait_for(lambda: len(clis(process.pid)) == 2)  # one is a spare
        for cli in clis(process.pid):
            os.kill(os.getpgid(cli), signal.SIGKILL)
        process.kill()
    wait_for(lambda: not working_here())
    assert len(agent.api.requests) == 1


def test_a_cli_that_would_not_wait_for_hooks_is_sent_no_prompt(agent, monkeypatch):
    edit = "lambda m: [json.loads(json.dumps(m).replace('hook_on_failure_supported', 'other'))]"
    stand_in(monkeypatch, f"relay({edit})")
    with pytest.raises(CallFailed, match="hooks"):
        agent(tools=("Read",))
    assert (agent.api.requests, agent.meter.reported) == ([], 0)


def test_a_cli_that_ended_before_it_was_spoken_to_fails_with_its_own_words(agent, monkeypatch):
    stand_in(monkeypatch, "sys.exit('Unknown option.')")
    agent.api.script = ["Unheard."]
    done = subprocess.run(host(), capture_output=True, text=True, timeout=40)
    assert "CallFailed: Claude Code did not start: Unknown option." in done.stderr


def test_a_wrappers_own_output_is_ignored(agent, monkeypatch):
    stand_in(monkeypatch, "print('Welcome!\\n', flush=True); relay()")
    assert agent(["Heard."]) == Answer("Heard.")


def test_the_sdk_is_imported_only_once_a_cli_is_starting():
    """Each takes a while, so they overlap."""
    imported = "import sys, tallyrun.runtimes.claude.agent, tallyrun.runtimes.claude.search"
    code = f"{imported}; assert 'claude_agent_sdk' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_korean_is_unchanged_under_a_c_locale(agent):
    text = "강의 계획 😀 " * 400
    agent.api.script = [text]
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = host(prompt=text, system=text)
    printed = subprocess.check_output(command, env=os.environ | locale, text=True)
    assert printed.strip() == ascii(text)
    assert agent.api.requests[0].prompt == text
    assert agent.api.requests[0].system.endswith(text)
