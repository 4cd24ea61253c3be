import json
import shutil
import sys

import pytest
from jsonschema import Draft202012Validator

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.loader import load_pipeline, restore
from tallyrun.definition.model import Quorum, StatedLimits
from tallyrun.definition.spec import PipelineSpec
from tallyrun.definition.templates.text import Sections

FILES = {
    "trip/pipeline.yaml": """
        description: A walking trip
        inputs:
          place:
          days: {default: 3}
        limits: {usd: "{{ days * 0.5 }}", timeout: 1h30m}
        steps:
          route:
            agent: scout
            prompt: "{{ place }}"
            output:
              stops: {type: list, items: {type: object, properties: {town: {type: str}}}}
          inns:
            for_each: route.stops
            quorum: 60%
            pipeline: inn.yaml
            with: {town: "{{ item.town }}"}
            save: "inns/{{ index }}.md"
          guide:
            prompt: "{{ inns }}"
            review:
              checks: [{call: "rules.py:short", with: {most: "{{ days }}"}}, {run: wc -w}]
              panel: [scout, {name: pace, prompt: "Is it too far?"}]
              floor: 50
          sign_off: {approve: "Scored {{ steps.guide.score }}", after: route}
        result: guide
    """,
    "trip/inn.yaml": "inputs: {town: }\nsteps: {find: {run: [echo, '{{ town }}']}}",
    "trip/rules.py": "raise SystemExit('never run')\ndef short(text, most): ...",
    "trip/agents/scout.md": "---\nmodel: haiku\n---\nFind the way.",
}


@pytest.fixture
def trip(write):
    return next(iter([write(name, text) for name, text in FILES.items()]))


def test_a_whole_pipeline(trip, search_path):
    pipeline = load_pipeline(trip, search_path).pipeline
    assert (pipeline.name, pipeline.result) == ("trip", "guide")
    assert {name: step.needs for name, step in pipeline.steps.items()} == {
        "route": set(),
        "inns": {"route"},
        "guide": {"inns"},
        "sign_off": {"guide", "route"},
    }
    assert pipeline.limits.render({"days": 3}) == StatedLimits(usd=1.5, timeout=5400)
    inns, ask = pipeline.steps["inns"], pipeline.steps["guide"].action
    assert (inns.line, inns.quorum.render({})) == (12, Quorum(60, percent=True))
    assert inns.for_each.render({"route": None}) == []
    assert ask.prompt.render({"inns": Sections(["Full."], ["Ayr"])}) == "## Ayr\n\nFull."
    review = ask.review
    assert [each.render({}) for each in (review.pass_mark, review.floor, review.rework)] == [
        80,
        50,
        2,
    ]
    assert review.checks[0].arguments.render({"days": 3}) == {"most": 3}
    assert review.checks[1].argv.render({}) == ["/bin/sh", "-c", "wc -w"]
    assert [(each.name, bool(each.agent)) for each in review.panel] == [("scout", 1), ("pace", 0)]


def test_a_snapshot_outlives_the_files(trip, search_path):
    loaded = load_pipeline(trip, search_path)
    shutil.rmtree(trip.parent)
    assert restore(json.loads(json.dumps(loaded.snapshot)), search_path.standard) == loaded.pipeline


@pytest.mark.parametrize("name", FILES)
def test_the_fingerprint_follows_every_file(trip, search_path, project, name):
    before = load_pipeline(trip, search_path).pipeline.fingerprint
    copy = shutil.copytree(trip.parent, project / "copy") / trip.name
    (project / name).write_text((project / name).read_text() + "\n# more")
    assert load_pipeline(trip, search_path).pipeline.fingerprint != before
    assert load_pipeline(copy, search_path).pipeline.fingerprint == before


