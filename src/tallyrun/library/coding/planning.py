"""What the explorer and the planner are told, and the checks on what they answer."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallyrun.engine.context import context
from tallyrun.engine.workspace.git import Git
from tallyrun.errors import StepFailed
from tallyrun.library.coding import markdown
from tallyrun.library.coding.findings import line_count
from tallyrun.util.secret_files import is_secret

MAX_RULES = 100_000  # bytes
_MAP = 5000  # characters
RULES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")


def file_map(files: list[str]) -> str:
    """Every file if there are few, else the folders, as deep as fits. It saves turns of Glob."""
    listing = ""
    for depth in (100, 4, 3, 2, 1):
        paths = (it.split("/") for it in files)
        counts = Counter("/".join(it[:depth]) + "/" * (len(it) > depth) for it in paths)
        listing = "\n".join(f"{it} ({n})" if it.endswith("/") else it for it, n in counts.items())
        if len(listing) <= _MAP:
            return listing
    return listing[:_MAP].rpartition("\n")[0] + "\n(and more)"


def rules(folder: Path, top: Path, files: list[str]) -> str:
    """The project's instructions from the top down, with the files that they import."""
    levels = [it for it in (*reversed(folder.parents), folder) if it.is_relative_to(top)]
    queue = [at / name for at in levels for name in RULES]
    texts: dict[str, str] = {}  # a text's first name, as one file is often a copy of the other
    while queue:
        file = queue.pop(0).resolve()
        if not file.is_file() or not file.is_relative_to(top) or is_secret(file.relative_to(top)):
            continue
        if file.stat().st_size + sum(map(len, texts)) > MAX_RULES:
            raise StepFailed(f"With {file}, the project's instructions are over 100 KB. Trim them.")
        text = file.read_text(encoding="utf-8-sig", errors="replace").strip()
        if text and text not in texts:
            texts[text] = str(file.relative_to(top))
            note_if_garbled(texts[text], text)
            queue += [file.parent / name for name in IMPORT.findall(text)]
    quoted = [f'<rules from="{name}">\n{text}\n</rules>' for text, name in texts.items()]
    deeper = [it for it in files if "/" in it and it not in RULES and Path(it).name in RULES]
    if deeper:
        quoted.append(f"Before work in their folders, read: {', '.join(deeper[:30])}")
    return "\n\n".join(quoted)


def note_if_garbled(name: str, text: str) -> None:
    if re.search("[\0\ufffd\udc80-\udcff]", text):
        context().remark(f"{name} is not UTF-8, so agents may not understand it. Save it as UTF-8.")


def objection(path: str) -> str | None:
    """Why no agent could work on this path."""
    return "is too long a path" if len(path.encode()) > 250 else context().access.refusal(path)


def missing(path: str) -> str | None:
    return objection(path) or (None if (context().workspace / path).is_file() else "is not a file")


def check_notes(notes: Mapping[str, Any]) -> list[str]:
    problems = []
    for place in (*notes["patterns"], *notes["to_change"]):
        path, line = place["path"], place["line"]
        if why := missing(path):
            problems.append(f"{path} {why}. Name only files that you saw.")
        elif line > (last := line_count(context().workspace / path) or 1):
            problems.append(f"{path} has {last} lines, so no line {line}.")
    return problems


async def check_plan(plan: Mapping[str, Any]) -> list[str]:
    problems = list(_misplaced(plan))
    if not plan["create"] and not plan["change"]:
        problems.append("The plan names no file to create or change.")
    git = Git(context().workspace)
    for path in () if problems else [it["path"] for it in plan["create"]]:
        if await git.maybe("check-ignore", "--", f"./{path}"):
            problems.append(f"Git ignores {path}, so it could not be committed. Put it elsewhere.")
    return problems


def _misplaced(plan: Mapping[str, Any]) -> Iterator[str]:
    for path in (it["path"] for it in plan["change"]):
        if why := missing(path):
            yield f"{path}, under `change`, {why}."
    for path in (it["path"] for it in plan["create"]):
        if why := objection(path):
            yield f"{path}, under `create`, {why}."
        elif (context().workspace / path).exists():
            yield f"{path} exists already. Put it under `change`."


def write_plan(plan: Mapping[str, Any]) -> str:
    """One text for the person who approves it and for the builder."""

    def files(kind: str) -> Iterator[str]:
        return (f"`{it['path']}`: {it['what']}" for it in plan[kind])

    return markdown.document(
        f"# {plan['title']}",
        plan["approach"],
        markdown.section("Create", files("create")),
        markdown.section("Change", files("change")),
        markdown.section("Data model", plan["data_model"]),
        markdown.section("Endpoints", plan["endpoints"]),
        markdown.section("Test cases", plan["test_cases"]),
        markdown.section("Assumptions", plan["assumptions"]),
    )
