"""What an agent's tool calls show about its step, as notes. It is the same on every runtime."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tallyrun import notes
from tallyrun.definition.tool_names import WEB
from tallyrun.engine.limits.guard import Guard
from tallyrun.notes import Note
from tallyrun.runtimes.protocol import Answer, ToolUse
from tallyrun.util.text import one_line

MOST_FILES = 5  # named in one note

_LINK = re.compile(r"https?://[!#-&*-;=?-Z_a-z~]*[\w/]", re.ASCII)


def tool_notes(path: str, guard: Guard, answer: Answer) -> Iterator[Note]:
    """Limits that were reached, and work that the agent tried and could not do."""
    by_tool: dict[str, list[ToolUse]] = {}
    for use in guard.uses:
        by_tool.setdefault(use.name, []).append(use)
    denied = {tool for tool, uses in by_tool.items() if all(it.outcome == "denied" for it in uses)}
    for tool, uses in sorted(by_tool.items()):
        if tool in denied and not any(use.limit for use in uses):
            yield notes.ToolDenied(path, tool, _reason(uses[0]))
        elif tool.startswith("mcp__") and all(use.outcome != "ok" for use in uses):
            yield notes.ToolFailed(path, tool, _reason(uses[-1]))
    limits = guard.limits
    reached = Counter(use.limit for use in guard.uses if use.limit)
    for limit in (*sorted(reached), *["turns"] * answer.last_turn):
        kind = notes.LimitReached if limit in limits.stated else notes.DefaultLimitReached
        yield kind(path, limit, getattr(limits, limit))
    yield from _file_notes(path, guard, [use for use in guard.uses if use.name not in denied])
    if "Bash" in by_tool and by_tool["Bash"][-1].left_jobs:
        yield notes.JobStopped(path)


def web_notes(
    path: str, tools: Sequence[str], uses: Sequence[ToolUse], given: str, text: str
) -> Iterator[Note]:
    """Whether an answer only seems to come from the web. `given` is the agent's own prompt."""
    worked = [use for use in uses if use.outcome == "ok"]
    if not WEB.intersection(tools) or any(use.urls for use in worked):
        return
    tried = any(use.name in WEB for use in uses)
    if links := set(_LINK.findall(text)):
        # An empty search repeats its query, which is no source for a link.
        sources = [given, *(use.result for use in worked if use.name not in WEB)]
        known = {link.rstrip("/") for source in sources for link in _LINK.findall(source)}
        if (tried or not worked) and any(link.rstrip("/") not in known for link in links):
            yield notes.Ungrounded(path)
    elif not worked and WEB.issuperset(tools):
        yield notes.Ungrounded(path)


def _file_notes(path: str, guard: Guard, uses: Sequence[ToolUse]) -> Iterator[Note]:
    access = guard.access
    unread = [it for it in uses if it.name == "Read" and it.outcome == "denied" and not it.limit]
    if unread:
        yield notes.FilesRefused(path, "files", _listed(unread))
    wrote = any(use.name in ("Edit", "Write") and use.outcome == "ok" for use in uses)
    refused, missing = [], []
    for file, use in _failed_writes(guard, uses).items():
        # Outside the workspace, what an agent tries to write is most often a scratch file.
        outside = not file.is_relative_to(access.workspace) and access.cannot_write(file)
        if use.outcome == "denied" and (outside or access.excluded_from_writes(file)):
            refused.append(use)
        elif use.name == "Write" or file.exists() or not wrote:  # else it only mistook a name
            missing.append(use)
    if refused:
        yield notes.FilesRefused(path, "writes", _listed(refused))
    if missing:
        remedy = "; `limits.writes` can name it" if missing[0].outcome == "denied" else ""
        yield notes.WriteFailed(path, _listed(missing), _reason(missing[0]) + remedy)


def _failed_writes(guard: Guard, uses: Sequence[ToolUse]) -> dict[Path, ToolUse]:
    """The files whose last Edit or Write failed, unless a later command may have done the job."""
    failed: dict[Path, ToolUse] = {}
    for use in uses:
        if use.name in ("Edit", "Write"):
            with suppress(KeyError, TypeError, OSError, RuntimeError, ValueError):  # no usable path
                file = guard.access.resolve(use.arguments["file_path"])
                failed.pop(file, None)
                if use.outcome != "ok":
                    failed[file] = use
        elif use.name == "Bash" and use.outcome == "ok":
            command = str(use.arguments.get("command"))
            failed = {file: it for file, it in failed.items() if file.name not in command}
    return failed


def _listed(uses: Sequence[ToolUse]) -> str:
    names = list(dict.fromkeys(one_line(str(it.arguments.get("file_path")), 200) for it in uses))
    more = f" and {len(names) - MOST_FILES} more" if len(names) > MOST_FILES else ""
    return ", ".join(names[:MOST_FILES]) + more


def _reason(use: ToolUse) -> str:
    return one_line(use.result.partition(". ")[0], 200).rstrip(".")
