"""`tallyrun export`, and the exported lecture in the real CLI, where tallyrun is not installed."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from support.agents import read_agent
from support.messages_api import Reply, tool
from support.pipelines import command, log, write

from tallyrun import FileError, UsageError
from tallyrun.claude_code.export import export
from tallyrun.service.project import load

PLAN = {
    **dict.fromkeys(("topic", "audience", "level"), "Knots"),
    "length": {"days": 1, "minutes_per_day": 120, "start": "09:00"},
    "constraints": [],
    "assumptions": [],
}
SESSION = {"minutes": 50, "practice": 25, "points": ["Loop"], "exercise": "Tie one"}
DRAFT = {
    **dict.fromkeys(("objectives", "materials", "assessment"), ("Rope",)),
    "title": "Knots",
    "summary": "Tie *them*.",
    "sessions": [{"title": "Bowline", **SESSION}, {"title": "Hitch", **SESSION}],
    "sources": [],
}
VALUES = {
    "wanted": {"make": [], "office": False},
    "plan": PLAN,
    "facts": PLAN | {"language": "English", "minutes": 0},
    "draft": DRAFT,
    "evidence": {"urls": [], "pages": [], "files": []},
}


def filled(part):
    """What a model would make of the templates that are left in a call."""
    if isinstance(part, dict):
        return {key: filled(each) for key, each in part.items()}
    if isinstance(part, str) and "{{" in part:
        return "English" if "language" in part else 0
    return part


def moves(flow):
    """The tool calls that orchestrator.md asks for, a step at a time."""

    def save(name, value):
        file = Path(name.replace("FOLDER", "runs/knots")).absolute()
        return tool("Write", file_path=str(file), content=json.dumps(value))

    for section in flow.split("\n### ")[1:]:
        name = section.partition("\n")[0]
        if "Only if" in section:
            if "write `null`" in section:
                yield [save(f"FOLDER/{name}.json", None)]
            continue
        ask = {"description": name, "prompt": "Knots", "run_in_background": False}
        agents = re.findall(r"^(?:Ask|Reviewer:|Chair:) `(.*?)`", section, re.MULTILINE)
        blocks = [tool("Agent", subagent_type=agent, **ask) for agent in agents]
        if kept := re.search(r"Write its value, as JSON, to `(.*?)`", section):
            blocks.append(save(kept[1], VALUES[name]))
        if call := re.search(r"Write this to `(.*?)`, and run `(.*?)`:\n```\n(.*)", section):
            blocks.append(save(call[1], filled(json.loads(call[3]))))
            blocks.append(tool("Bash", command=call[2].replace("FOLDER", "runs/knots")))
        if blocks:
            yield blocks


def bare_python():
    """A PATH whose python3 sees nothing but its own library."""
    shim = write(Path.home() / "bin/python3", f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    shim.chmod(0o755)
    return f"{shim.parent}:/usr/bin:/bin"


def test_the_exported_lecture_runs_in_the_cli_with_its_hooks(session, monkeypatch):
    folder = Path("my lectures").absolute()
    exported = command("export", "lecture", folder)
    assert exported.returncode == 0
    assert "No cap on spending" in exported.stderr and "'evidence'" in exported.stderr
    monkeypatch.chdir(folder)
    write(
        Path.home() / ".claude.json", {"projects": {str(folder): {"hasTrustDialogAccepted": True}}}
    )
    assert len(Path("CLAUDE.md").read_text().splitlines()) == 3
    agents = [read_agent(file) for file in Path(".claude/agents").iterdir()]
    planned, asked, printed = list(moves(Path("orchestrator.md").read_text())), [], []

    def model(request):
        for agent in agents:
            if agent.body.strip()[:200] in request.system:
                assert request.tools == list(agent.tools) and agent.model in request.model
                asked.append(agent.name)
                return "An answer."
        assert request.mentions("read orchestrator.md")
        printed.extend(it for it in request.tool_results if it.startswith("# "))
        return Reply(*planned[request.turn]) if planned[request.turn :] else printed[-1]

    said = session("Knots, two hours", model, PATH=bare_python())

    plan = Path("runs/knots/lecture_plan.md").read_text()
    assert said.startswith("# Knots") and r"Tie \*them\*." in plan
    assert "| 10:05–11:00 | 55 | 2. Hitch |" in plan
    assert len(asked) == 7
    for event in ("start", "stop"):
        assert Counter(row["agent"] for row in log(".") if row["event"] == event) == Counter(asked)


def exported(text):
    return export(load(write("flow.yaml", text)).pipeline, Path("out"))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("{pipeline: lecture, with: {request: x}}", "another pipeline"),
        ("{run: [echo, '{{ first }}']}", "paste values"),
        ("{call: 'tools.py:count'}", "needs numpy"),
        ("{call: 'os:getcwd'}", "not in a file"),
        ("{prompt: Go, review: {checks: [{call: 'tools.py:count'}]}}", "needs numpy"),
        ("{prompt: Go, tools: ['Bash(ls)']}", "pattern"),
        ("{prompt: Go, tools: mcp__t, mcp: {t: {command: t}}}", "MCP"),
        ("{prompt: Go, model: '{{ first }}'}", "model is a template"),
        ("{prompt: Go, workspace: empty}", "only the engine"),
        ("{prompt: '{{ rotate([1, 2]) }}'}", "rotate"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_step_and_line(step, cause):
    write("tools.py", "import numpy\ndef count(text=''): ...")
    with pytest.raises(FileError, match=rf"flow.yaml:3: The step 'second' .*{cause}"):
        exported(f"steps:\n  first: {{value: x}}\n  second: {step}\n")
    assert not Path("out").exists()


def test_one_agent_with_two_sets_of_tools_gets_two_files():
    write("agents/a.md", "---\nname: ../Odd One\ntools: Read\n---\nRead.")
    steps = {
        "one": {"agent": "../Odd One", "prompt": "```\ncode\n```"},
        "two": {"agent": "../Odd One", "prompt": "Go", "tools": []},
    }
    exported({"steps": steps})
    agents = {it.name: it.tools for it in map(read_agent, Path("out/.claude/agents").iterdir())}
    flow = Path("out/orchestrator.md").read_text()
    assert [agents[name] for name in re.findall("Ask `(.*?)`", flow)] == [("Read",), ()]
    assert "````\n```\ncode\n```\n````" in flow


def test_a_copied_check_gives_feedback_and_errors_without_a_traceback():
    code = "from tallyrun import StepFailed\nasync def check(text):\n"
    write("c.py", f"{code}    if not text: raise StepFailed('Empty.')\n    return 'Longer.'")
    exported("steps: {a: {prompt: Go, review: {checks: [{call: 'c.py:check'}]}}}")
    order = re.search(r'^\{"call.*', Path("out/orchestrator.md").read_text(), re.MULTILINE)[0]
    write("out/runs/x/a-check1.call.json", order)
    words = [sys.executable, "-S", ".claude/scripts/call.py", "runs/x/a-check1.call.json"]
    for answer, printed in (('"Hi"', (0, "Longer.\n", "")), ('""', (1, "", "Empty.\n"))):
        write("out/runs/x/a.json", answer)
        done = subprocess.run(words, cwd="out", capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == printed


def test_exporting_twice_is_fine():
    assert exported("steps: {a: {prompt: Go}}")[0]
    assert exported("steps: {a: {prompt: Go}}")[0] == []


@pytest.mark.parametrize("theirs", ["CLAUDE.md", ".claude/settings.json", ".claude/agents"])
def test_a_users_file_is_kept_and_nothing_is_written(theirs):
    file = write(f"out/{theirs}", "Mine")
    before = set(Path("out").rglob("*"))
    with pytest.raises(UsageError, match=f"(?s)Nothing was written.*{theirs}"):
        exported("steps: {a: {prompt: Go}}")
    assert (set(Path("out").rglob("*")), file.read_text()) == (before, "Mine")
