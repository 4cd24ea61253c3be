"""What a test run means, given how the same tests did before the change."""

from collections.abc import Iterator

from tallyrun.engine.jobs.effects import FEEDBACK_CHARACTERS
from tallyrun.library.coding import markdown, outputs
from tallyrun.library.coding.workbench import Outcome, Outcomes, is_red, new_failures
from tallyrun.util.text import trim

_NAMED = 20
_EXPLAINED = 8


def feedback(before: Outcomes, after: Outcomes) -> str:
    """What the builder has broken. Empty if nothing."""
    broken = [name for name in after if _broken(before.get(name), after[name])]
    return "\n\n".join(_explain(before.get(name), after[name]) for name in broken)


def _broken(before: Outcome | None, after: Outcome) -> bool:
    if not is_red(after):
        return False
    if before is None or not is_red(before) or after["status"] is None:
        return True
    if not before["failed"]:  # it never got as far as its tests, or named none
        return bool(after["failed"])
    return not after["failed"] or bool(new_failures(before, after))


def _explain(before: Outcome | None, after: Outcome) -> str:
    new, old = new_failures(before, after), before["failed"] if before else []
    passages = outputs.excerpt(after.get("output", ""), new[:_EXPLAINED], old)
    if new and len(passages) <= 2 * _EXPLAINED:
        passages = [trim(it, FEEDBACK_CHARACTERS // len(passages)) for it in passages]
    lines = [
        f"`{after['command']}` {'has new failures:' if new else 'fails.'}",
        *(f"- {name}" for name in new[:_NAMED]),
        f"and {len(new) - _NAMED} more" if len(new) > _NAMED else "",
        f"Leave the {len(old)} that failed before your change." if old else "",
        f"<output>\n{trim(chr(10).join(passages), FEEDBACK_CHARACTERS)}\n</output>",
        after.get("sandbox_hint", ""),
    ]
    return "\n".join(filter(None, lines))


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
                f"{command} fails, as it did before the change, and its output names no test, "
                "so new failures cannot be told from old ones."
            )
        elif now["passed"] == 0:
            yield f"{command} {'passes no test' if now['failed'] else 'found no tests'}."
        elif now["passed"] is None:
            yield f"{command} exits with 0, but its output does not show that any test ran."
        elif then and now["passed"] < (then["passed"] or 0):
            yield f"{command} passes {now['passed']} tests, down from {then['passed']}."


def describe(before: Outcomes, after: Outcomes) -> Iterator[str]:
    for name, now in after.items():
        then = f" Before the change: {_counts(before[name])}." if name in before else ""
        yield f"{markdown.code(now['command'])}: {_counts(now)}.{then}"
        if old := now["failed"]:
            more = f" and {len(old) - _NAMED} more" if len(old) > _NAMED else ""
            yield f"Already failing: {', '.join(map(markdown.code, old[:_NAMED]))}{more}."


def _counts(outcome: Outcome) -> str:
    if outcome["passed"] is None:
        return f"exit status {outcome['status']}, with no count of tests"
    failed = f", {len(outcome['failed'])} failed" if outcome["failed"] else ""
    return f"{outcome['passed']} passed{failed}" if outcome["passed"] or failed else "no tests"
