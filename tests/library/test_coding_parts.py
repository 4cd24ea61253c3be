"""Reading diffs."""

import asyncio
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from support.coding import finding
from support.pipelines import write
from support.repos import git, repository

from tallyrun.engine.workspace.git import Git
from tallyrun.library.coding import changes, findings, parts, weakening
from tallyrun.library.coding.changes import Change, Line

PY = "def test_a():\n    assert f(1) == 2\n\n\ndef test_b():\n    assert f(2) == 3\n"
JS = "it('adds', () => {\n  expect(f(1)).toBe(2)\n})\n"
RS = "fn f() {}\n#[test]\nfn adds() {\n    assert_eq!(f(), ());\n}\n"
INLINE = "expect(f()).toMatchInlineSnapshot(`\n  one\n`)\n"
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
    "test_new_skip.py": (
        PY,
        f"{PY}\n\n@mark.skipif(\n    NT,\n)\ndef test_n():\n    pytest.skip()\n",
        None,
    ),
    "test_all_skipped.py": (
        PY,
        f"pytestmark = pytest.mark.skip\ndef test_n(): ...\n{PY}",
        "skipped",
    ),
    "test_skip_below.py": (PY, f"def test_n(): ...\n@pytest.mark.skip\n{PY}", "skipped"),
    "new_skip.test.js": (JS, f"{JS}it.skip('later', () => {{}})\n", None),
    "old_skip.test.js": (JS, JS.replace("it(", "it.skip("), "skipped"),
    "new_only.test.js": (JS, f"{JS}it.only('mine', () => {{}})\n", "skipped"),
    "b_test.go": (
        "func TestB() {\n}\n",
        "func TestB() {\n}\nfunc TestC() {\n\tt.Skip()\n}\n",
        None,
    ),
    "__snapshots__/new.snap": ("[a] = 1\n", "[a] = 1\n[b] = 2\n", None),
    "__snapshots__/old.snap": ("[a] = 1\n", "[a] = 2\n", "snapshot was changed"),
    "testdata/out.golden": ("a\n", "a\nb\n", "snapshot was changed"),
    "inline.test.js": (INLINE, INLINE.replace("one", "two"), "snapshot was changed"),
    "inline_new.test.js": (INLINE, INLINE + INLINE.replace("one", "two"), None),
    "app.py": ("assert ready\n", "pass\n", None),
}


def test_weakened_tests_are_told_from_added_and_reformatted_ones(project):
    repository({name: old for name, (old, _, _) in EDITS.items()})
    for name, (_, new, _) in EDITS.items():
        write(name, new)
    git("commit", "-qam", "Edit")
    changed = asyncio.run(changes.between(Git(project), "HEAD^", "HEAD", weakening.CONTEXT))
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
