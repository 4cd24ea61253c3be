"""A review in a GitHub Actions job: annotations on the lines, and the job's summary."""

import os
import sys
from pathlib import Path

from tallyrun.errors import StepFailed
from tallyrun.library.coding import findings, github
from tallyrun.library.coding.findings import Finding
from tallyrun.library.coding.review import Review
from tallyrun.util.text import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotate(review: Review, inside: str, report: str) -> None:
    """Anywhere else, this does nothing."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    # The runner reads both streams, and stdout is the result's.
    sys.stderr.write("".join(_command(it, inside) for it in review["findings"]))
    sys.stderr.flush()
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(summary).open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{github.fitted(report)}\n")
        except OSError as error:
            raise StepFailed(f"Cannot write the job's summary: {error.strerror}.") from None


def _command(finding: Finding, inside: str) -> str:
    level = "error" if finding["severity"] == "serious" else "warning"
    file = printable(findings.path_from_top(finding, inside)).translate(_IN_PROPERTY)
    title = f"Review: {finding['reviewer']}".translate(_IN_PROPERTY)
    message = printable(findings.in_words(finding)).translate(_IN_MESSAGE)
    return f"::{level} file={file},line={finding['line']},title={title}::{message}\n"
