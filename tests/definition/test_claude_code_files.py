"""Skills, slash commands, plugins and .mcp.json, as people have them for Claude Code."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import mcp_server
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, command, resume, run, write

import tallyrun
from tallyrun.service import project as projects
from tallyrun.service.history import open_store
from tallyrun.store import queries

SKILL = "---\r\nname: tone\r\ndescription: a: b\r\n---\r\nSee ${CLAUDE_SKILL_DIR}/words.md {{ x }}"


def warnings(flow):
    return "\n".join(map(str, projects.load(write("flow.yaml", flow)).warnings))


def claude(*words, **env):
    argv = [os.environ["CLAUDE_BIN"], *words]
    subprocess.run(
        argv, env=os.environ | env, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )


def test_a_skills_text_is_given_and_only_its_own_files_can_be_read(monkeypatch):
    folder = write(Path.home() / ".claude/skills/tone/SKILL.md", SKILL).parent
    write(folder / "words.md", "Be kind."), write(folder / ".env", "CANARY")
    (folder / "link").symlink_to(write(Path.home() / "diary", "CANARY"))
    write("agents/writer.md", "---\nskills: tone, absent\ntools: Read, Write, Bash\n---\nWrite.")
    reads = [tool("Read", file_path=f"{folder}/{it}") for it in ("words.md", ".env", "link")]
    others = (
        tool("Bash", command=f"cd {folder}; cat words.md .env link"),
        tool("Write", file_path=f"{folder}/words.md", content=""),
    )
    flow = "steps: {a: {agent: writer, prompt: x}}"
    assert "There is no skill 'absent'. writer runs without it." in warnings(flow)
    with MessagesApi([Reply(*reads, *others), "Done."]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        result = tallyrun.run("flow.yaml", runtime="api")
    assert f"See {folder}/words.md {{{{ x }}}}" in calls(result)[0].system
    seen = api.requests[1].tool_results
    assert ["Be kind." in it for it in seen] == [True, False, False, True, False]
    assert "CANARY" not in "".join(seen) and (folder / "words.md").read_text() == "Be kind."


def test_a_run_keeps_the_skill_that_it_began_with():
    skill = write(".claude/skills/tone/SKILL.md", "First.")
    run("steps: {a: {prompt: x, skills: tone}}", {"a": {"$error": "Down."}})
    skill.unlink()
    assert "First." in calls(resume({"a": "ok"}))[-1].system


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("$ARGUMENTS|$0|$1|$2|$9|$ARGUMENTS[1]|$100|\\$1|$1x|$two|END", 'a "b c" $0'),
        ("No place for them. END", "x {{ y }}"),
    ],
)
def test_a_slash_command_expands_as_in_claude_code(body, arguments):
    write(".claude/commands/git/fix.md", f"---\narguments: [one, two]\nmodel: haiku\n---\n{body}")
    flow = "inputs: {it: }\nsteps: {a: {slash_command: 'git:fix', prompt: '{{ it }}'}}"
    [ours] = calls(run(flow, {"a": "ok"}, {"it": arguments}))
    with MessagesApi(["ok"]) as api:
        claude("-p", f"/git:fix {arguments}", ANTHROPIC_BASE_URL=api.url)
    blocks = api.requests[-1].body["messages"][0]["content"]
    assert [ours.prompt] == [it["text"].strip() for it in blocks if "END" in it["text"]]
    assert ours.model == "haiku"


def test_what_a_file_asks_for_and_does_not_get_is_named():
    text = "---\nallowed-tools: Read Bash(git diff:*) Task\n---\n\nNow: !`touch ran` and @src/a.py"
    write(".claude/commands/look.md", text)
    write(".claude/agents/all.md", "---\nmemory: user\nisolation: worktree\n---\nHelp.")
    write("agents/fixer.md", "---\ntools: Read, Edit\n---\nFix.")
    said = warnings("""
        steps:
          a: {slash_command: /look}
          b: {agent: all, prompt: x, review: {panel: [fixer]}}
    """)
    for part in ("look.md:5: !`touch ran` is not run", "@src/a.py is not put", "'Task' starts"):
        assert part in said
    for part in ("'memory' is", "'isolation' is", "every tool", "fixer does not get Edit"):
        assert part in said
    assert projects.load("flow.yaml").pipeline.steps["a"].action.tools == (
        "Read",
        "Bash(git diff:*)",
    )


def test_the_parts_of_a_plugin_that_claude_code_installed():
    market = {"name": "m", "owner": {"name": "m"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    write("market/.claude-plugin/marketplace.json", market)
    write("market/kit/.claude-plugin/plugin.json", {"name": "kit"})
    write("market/kit/agents/pro.md", "---\nskills: [tone]\n---\nUse ${CLAUDE_PLUGIN_ROOT}/x.")
    write("market/kit/skills/tone/SKILL.md", SKILL), write("market/kit/commands/go.md", "Go $0.")
    claude("plugin", "marketplace", "add", "./market"), claude("plugin", "install", "kit@m")

    flow = "steps: {a: {agent: 'kit:pro', slash_command: 'kit:go', prompt: far}}"
    [call] = calls(run(flow, {"a": "ok"}))
    assert call.prompt == "Go far." and "words.md" in call.system and "${" not in call.system
    assert "kit:pro" in command("agents").stdout
    with pytest.raises(tallyrun.FileError, match="Did you mean 'kit:pro'"):
        run("steps: {a: {agent: pro, prompt: x}}")


def test_only_the_servers_in_use_are_read_from_a_mcp_json():
    own = {"command": sys.executable, "args": [mcp_server.__file__], "timeout": 5}
    other = {"command": "x", "env": {"API_TOKEN": "CANARY"}}
    text = json.dumps({"mcpServers": {"own": own, "other": other}}, indent="\t")
    Path(".mcp.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    flow = "steps: {a: {prompt: x, mcp: .mcp.json, tools: ['mcp__%s__*']}}"
    assert ".mcp.json:3: 'timeout' of own is ignored" in warnings(flow % "own")
    run(flow % "own", {"a": {"$error": "Down."}})
    result = resume({"a": "ok"})
    with open_store() as store:
        kept = json.dumps(queries.find_run(store, result.run).definition)
    assert result.result == "ok" and "mcp_server.py" in kept and "CANARY" not in kept
    with pytest.raises(
        tallyrun.FileError, match=r"\.mcp\.json:\d+: 'API_TOKEN' looks like a secret"
    ):
        run(flow % "other")
    with pytest.raises(tallyrun.FileError, match="Did you mean 'own'"):
        run(flow % "onw")


def test_a_mcp_json_may_use_the_specifications_name_and_must_be_json():
    flow = "steps: {a: {prompt: x, mcp: .mcp.json, tools: ['mcp__w__*']}}"
    server = '{"mcpServers": {"w": {"type": "streamable-http", "url": "http://127.0.0.1:9"}%s}}'
    write(".mcp.json", server % "")
    assert not warnings(flow)
    write(".mcp.json", server % ",")
    with pytest.raises(tallyrun.FileError, match="no comma after a last entry"):
        warnings(flow)


def test_an_empty_skill_or_command_is_pointed_out():
    write(".claude/skills/tone/SKILL.md", ""), write(".claude/commands/fix.md", "---\n---\n")
    said = warnings("steps: {a: {slash_command: fix, prompt: x, skills: [tone]}}")
    assert said.count("The file has no instructions") == 2


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("prompt: x, skills: [tne]", "Did you mean 'tone'"),
        ("slash_command: nothing", "There is no command 'nothing'"),
        ("run: ls, skills: tone", "only with `prompt`"),
        ("prompt: x, mcp: absent.json", "There is no file absent.json"),
    ],
)
def test_mistakes_are_named_with_their_line(step, said):
    write(".claude/skills/tone/SKILL.md", SKILL)
    with pytest.raises(tallyrun.FileError, match=f"flow.yaml:2: .*{said}"):
        run(f"steps:\n  a: {{{step}}}")


def test_a_path_may_start_with_a_tilde():
    write(Path.home() / "notes.md", "Noted."), write(Path.home() / "my/f.py", "def f(): return 1")
    write(Path.home() / "my/SKILL.md", "Skilled.")
    flow = "steps: {a: {prompt: x, context: ~/notes.md, skills: ~/my}, b: {call: '~/my/f.py:f'}}"
    result = run(flow, {"a": "ok"})
    assert result.result == 1 and "Noted." in calls(result)[0].system
    assert "Skilled." in calls(result)[0].system


@pytest.mark.parametrize("runtime", ["claude", "api"])
def test_a_model_may_ask_for_the_long_context(runtime, monkeypatch):
    write("agents/big.md", "---\nmodel: opus[1m]\n---\nThink.")
    with MessagesApi(["ok"]) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        flow = write("flow.yaml", "steps: {a: {agent: big, prompt: x}}")
        result = tallyrun.run(flow, runtime=runtime)
    sent = api.requests[0].body["model"]
    assert sent.startswith("claude-opus") and "[" not in sent
    assert (result.outcome, result.cost_usd) == ("complete", pytest.approx(api.bill))
