"""Which tools a step really gets. An unknown or unenforceable one is left out."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

from tallyrun.errors import suggest

TOOLS = ("Read", "Grep", "Glob", "Edit", "Write", "Bash", "WebFetch", "WebSearch")
DEFAULT = ("Read", "Grep", "Glob")
WEB = frozenset({"WebSearch", "WebFetch"})  # they need no files
_CHANGERS = ("Edit", "Write", "Bash")
_RENAMED = {"MultiEdit": "Edit", "LS": "Glob"}
_STARTS_AGENTS = {"Agent", "Task", "Workflow", "Skill", "SlashCommand", "TeamCreate"}
_MCP = re.compile(r"mcp__((?:(?!__)[\w-])+)(__(?:[\w-]+\*?|\*))?", re.ASCII)


def split(text: str) -> list[str]:
    """Splits on commas outside parentheses. Raises ValueError if those do not pair up."""
    names, start, depth = [], 0, 0
    for mark in re.finditer(r"[(),]", text):
        depth += {"(": 1, ")": -1, ",": 0}[mark[0]]
        if depth < 0:
            break
        if mark[0] == "," and not depth:
            names.append(text[start : mark.start()])
            start = mark.end()
    if depth:
        raise ValueError("Its parentheses are not balanced.")
    return [name.strip() for name in (*names, text[start:]) if name.strip()]


def _parts(tool: str) -> tuple[str, str | None]:
    """A tool's current name, and its pattern if that narrows it."""
    if (mcp := _MCP.fullmatch(tool)) and not mcp[2]:
        return f"{tool}__*", None
    match = re.fullmatch(r"(\w+)\((.*)\)", tool)
    name, pattern = (match[1], match[2].strip()) if match else (tool, None)
    return _RENAMED.get(name, name), None if pattern == "*" else pattern


def server_of(tool: str) -> str | None:
    """The MCP server that a tool belongs to."""
    match = _MCP.fullmatch(tool)
    return match[1] if match else None


def gives(tools: Iterable[str], name: str) -> bool:
    """Whether a step's resolved tools include the one that a model has called."""
    return any(fnmatchcase(name, tool.partition("(")[0]) for tool in tools)


def objection(tool: str) -> tuple[str, str] | None:
    """Why a tool is not allowed, as a cause and a remedy."""
    name, pattern = _parts(tool)
    if name in _STARTS_AGENTS:
        return f"'{name}' starts other agents, so it is never given.", "Add steps instead."
    if server_of(tool):
        return None
    if name not in TOOLS:
        return f"There is no tool '{tool}'.", suggest(name, TOOLS)
    if pattern is not None and name != "Bash":
        return (
            f"The pattern in '{tool}' cannot be enforced.",
            f"Write plain {name}, and narrow paths with `limits.files` or `limits.writes`.",
        )
    if pattern == "":
        return f"'{tool}' has an empty pattern.", "Name a command, as in Bash(npm test:*)."
    return None


def forbids(disallowed: str, tool: str) -> bool:
    """Whether a disallowed entry may match any use of a tool, which removes the whole tool."""
    (banned, banned_pattern), (name, pattern) = _parts(disallowed), _parts(tool)
    if not (gives([banned.lower()], name.lower()) or gives([name.lower()], banned.lower())):
        return False
    first, second = (re.split(r":?\*", each or "")[0].strip() for each in (banned_pattern, pattern))
    return first.startswith(second) or second.startswith(first)


def resolve(
    stated: Iterable[str] | None, disallowed: Iterable[str] = (), servers: Collection[str] = ()
) -> tuple[str, ...]:
    """The tools given for a list as written, under their current names."""
    given = []
    for tool in DEFAULT if stated is None else stated:
        usable = not objection(tool) and server_of(tool) in (None, *servers)
        if usable and not any(forbids(each, tool) for each in disallowed):
            name, pattern = _parts(tool)
            given.append(f"{name}({pattern})" if pattern else name)
    return tuple(dict.fromkeys(given))


def read_only(tools: Iterable[str]) -> tuple[str, ...]:
    return tuple(tool for tool in tools if _parts(tool)[0] not in _CHANGERS)
