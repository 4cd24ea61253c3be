import os
import plistlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.claude import stand_in
from support.pipelines import command, write

from tallyrun import UsageError, schedule
from tallyrun.schedule import timers

ODD = """it's "50%" of $HOME; `x` \\n \\\\ 한글 #"""
OWN_LINES = "MAILTO=me\n# mine\n5 4 * * * backup 100\\%\n"


@pytest.fixture(autouse=True)
def files(project):
    write("flow.yaml", "schedule: {cron: 0 1 * * *}\nsteps: {a: {value: 1}}")
    write("ask.yaml", "schedule: {cron: 0 1 * * *}\nsteps: {a: {prompt: Go.}}")


@pytest.fixture
def odd_timer():
    """Makes a timer in an oddly named folder, whose script writes down its arguments."""

    def make(kind):
        timer = timers.choose(kind, Path.home() / ODD)
        write(timer.script, 'echo "$@" >"$HOME/ran"')
        timer.install()
        return timer

    return make


def units():
    return sorted(Path.home().glob(".config/systemd/user/*"))


def test_systemd_gets_one_timer_with_no_secret_which_goes_with_the_last_schedule(
    api, managers, monkeypatch
):
    monkeypatch.setenv("TZ", "Asia/Seoul")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-of-the-shell")
    write(Path.home() / "manager-environment", "ANTHROPIC_API_KEY=$'key-of-the\\x2dtimer'\n")
    done = command("schedule", "install", "ask.yaml", "--usd", 2)
    assert done.returncode == 0, done.stderr
    assert "ask: 0 1 * * * (Asia/Seoul)" in done.stdout
    assert "paid by API key, at most $2 a run" in done.stdout
    assert "loginctl enable-linger" in done.stderr
    [request] = api.requests
    assert request.headers["x-api-key"] == "key-of-the-timer"
    service, timer = units()
    assert managers()[-1] == f"systemctl --user enable --now {timer.name}"
    assert "KillMode=process" in service.read_text()
    script = Path(os.environ["TALLYRUN_HOME"], "timer.sh")
    assert not any("key-of-the" in file.read_text() for file in (service, timer, script))

    schedule.install("flow.yaml")
    schedule.remove("ask")
    assert units() == [service, timer]
    schedule.remove("flow")
    assert (units(), schedule.schedules()) == ([], [])
    assert f"systemctl --user disable --now {timer.name}" in managers()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units_and_reads_the_path_as_text(odd_timer, tmp_path):
    timer = odd_timer("systemd")
    env = {**os.environ, "XDG_RUNTIME_DIR": str(tmp_path)}

    def verify(**more):
        words = ["systemd-analyze", "verify", "--man=no", *units()]
        return subprocess.run(words, env=env | more, capture_output=True, text=True)

    done = verify()
    assert done.returncode == 0
    assert timer.name not in done.stdout + done.stderr
    [line] = re.findall(r"Command Line: (.*)", verify(SYSTEMD_LOG_LEVEL="debug").stdout)[:1]
    # It prints the words quoted for a shell, and reads $$ as $ only when it starts them.
    read = subprocess.run(f"printf '%s\\n' {line}", shell=True, capture_output=True, text=True)
    words = read.stdout.replace("$$", "$").splitlines()
    assert words == ["/bin/sh", str(timer.script), "tick", "--detach"]


def test_cron_keeps_other_lines_and_reads_the_path_as_text(odd_timer):
    table = write(Path.home() / "crontab", OWN_LINES)
    odd_timer("cron")
    timer = odd_timer("cron")
    [line] = table.read_text().removeprefix(OWN_LINES).splitlines()
    assert not re.search(r"(?<!\\)%|\\\\", line)
    subprocess.run(line.removeprefix("* * * * * ").replace("\\%", "%"), shell=True, check=True)
    assert (Path.home() / "ran").read_text() == "tick --detach\n"
    timer.remove()
    assert table.read_text() == OWN_LINES


def test_a_crontab_that_cannot_be_read_is_not_replaced(odd_timer):
    write(Path.home() / "bin/crontab", "#!/bin/sh\n[ $1 = - ] || { echo denied >&2; exit 1; }")
    with pytest.raises(UsageError, match="`crontab -l` failed: denied"):
        odd_timer("cron")


def test_a_folder_that_macos_closes_to_timers_is_refused(monkeypatch):
    monkeypatch.setattr(timers, "_usual", lambda: "launchd")
    flow = write(Path.home() / "Documents/site/flow.yaml", "steps: {a: {value: 1}}")
    monkeypatch.chdir(flow.parent)
    with pytest.raises(UsageError, match=r"does not let a timer open .*Documents"):
        schedule.install("flow.yaml", cron="0 1 * * *", zone="UTC")


