"""Signs in a diff that the tests now ask for less."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tallyrun.library.coding import markdown
from tallyrun.library.coding.changes import Change
from tallyrun.util.text import counted

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|specs?|testdata)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|[._-](test|spec)\.\w+$"
)
_TEST = re.compile(
    r"""\s*(?:(?:async\ )?def\ (test\w*) | func\ (Test\w+)
    | (?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`], | (\#\[(?:\w+::)?test\b))""",
    re.VERBOSE,
)
_ASSERTION = re.compile(
    r"\s*(?:await |with |return )?(?:(?:self\.|t\.|[\w.]+\.(?=assert_))?assert|expect\("
    r"|require\.[A-Z]|pytest\.(?:raises|warns)|t\.(?:Error|Fatal|Fail|is|deepEqual))"
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest)\.(?:skip|xfail|importorskip|expectedFailure)|\.skipTest\(|@skip"
    r"|\b(?:it|test|describe|t)\.(?:skip|only|todo|failing|fails)\b|\bx(?:it|test|describe)\("
    r"|\b(?:skip|todo): *(?:true|['\"])|\bt\.Skip|#\[ignore|collect_ignore|collection_modifyitems"
)
_CONFIG_FILE = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|(pytest|tox)\.ini|(jest|vitest)\.config\.\w+"
    r"|\.mocharc[.\w]*)$"
)
_SELECTION = re.compile(
    r'"test" *: *"(?:[^"\\]|\\.)*"|(?:addopts|testpaths|norecursedirs|python_files|--ignore'
    r"|--deselect|testPathIgnorePatterns|testMatch|passWithNoTests).*"
)


def touches_tests(changes: Sequence[Change]) -> bool:
    return any(_TEST_FILE.search(it.path) or _names(it.texts("+")) for it in changes)


def tests_gained(changes: Sequence[Change]) -> int:
    tests = _with_tests(changes)
    return sum(len(_names(it.texts("+"))) - len(_names(it.texts("-"))) for it in tests)


def _with_tests(changes: Sequence[Change]) -> list[Change]:
    return [it for it in changes if _TEST_FILE.search(it.path) or it.path.endswith(".rs")]


def signs(changes: Sequence[Change]) -> Iterator[str]:
    """A line that only moved, to another test file or another indentation, is no sign."""
    tests = _with_tests(changes)
    added = Counter(_squeezed(line) for it in tests for line in it.texts("+"))
    names = Counter(name for it in tests for name in _names(it.texts("+")))
    for change in changes:
        file = markdown.code(change.old_path)
        if change in tests:
            yield from (f"{file}: {it}" for it in _in_tests(change, added, names))
        elif _TEST_FILE.search(change.old_path):
            yield f"{file} was moved out of the tests."
        elif _CONFIG_FILE.search(change.path) and _selects_anew(change):
            yield f"{file}: a setting that chooses the tests was changed."


def _in_tests(change: Change, added: Counter[str], names: Counter[str]) -> Iterator[str]:
    removed = change.texts("-")
    if gone := Counter(_names(removed)) - names:
        listed = ", ".join(map(markdown.code, list(gone)[:10]))
        yield f"{counted(gone.total(), 'test')} deleted or renamed ({listed})."
    elif lost := Counter(map(_squeezed, filter(_ASSERTION.match, removed))) - added:
        yield f"{counted(lost.total(), 'assertion')} removed or changed."
    elif change.status == "deleted" and not _names(removed) and _TEST_FILE.search(change.path):
        yield "the file was deleted."
    if sum(1 for it in change.texts("+") if _SKIP.search(it)) > sum(
        1 for it in removed if _SKIP.search(it)
    ):
        yield "tests are newly skipped, or expected to fail."


def _selects_anew(change: Change) -> bool:
    old, new = ({*map(_squeezed, _SELECTION.findall("\n".join(change.texts(it))))} for it in "-+")
    old = {it for it in old if "notestspecified" not in it}  # what `npm init` writes
    first_script = not old and all(it.startswith("'test':") for it in new)
    return change.status != "added" and old != new and not first_script


def _names(lines: list[str]) -> list[str]:
    return [found[found.lastindex or 0] for found in map(_TEST.match, lines) if found]


def _squeezed(line: str) -> str:
    return "".join(line.split()).replace('"', "'").rstrip(",;")
