"""The words with which work goes back to an agent, or is shown to a person."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tallyrun.definition.templates.text import as_text

_AGAIN = "keep what was good, and give the whole answer again."


def quoted(draft: object) -> str:
    return f"<draft>\n{as_text(draft)}\n</draft>"


def sent_back(feedback: str, writes: bool) -> str:
    files = " Your changes to the files are still in place." if writes else ""
    return (
        f"<feedback>\n{feedback}\n</feedback>\n\n"
        f"Your draft was sent back.{files} Act on the feedback, {_AGAIN}"
    )


def with_comments(prompt: str, comments: Sequence[str]) -> str:
    """For reviewers too, who would otherwise fault a draft for doing what the user asked."""
    if not comments:
        return prompt
    listed = "\n".join(f"<comment>\n{it}\n</comment>" for it in comments)
    return (
        f"{prompt}\n\nThe user commented on earlier drafts. Where they differ, a comment overrides "
        f"the task, and a later comment an earlier one.\n{listed}"
    )


def whereabouts(workspace: Path | None, artifacts: Path | None) -> str:
    """A revision has folders of its own, and the agent remembers those of the earlier run."""
    moved = [f"Your working folder is now {workspace}."] * bool(workspace)
    moved += [f"The run's artifacts are now in {artifacts}."] * bool(artifacts)
    return " ".join([*moved, "Files may have changed since you last saw them."])


def after_exchange(prompt: str, answer: object, message: str) -> str:
    """What `continues` sends where the conversation itself cannot go on."""
    return (
        f"<earlier_task>\n{prompt}\n</earlier_task>\n\n"
        f"<your_answer>\n{as_text(answer)}\n</your_answer>\n\n{message}"
    )


def question(draft: str, diff: str, shortfalls: Iterable[str]) -> str:
    cautions = (f"Note: {it}" for it in shortfalls)
    return "\n\n".join(filter(None, (draft, diff, *cautions)))