def test_launchd_gets_a_job_whose_runs_outlive_the_tick(odd_timer, managers):
    timer = odd_timer("launchd")
    [file] = Path.home().glob("Library/LaunchAgents/*")
    job = plistlib.loads(file.read_bytes())
    assert job["ProgramArguments"] == ["/bin/sh", str(timer.script), "tick", "--detach"]
    assert job["AbandonProcessGroup"]
    assert managers()[-1] == f"launchctl bootstrap gui/{os.getuid()} {file}"
    timer.remove()
    assert not file.exists()


def test_with_no_systemd_session_cron_is_used_and_gets_the_named_cli(api, monkeypatch):
    cli = stand_in(monkeypatch).rename(write(Path.home() / ODD / "claude", ""))
    monkeypatch.setenv("CLAUDE_BIN", str(cli))
    (Path.home() / "manager-environment").unlink()
    write(Path.home() / "crontab", "ANTHROPIC_API_KEY = 'dummy'\n")
    done = schedule.install("ask.yaml")
    assert done.schedule.timer == "cron"
    assert [it.detail for it in done.findings if it.name == "cli"] == [
        f"Claude Code 9.0.0 at {cli}"
    ]


def test_a_secret_must_be_in_the_timers_own_environment(monkeypatch):
    monkeypatch.setenv("PIN", "canary-4711")
    write("flow.yaml", "schedule: {cron: 0 1 * * *}\nsteps: {a: {run: env, secrets: [PIN]}}")
    with pytest.raises(UsageError, match=r"(?s)would fail under the timer.*names PIN"):
        schedule.install("flow.yaml")
    write(Path.home() / "manager-environment", "PIN=canary-4711\n")
    schedule.install("flow.yaml")
    assert "canary" not in Path(os.environ["TALLYRUN_HOME"], "timer.sh").read_text()


def test_a_claude_that_works_only_in_the_shell_is_found_out_at_install(monkeypatch):
    cli = stand_in(monkeypatch)
    wrapper = write(Path.home() / "wrapper", '#!/bin/sh\nexec "$REAL_CLAUDE" "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("REAL_CLAUDE", str(cli))
    monkeypatch.setenv("CLAUDE_BIN", str(wrapper))
    with pytest.raises(UsageError, match=r"(?s)would fail under the timer.*cli: .*CLAUDE_BIN"):
        schedule.install("ask.yaml")
    assert (units(), schedule.schedules()) == ([], [])


def test_a_timer_that_would_bill_a_key_instead_of_the_login_is_not_installed(api, monkeypatch):
    cli = stand_in(monkeypatch, loggedIn="?")
    cli.write_text(cli.read_text().replace("'?'", "'KEYRING' in os.environ"))
    monkeypatch.setenv("KEYRING", "unlocked")
    write(Path.home() / "manager-environment", "ANTHROPIC_API_KEY=dummy\n")
    with pytest.raises(UsageError, match="the payer is API key, not subscription"):
        schedule.install("ask.yaml")
    assert (api.requests, units()) == ([], [])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TALLYRUN_NOTIFY", "json://127.0.0.1:9/token"),
        ("HTTPS_PROXY", "http://a:token@127.0.0.1:9"),
    ],
)
def test_a_secret_that_the_timer_would_lack_is_neither_written_nor_dropped(
    monkeypatch, name, value
):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=name) as raised:
        schedule.install("flow.yaml")
    assert "token" not in str(raised.value)


@pytest.mark.parametrize(
    ("choices", "words"),
    [
        ({"cron": "daily"}, "five fields"),
        ({"zone": "Mars"}, "no time zone"),
        ({"usd": -1}, "number of dollars"),
        ({"timer": "sytemd"}, "Did you mean 'systemd'"),
    ],
)
def test_a_bad_choice_installs_nothing(choices, words):
    with pytest.raises(UsageError, match=words):
        schedule.install("flow.yaml", **choices)
    assert not schedule.schedules()


def test_another_project_cannot_take_a_schedules_name_by_accident(monkeypatch):
    schedule.install("flow.yaml", timer="none")
    monkeypatch.chdir(write("other/flow.yaml", Path("flow.yaml").read_text()).parent)
    with pytest.raises(UsageError, match="--name"):
        schedule.install("flow.yaml", timer="none")
    schedule.install("flow.yaml", timer="none", name="second")
    assert [each.name for each in schedule.schedules()] == ["flow", "second"]


def test_a_scripted_schedule_that_sends_for_real_can_have_a_timer(managers):
    write("answers.yaml", "a: Done.")
    done = command("schedule", "install", "ask.yaml", "--script", "answers.yaml", "--for-real")
    assert done.returncode == 0, done.stderr
    assert [it.timer for it in schedule.schedules()] == ["systemd"]
