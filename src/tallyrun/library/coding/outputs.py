"""Reading what test runners print. The text tells which one ran, so a wrapper does no harm."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_LONGEST_LINE = 500


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: list[str] = field(default_factory=list)  # names that are the same from run to run


def plain(output: str) -> str:
    lines = _COLOUR.sub("", output).splitlines()
    return "\n".join(line[:_LONGEST_LINE].rstrip() for line in lines)


def tally(output: str) -> Tally | None:
    """None, if no runner that we know reached its summary."""
    found = list(filter(None, (read(output) for read in _RUNNERS)))
    if not found:
        return None
    return Tally(sum(it.passed for it in found), [name for it in found for name in it.failed])


def _all(pattern: str, text: str) -> list[str]:
    return re.findall(pattern, text, re.MULTILINE)


def _sum(word: str, lines: list[str]) -> int:
    return sum(map(int, _all(rf"(\d+) {word}", "\n".join(lines))))


def _pytest(text: str) -> Tally | None:
    counts = r"(?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran"
    if not (totals := _all(rf"^=* ?({counts}) in [\d.]+s(?: \([\d:]+\))? ?=*$", text)):
        return None
    summaries = _all(r"^=+ short test summary info =+\n((?:(?!=+ ).*\n)*)", text)
    failure = r"^(?:(?:SUB)?FAILED(?:[(\[].*?[)\]])?|ERROR) (.+?(?:\[.*?\])?)(?: - .*)?$"
    return Tally(_sum("passed", totals), _all(failure, "".join(summaries)))


def _unittest(text: str) -> Tally | None:
    if not (runs := _all(r"^Ran (\d+) tests? in [\d.]+s$", text)):
        return None
    failed = _all(r"^={70}\n(?:FAIL|ERROR|UNEXPECTED SUCCESS): (.+)$", text)
    tests = {name.partition(")")[0] for name in failed}  # one test may have several subtests
    skipped = sum(map(int, _all(r"^(?:OK|FAILED) \(.*skipped=(\d+)", text)))
    return Tally(max(0, sum(map(int, runs)) - len(tests) - skipped), failed)


def _node(text: str) -> Tally | None:
    """`node --test`, with either reporter, and other TAP."""
    if not (passed := _all(r"^[#ℹ] pass +(\d+)$", text)):
        return None
    listed = _all(r"^✖ (.+) \([\d.]+ms\)$", text.partition("\n✖ failing tests:")[2])
    return Tally(sum(map(int, passed)), listed or list(_tap_failures(text)))


def _tap_failures(text: str) -> Iterator[str]:
    for block in re.split(r"^ *(?=(?:not )?ok \d)", text, flags=re.MULTILINE):
        line = re.match(r"not ok \d+(?: -)? (.*)", block)
        if line and "# TODO" not in line[1] and "failureType: 'subtestsFailed'" not in block:
            yield line[1]


def _jest(text: str) -> Tally | None:
    if not (totals := _all(r"^Tests: +(.*\d+ total)$", text)):
        return Tally(0) if _all(r"^No tests found", text) else None
    once = text.partition("\nSummary of all failing tests")[0]
    suite = r"^ ?FAIL +(.+?)(?: \([\d.]+ m?s\))?\n((?:(?: {2}.*)?\n)*)"
    failed = [
        f"{file} › {name}"
        for file, body in re.findall(suite, once, re.MULTILINE)
        for name in dict.fromkeys(_all(r"^ {2}● (?!Console$)(.+)$", body))
    ]
    return Tally(_sum("passed", totals), failed)


def _vitest(text: str) -> Tally | None:
    if not (totals := _all(r"^ +Tests {2}(.+)$", text)):
        return Tally(0) if _all(r"^No test files found", text) else None
    failed = _all(r"^ FAIL {2}(.+)$", text) + _all(r"^⎯+ (Un(?:handled|caught) \w+) ⎯", text)
    return Tally(_sum("passed", totals), list(dict.fromkeys(failed)))


def _mocha(text: str) -> Tally | None:
    if not (totals := _all(r"^ {2}(\d+ passing) \(\w+\)$", text)):
        return None
    details = re.split(r"^ {2}\d+ failing$", text, maxsplit=1, flags=re.MULTILINE)[1:]
    names = _all(r"^ {2}\d+\) ((?:.+\n){0,10}?.*):$", "".join(details))
    return Tally(_sum("passing", totals), [" ".join(name.split()) for name in names])


def _go(text: str) -> Tally | None:
    packages = list(re.finditer(r"^(ok  |FAIL|\?   )\t(\S+)(.*)$", text, re.MULTILINE))
    passed, failed, start = 0, [], 0
    for package in packages:
        own, start = text[start : package.start()], package.end()
        ran = package[1] == "ok  " and "no tests to run" not in package[3] and "--- " not in own
        passed += len(_all(r"^ *--- PASS: ", own)) or ran
        names = [f"{package[2]} {name}" for name in _all(r"^ *--- FAIL: (\S+)", own)]
        failed += names or ([package[2]] if package[1] == "FAIL" else [])
    return Tally(passed, failed) if packages else None


def _cargo(text: str) -> Tally | None:
    if not (totals := _all(r"^test result: (.+)$", text)):
        return None
    names = _all(r"^test (.+) \.\.\. FAILED$", text)
    crashed = _all(r"process didn't exit successfully: `.*/(\w+)-\w+.*signal", text)
    return Tally(
        _sum("passed", totals), [re.sub(r" \(line \d+\)", "", it) for it in names] + crashed
    )


_RUNNERS: tuple[Callable[[str], Tally | None], ...] = (
    *(_pytest, _unittest, _node, _jest, _vitest, _mocha, _go, _cargo),
)

# The line that opens what a runner has to say about one test or file.
_HEADING = re.compile(
    r"^(?=_{3,} .+ _{3,}$|={3,}| *(?:not )?ok \d| *# Subtest|✖ | {2}● | ?(?:FAIL|PASS) "
    r"| {2}\d+\) |--- (?:FAIL|PASS)|---- .+ ----$)",
    re.MULTILINE,
)
_NOISE = re.compile(
    r"^(?: *(?:ok \d|# Subtest|[✓✔√] |--- PASS|duration_ms:|1\.\.\d|type: '|---$|\.\.\.$)|=== RUN"
    r"|PASS|ok  \t|test .+ \.\.\. ok$|.*(?:node:(?:internal|async_hooks)|node_modules/)"
    r"| +(?:Compiling|Download\w+) ).*\n|^\n",
    re.MULTILINE,
)


def excerpt(output: str, wanted: list[str], unwanted: list[str]) -> list[str]:
    """The passages about the wanted failures, or else all but those about the unwanted."""
    passages = _HEADING.split(output + "\n")

    def about(names: list[str]) -> list[str]:
        last_words = {re.split(r"::| [›>] |(?<=\S) (?=Test\w)", name)[-1] for name in names}
        return [it for it in passages if any(word in _opening(it) for word in last_words)]

    old = about(unwanted[:200])
    chosen = about(wanted[:20]) or [it for it in passages if it not in old]
    return list(filter(None, (_NOISE.sub("", it).rstrip() for it in chosen)))


def _opening(passage: str) -> str:
    lines = passage.split("\n", 4)[:4]
    spans_lines = re.match(r" {2}\d+\) |={70}\n", passage)  # mocha's and unittest's headings
    return " ".join(" ".join(lines if spans_lines else lines[:1]).split())
