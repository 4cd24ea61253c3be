import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tallyrun.definition.loader import restore
from tallyrun.errors import FileError

AROUND = """\
inputs: {topic: }
steps:
  plan: {prompt: Go, output: {parts: {type: array, items: {properties: {title: {}}}}, n: int}}
  step: """


@pytest.fixture(autouse=True)
def files(write):
    write("code.py", "def tidy(text, width=1): ...")
    write("agents/editor.md", "Edit.")
    write("inner.yaml", "inputs: {size: {type: int}}\nsteps: {a: {value: 1}}")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("{promt: Go}", "Unknown key 'promt'. Did you mean 'prompt'?"),
        ("{prompt: Go, limits: {word: 3}}", "Did you mean 'words'?"),
        ("{prompt: Go, review: {panel: [{name: a, promt: b, agent: editor}]}}", "'prompt'?"),
        ("Go", "must be a mapping"),
        ("{prompt: [Go]}", "must be text"),
        ("{prompt: ' '}", "is empty"),
        ("{value: 1, optional: yes}", "true or false"),
        ("{optional: true}", "does nothing"),
        ("{agent: editor}", "no `prompt`"),
        ("{prompt: Go, run: ls}", "both `prompt` and `run`"),
        ("{run: ls, review: {}}", "'review' goes only with `prompt`"),
        ("{value: 1, quorum: 1}", "'quorum' goes only with `for_each`"),
        ("{value: 1, for_each: [1], workspace: worktre}", "Did you mean 'worktree'?"),
        ("{prompt: '{{ topik }}'}", "Did you mean 'topic'?"),
        ("{prompt: '{{ plan.part }}'}", "'plan' has no field 'part'. Did you mean 'parts'?"),
        ("{prompt: \"{{ plan['parts'][0].titel | upper }}\"}", "Did you mean 'title'?"),
        ("{prompt: '{{ plan.parts.title }}'}", "is a list"),
        ("{prompt: '{{ topic.title }}'}", "is text"),
        ("{prompt: '{{ item.titel }}', for_each: plan.parts}", "Did you mean 'title'?"),
        ("{prompt: '{{ item }}'}", "needs a `for_each`"),
        ("{value: 1, for_each: [1], quorum: '{{ item }}'}", "no 'item' yet"),
        ("{value: 1, for_each: plan.n}", "needs a list"),
        ("{value: 1, for_each: 3}", "Give a list"),
        ("{prompt: '{{ run.day }}'}", "'run' has no field 'day'"),
        ("{prompt: '{{ steps }}'}", "cannot be used whole"),
        ("{prompt: '{{ steps[topic] }}'}", "cannot be used whole"),
        ("{prompt: '{{ steps.plann.score }}'}", "Did you mean 'plan'?"),
        ("{prompt: '{{ steps.plan.scor }}'}", "Did you mean 'score'?"),
        ("{prompt: '{{ step }}'}", "waits for itself"),
        ("{value: 1, after: plann}", "Did you mean 'plan'?"),
        ("{value: 1, when: '{{ plan.n }} > 3'}", "one expression"),
        ("{prompt: Go, agent: editr}", "Did you mean 'editor'?"),
        ("{prompt: Go, context: [gone.md]}", "no file gone.md"),
        ("{prompt: Go, tools: [Webfetch]}", "Did you mean 'WebFetch'?"),
        ("{prompt: Go, tools: Task}", "starts other agents"),
        ("{prompt: Go, tools: ['Edit(src/**)']}", "limits.writes"),
        ("{prompt: Go, review: {panel: [editor, editor]}}", "Two reviewers"),
        ("{prompt: Go, review: {panel: [editor], pass: 101}}", "0 to 100"),
        ("{prompt: Go, review: {chair: editor}}", "needs a `panel`"),
        ("{prompt: Go, review: {checks: [{run: ls, with: {}}]}}", "one function or one command"),
        ("{call: lod}", "Did you mean 'load'?"),
        ("{call: load, with: {paht: a}}", "Did you mean 'path'?"),
        ("{call: 'gone.py:tidy'}", "There is no file"),
        ("{call: 'code.py:tiddy'}", "Did you mean 'tidy'?"),
        ("{call: 'code.py:tidy'}", "needs the argument 'text'"),
        ("{call: 'json.gone:f'}", "no module 'json.gone'"),
        ("{pipeline: iner.yaml}", "Did you mean 'inner.yaml'?"),
        ("{pipeline: inner.yaml}", "needs the input 'size'"),
        ("{pipeline: inner.yaml, with: {sise: 1}}", "Did you mean 'size'?"),
        ("{pipeline: inner.yaml, with: {size: big}}", "whole number"),
        ("{pipeline: main.yaml}", "run each other: main -> main"),
        ("{value: 1, output: {a: strng}}", "Did you mean 'string'?"),
        ("{value: 1, output: {a: {type: array, maxitems: 1}}}", "Did you mean 'maxItems'?"),
        ("{value: 1, output: {a: {maxItems: few}}}", "not a valid JSON Schema"),
        ("{value: 1, output: {a: {pattern: '('}}}", "not a valid JSON Schema"),
        ("{value: 1, output: {a: {items: {$ref: 'http://127.0.0.1:9/s'}}}}", "nothing is fetched"),
        ("{value: 1, output: {type: object, properties: {}}}", "List the fields directly"),
        ("{value: 1, save: ../a}", "leave the run's folder"),
        ("{value: 1, save: '/{{ topic }}'}", "leave the run's folder"),
        ("{value: 1, save: pipeline_log.md}", "writes its own"),
        ("{value: 1, for_each: [1], save: a.md}", "overwrite"),
        ("{value: 1, for_each: [1], quorum: 0.5}", "a percentage"),
        ("{run: ls, limits: {words: 5}}", "cannot be enforced"),
        ("{prompt: Go, limits: {usd: -1, words: '{{ topic }}'}}", "'usd' cannot be -1"),
        ("{prompt: Go, limits: {timeout: soon}}", "20m"),
        ("{run: 'echo {{ topic }}'}", "through `env`"),
        ("{run: []}", "empty"),
        ("{run: ls, env: {A=B: c}}", "environment variable"),
    ],
)
def test_one_mistake_gives_one_message(mistakes, step, words):
    (only,) = mistakes(AROUND + step)
    assert only.startswith("main.yaml:4: ")
    assert words in only


