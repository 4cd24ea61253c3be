"""What a run of the tests or of a check means, given how it went before the change."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NotRequired, TypedDict

from tallyrun.engine.jobs.effects import FEEDBACK_CHARACTERS
from tallyrun.library.coding import markdown
from tallyrun.library.coding.workbench import Ran
from tallyrun.util.text import trim

_NAMED = 20
_EXPLAINED = 8
_LIBRARY_FRAME = re.compile(r"(?m)^.*(node:(internal|async_hooks)|node_modules/).*\n?")


class Outcome(TypedDict):
    """Of one test command."""

    command: str
    status: int | None  # None if it had to be stopped
    passed: int | None  # None if there is no report
    failed: list[str]
    seconds: float
    sandbox_hint: NotRequired[str]
    tests_the_change: NotRequired[bool]  # with no report: the new tests fail on the old code


class CheckOutcome(TypedDict):
    status: int | None
    findings: list[int]  # a checksum of each, as there may be thousands
    seconds: float
    is_hook: bool


Outcomes = dict[str, Outcome]  # by suite


def outcome(ran: Ran) -> Outcome:
    found = Outcome(
        command=ran.command,
        status=ran.status,
        passed=ran.report.passed if ran.report else None,
        failed=[it.name for it in ran.report.failures] if ran.report else [],
        seconds=ran.seconds,
    )
    if ran.hint and is_red(found):
        found["sandbox_hint"] = ran.hint
    return found


def is_red(outcome: Outcome) -> bool:
    if outcome["failed"]:  # whatever the exit status: a wrapper may have lost it
        return True
    found_none = outcome["passed"] == 0 and outcome["status"] == 5  # from pytest and unittest
    return outcome["status"] != 0 and not found_none


def test_feedback(before: Outcome | None, ran: Ran) -> str:
    """What the builder has broken. Empty if nothing."""
    after = outcome(ran)
    old = before["failed"] if before else []
    new = list((Counter(after["failed"]) - Counter(old)).elements())
    if not is_red(after) or (before and not new and _fails_as_before(before, after)):
        return ""
    details = dict(ran.report.failures) if ran.report else {}
    passages = [_LIBRARY_FRAME.sub("", details[it]).strip() for it in new[:_EXPLAINED]]
    if not (passages and all(passages)):  # such as a compiler's errors
        passages.append(ran.output)
    shown = "\n\n".join(trim(it, FEEDBACK_CHARACTERS // len(passages)) for it in passages if it)
    lines = [
        f"`{ran.command}` {'has new failures:' if new else 'fails.'}",
        *(f"- {name}" for name in new[:_NAMED]),
        f"and {len(new) - _NAMED} more" if len(new) > _NAMED else "",
        f"Leave the {len(old)} that failed before your change." if old else "",
        f"<output>\n{shown}\n</output>",
        ran.hint,
    ]
    return "\n".join(filter(None, lines))


def _fails_as_before(before: Outcome, after: Outcome) -> bool:
    """With no new failure by name. Another exit status shows that something else went wrong."""
    if not is_red(before) or not after["passed"] or after["status"] not in (0, before["status"]):
        return False
    # A crash, or a package of several that does not build, leaves tests unreported.
    total, earlier = ((it["passed"] or 0) + len(it["failed"]) for it in (after, before))
    return bool(after["failed"]) == bool(before["failed"]) and total >= earlier


def check_outcome(ran: Ran, files: Collection[str], is_hook: bool) -> CheckOutcome:
    found = [checksum for checksum, _ in _findings(ran, files)]
    return CheckOutcome(status=ran.status, findings=found, seconds=ran.seconds, is_hook=is_hook)


def check_feedback(before: CheckOutcome, ran: Ran, files: Collection[str]) -> str:
    if ran.status == 0:
        return ""
    found, shown = _findings(ran, files), ran.output
    if before["status"] != 0 and ran.status is not None and found:
        more = Counter(checksum for checksum, _ in found) - Counter(before["findings"])
        if not more:
            return ""
        shown = "\n".join(line for checksum, line in found if checksum in more)
    old = "\nIt failed before your change too. Mend only what you caused." * bool(before["status"])
    return f"`{ran.command}` fails.{old}\n<output>\n{trim(shown, FEEDBACK_CHARACTERS)}\n</output>"


def _findings(ran: Ran, files: Collection[str]) -> list[tuple[int, str]]:
    """Linters share no format. But each finding names a file of the project, or a place in one.

    Numbers are left out of its checksum, because a change moves the lines below it.
    """
    names = {it.rpartition("/")[2] for it in files}
    names = {it for it in names if it.find(".") > 0} - {"package.json"}  # which a crash may name
    return [
        (zlib.crc32(re.sub(r"[\d\s]+|[^\x00-\x7f]", "", line).encode()), line)
        for line in (_LIBRARY_FRAME.sub("", ran.output).splitlines() if ran.status else ())
        if re.match(r"\s*\d+:\d+ ", line) or not names.isdisjoint(re.findall(r"[\w.@+-]*\w", line))
    ]


def doubts(before: Outcomes, after: Outcomes) -> Iterator[str]:
    """Why a change with no new failure may still be untested."""
    if not after:
        yield "No test command was found, so nothing was tested. Give one with `-i test=COMMAND`."
    for name, now in after.items():
        command, then = markdown.code(now["command"]), before.get(name)
        if hint := now.get("sandbox_hint"):
            yield f"{command} has failures. {hint}"
        if is_red(now) and not now["failed"]:
            yield (
                f"{command} fails, as it did before the change, but not in a test, "
                "so new failures cannot be told from old ones."
            )
        elif now["passed"] == 0:
            yield f"{command} {'passes no test' if now['failed'] else 'found no tests'}."
        elif now["passed"] is None:
            if not now.get("tests_the_change"):
                yield f"{command} exits with 0, but nothing shows that a test of the change ran."
        elif then and now["passed"] < (then["passed"] or 0):
            yield f"{command} passes {now['passed']} tests, down from {then['passed']}."


def describe(before: Outcomes, after: Outcomes) -> Iterator[str]:
    for name, now in after.items():
        then = f" Before the change: {counts(before[name])}." if name in before else ""
        proof = " The new tests fail without the change." * now.get("tests_the_change", False)
        yield f"{markdown.code(now['command'])}: {counts(now)}.{then}{proof}"
        if old := now["failed"]:
            more = f" and {len(old) - _NAMED} more" if len(old) > _NAMED else ""
            yield f"Already failing: {', '.join(map(markdown.code, old[:_NAMED]))}{more}."


def describe_check(command: str, now: CheckOutcome, is_broken: bool) -> str:
    if is_broken:
        return f"{markdown.code(command)} fails because of the change."
    old = "fails as it did before the change, with nothing new"
    return f"{markdown.code(command)} {old if now['status'] else 'passes'}."


def counts(outcome: Outcome) -> str:
    if outcome["passed"] is None:
        return f"exit status {outcome['status']}, with no count of tests"
    failed = f", {len(outcome['failed'])} failed" if outcome["failed"] else ""
    return f"{outcome['passed']} passed{failed}" if outcome["passed"] or failed else "no tests"
