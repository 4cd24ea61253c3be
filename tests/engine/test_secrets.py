"""Planted secrets reach no file and no stream, whoever prints them."""

import os
from pathlib import Path

import pytest
from support.pipelines import calls, command, run, write

from tallyrun.engine.masking import mask_for
from tallyrun.settings import Settings, user_file

KEY, PASSWORD, CHAT = "sk-planted-1234", "planted/pass 99", "ntfys://planted-token@127.0.0.1/x"
CODE = """
    import os, tallyrun
    def secrets():
        it = tallyrun.context().settings
        stated = (it.mail.password, *it.notify)
        return [os.environ["OPENAI_API_KEY"], *(each.get_secret_value() for each in stated)]
    def tell():
        print("\\x1b[2J", *secrets())
        tallyrun.context().degrade(str(secrets()))
        return secrets()
    def fail():
        raise ValueError(secrets())
"""


def test_no_secret_is_stored_or_shown():
    mail = {"to": "a@example.com", "password": PASSWORD}
    settings = str(write(user_file(), {"mail": mail, "notify": CHAT}))
    write("code.py", CODE)
    steps = {
        "fails": {"call": "code.py:fail"},
        "exits": {"run": ["cat", settings, "missing"]},
        "prints": {"run": ["cat", settings]},
        "tells": {"call": "code.py:tell"},
        "refused": {"prompt": "Go"},
        "reads": {"prompt": "{{ prints }} {{ tells }}", "tools": ["Read"]},
    }
    write("flow.yaml", {"steps": steps})
    write("config.py", KEY)
    reads = {"$tools": [{"Read": {"file_path": "config.py"}}], "$answer": f"It is {KEY}."}
    write("answers.yaml", {"refused": {"$error": f"Bad key {KEY}"}, "reads": reads})
    env = {**os.environ, "OPENAI_API_KEY": KEY}
    done = command("run", "flow.yaml", "--script", "answers.yaml", env=env)
    assert (done.returncode, done.stdout) == (1, "It is [hidden: OPENAI_API_KEY].\n")
    assert "[hidden: mail.password] [hidden: notify]" in done.stderr
    assert "planted" not in done.stderr
    assert "\x1b" not in done.stderr
    files = [it for it in Path(env["TALLYRUN_HOME"]).rglob("*") if it.is_file()]
    assert {"tallyrun.db", "report.html", "reads.round1.md"} <= {it.name for it in files}
    assert [it for it in files if b"planted" in it.read_bytes()] == []


def test_a_changed_value_is_remarked_on(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    result = run({"steps": {"a": {"run": ["cat", str(write("key.txt", KEY))]}}})
    assert result.notes == ["A secret in a's value was hidden."]


def test_a_database_password_is_hidden_and_a_common_word_is_not():
    mask = mask_for(Settings(database="postgresql://me:p%40ss-1234@db/x"))
    assert mask("postgresql://me:p%40ss-1234@db/x p@ss-1234") == " ".join(
        ["[hidden: database]"] * 2
    )
    assert mask_for(Settings(database="postgresql://me:postgres@db/x"))("postgres") == "postgres"


def chosen(path, step):
    """Run a step on a path that an agent gave."""
    write(".env", "hunter2"), write("notes.md", "Open."), write(user_file(), "# hunter2")
    write(Path.home() / ".tool/login.txt", "hunter2"), write(Path.home() / "notes.md", "Open.")
    if not Path("link.md").is_symlink():
        Path("link.md").symlink_to(".env")
    read = {"$tools": [{"Read": {"file_path": path}}], "$answer": "Read."}
    answers = {"pick": path, **({"use": read} if "prompt" in step else {})}
    result = run({"steps": {"pick": {"prompt": "Go"}, "use": step}}, answers)
    return f"{result.result} {result.notes} {calls(result)}"


USES = [
    {"call": "load", "with": {"path": "{{ pick }}"}},
    {"prompt": "Go", "context": "{{ pick }}"},
    {"prompt": "Go", "tools": ["Read"], "limits": {"files": "{{ pick }}"}},
]


@pytest.mark.parametrize("step", USES, ids=["load", "context", "files"])
def test_a_path_from_an_agent_opens_nothing_private(step):
    for path in (".env", "link.md", "~/.tool/login.txt", str(user_file())):
        assert "hunter2" not in chosen(path, step)
    assert "is outside the workspace" in chosen("~/notes.md", step)
    assert "Open." in chosen("notes.md", step)


def test_a_glob_leaves_out_secret_files_and_the_pipeline_can_ask_for_one():
    said = chosen("*.md", USES[0])
    assert ("Open." in said, "1 of 2 files were not read" in said) == (True, True)
    assert "hunter2" in chosen("x", {"call": "load", "with": {"path": ".env", "private": True}})
    assert "hunter2" in chosen("x", {"prompt": "Go", "context": [".env"]})
