"""The command, as a person or cron meets it."""

import json
import os
import subprocess
import sys

import pytest
from support.pipelines import command, log, read_until, start, write

ECHO = 'inputs: {text: {}, n: {default: 1}}\nsteps: {a: {value: "{{ text }}|{{ n + 1 }}"}}'


def run(pipeline, answers, *words, **options):
    script = write("answers.yaml", answers)
    return command("run", write("flow.yaml", pipeline), "--script", script, *words, **options)


@pytest.mark.parametrize(
    ("answer", "more", "outcome", "code"),
    [
        ("ok", "", "complete", 0),
        ({"$error": "Broken."}, "", "failed", 1),
        ({"$error": "Broken."}, "optional: true", "degraded", 3),
        ({"$pause": "login"}, "", "paused", 4),
    ],
)
def test_the_exit_code_and_the_json_tell_the_outcome(answer, more, outcome, code):
    done = run(f"steps: {{a: {{prompt: x, {more}}}}}", {"a": answer}, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["outcome"]) == (code, outcome)
    assert printed.keys() >= {"run", "reason", "result", "cost_usd", "folder"}
    assert printed["steps"][0].keys() >= {"path", "outcome", "cost_usd"}
    assert "\x1b" not in done.stderr


def test_every_mistake_is_told_at_once_and_nothing_runs(project):
    write(
        "flow.yaml",
        "steps:\n  a:\n    run: touch ran\n  b:\n    promt: x\n  c:\n    value: '{{ aa }}'",
    )
    done = command("run", "flow.yaml")
    assert (done.returncode, done.stdout) == (2, "")
    assert [line.split(" ")[0] for line in done.stderr.splitlines()] == [
        f"{project}/flow.yaml:{n}:" for n in (5, 7)
    ]
    assert "Did you mean 'prompt'?" in done.stderr
    assert not (project / "ran").exists()


def test_inputs_come_from_the_argument_options_and_files():
    write("flow.yaml", ECHO), write("in.txt", "\ufefffrom a file")
    assert command("run", "flow.yaml", "a=b", "-i", "n=4").stdout == "a=b|5\n"
    assert command("run", "flow.yaml", "-i", "text=@in.txt").stdout == "from a file|2\n"
    assert command("run", "flow.yaml", "-i", "text=@@me").stdout == "@me|2\n"


@pytest.mark.parametrize(
    "words",
    [
        ["-i", "text"],
        ["-i", "text=@absent"],
        ["x", "--usd", "nan"],
        ["x", "--date", "2/1"],
        ["x", "--runtime", "locl"],
    ],
)
def test_bad_usage_exits_2_without_a_traceback(words):
    done = command("run", write("flow.yaml", ECHO), *words)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr


def test_what_a_function_prints_stays_out_of_the_result():
    write(
        "code.py",
        "import os\ndef f():\n    print('noise'); os.system('echo more'); return 'result'",
    )
    done = command("run", write("flow.yaml", "steps: {a: {call: 'code.py:f'}}"))
    assert (done.stdout, "noise" in done.stderr) == ("result\n", True)


def test_korean_is_unchanged_under_a_c_locale():
    pipeline = """
        inputs: {text: {}}
        steps:
          a: {prompt: "{{ text }}"}
          b:
            run: [sh, -c, 'printf %s "$0$X"; cat', "{{ text }}"]
            env: {X: "{{ a }}"}
            stdin: "{{ a }}"
            save: "{{ a }}.md"
    """
    env = {**os.environ, "LANG": "C", "LC_ALL": "C"}
    assert run(pipeline, {"a": "한글"}, "강의", env=env).stdout == "강의한글한글\n"


def test_an_agents_escape_codes_never_reach_the_terminal():
    done = run("steps: {a: {prompt: x}}", {"a": {"$error": "\x1b[2Jgone\x07"}})
    assert "gone" in done.stderr
    assert not {"\x1b", "\x07"} & set(done.stderr + command("show").stdout)


def test_the_log_gains_a_row_the_moment_an_agent_starts_and_keeps_text_as_text():
    write("agents/odd.md", "---\nname: '=SUM(A1)'\n---\nBe brief.")
    write("flow.yaml", "steps: {a: {agent: '=SUM(A1)', prompt: x}, b: {prompt: '{{ a }}'}}")
    write("answers.yaml", {"a": {"$answer": "ok", "$usd": 0.5}, "b": {"$seconds": 600}})
    with start("run", "flow.yaml", "--script", "answers.yaml", "--out", "here") as process:
        read_until(process, "b: b started")
        rows = log("here")
        process.kill()
    assert [(row["event"], row["agent"], row["cost"]) for row in rows] == [
        ("start", "'=SUM(A1)", ""),
        ("stop", "'=SUM(A1)", "0.500000"),
        ("start", "b", ""),
    ]


def test_runs_and_show_read_what_was_stored():
    id = json.loads(
        run("steps: {a: {prompt: x}, b: {value: [1]}}", {"a": "text"}, "--json").stdout
    )["run"]
    assert id in command("runs").stdout
    assert "✓ a" in command("show", id[-6:]).stdout
    assert command("show", id, "a").stdout == "text\n"
    assert "Did you mean" in command("show", id + "x").stderr


def test_listing_and_checking_run_no_code(project):
    write("pipelines/mine/code.py", "open('ran', 'w')\ndef f(): pass")
    write("pipelines/mine/pipeline.yaml", "description: Mine\nsteps: {a: {call: 'code.py:f'}}")
    write(".claude/agents/x.md", "---\nname: helper\ndescription: Helps: a lot\n---\nHelp.")
    assert command("check", "mine").returncode == 0
    assert {"lecture", "mine"} <= {
        it["name"] for it in json.loads(command("pipelines", "--json").stdout)
    }
    assert json.loads(command("agents", "--json").stdout) == [
        {
            "name": "helper",
            "description": "Helps: a lot",
            "tools": None,
            "model": None,
            "path": f"{project}/.claude/agents/x.md",
        }
    ]
    assert not (project / "ran").exists()


def test_without_a_login_it_says_how_to_go_on():
    env = {name: value for name, value in os.environ.items() if name != "ANTHROPIC_API_KEY"}
    done = command("run", "lecture", "Tides", env=env)
    assert (done.returncode, "--runtime local" in done.stderr) == (4, True)


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        (["--help"], {"pydantic", "sqlalchemy", "jinja2", "asyncio"}),
        (
            ["run", "flow.yaml", "x"],
            {"claude_agent_sdk", "pydantic_ai", "alembic", "genai_prices", "dbos", "wcmatch"},
        ),
        (["runs"], {"jinja2", "tallyrun.engine"}),
    ],
)
def test_heavy_imports_wait_until_they_are_needed(words, unwanted):
    write("flow.yaml", ECHO)
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tallyrun", *words],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported) == (0, True)
    assert not imported & unwanted
