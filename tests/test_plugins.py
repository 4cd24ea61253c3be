"""Other packages add functions and runtimes through entry points."""

import ast
import asyncio
import importlib.metadata
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.pipelines import write

import tallyrun
from tallyrun.errors import UsageError
from tallyrun.service.doctor import examine
from tallyrun.service.history import open_store
from tallyrun.store import queries
from tallyrun.util import plugins

ROOT = Path(__file__).parents[1]
ASK = "steps: {a: {prompt: Hello}}"
RUNTIMES = """
from tallyrun.runtimes.prices import FREE
from tallyrun.runtimes.protocol import Answer, Capabilities, Finding, Model, Runtime

class Unfinished(Runtime):
    def model(self, name): return Model(name, FREE)
    async def payer(self): return "nobody"

class Loose(Unfinished):
    capabilities = Capabilities(limits=frozenset({"usd"}), needs_login=False)
    async def call(self, request, guard, meter): return Answer("Hello.")
    async def diagnose(self): return [Finding("daemon", "failed", "Start it.")]
"""


@pytest.fixture
def register(project, monkeypatch):
    """Makes it look as if the package `acme` were installed with one entry point."""

    def register(group, line):
        write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1\n")
        write("site/acme-1.dist-info/entry_points.txt", f"[tallyrun.{group}]\n{line}\n")
        write("site/acme.py", RUNTIMES)
        write("site/acme_broken.py", "raise OSError('no driver')")
        monkeypatch.syspath_prepend(project / "site")
        monkeypatch.setattr(plugins, "_installed", importlib.metadata.entry_points)

    return register


def printed(*words, **options):
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_package_installs_runs_and_keeps_the_contract(project, monkeypatch):
    example, site = ROOT / "examples/plugin", project / "site"
    offline = ("--offline", "--no-cache", "--no-deps", "--no-build-isolation")
    printed("uv", "pip", "install", *offline, "--python", sys.executable, "--target", site, example)
    monkeypatch.setenv("PYTHONPATH", str(site))

    run = ("run", example / "post.yaml", "--runtime", "placeholder", "--json")
    result = json.loads(printed("tallyrun", *run))
    assert (result["outcome"], result["result"]) == ("complete", "lorem-ipsum")
    with open_store() as store:
        assert queries.find_run(store, result["run"]).trial
    assert tallyrun.show(result["run"]).result == "lorem-ipsum"  # where it is not installed

    monkeypatch.setenv("HOME", os.environ["TALLYRUN_ISOLATED"])
    monkeypatch.delenv("CI", raising=False)  # the cases that need a mock are skipped
    contract = ("tests/runtimes/test_contract.py", "--runtime", "placeholder")
    assert "4 passed" in printed("pytest", "-p", "no:cacheprovider", *contract, cwd=ROOT)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("api = acme:Loose", "by acme and tallyrun: only one package can have that name"),
        ("x = acme_broken:X", "raised OSError('no driver')"),
        ("x = acme_missing:X", "raised ModuleNotFoundError"),
        ("x = acme", "not of the form module:name"),
        ("x = acme:FREE", "not a subclass of Runtime"),
        ("x = acme:Unfinished", "does not define call, capabilities"),
    ],
)
def test_a_faulty_runtime_names_its_package_and_stops_no_other(register, line, cause):
    register("runtimes", line)
    flow = write("flow.yaml", ASK)
    with pytest.raises(UsageError, match=r"Upgrade or uninstall acme\.$") as caught:
        tallyrun.run(flow, runtime=line.split()[0])
    assert cause in str(caught.value)
    assert tallyrun.run(flow, script=write("answers.yaml", "a: Hi")).result == "Hi"


def test_a_plugin_cannot_replace_a_standard_function(register):
    register("functions", "load = acme:load")
    with pytest.raises(UsageError, match="by acme and tallyrun"):
        tallyrun.run(write("flow.yaml", "steps: {a: {call: load, with: {path: flow.yaml}}}"))


def test_a_limit_that_the_runtime_does_not_enforce_is_refused(register):
    register("runtimes", "loose = acme:Loose")
    flow = "steps: {a: {prompt: Hello, limits: {usd: 1, words: 9, %s}}}"
    assert tallyrun.run(write("flow.yaml", flow % ""), runtime="loose").result == "Hello."
    with pytest.raises(UsageError, match="cannot enforce `turns`"):
        tallyrun.run(write("flow.yaml", flow % "turns: 2"), runtime="loose")


def test_doctor_shows_what_a_runtime_finds(register):

    register("runtimes", "loose = acme:Loose")
    found = {it.name: it.status for it in asyncio.run(examine({"runtime": "loose"})).checks}
    assert (found["runtime"], found["daemon"], found["login"]) == ("ok", "failed", "skipped")


def test_only_the_runtimes_package_compares_runtime_names():
    def names(node):
        parts = getattr(node, "elts", None) or getattr(node, "keys", None) or [node]
        return {it.value for it in parts if isinstance(it, ast.Constant)} & set(plugins.RUNTIMES)

    def compares(node):
        match node:
            case ast.Compare(left=left, comparators=others):
                return any(map(names, [left, *others])) and "runtime" in ast.unparse(node)
            case ast.MatchValue(value=value):
                return bool(names(value))
            case ast.Dict() | ast.Tuple() | ast.Set() | ast.List():
                return len(names(node)) > 1 and not name.startswith("settings/")

    found = set()
    for file in (source := ROOT / "src/tallyrun").rglob("*.py"):
        name = str(file.relative_to(source))
        if not name.startswith(("runtimes/", "store/migrations/", "util/installed.py")):
            nodes = ast.walk(ast.parse(file.read_text()))
            found |= {(name, ast.unparse(node)) for node in nodes if compares(node)}
    assert found == {("store/records.py", "runtime == 'script'")}  # for runs stored by 0.2.0
