"""Finding a project's commands, reading runners' output, and reading diffs."""

import asyncio
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.coding import finding
from support.pipelines import write
from support.repos import git, repository

from tallyrun.engine.workspace.git import Git
from tallyrun.library.coding import changes, findings, outputs, parts, suites, verdicts, weakening
from tallyrun.library.coding.changes import Change, Line

# What each real runner printed for three tests: one stays, one was broken, one breaks now.
RECORDED = Path(__file__).parent / "runner_outputs"
RUNNERS = ("pytest", "unittest", "node-tap", "node-spec", "jest", "vitest", "mocha", "go", "cargo")


def ran(output, status=1):
    tally = outputs.tally(output := outputs.plain(output))
    counts = vars(tally) if tally else {"passed": None, "failed": []}
    return {"suite": {"command": "test", "status": status, "output": output, **counts}}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("runner", RUNNERS)
def test_only_a_new_failure_goes_back_to_the_builder(runner, newline):
    before, after = (
        ran((RECORDED / f"{runner}-{when}.txt").read_text().replace("\n", newline))
        for when in ("before", "after")
    )
    assert [(it["suite"]["passed"], len(it["suite"]["failed"])) for it in (before, after)] == [
        *((2, 1), (1, 2))
    ]
    assert verdicts.feedback(before, before) == "" and not list(verdicts.doubts(before, before))
    feedback = verdicts.feedback(before, after)
    assert "wrong" in feedback.partition("<output>")[2]
    assert len(feedback) < 1500
    if runner not in ("jest", "vitest"):  # these quote the lines around a failure
        assert "stale" not in feedback
    assert "error TS2322" in verdicts.feedback(before, ran("a.ts(1,1): error TS2322", 2))


@pytest.mark.parametrize(
    ("output", "status", "said"),
    [
        ("===== no tests ran in 0.01s =====", 5, "found no tests"),
        ("Ran 0 tests in 0.000s\n\nOK", 0, "found no tests"),
        ("No tests found, exiting with code 1", 1, "found no tests"),
        ("?   \tsum\t[no test files]", 0, "found no tests"),
        ("===== 3 skipped in 0.01s =====", 0, "found no tests"),
        ("all good", 0, "does not show that any test ran"),
        ("it broke", 2, "cannot be told from old ones"),
    ],
)
def test_what_is_not_known_to_be_green_is_said(output, status, said):
    outcome = ran(output, status)
    assert verdicts.feedback(outcome, outcome) == ""
    assert said in next(verdicts.doubts(outcome, outcome))


def test_a_failure_counts_though_a_wrapper_hides_the_exit_status_and_feedback_is_bounded():
    output = "".join(f"not ok {n} - case {n}\n{'  detail ' * 30}\n" for n in range(5000))
    feedback = verdicts.feedback(ran("# pass 1", 0), ran(output + "# pass 0", 0))
    assert "and 4980 more" in feedback and len(feedback) < 9000


NODE = '\ufeff{"scripts": {"test": "jest"}}'
MAKE = "install:\r\n\tcp x /usr\r\ndeps test: x\r\n\ttrue\r\n"


