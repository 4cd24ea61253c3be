"""Reviewers' findings: placed on a real line or dropped, and each said once."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NotRequired, TypedDict

from tallyrun.engine.limits.effective import EffectiveLimits
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.workspace.folder import Workspace
from tallyrun.library.coding import markdown

_NEAR = 3  # lines


class Finding(TypedDict):
    file: str
    line: int
    severity: str
    problem: str
    fix: str
    reviewer: NotRequired[str]


def serious(findings: Iterable[Finding]) -> list[Finding]:
    return [it for it in findings if it["severity"] == "serious"]


def line_count(file: Path) -> int:
    """0 for what is not a file."""
    try:
        if not file.is_file():
            return 0
        with file.open("rb") as lines:
            return sum(1 for _ in lines)
    except (OSError, ValueError):
        return 0


def placed(finding: Finding, shown: Mapping[str, int], folder: Path, top: Path) -> Finding | None:
    """With its file's proper name, if it has that line. `shown`: each changed file's last line."""
    name = finding["file"]
    for each in (name, re.sub(r"^[ab]/", "", name.strip("`\"' "))):
        file = Path(os.path.normpath(folder / each))
        path = os.path.relpath(file, folder)
        lines = max(shown.get(path, 0), line_count(file) if _readable(file, top) else 0)
        if 1 <= finding["line"] <= lines:
            return {**finding, "file": path}
    return None


def _readable(file: Path, top: Path) -> bool:
    return FileAccess(Workspace(top), EffectiveLimits(), ()).refusal(file) is None


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The serious first. Two problems on one line are two findings."""
    kept: list[Finding] = []
    by_file: dict[str, list[Finding]] = defaultdict(list)
    for it in sorted(findings, key=lambda f: (f["severity"] != "serious", f["file"], f["line"])):
        if not any(_same(it, other) for other in by_file[it["file"]]):
            by_file[it["file"]].append(it)
            kept.append(it)
    return kept


def _same(one: Finding, other: Finding) -> bool:
    distance = abs(one["line"] - other["line"])
    # One reviewer who says the same of two lines has found two cases of it.
    if distance > (0 if one.get("reviewer") == other.get("reviewer") else _NEAR):
        return False
    first, second = (set(re.findall(r"\w+", it["problem"].lower())) for it in (one, other))
    return 2 * len(first & second) >= len(first | second)


def path_from_top(finding: Finding, inside: str) -> str:
    """`inside` is the folder that was reviewed from, as seen from the top of the repository."""
    return os.path.normpath(Path(inside, finding["file"]))


def in_words(finding: Finding) -> str:
    """Plain text, for a view that shows the place itself."""
    return finding["problem"] + (finding["fix"] and f"\nFix: {finding['fix']}")


def describe(finding: Finding) -> str:
    place = markdown.code(f"{finding['file']}:{finding['line']}")
    fix = finding["fix"] and f" Fix: {markdown.text(finding['fix'])}"
    return f"{place} ({finding.get('reviewer')}) {markdown.text(finding['problem'])}{fix}"
