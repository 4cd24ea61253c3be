"""Real test runners, behind wrappers: only a new failure goes back to the builder."""

import json
import shutil
from pathlib import Path

import pytest
from support import coding
from support.coding import build, feature
from support.pipelines import calls
from support.repos import repository

from tallyrun.library.coding import verdicts
from tallyrun.library.coding.reports import formats
from tallyrun.library.coding.workbench import Ran

MODULES = Path(__file__).parents[1] / "node/node_modules"

# Each sample has three tests: one stays, one was broken before, and one breaks with `app`.
PYTHON = """import unittest
class Test(unittest.TestCase):
    def test_stays(self): pass
    def test_stale(self): self.fail("stale")
    def test_breaks(self): self.assertEqual(open("app").read(), "right")
"""
JS = """const assert = require('assert')
it('stays', () => {})
it('is stale', () => assert.fail('stale'))
it('breaks', () => assert.equal(require('fs').readFileSync('app', 'utf8'), 'right'))
"""
GO = """package sum
import ("os"; "testing")
func TestStays(t *testing.T) {}
func TestStale(t *testing.T) { t.Fatal("stale") }
func TestBreaks(t *testing.T) { if it, _ := os.ReadFile("app"); string(it) != "right" { t.Fatal(string(it)) } }
"""  # noqa: E501
RUST = """#[test] fn stays() {}
#[test] fn is_stale() { panic!("stale") }
#[test] fn breaks() { assert_eq!(std::fs::read_to_string("app").unwrap(), "right") }
"""
JUNIT = """it=$(cat app); [ $it = right ] || failure="<failure>$it</failure>"
mkdir -p out; cat >out/TEST-a.xml <<END
<testsuite><testcase name="stays"/><testcase name="stale"><error/></testcase>
<testcase classname="a" name="breaks">$failure</testcase></testsuite>
END
exit 1
"""


def node(command, test=JS):
    """As in a workspace, each line that the runner prints gets a prefix."""
    prefix = "" if command == "node --test" else " 2>&1 | sed 's/^/packages-core test: /'"
    script = command.replace("@", f"node {MODULES}/") + prefix
    return {"package.json": json.dumps({"scripts": {"test": script}}), "a.test.js": test}


SAMPLES = {  # the program that each needs, its files, and the new failure's name
    "pytest": (
        "uv",
        {
            "test_a.py": PYTHON,
            "Makefile": "test:\n\t-pytest -x -k 'not stays'\n\tpytest -k stays\n",
        },
        "test_a.py::Test::test_breaks",
    ),
    "unittest": ("uv", {"test_a.py": PYTHON}, "test_breaks (test_a.Test.test_breaks)"),
    "node": ("npm", node("node --test", f"const it = require('node:test')\n{JS}"), "breaks"),
    "jest": ("npm", node("@jest/bin/jest.js -i"), "a.test.js › breaks"),
    "vitest": ("npm", node("@vitest/vitest.mjs run --globals"), "a.test.js › breaks"),
    "mocha": ("npm", node("@mocha/bin/mocha.js --bail a.test.js"), "a.test.js › breaks"),
    "go": ("go", {"go.mod": "module sum\n\ngo 1.19\n", "a_test.go": GO}, "sum TestBreaks"),
    "cargo": (
        "cargo",
        {
            "Cargo.toml": "[package]\nname='a'\nversion='1.0.0'\n[lib]\ndoctest=false",
            "src/lib.rs": RUST,
        },
        "breaks",
    ),
    "junit": ("make", {"Makefile": "test:\n\tsh run.sh\n", "run.sh": JUNIT}, "a::breaks"),
}


@pytest.mark.parametrize("runner", SAMPLES)
def test_only_a_new_failure_goes_back_to_the_builder(runner, monkeypatch):
    program, files, name = SAMPLES[runner]
    if not shutil.which(program) or (program == "npm" and not (MODULES / "vitest").exists()):
        pytest.skip(f"It needs {program}, and then `make install`.")
    for variable, value in coding.offline().items():
        monkeypatch.setenv(variable, value)
    repository(files | {"app": "right"})
    inputs = {"fixers": "true", "checks": "true", "sandbox": {"read": [str(MODULES)]}}
    inputs |= {"setup": "true"} if program == "npm" else {}
    result = feature({"build": build({"app": "wrong"})}, rework=0, **inputs)
    assert ": 2 passed, 1 failed." in calls(result, "plan")[0].prompt
    names, _, output = result.notes[0].partition("<output>")
    assert f"has new failures:\n- {name}\nLeave the 1 that failed" in names
    assert "wrong" in output and len(output) < 1500


def ran(output, status=1):
    return Ran("test", status, output, "", 1, formats.tap(output))


OLD = "not ok 1 - old\n# pass 2"


@pytest.mark.parametrize(
    ("after", "is_broken"),
    [
        (ran(OLD), False),
        (ran("# pass 3", 0), False),
        (ran("a.ts(1,1): error TS2322", 2), True),
        (ran(OLD, 2), True),
        (ran(OLD, None), True),
        (ran("not ok 1 - old\n# pass 1\nSegmentation fault"), True),
        (ran("# pass 3\nCoverage is too low."), True),
        (ran(f"not ok 2 - new\n{OLD}", 0), True),
    ],
)
def test_an_old_failure_hides_nothing_else(after, is_broken):
    assert bool(verdicts.test_feedback(verdicts.outcome(ran(OLD)), after)) == is_broken


def test_feedback_is_bounded():
    output = "".join(f"not ok {n} - case {n}\n{'  detail ' * 300}\n" for n in range(5000))
    feedback = verdicts.test_feedback(
        verdicts.outcome(ran("# pass 1", 0)), ran(output + "# pass 0")
    )
    assert "and 4980 more" in feedback and len(feedback) < 9000