@pytest.mark.parametrize(
    ("files", "setup", "tests"),
    [
        ({"package.json": NODE}, "--no-package-lock", ["npm test"]),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, "pnpm install", ["pnpm test"]),
        ({"package.json": NODE, "yarn.lock": ""}, "yarn install", ["yarn test"]),
        ({"package.json": "{}", "Makefile": MAKE}, "npm install", ["make test"]),
        ({"go.mod": "", "Makefile": MAKE}, "go mod tidy", ["go test -v ./..."]),
        ({"Cargo.toml": ""}, "cargo fetch", ["cargo test --workspace --no-fail-fast"]),
        ({"Makefile": MAKE}, "make deps", ["make test"]),
        ({"uv.lock": "", "pyproject.toml": ""}, "uv sync", ["python -m pytest"]),
        ({"tests/test_a.py": "TestCase"}, "", ["python -m unittest discover -s tests"]),
        ({"manage.py": "", "a/tests.py": ""}, "", ["python manage.py test --noinput"]),
        (
            {"requirements.txt": "", "test_a.py": "", "package.json": NODE},
            "-r requirements.txt",
            ["python -m pytest", "npm test"],
        ),
        (
            {
                "pyproject.toml": "[project]\nname = 'a'\ndependencies = ['b>1']\n"
                "[project.optional-dependencies]\ndev = ['a[x, dev]']\nx = ['c']\ndocs = ['d']"
            },
            "'b>1' c pytest",
            ["python -m pytest"],
        ),
        ({"README.md": ""}, "", []),
    ],
)
def test_commands_are_found(project, files, setup, tests):
    for name, text in files.items():
        write(name, text)
    found = suites.find(project, project, list(files))
    assert setup in " ".join(it.setup for it in found)
    assert [it.test for it in found if it.test] == tests


PY = "def test_a():\n    assert f(1) == 2\n\n\ndef test_b():\n    assert f(2) == 3\n"
JS = "it('adds', () => {\n  expect(f(1)).toBe(2)\n})\n"
RS = "fn f() {}\n#[test]\nfn adds() {\n    assert_eq!(f(), ());\n}\n"
EDITS = {
    "test_gone.py": (PY.replace("test_", "test_x"), "", "2 tests deleted"),
    "test_loose.py": (
        "def test_c():\n    assert g() == 1\n",
        "def test_c():\n    assert g()\n",
        "1 assertion",
    ),
    "test_skip.py": (PY, f"@pytest.mark.skip\n{PY}", "skipped"),
    "only.test.ts": (JS, JS.replace("it(", "it.only("), "skipped"),
    "lib.rs": (RS, "fn f() {}\n", "1 test deleted"),
    "a_test.go": (
        "func TestA(t *testing.T) {\n}\n",
        "func TestA(t *testing.T) {\nt.Skip()\n}\n",
        "skipped",
    ),
    "package.json": ('{"test": "jest"}', '{"test": "true"}', "chooses the tests"),
    "test_more.py": (PY, PY + "\n\ndef test_z():\n    assert f(3)\n", None),
    "quotes.test.js": (JS, JS.replace("'", '"').replace("  ", "    "), None),
    "app.py": ("assert ready\n", "pass\n", None),
}


def test_weakened_tests_are_told_from_added_and_reformatted_ones(project):
    repository({name: old for name, (old, _, _) in EDITS.items()})
    for name, (_, new, _) in EDITS.items():
        write(name, new)
    git("commit", "-qam", "Edit")
    changed = asyncio.run(changes.between(Git(project), "HEAD^", "HEAD"))
    signs = {it.split("`")[1]: it for it in weakening.signs(changed)}
    assert signs.keys() == {name for name, (_, _, said) in EDITS.items() if said}
    assert all(EDITS[name][2] in sign for name, sign in signs.items())


@given(st.lists(st.lists(st.text(max_size=30), max_size=12), max_size=6), st.integers(250, 600))
def test_splitting_keeps_every_line_in_order_and_each_part_small(files, most):
    changed = [
        Change(f"f{n}", "", "added", ("", ""), ("", ""), tuple(Line("+", 7, it) for it in lines))
        for n, lines in enumerate(files)
    ]
    pieces = parts.split(changed, Path(), most)
    rows = [row for it in pieces for row in it.splitlines() if not row.startswith("=== ")]
    assert rows == [f"7+|{parts.visible(line)}" for lines in files for line in lines]
    assert all(len(it) <= most for it in pieces)


def test_two_problems_on_a_line_and_one_problem_on_two_lines_are_all_kept():
    found = [finding("a", 1), finding("a", 1, "No test covers this."), finding("a", 2)]
    assert findings.distinct(found + found) == found