def test_commands_keep_their_words_as_typed(load):
    steps = load("""
        steps:
          a: {run: [pip, 1.10, 007, true, "{{ run.id }}"], env: {V: 1.10, E: }}
          b: {run: "echo ${#x} {%d}; docker ps --format '{{.Names}}'"}
    """).pipeline.steps
    assert steps["a"].action.argv.render({"run": {"id": 1}}) == ["pip", "1.10", "007", "true", "1"]
    assert steps["a"].action.env.render({}) == {"V": "1.10", "E": ""}
    assert (
        steps["b"].action.argv.render({})[2] == "echo ${#x} {%d}; docker ps --format '{{.Names}}'"
    )


def test_templated_values_are_checked_when_rendered(load):
    step = load("""
        inputs: {x: }
        steps:
          a: {prompt: Go, when: x, save: "{{ x }}", limits: {words: "{{ x }}"}}
    """).pipeline.steps["a"]
    assert step.limits.render({"x": "30"}) == StatedLimits(words=30)
    assert [step.when.render({"x": x}) for x in ("yes", "false\n", " ", [])] == [1, 0, 0, 0]
    with pytest.raises(DefinitionError, match="whole number"):
        step.limits.render({"x": "many"})
    with pytest.raises(DefinitionError, match="leave the run's folder"):
        step.save.render({"x": "a/../../b"})


def test_a_nested_pipelines_text_inputs_get_text(write, load):
    write(
        "pipelines/inner.yaml",
        "inputs: {a: , b: {default: x}, c: {type: list}}\nsteps: {s: {value: 1}}",
    )
    step = load("""
        steps:
          x: {value: 1}
          y: {pipeline: inner, with: {a: "{{ x }}", b: "{{ x.b }}", c: "{{ x }}"}}
    """).pipeline.steps["y"]
    assert step.action.arguments.render({"x": {"b": None}}) == {
        "a": '{"b": null}',
        "c": {"b": None},
    }


def test_what_cannot_be_known_before_the_run_is_no_mistake(load):
    steps = load("""
        steps:
          a: {prompt: Go, context: "docs/*.md", for_each: [1, 2], when: item > 1}
          b: {prompt: Go, context: made_by_a.md, after: a}
    """).pipeline.steps
    assert steps["a"].when.names == {"item"}
    assert steps["b"].action.context.render({}) == ["made_by_a.md"]


def test_output_is_one_closed_schema(load):
    output = (
        load("""
        steps:
          a:
            prompt: Go
            output:
              tags: list[str]
              type: Int
              pair: {$defs: {n: {type: int}}, type: array, items: {$ref: "#/$defs/n"}}
    """)
        .pipeline.steps["a"]
        .output
    )
    valid, good = Draft202012Validator(output).is_valid, {"tags": ["a"], "type": 1, "pair": [1]}
    assert valid(good)
    assert not any(map(valid, [{}, good | {"x": 1}, good | {"tags": [1]}, good | {"pair": ["a"]}]))


def test_modules_are_found_without_being_imported(write, load, mistakes, project, monkeypatch):
    write("lib/quay/__init__.py", "raise SystemExit")
    write("lib/quay/inner/crane.py", "async def lift(): ...")
    monkeypatch.syspath_prepend(project / "lib")
    step = load("steps: {a: {call: 'quay.inner.crane:lift'}}").pipeline.steps["a"]
    assert step.action.function.module == "quay.inner.crane"
    assert "Did you mean 'lift'?" in mistakes("steps: {a: {call: 'quay.inner.crane:lif'}}")[0]
    assert "quay" not in sys.modules


def test_the_format_describes_itself_for_editors():
    schema = PipelineSpec.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        assert all("description" in field for field in model["properties"].values())
    step = {"prompt": "Go", "tools": "Read", "after": "b", "review": {"panel": ["x"], "pass": 1}}
    assert Draft202012Validator(schema).is_valid({"inputs": {"a": None}, "steps": {"a": step}})
    assert not Draft202012Validator(schema).is_valid({"steps": {"a": {"promt": "Go"}}})
