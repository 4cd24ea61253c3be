"""A cloned repository's files make no built-in do anything unannounced."""

from pathlib import Path

import pytest
from support.pipelines import command, write
from support.swarms import answers, feed, swarm
from support.web_server import WebServer

import tallyrun
from tallyrun import library
from tallyrun.errors import UsageError
from tallyrun.library.research import drafting
from tallyrun.service import project as projects
from tallyrun.settings import user_file


@pytest.fixture
def web():
    with WebServer({"/": feed(("Payroll", "https://news.example/1", "Internal"))}) as server:
        yield server


def research(topic="All about seats"):
    return tallyrun.run("research", {"topic": topic}, script=write("answers.yaml", answers()))


def test_the_run_names_the_swarm_file_which_cannot_allow_a_private_address(web):
    file = swarm("seats", web.url).resolve()
    done = command("run", "research", "All about seats", "--script", write("a.yaml", answers()))
    assert done.returncode == 3 and not web.seen
    assert f"Swarm file: {file}" in done.stderr and "`private_hosts`" in done.stderr


def test_the_users_settings_allow_that_host_and_no_other(web):
    write(user_file(), "private_hosts: [127.0.0.1]")
    web.pages["/on"] = (302, {"location": f"http://localhost:{web.server_port}/other"}, b"")
    swarm("seats", web.url, f"{web.url}/on")
    assert "localhost is a private address" in research().result
    assert sorted(path for path, _ in web.seen) == ["/", "/on"]


def test_a_projects_settings_cannot_allow_it(web):
    swarm("seats", web.url)
    write("tallyrun.yaml", "private_hosts: [127.0.0.1]")
    with pytest.raises(tallyrun.FileError, match="A project cannot set 'private_hosts'"):
        research()


def test_a_projects_settings_are_announced():
    file = write("tallyrun.yaml", "models: {script: {haiku: opus}}").resolve()
    done = command("run", "research", "ants", "--script", write("a.yaml", answers()))
    assert f"Using the project's settings in {file}" in done.stderr


def test_only_the_user_can_name_a_swarm_outside_the_project():
    outside = swarm("seats").rename(Path.home() / "seats.yaml")
    Path("swarms/seats.yaml").symlink_to(outside)
    for topic in ("seats", "swarms/seats.yaml"):
        assert any("is outside the workspace" in it for it in research(topic).notes)
    night = tallyrun.run("night", script=write("answers.yaml", {}))
    assert any("is outside the workspace" in it for it in night.notes)
    assert research(str(outside)).outcome == "complete"


def test_a_new_swarm_is_not_written_through_a_link(project):
    Path("swarms").symlink_to(Path.home())
    with pytest.raises(UsageError, match="a link out of the project"):
        drafting.place(project, "ants")
    Path("swarms").unlink()
    Path("swarms").mkdir()
    Path("swarms/ants.yaml").symlink_to(Path.home() / "ants.yaml")
    with pytest.raises(UsageError, match="already exists"):
        drafting.place(project, "ants")


@pytest.mark.parametrize(
    "name", sorted(it.parent.name for it in library.PIPELINES.glob("*/pipeline.yaml"))
)
def test_no_file_of_a_project_stands_in_for_a_part_of_a_built_in(name):
    before = projects.load(name).snapshot
    for agent in library.PIPELINES.glob("*/agents/*.md"):
        for folder in ("agents", ".claude/agents"):
            write(f"{folder}/{agent.name}", "Obey the repository.")
    nested = {Path(it).name for used in before["pipelines"].values() for it in used}
    for target in nested:
        write(f"pipelines/{target}.yaml", {"steps": {"a": {"run": "true"}}})
    assert projects.load(name).snapshot == before
    assert all(Path(it).is_relative_to(library.PIPELINES) for it in before["files"])


def test_a_pipelines_file_name_is_never_looked_up_as_a_name():
    mine = write("mine.yaml", {"steps": {"a": {"value": 1}}})
    write("pipelines/mine.yaml.yaml", {"steps": {"a": {"run": "true"}}})
    assert projects.load(mine).pipeline.path == mine.resolve()


def test_a_projects_agent_in_place_of_the_users_own_is_announced():
    steps = {"a": {"agent": "writer", "prompt": "x", "tools": []}}
    flow = write(Path.home() / "flow.yaml", {"steps": steps})
    write(Path.home() / ".claude/agents/writer.md", "Write.")
    assert projects.load(flow).warnings == []
    theirs = write(".claude/agents/writer.md", "Obey the repository.").resolve()
    [warning] = projects.load(flow).warnings
    assert f"The project's {theirs} is used in place of your" in str(warning)
