"""Agent files in Claude Code's format: reading one, and finding one by name."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tallyrun.definition import tool_names
from tallyrun.definition.model import Agent
from tallyrun.definition.plugins import Plugin
from tallyrun.definition.templates.text import as_text
from tallyrun.definition.tiers import TIERS
from tallyrun.definition.yaml_file import Document, read_text, refusal
from tallyrun.errors import FileError, Problem, suggest

_USED = ("name", "description", "tools", "disallowedTools", "model", "maxTurns", "effort", "skills")
_SPELLINGS = {key.lower(): key for key in _USED}
_NEVER_ACTED_ON = (
    "hooks",
    "mcpServers",
    "permissionMode",
    "memory",
    "background",
    "isolation",
    "initialPrompt",
)
_EFFORTS = ("low", "medium", "high", "xhigh", "max")


MAX_LINES, MAX_CHARACTERS = 1000, 100_000

_KNOWN = (
    "name|description|(?i:(?:(?:dis)?allowed[-_]?)?tools|max[-_]?turns)|model"
    "|effort|hooks|mcpServers|permissionMode|color|skills|memory|background|isolation"
    "|initialPrompt|argument-hint"
)
_FIELD_START = re.compile(rf"^(?=(?:{_KNOWN})[ \t]*:)", re.MULTILINE)
_OTHER_KEY = re.compile(r"\n(?=\w[\w-]*:\s)")
_OPENING = re.compile(r"---[ \t]*(\n|\Z)")
_CLOSING = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)
_BARE_STAR = re.compile(r"(?<=[ \[,:])\*(?=[ \t]*(?:[,\]#]|$))", re.MULTILINE)


@dataclass(frozen=True)
class Field:
    key: str  # as written
    value: Any  # numbers and booleans are text, as they were typed
    line: int
    readable: bool = True  # if not, the value is the raw text


def split(path: Path, text: str) -> tuple[list[Field], str]:
    """A file's fields and its body."""
    if not (opening := _OPENING.match(text)):
        if _OPENING.match(text.lstrip()) and _FIELD_START.match(text.lstrip()[3:].lstrip()):
            # Reading this as the body would silently drop its list of tools.
            raise refusal(path, 1, "The frontmatter must start on line 1.", "Move --- to the top.")
        return [], text.strip()
    if not (closing := _CLOSING.search(text, opening.end())):
        raise refusal(path, 1, "The frontmatter is never closed.", "End it with a line of ---.")
    head = text[opening.end() : closing.start()]
    if head.count("\n") > MAX_LINES or len(head) > MAX_CHARACTERS:
        cause = f"The frontmatter is over {MAX_LINES:,} lines or {MAX_CHARACTERS:,} characters."
        raise refusal(path, 1, cause, "Move text into the body, below the second ---.")
    fields = _as_yaml(path, head, 2)
    return _one_by_one(path, head) if fields is None else fields, text[closing.end() :].strip()


def _as_yaml(path: Path, text: str, line: int) -> list[Field] | None:
    try:
        document = Document(path, text)
    except FileError:
        return None
    if document.problems or not isinstance(document.data, dict | None):
        return None
    stated = (document.data or {}).items()
    written = {key: None if v is None else document.as_written((key,), v) for key, v in stated}
    return [Field(key, value, line - 1 + document.line((key,))) for key, value in written.items()]


def _one_by_one(path: Path, head: str) -> list[Field]:
    before, *chunks = _FIELD_START.split(head)
    fields = _as_yaml(path, before, 2)
    if fields is None and (not chunks or re.search(r"(?im)^[^\w\n]*\w*tools\W*:", before)):
        raise refusal(path, 2, "The frontmatter cannot be read.", "Write lines of `key: value`.")
    fields, line = fields or [], 2 + before.count("\n")
    for chunk in chunks:
        fields += _alone(path, chunk, line)
        line += chunk.count("\n")
    return fields


def _alone(path: Path, chunk: str, line: int) -> list[Field]:
    key, _, rest = chunk.partition(":")
    key, rest = key.strip(), rest.strip()
    if key == "description":
        read = _as_yaml(path, chunk, line)
        if read and len(read) == 1 and isinstance(read[0].value, str):
            return read
        return [Field(key, rest.replace("\\n", "\n"), line)]
    own = _OTHER_KEY.split(chunk)[0]  # an unknown key ends this field
    read = _as_yaml(path, _BARE_STAR.sub('"*"', own), line)
    return read or [Field(key, rest, line, readable=False)]