def test_every_mistake_is_reported_at_once_on_its_own_line(write, mistakes):
    write("bad.py", "import os\ndef (")
    write("bad.yaml", "steps:\n  a: {valeu: 1}")
    found = mistakes("""
        descripton: x
        inputs:
          run:
          size: {type: int, default: big}
        limits: {usd: "{{ a }}"}
        steps:
          my-step: {value: 1}
          a:
            retries: 3
            prompt: |
              {{ b }} {{ size }} {{ my-step }}
              {{ nope }}
          b: {value: "{{ a }}", save: x}
          c: {call: "bad.py:f"}
          d: {pipeline: bad.yaml}
          e: {value: 1, save: x}
          e: {value: 2}
        result: f
    """)
    assert [each.split(": ")[0] for each in found] == [
        "bad.py:2",
        "bad.yaml:2",
        *(f"main.yaml:{line}" for line in (1, 3, 4, 5, 7, 8, 9, 12, 16, 17, 18)),
    ]


@pytest.mark.parametrize("text", ["", "steps:", "steps: {}", "[1]", "text", "steps: [a]"])
def test_a_file_without_steps(mistakes, text):
    assert len(mistakes(text)) == 1


KEYS = (
    "prompt agent model tools context review run env stdin call with pipeline value approve after "
    "when for_each quorum concurrency output limits save checks panel chair name pass usd files "
    "type items properties default size"
)
WORDS = [
    "{{ item.a }}",
    "{{",
    "plan",
    "editor",
    "inner.yaml",
    "code.py:tidy",
    "load",
    "\0",
    "a" * 300,
]
keys = st.sampled_from(KEYS.split())
anything = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(WORDS) | st.text(max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)
kinds = st.sampled_from([{}, {"prompt": "Go"}, {"run": "ls"}, {"pipeline": "inner.yaml"}])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(kinds, st.dictionaries(keys, anything, max_size=3))
def test_any_step_loads_and_restores_or_says_why_not(load, search_path, kind, step):
    try:
        loaded = load(AROUND + json.dumps(kind | step))
    except FileError as error:
        assert error.problems
        assert all(each.line == 4 and each.cause and each.remedy for each in error.problems)
    else:
        assert restore(loaded.snapshot, search_path.standard) == loaded.pipeline
