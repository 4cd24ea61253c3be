"""Each pipeline's code gets its own neighbouring modules."""

import os
import sys

import pytest
from support.pipelines import run, write

import tallyrun

AT_THE_TOP = "import helpers\ndef name(): return helpers.NAME"
LAZILY = "def name():\n    from helpers import NAME\n    return NAME"


def pipeline(name, code):
    write(f"{name}/helpers.py", f"NAME = {name!r}")
    write(f"{name}/code.py", code)
    return write(f"{name}/flow.yaml", "steps: {a: {call: 'code.py:name'}}")


@pytest.mark.parametrize("code", [AT_THE_TOP, LAZILY], ids=["top", "lazy"])
def test_nested_pipelines_do_not_share_modules(code):
    pipeline("one", code), pipeline("two", code)
    steps = {name: {"pipeline": f"{name}/flow.yaml"} for name in ("one", "two")}
    assert run({"steps": {**steps, "both": {"value": "{{ [one, two] }}"}}}).result == ["one", "two"]


def test_runs_in_one_process_share_no_modules_with_each_other_or_the_caller(project, monkeypatch):
    write("helpers.py", "NAME = 'the caller'")
    monkeypatch.syspath_prepend(project)
    assert [tallyrun.run(pipeline(it, LAZILY)).result for it in ("one", "two")] == ["one", "two"]
    write("one/helpers.py", "NAME = 'edited since'")
    assert tallyrun.run("one/flow.yaml").result == "edited since"
    assert "helpers" not in sys.modules


def test_an_edit_is_seen_even_if_the_files_size_and_time_stay_the_same():
    flow = pipeline("one", AT_THE_TOP)
    for name in ("old", "new"):
        os.utime(write("one/helpers.py", f"NAME = {name!r}"), (1e9, 1e9))
        assert tallyrun.run(flow).result == name


def test_a_neighbour_does_not_hide_the_standard_library():
    write("own/asyncio.py", "raise ImportError")
    assert tallyrun.run(pipeline("own", "async def name(): return 1")).result == 1


def test_a_module_is_found_on_the_callers_path(project, monkeypatch):
    write("lib/shop/__init__.py", ""), write("lib/shop/prices.py", "def tea(): return 3")
    monkeypatch.syspath_prepend(project / "lib")
    assert run("steps: {a: {call: 'shop.prices:tea'}}").result == 3