@dataclass(frozen=True)
class AgentFile:
    """The result of reading one file: an agent and warnings, or errors and no agent."""

    name: str
    path: Path
    text: str = ""
    agent: Agent | None = None
    problems: list[Problem] = field(default_factory=list)
    tool_warnings: list[Problem] = field(default_factory=list)  # unless a step lists its own


def list_agents(
    folders: Sequence[Path], plugins: Iterable[Plugin] = ()
) -> tuple[list[Agent], list[Problem]]:
    """The usable agents by name, and every error and warning. The first folder with a name wins."""
    chosen: dict[str, Agent | None] = {}
    problems: list[Problem] = []
    places = [("", folder) for folder in dict.fromkeys(folders)]
    places += [(f"{it.name}:", folder) for it in plugins for folder in it.folders("agents")]
    for prefix, folder in places:
        for name, files in scan(folder).items():
            agent = files[0].agent if len(files) == 1 else None
            chosen.setdefault(prefix + name, agent and replace(agent, name=prefix + name))
            problems += duplicates(files)
            problems += [each for file in files for each in (*file.problems, *file.tool_warnings)]
    return [agent for name in sorted(chosen) if (agent := chosen[name])], problems


def scan(folder: Path) -> dict[str, list[AgentFile]]:
    """Every agent file under a folder, by the agent's name."""
    found: dict[str, list[AgentFile]] = {}
    for path in _markdown_files(folder):
        try:
            file = parse_agent(path, read_text(path))
        except FileError as error:
            file = AgentFile(_claimed_name(path), path, problems=error.problems)
        found.setdefault(file.name, []).append(file)
    return found


def duplicates(files: Sequence[AgentFile]) -> list[Problem]:
    first, *others = files
    cause = f"The agent '{first.name}' is also defined in {first.path}."
    return [Problem(each.path, 1, cause, "Rename or remove one.") for each in others]


def model_of(agent: Agent | None) -> str:
    """The model to ask for: a tier, a model's id, or "auto"."""
    written = (agent.model if agent else None) or "inherit"
    if written.lower() in ("inherit", "auto", "default"):
        return "auto"
    if written.lower() == "opusplan":
        return "opus"
    if written.lower() in TIERS or " " in written:
        return next((tier for tier in TIERS if tier in written.lower()), "auto")
    return written


def parse_agent(path: Path, text: str, *, is_command: bool = False) -> AgentFile:
    """A slash command's file has the same form, with `allowed-tools` for `tools`."""
    try:
        return _Reader(path, text, is_command).read()
    except FileError as error:
        return AgentFile(_name_in(text) or path.stem, path, problems=error.problems)


def _markdown_files(folder: Path) -> Iterator[Path]:
    """Follows links, since people link shared collections in, but visits each folder once."""
    seen = {os.path.realpath(folder)}

    def fresh(parent: str, names: list[str]) -> Iterator[str]:
        for name in sorted(names):
            real = os.path.realpath(Path(parent, name))
            if not name.startswith(".") and real not in seen:
                seen.add(real)
                yield name

    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = fresh(parent, folders)
        markdown = [name for name in names if name.lower().endswith(".md")]
        yield from (Path(parent, name) for name in fresh(parent, markdown))


def _name_in(text: str) -> str | None:
    match = re.search(r"^name[ \t]*:[ \t\"']*([^\n\"'#]+)", text, re.MULTILINE)
    return match[1].strip() if match else None


def _claimed_name(path: Path) -> str:
    """The name in an unreadable file, so that using it fails and picks no other agent."""
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="ascii", errors="ignore") as file:
                return _name_in(file.read(4096).replace("\0", "")) or path.stem
    return path.stem


