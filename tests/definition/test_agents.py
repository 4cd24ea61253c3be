from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agents import read_agent

from tallyrun.definition.agents import list_agents, parse_agent
from tallyrun.errors import FileError

NOT_YAML = "description: Use when: the kiln is hot\n"


@pytest.fixture
def agent(write):
    return lambda head: write("agents/potter.md", f"---\n{head}\n---\n\nThrow a pot.\n")


@pytest.mark.parametrize("before", ["", NOT_YAML])
@pytest.mark.parametrize(
    ("head", "field", "expected"),
    [
        ("name: Kiln_2.0", "name", "Kiln_2.0"),
        ("name: 1.10", "name", "1.10"),
        ("color: red", "name", "potter"),
        ("model: opus  # the best", "model", "opus"),
        ("maxTurns: 7", "max_turns", 7),
        ("effort: High", "effort", "high"),
        ("color: red", "tools", None),
        ("tools: *", "tools", None),
        ("tools:\n  - *", "tools", None),
        ("tools: []", "tools", ()),
        ("tools:", "tools", ()),
        ("Tools: Glob", "tools", ("Glob",)),
        ("tools:\n- Read\n- Edit", "tools", ("Read", "Edit")),
        ("tools: Read\nhint: [a] [b]", "tools", ("Read",)),
        ("tools: Bash(a, b), Bash(ls *),Read,", "tools", ("Bash(a, b)", "Bash(ls *)", "Read")),
        ("tools: [Read, Bash(git log:*)]", "tools", ("Read", "Bash(git log:*)")),
        ("disallowed-tools: Write", "disallowed_tools", ("Write",)),
    ],
)
def test_fields_read_the_same_whether_or_not_the_rest_is_yaml(agent, before, head, field, expected):
    assert getattr(read_agent(agent(before + head)), field) == expected


def test_dialogue_continues_the_description(agent):
    read = read_agent(agent('description: Fires pots. Say: a\\nhot\n\nuser: "Now?"\ntools: Read'))
    assert read.description == 'Fires pots. Say: a\nhot\n\nuser: "Now?"'
    assert read.tools == ("Read",)


def test_the_body_is_kept_as_written(project):
    body = "{{ 가마 }} ${X} $1\n\n---\n\ntools: Bash"
    path = project / "a.md"
    path.write_bytes(f"\ufeff---\nname: b\n------\n{body}\n".replace("\n", "\r\n").encode())
    assert (read_agent(path).name, read_agent(path).body) == ("b", body)
    path.write_text(body)
    assert (read_agent(path).name, read_agent(path).body, read_agent(path).tools) == (
        "a",
        body,
        None,
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("---\ntools: Read\n", "never closed"),
        ("\n---\ntools: []\n---\n", "line 1"),
        ("---\nname: a\ntools: [Read\n---\n", ":3: 'tools' cannot be read"),
        ("---\ntools: {read: true}\n---\n", "'tools' cannot be read"),
        ("---\ntools: Bash(ls\n---\n", "'tools' cannot be read"),
        ("---\ndisallowedTools: [Bash\n---\n", "'disallowedTools' cannot be read"),
        ("---\ntools: Read\ntools: Bash\n---\n", "given twice"),
        ("---\n  description: a: b\n  tools: []\n---\n", "cannot be read"),
        ("---\nmaxTurns: many\n---\n", "whole number"),
    ],
)
def test_refuses(project, text, words):
    (project / "a.md").write_text(text)
    with pytest.raises(FileError, match=words):
        read_agent(project / "a.md")


