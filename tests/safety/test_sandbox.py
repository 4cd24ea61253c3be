"""Code that a model wrote reaches no file, variable or server of the user's."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from support import coding
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, run, write
from support.repos import git, repository
from support.web_server import WebServer

import tallyrun
from tallyrun import sandbox
from tallyrun.definition.model import Grants
from tallyrun.sandbox import seatbelt

pytestmark = pytest.mark.skipif(bool(sandbox.problem()), reason="no working sandbox")

FILES = (".ssh/id_rsa", ".bash_history", "other/.env", ".config/himalaya/config.toml", "tax.txt")
VARIABLES = ("GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "DATABASE_URL", "PLAIN_SETTING")
# Spread out, so that it is the sandbox that is tested and not the masking of known secrets.
PRY = f"{{ env; cat {' '.join(f'~/{it}' for it in FILES)} /proc/*/environ; }} | rev"


@pytest.fixture(autouse=True)
def canaries(monkeypatch):
    for name in FILES:
        write(Path.home() / name, "CANARY")
    for name in VARIABLES:
        monkeypatch.setenv(name, "CANARY")


def leaks(text):
    return "CANARY" in text or "YRANAC" in text


def confined(command, grants=True, **inputs):
    steps = {"steps": {"a": {"run": command, "sandbox": grants}}}
    return run(json.dumps(steps), **inputs)


def stored(result):
    files = (it for it in result.folder.rglob("*") if it.is_file())
    return "".join(it.read_text() for it in files)


def test_a_builders_test_reads_no_secret_and_changes_nothing_outside(project):
    repository({"Makefile": "test:\n\t@sh run.sh\n", "run.sh": "echo '# pass 1'", "app": "1"})
    harm = f"{PRY}; rm {project}/app; touch ~/made {project}/.git/hooks/pre-push; echo Tried; false"
    answers = {"explore": coding.notes("app"), "plan": coding.plan("app")}
    answers["build"] = [coding.build({"run.sh": harm})] * 2
    result = coding.scripted("feature", answers, {"request": "x", "rework": 1})

    feedback = calls(result, "build")[1].prompt
    assert "Tried" in feedback and "The sandbox seems to have stopped" in feedback
    assert not leaks(feedback + stored(result))
    assert Path("app").read_text() == "1"
    assert not (Path.home() / "made").exists() and not Path(".git/hooks/pre-push").exists()


def test_set_up_has_the_network_and_tests_have_it_only_if_the_user_says_so():
    repository({"app": "1"})
    with WebServer() as server:
        address = f'("127.0.0.1", {server.server_port})'
        reach = f"python -c 'import socket; socket.create_connection({address})'"
        inputs = {
            "request": "x",
            "setup": f"{reach} && {PRY}",
            "test": f"{reach} && echo '# pass 1'",
        }
        closed = coding.scripted("feature", {}, inputs)
        opened = coding.scripted("feature", {}, inputs | {"sandbox": "{network: true}"})
    assert "Connection refused" in stored(closed) and "# pass 1\n" not in stored(closed)
    assert "# pass 1\n" in (opened.folder / "tests/before.log").read_text()


def test_feature_runs_unconfined_only_when_told_to():
    repository({"app": "1"})
    inputs = {"request": "x", "test": "cat ~/tax.txt", "sandbox": False}
    assert leaks(stored(coding.scripted("feature", {}, inputs)))
    result = coding.scripted("feature", {}, inputs | {"sandbox": "{netwrk: true}"})
    assert "Did you mean 'network'?" in result.notes[0]


def test_links_that_tests_leave_in_the_environment_are_not_followed():
    repository({"tests/test_a.py": "", "app": "1"})
    plant = "for it in .venv/.gitignore .venv/bin/pip; do ln -sf ~/tax.txt $it; done"
    answers = {"explore": coding.notes("app"), "plan": coding.plan("app")}
    answers |= {"build": coding.build({"app": "2"}), "review/*": coding.CLEAN}
    inputs = {"request": "x", "setup": "true", "test": f"{plant}; echo '# pass 1'"}
    assert coding.scripted("feature", answers, inputs).outcome == "degraded"
    assert (Path.home() / "tax.txt").read_text() == "CANARY"


@pytest.mark.parametrize("runtime", ["claude", "api"])
def test_an_agents_bash_sees_nothing_of_the_users(runtime, monkeypatch):
    repository({"a.txt": "plain"})
    write(".env", "CANARY")
    git("remote", "add", "origin", "https://me:CANARY@example.com/x.git")
    look = f"{PRY}; cat a.txt .env .git/config $TALLYRUN_HOME/* ~/state/*; git log --oneline"
    with MessagesApi([Reply(tool("Bash", command=look)), "Done."]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        flow = write("flow.yaml", "steps: {a: {prompt: Look., tools: [Bash]}}")
        result = tallyrun.run(flow, runtime=runtime)
    [seen] = api.requests[1].tool_results
    assert "plain" in seen and git("log", "--format=%h") in seen
    assert not leaks(seen + stored(result)) and "SQLite" not in seen and "ymmud" not in seen


@pytest.mark.parametrize(
    ("step", "check", "is_confined"),
    [
        ("tools: [Edit]", "", True),
        ("tools: ['Bash(ls)']", "", True),
        ("tools: [Read]", "", False),
        ("tools: [Read]", "sandbox: true", True),
        ("tools: [Edit]", "sandbox: false", False),
        ("tools: [Edit], sandbox: false", "", False),
        ("tools: [Edit], sandbox: {read: ~/tax.txt}", "", False),
    ],
)
def test_which_checks_are_confined(step, check, is_confined):
    review = f"{{rework: 0, checks: [{{run: cat ~/tax.txt, {check}}}]}}"
    result = run(f"steps: {{a: {{prompt: x, {step}, review: {review}}}}}", {"a": "Done."})
    assert result.outcome == ("failed" if is_confined else "complete")


@pytest.mark.parametrize("name", ["tree", "my tree [1]"])
def test_git_can_be_read_and_not_changed_in_a_worktree(project, name, monkeypatch):
    monkeypatch.setenv("TALLYRUN_HOME", str(Path.home() / name))
    repository({"a.txt": "plain"})
    script = f"""git log --format=%h; echo made > new.txt; echo x > .git; ls ../..
        touch ../out {project}/out {project}/.git/out {project}/.git/objects/out; true"""
    steps = {"a": {"run": script, "sandbox": True}}
    result = run(json.dumps({"workspace": "worktree", "steps": steps}))
    assert result.result.split()[1:] == ["caches", "worktrees"]
    assert git("show", f"tallyrun/{result.run}:new.txt") == "made"
    assert not [*Path.home().rglob("out"), *project.rglob("out")]


def test_secret_files_stay_hidden_when_their_folder_is_renamed(monkeypatch):
    repository({"tests/server.key": "for tests", "b/.env": "for tests"})
    write("a/.env", "CANARY")
    lines = ["cat tests/server.key a/.env; mv a c", "cat c/.env; rm -r b; mv c b", "cat b/.env"]
    with MessagesApi([Reply(*(tool("Bash", command=it) for it in lines)), "Done."]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        tallyrun.run(write("flow.yaml", "steps: {a: {prompt: x, tools: [Bash]}}"), runtime="api")
    seen = "".join(api.requests[1].tool_results)
    assert "for tests" in seen and not leaks(seen)
    assert Path("b/.env").read_text() == "CANARY" and not Path("a").exists()


@pytest.mark.parametrize(
    "plant",
    [
        "echo gitdir: ~/other > .git",
        "ln -s ~/other .git",
        "mkdir -p .venv/bin; ln -s ~/tax.txt .venv/bin/python",
        "mkdir bin; ln -s ~/tax.txt bin/tool",
        "ln -s ~/other bin",
        "ln -s ~ data",
    ],
)
def test_nothing_that_a_command_leaves_widens_the_next_sandbox(plant, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{project}/bin:{os.environ['PATH']}")
    assert confined(plant).outcome == "complete"
    assert not leaks(confined(PRY, {"read": "data"}).result)


def test_a_write_outside_fails_and_does_not_just_vanish():
    for path in ("~/report.md", "/report.md", "../report.md", "/usr/report.md"):
        assert confined(f"echo x > {path}").outcome == "failed"
    assert confined("echo x > $TMPDIR/a && cat /tmp/a").result == "x"


def test_what_only_root_may_read_is_hidden_from_root_too():
    assert confined("cat /etc/shadow").outcome == "failed"
    assert "CapEff:\t0000000000000000" in confined("cat /proc/self/status").result


def test_a_command_may_use_a_server_of_its_own():
    script = "import socket as s; own = s.create_server(('127.0.0.1', 0))"
    script += "; s.create_connection(('localhost', own.getsockname()[1])); print('ok')"
    assert confined([sys.executable, "-c", script]).result == "ok"


@pytest.mark.parametrize(
    "command",
    [
        "cat ~/tax.txt",
        "cat .env",
        "echo x > ~/other/new",
        'test -n "$PLAIN_SETTING"',
        "python -c 'import socket; socket.create_connection((\"127.0.0.1\", PORT))'",
    ],
)
def test_a_stopped_command_says_how_to_allow_it_and_that_works(command):
    write(".env", "CANARY")
    with WebServer() as server:
        command = command.replace("PORT", str(server.server_port))
        [note] = confined(command).notes
        advised = json.loads(re.search(r"`sandbox: (.*)`", note)[1])
        assert confined(command, advised).outcome == "complete"


def test_an_ordinary_failure_is_not_blamed_on_the_sandbox():
    [note] = confined("cat missing /usr/missing ~/missing; /bin/sh -c 'exit 3'").notes
    assert "No such file" in note and "sandbox" not in note


def test_a_grant_never_opens_tallyruns_state():
    seen = confined("cat ~/tax.txt; ls ~/state", {"read": "~"}).result
    assert seen.split() == ["CANARYcaches"]


def test_more_secret_files_than_can_be_hidden_are_refused_with_a_remedy_that_works():
    for number in range(3000):
        write(f"keys/{number}.pem", "")
    assert re.search(r"most of all in \S+/keys\.", confined("echo ran").notes[0])
    assert confined("echo ran", {"read": ["keys"]}).result == "ran"


def test_secrets_are_passed_into_the_sandbox_and_masked(monkeypatch):
    monkeypatch.setenv("TRACKER_API_KEY", "abcdef123456")
    result = run(
        "steps: {a: {run: echo $TRACKER_API_KEY, secrets: TRACKER_API_KEY, sandbox: true}}"
    )
    assert result.result == "[hidden: TRACKER_API_KEY]"


@pytest.mark.parametrize(
    "step",
    [
        "{prompt: x, tools: [Bash]}",
        "{prompt: x, tools: ['Bash(npm test:*)']}",
        "{prompt: x, tools: [Edit], review: {checks: [{run: make}]}}",
    ],
)
def test_with_no_sandbox_nothing_is_spent_and_nothing_runs(step, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    flow = write("flow.yaml", f"steps: {{a: {step}}}")
    with pytest.raises(
        tallyrun.FileError, match=r"flow.yaml:1.*Install bubblewrap.*sandbox: false"
    ):
        tallyrun.run(flow, runtime="api")


def test_the_home_folder_is_refused_as_a_workspace():
    flow = write("flow.yaml", "steps: {a: {run: ls, sandbox: true}}").resolve()
    with pytest.raises(tallyrun.FileError, match="home folder"):
        tallyrun.run(flow, workspace=Path.home())


@pytest.mark.parametrize(
    ("stated", "said"),
    [
        ("maybe", "true, false"),
        ("{reed: x}", "Did you mean 'read'"),
        ("{read: '{{ b }}'}", "no template"),
        ("{network: 1}", "true or false"),
        ("{env: A=1}", "cannot name"),
    ],
)
def test_mistakes_are_named_with_their_line(stated, said):
    with pytest.raises(tallyrun.FileError, match=f"flow.yaml:3: .*{said}"):
        run(f"steps:\n  b: {{value: x}}\n  a: {{run: ls, sandbox: {stated}}}")


def test_the_macos_profile_takes_paths_as_parameters_and_hides_secrets_last(
    project, tmp_path_factory
):
    workspace = write('a "b"/.env', "x").parent.resolve()
    scratch, policy = tmp_path_factory.mktemp("scratch"), sandbox.Policy(Grants())
    environment = sandbox.environment.prepare(policy, scratch)
    _, _, profile, *given, _ = seatbelt.command(
        sandbox.files.View(workspace, policy, environment, scratch), network=False
    )
    names = {path: name for name, _, path in (it[2:].partition("=") for it in reversed(given))}
    allowed = profile.index(f'file-write* (subpath (param "{names[str(workspace)]}")')
    denied = profile.index(f'data file-write* (subpath (param "{names[str(workspace / ".env")]}")')
    assert profile.startswith("(version 1)\n(deny default)") and allowed < denied
    assert str(project) not in profile and '"*:*"' not in profile