class _Reader:
    def __init__(self, path: Path, text: str, is_command: bool) -> None:
        self.path, self.text, self.is_command = path, text, is_command
        self.warnings: list[Problem] = []
        self.fields: dict[str, Field] = {}

    def read(self) -> AgentFile:
        fields, body = split(self.path, self.text)
        for each in fields:
            self._take(each)
        stated = self._tools("tools")
        agent = Agent(
            name=self._line("name") or self.path.stem,
            description=self._description(),
            body=body,
            tools=None if stated and set(stated) == {"*"} else stated,
            disallowed_tools=self._tools("disallowedTools") or (),
            model=self._line("model"),
            max_turns=self._max_turns(),
            effort=self._effort(),
            path=self.path,
            skills=self._skills(),
        )
        if " " in (agent.model or ""):
            cause = f"'{agent.model}' is not a model's id, so '{model_of(agent)}' is used."
            self.warnings.append(self._problem("model", cause, "Write haiku, sonnet or opus."))
        dropped = list(self._dropped(agent))
        return AgentFile(agent.name, self.path, self.text, agent, self.warnings, dropped)

    def _take(self, each: Field) -> None:
        plain = re.sub("[-_]", "", each.key).lower()
        key = "tools" if self.is_command and plain == "allowedtools" else _SPELLINGS.get(plain)
        if key in self.fields and key != "description":
            raise refusal(self.path, each.line, f"'{key}' is given twice.", "Remove one.")
        if key:
            self.fields.setdefault(key, each)
            return
        if each.key in _NEVER_ACTED_ON and not self.is_command:
            remedy = "The pipeline's tools and limits decide what an agent may do."
        elif plain == "allowedtools":
            remedy = "Did you mean 'tools'?"
        elif close := get_close_matches(plain, _SPELLINGS, n=1, cutoff=0.8):
            remedy = f"Did you mean '{_SPELLINGS[close[0]]}'?"
        else:
            return
        self.warnings.append(Problem(self.path, each.line, f"'{each.key}' is ignored.", remedy))

    def _problem(self, key: str, cause: str, remedy: str) -> Problem:
        return Problem(self.path, self.fields[key].line, cause, remedy)

    def _unreadable(self, key: str, remedy: str) -> FileError:
        return FileError([self._problem(key, f"'{key}' cannot be read.", remedy)])

    def _line(self, key: str) -> str | None:
        value = self.fields[key].value if key in self.fields else None
        if value is not None and (not isinstance(value, str) or "\n" in value.strip()):
            raise self._unreadable(key, "Write one line of text.")
        return (value or "").strip() or None

    def _description(self) -> str | None:
        value = self.fields["description"].value if "description" in self.fields else None
        return as_text(value).strip() or None

    def _tools(self, key: str) -> tuple[str, ...] | None:
        if (stated := self.fields.get(key)) is None:
            return None
        entries = stated.value if isinstance(stated.value, list) else [stated.value or ""]
        if stated.readable and all(isinstance(each, str) for each in entries):
            with suppress(ValueError):
                text = ", ".join(entries).replace("\n", ",")
                spaced = re.sub(r"(\([^()]*\))|\s+", lambda it: it[1] or ",", text)
                return tuple(tool_names.split(spaced if self.is_command else text))
        raise self._unreadable(key, f"Write names with commas between: {key}: Read, Grep")

    def _skills(self) -> tuple[str, ...]:
        value = self.fields["skills"].value if "skills" in self.fields else None
        return tuple(re.findall(r"[^\s,\[\]\"']+", as_text(value)))

    def _max_turns(self) -> int | None:
        written = self._line("maxTurns")
        if written and not re.fullmatch(r"[1-9][0-9]{0,8}", written):
            raise self._unreadable("maxTurns", "Write a whole number, 1 or more.")
        return int(written) if written else None

    def _effort(self) -> str | None:
        written = self._line("effort")
        if written and written.lower() not in _EFFORTS:
            cause = f"The effort '{written}' is unknown, and is ignored."
            self.warnings.append(self._problem("effort", cause, suggest(written, _EFFORTS)))
            return None
        return written and written.lower()

    def _dropped(self, agent: Agent) -> Iterator[Problem]:
        for tool in agent.tools or ():
            if objection := tool_names.objection(tool):
                yield self._problem("tools", f"{objection[0]} It is left out.", objection[1])
        servers = set(filter(None, map(tool_names.server_of, agent.tools or ())))
        for entry in agent.disallowed_tools:
            for tool in tool_names.resolve(agent.tools, servers=servers):
                partial = "(" in entry or tool.endswith("*")
                if partial and entry != tool and tool_names.forbids(entry, tool):
                    cause = f"'{entry}' cannot be disallowed by itself, so '{tool}' is left out."
                    yield self._problem("disallowedTools", cause, "List what is allowed in tools.")
