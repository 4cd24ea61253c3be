"""Signs in a diff that the tests now ask for less."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tallyrun.library.coding import markdown
from tallyrun.library.coding.changes import Change
from tallyrun.util.text import counted

CONTEXT = 100  # lines around a change, to see which test or snapshot it lies in

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|specs?|testdata)/"
    r"|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$|[._-](test|spec)\.\w+$"
)
_NOT_CODE = re.compile(
    r"(\.(md|rst|txt|json|ya?ml|toml|gitkeep)|/(__init__|conftest)\.py|/testdata/.*)$"
)
_SNAPSHOT_FILE = re.compile(
    r"(^|/)(__)?(snapshots?|golden)(__)?/|\.(snap(shot)?|ambr|golden)$|\.(approved|verified)\.\w+$"
)
_INLINE_SNAPSHOT = re.compile(r"InlineSnapshot\(|\bsnapshot\(|_snapshot!\(")
_TEST = re.compile(
    r"""\s*(?:(?:async\ )?def\ (test\w*) | func\ (Test\w+)
    | x?(?:it|test)(?:\.\w+)?\(\s*["'`](.+?)["'`], | (\#\[(?:\w+::)?test\b))""",
    re.VERBOSE,
)
_OWNER = re.compile(r"\s*((async )?(def|fn) |func |class |x?(it|test|describe)[.(])")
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


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(path) or _SNAPSHOT_FILE.search(path))


def is_test_code(path: str) -> bool:
    return bool(_TEST_FILE.search(path)) and not _NOT_CODE.search(f"/{path}")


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
        if _changes_snapshot(change):
            yield f"{file}: an existing snapshot was changed."
        elif change in tests:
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
    if _skips_of_old_tests(change) > sum(1 for it in removed if _SKIP.search(it)):
        yield "tests are newly skipped, or expected to fail."


def _skips_of_old_tests(change: Change) -> int:
    """A decorator belongs to the test below it, and any other skip to the one that it is in."""
    lines, old = [it for it in change.lines if it.mark != "-"], _names(change.texts("-"))

    def is_on_new_test(at: int) -> bool:
        is_decorator = lines[at].text.lstrip().startswith(("@", "#["))
        nearby = lines[at:] if is_decorator else lines[at::-1]
        owner = next((it for it in nearby if it.mark == "@" or _OWNER.match(it.text)), None)
        in_it = is_decorator or owner is lines[at] or lines[at].text[:1].isspace()
        return bool(owner and in_it and owner.mark == "+" and not {*_names([owner.text])} & {*old})

    alone = change.status == "added" and not change.path.endswith("conftest.py")
    return sum(
        ".only" in line.text or not (alone or is_on_new_test(at))  # `only` skips all the others
        for at, line in enumerate(lines)
        if line.mark == "+" and _SKIP.search(line.text)
    )


def _changes_snapshot(change: Change) -> bool:
    """Adding one is what a new test does."""
    if _SNAPSHOT_FILE.search(change.old_path):
        rewritten = change.status != "added" and change.unread and len(set(change.blobs)) > 1
        whole = not change.path.endswith((".snap", ".ambr"))  # others hold one snapshot each
        return bool(rewritten or change.texts("-") or (whole and change.status == "changed"))
    depth = 0  # of the brackets that an old inline snapshot has opened
    for line in change.lines if _TEST_FILE.search(change.path) else ():
        if depth > 0 and line.mark in "+-":
            return True
        if line.mark == " " and (depth > 0 or _INLINE_SNAPSHOT.search(line.text)):
            depth += line.text.count("(") - line.text.count(")")
    return False


def _selects_anew(change: Change) -> bool:
    old, new = ({*map(_squeezed, _SELECTION.findall("\n".join(change.texts(it))))} for it in "-+")
    old = {it for it in old if "notestspecified" not in it}  # what `npm init` writes
    first_script = not old and all(it.startswith("'test':") for it in new)
    return change.status != "added" and old != new and not first_script


def _names(lines: list[str]) -> list[str]:
    return [found[found.lastindex or 0] for found in map(_TEST.match, lines) if found]


def _squeezed(line: str) -> str:
    return "".join(line.split()).replace('"', "'").rstrip(",;")
