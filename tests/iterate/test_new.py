"""Starting a pipeline, the schema that editors get, and completion."""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from support import swarms
from support.pipelines import calls, command, run, write

import tallyrun
from tallyrun import library
from tallyrun.definition import json_schema
from tallyrun.definition.yaml_file import read_yaml
from tallyrun.service import forecasting, project
from tallyrun.service.scaffold import create

ROOT = Path(__file__).parents[2]
BUILTINS = sorted(it.parent.name for it in library.PIPELINES.glob("*/pipeline.yaml"))


def test_a_new_pipeline_runs_as_the_command_says():
    made = command("new", "mine")
    done = command(*made.stderr.splitlines()[-1].split("tallyrun ")[1].split())
    assert (done.returncode, done.stdout) == (0, "A scripted second draft, with an example.\n")
    file = Path(made.stdout.strip())
    schema = file.parent / file.read_text().splitlines()[0].partition("$schema=")[2]
    assert schema.read_text() == json_schema.text()


@pytest.mark.parametrize("name", BUILTINS)
def test_a_copied_builtin_has_the_same_steps_and_its_own_files(name):
    folder = create("mine", name)
    original, copy = project.load(name), project.load("mine")
    shown = [forecasting.forecast(it, {}, "script").as_json()["steps"] for it in (original, copy)]
    assert shown[0] == shown[1]
    for file in map(Path, copy.snapshot["files"]):  # a built-in that it names stays the built-in
        assert folder in file.parents or not file.is_relative_to(library.PIPELINES / name)


def test_a_copy_runs_its_own_nested_pipeline():
    folder = create("mine", "night")
    swarms.swarm("ants")
    agent = folder / "research/agents/swarm-explorer.md"
    agent.write_text(agent.read_text() + "\nMy own rule.")
    script = write("answers.yaml", swarms.answers("swarms[*]") | swarms.CASCADE)
    result = tallyrun.run("mine", script=script)
    assert "1 of 1 swarms reported" in result.result
    assert "My own rule." in calls(result, "swarms[0]/explore[0]")[0].system


@pytest.mark.parametrize(
    ("name", "builtin", "cause"),
    [
        ("taken", None, "exists already"),
        ("folder", None, "exists already"),
        ("lecture", None, "is a built-in"),
        ("../up", None, "cannot name"),
        ("mine", "lectur", "Did you mean 'lecture'"),
    ],
)
def test_nothing_is_overwritten_or_half_made(name, builtin, cause):
    files = [write(f"pipelines/{it}", "mine") for it in ("folder/notes.txt", "taken.yml")]
    with pytest.raises(tallyrun.UsageError, match=cause):
        create(name, builtin)
    assert sorted(it for it in Path().rglob("*") if it.is_file()) == files


def test_the_published_schema_is_up_to_date():
    assert (ROOT / "schema/pipeline.json").read_text() == json_schema.text(), "make generated"


def test_the_schema_accepts_every_pipeline_that_ships_and_refuses_mistakes():
    schema = json.loads(json_schema.text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    files = [*(ROOT / "src").rglob("*.yaml"), *(ROOT / "examples").rglob("*.yaml")]
    shipped = [it for it in files if "\nsteps:" in "\n" + it.read_text()]
    assert len(shipped) > len(BUILTINS)
    for file in shipped:
        assert [it.message for it in validator.iter_errors(read_yaml(file))] == [], file
    for step in ({"promt": "x"}, {"prompt": "x", "run": "y"}, {"prompt": "x", "optional": "yes"}):
        assert not validator.is_valid({"steps": {"a": step}})


def completed(line):
    words = f"tallyrun {line}"
    env = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" ")), "PYTHONPROFILEIMPORTTIME": "1"}
    done = command(env={**os.environ, **env, "_TALLYRUN_COMPLETE": "complete_bash"})
    assert not any(slow in done.stderr for slow in ("sqlalchemy", "ruamel", "jinja2"))
    return done.stdout.split()


def test_completion_offers_commands_pipelines_and_runs_without_the_slow_imports():
    assert completed("show ") == []
    write("pipelines/ledger.yaml", "")
    write("pipelines/le$(x).yaml", "")
    result = run("steps: {a: {value: 1}}")
    assert completed("pru") == ["prune"]
    assert completed("run le") == ["lecture", "ledger"]
    assert completed("resume ") == ["last", result.run]