@pytest.mark.parametrize(
    ("head", "tools", "warning"),
    [
        ("name: potter", ("Read", "Grep", "Glob"), None),
        ("tools: MultiEdit, Edit, LS, Bash(*)", ("Edit", "Glob", "Bash"), None),
        ("disallowedTools: grep, LS", ("Read",), None),
        ("tools: Read, Task", ("Read",), "starts other agents"),
        ("tools: write", (), "Did you mean 'Write'?"),
        ("tools: mcp__kiln__fire", (), "no tool"),
        ("tools: Read(./src/**)", (), "limits.files"),
        ("tools: Bash()", (), "empty pattern"),
        ("tools: Bash\ndisallowedTools: Bash(rm:*)", (), "cannot be disallowed by itself"),
        ("tools: Bash(git:*), Bash(ls)\ndisallowedTools: Bash(git push:*)", ("Bash(ls)",), "git"),
        ("tools: []\npermissionMode: bypassPermissions", (), "'permissionMode' is ignored"),
        ("tools: []\nhooks: {Stop: []}", (), "'hooks' is ignored"),
    ],
)
def test_access_is_never_widened(agent, load, head, tools, warning):
    agent(head)
    loaded = load("steps: {a: {agent: potter, prompt: Go}}")
    assert loaded.pipeline.steps["a"].action.tools == tools
    assert [warning in str(each) for each in loaded.warnings] == ([True] if warning else [])


def test_a_steps_tools_replace_the_agents_and_reviewers_only_read(agent, load):
    agent("tools: Read, Edit, Bash(ls), WebFetch\ndisallowedTools: Write")
    steps = load("""
        steps:
          a: {agent: potter, prompt: Go, tools: [Write, Grep], review: {panel: [potter]}}
          b: {prompt: Go}
    """).pipeline.steps
    assert steps["a"].action.tools == ("Grep",)
    assert steps["a"].action.review.panel[0].tools == ("Read", "WebFetch")
    assert steps["b"].action.tools == ()


@pytest.mark.parametrize(
    ("written", "model", "warnings"),
    [
        ("inherit", "auto", 0),
        ("Opus", "opus", 0),
        ("Claude Haiku 4.5", "haiku", 1),
        ("a-1", "a-1", 0),
    ],
)
def test_models(agent, load, written, model, warnings):
    agent(f"model: {written}")
    loaded = load("steps: {a: {agent: potter, prompt: Go, review: {panel: [potter]}}}")
    ask = loaded.pipeline.steps["a"].action
    assert ask.model.render({}) == ask.review.panel[0].model == model
    assert len(loaded.warnings) == warnings


def test_listing_goes_by_name_and_survives_bad_files(write, search_path, project):
    write("agents/deep/er/x.md", "---\nname: glazer\n---\nNear")
    write(".claude/agents/glazer.md", "Far")
    write(".claude/agents/broken.md", "---\n")
    write(".claude/agents/one/twin.md", "")
    write(".claude/agents/two/twin.md", "")
    write(search_path.home / ".claude/agents/mine.md", "Mine")
    (project / "agents/loop").symlink_to(project / "agents")
    agents, problems = list_agents(search_path.folders("agents"))
    assert [(each.name, each.body) for each in agents] == [("glazer", "Near"), ("mine", "Mine")]
    assert [each.path.name for each in problems] == ["broken.md", "twin.md"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_unreadable_agent_does_not_fall_through(write, mistakes, encoding):
    write(".claude/agents/potter.md", "---\ntools: Bash\n---\n")
    write("agents/x.md", "").write_text("---\nname: potter\ntools: [Read\n---\n", encoding)
    (only,) = mistakes("steps: {a: {agent: potter, prompt: Go}}")
    assert only.startswith("x.md:")


lines = st.sampled_from(
    ["name", "tools", "description", "model", "maxTurns", ": ", "\n", "  ", "- ", *"[]{}*&!\"'#|(?"]
)


@given(st.lists(lines | st.text(max_size=2), max_size=14).map("".join))
def test_any_frontmatter_gives_an_agent_or_says_why_not(head):
    file = parse_agent(Path("a.md"), f"---\n{head}\n---\nBody")
    assert file.agent.body.endswith("Body") if file.agent else file.problems
