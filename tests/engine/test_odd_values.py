"""Whatever goes wrong inside one step fails that step, and its siblings' work is kept."""

import json
from pathlib import Path

import pytest
from support.pipelines import outcomes, run, write

from tallyrun.runtimes.script import ScriptRuntime

ANSWERS = {"sibling": {"$answer": "Kept.", "$seconds": 0.05}}
LIST = {"output": {"x": "array"}}


def failure(step, path="", **answers):
    steps = {"odd": step, "next": {"value": "{{ odd }}"}, "sibling": {"prompt": "Go"}}
    pipeline = {"inputs": {"path": {}}, "limits": {"timeout": 20}, "steps": steps}
    result = run(pipeline, ANSWERS | answers, {"path": path})
    found = outcomes(result)
    assert (found["odd"], found["next"], result.result) == ("failed", "blocked", "Kept.")
    return result.notes[0]


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("error", ["CancelledError", "KeyboardInterrupt", "SystemExit"])
def test_a_function_cannot_interrupt_the_run(kind, error):
    write("code.py", f"from asyncio import CancelledError\n{kind} f():\n    raise {error}")
    said = failure({"call": "code.py:f"})
    assert error in said
    assert "code.py:3" in said


def test_a_function_that_returns_a_huge_number():
    write("code.py", "def f():\n    return 10**5000")
    assert "too large a number" in failure({"call": "code.py:f"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[" * 600 + "]" * 600, "100 deep"), ("[1e999]", "not finite")],
    ids=["deep", "huge"],
)
def test_json_that_cannot_be_stored(text, cause):
    text = f'{{"x": {text}}}'
    assert cause in failure({"run": ["echo", text], **LIST})
    step = {"prompt": "Go", "review": {"rework": 0, "checks": [{"run": "true"}]}, **LIST}
    assert "not the JSON object" in failure(step, odd=text)


def test_a_schema_that_refers_to_itself():
    step = {"run": ["echo", json.dumps({"x": 1})], "output": {"x": {"$ref": "#"}}}
    assert "leads back to itself" in failure(step)


@pytest.mark.parametrize("path", ["loop", "a\0b", "a/" * 3000], ids=["loop", "nul", "long"])
def test_a_context_path_that_leads_nowhere(path):
    Path("loop").symlink_to("loop")
    step = {"prompt": "Go", "context": "{{ path }}"}
    assert "`context` cannot be used" in failure(step, path)


def test_a_fault_in_the_runtime(monkeypatch):
    real = ScriptRuntime.call

    async def call(self, request, *rest):
        return {}["usage"] if request.path == "odd" else await real(self, request, *rest)

    monkeypatch.setattr(ScriptRuntime, "call", call)
    assert "Unexpected KeyError: 'usage'" in failure({"prompt": "Go"})
