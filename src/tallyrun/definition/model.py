"""A loaded pipeline: checked, resolved and frozen. It is all that the engine sees of the files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from tallyrun.definition.errors import Location
from tallyrun.definition.templates.template import Template

Schema = Mapping[str, Any]


@dataclass(frozen=True)
class Agent:
    """A Markdown agent file. `tools` is as written, or None where the file does not say."""

    name: str
    description: str | None
    body: str
    tools: tuple[str, ...] | None
    disallowed_tools: tuple[str, ...]
    model: str | None
    max_turns: int | None
    effort: str | None
    path: Path
    skills: tuple[str, ...] = ()


@dataclass(frozen=True)
class Skill:
    name: str
    body: str
    folders: tuple[str, ...]  # its own first, then any that it refers to


@dataclass(frozen=True)
class StatedLimits:
    """The limits that one step or pipeline states. None means not stated."""

    usd: float | None = None
    files: tuple[str, ...] | None = None
    writes: tuple[str, ...] | None = None
    reads: int | None = None
    searches: int | None = None
    fetches: int | None = None
    turns: int | None = None
    words: int | None = None
    timeout: float | None = None  # seconds
    items: int | None = None


@dataclass(frozen=True)
class Grants:
    """The extra access that a step gets in the sandbox."""

    network: bool = False
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    env: tuple[str, ...] = ()


@dataclass(frozen=True)
class Function:
    """A Python function, by name. Either `module` is importable or `source` is the file's text."""

    ref: str  # as written
    name: str
    module: str | None = None
    path: Path | None = None
    source: str | None = None
    standard: bool = False


@dataclass(frozen=True)
class Call:
    function: Function
    arguments: Template[dict[str, Any]]
    optional: bool = False  # as a check


@dataclass(frozen=True)
class Command:
    """A shell string arrives here as the constant ["/bin/sh", "-c", string]."""

    argv: Template[list[str]]
    env: Template[dict[str, str]]
    stdin: Template[str]
    optional: bool = False  # as a check
    secrets: tuple[str, ...] = ()  # names of environment variables
    sandbox: bool | Grants = False


@dataclass(frozen=True)
class Reviewer:
    """A member or the chair of a panel: an agent file, instructions of its own, or both."""

    name: str
    agent: Agent | None
    prompt: Template[str]
    model: str  # the agent's, else "auto"
    tools: tuple[str, ...]
    skills: tuple[Skill, ...] = ()
    runtime: Template[str] | None = None  # if empty, its step's


@dataclass(frozen=True)
class Review:
    checks: tuple[Call | Command, ...]
    panel: tuple[Reviewer, ...]
    chair: Reviewer | None
    pass_mark: Template[float]
    floor: Template[float]
    rework: Template[int]
    approve: Template[bool]
    show: Call | None = None


@dataclass(frozen=True)
class Server:
    """An MCP server, with a command or an address. Its variables are filled only as it starts."""

    VARIABLE: ClassVar = re.compile(r"\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}", re.ASCII)

    name: str
    command: tuple[str, ...]
    env: Mapping[str, str]
    url: str
    headers: Mapping[str, str]

    def texts(self) -> Iterator[tuple[Location, str]]:
        """Each text that may hold a variable, with its place in the file."""
        yield ("url",), self.url
        for n, word in enumerate(self.command):
            yield ("args", n - 1) if n else ("command",), word
        for key, pairs in (("env", self.env), ("headers", self.headers)):
            yield from (((key, name), text) for name, text in pairs.items())


@dataclass(frozen=True)
class Ask:
    """An agent step. `tools` is what it really gets, under current names, patterns included."""

    prompt: Template[str]
    agent: Agent | None
    model: Template[str]  # the step's, else the agent's, else "auto"
    tools: tuple[str, ...]
    context: Template[list[str]]
    attach: Template[list[str]]
    sandbox: Template[bool | Grants]
    env: Template[dict[str, str]]  # for Bash
    review: Review
    with_comment: Template[str]  # goes with a revision's comment
    servers: tuple[Server, ...] = ()
    skills: tuple[Skill, ...] = ()
    slash_command: str = ""  # whose text `prompt` expands to
    readable: tuple[str, ...] = ()  # folders that its agent file or command refers to


@dataclass(frozen=True)
class Nested:
    pipeline: Pipeline
    arguments: Template[dict[str, Any]]


@dataclass(frozen=True)
class Value:
    template: Template[Any]


@dataclass(frozen=True)
class Approve:
    text: Template[str]


Action = Ask | Command | Call | Nested | Value | Approve


@dataclass(frozen=True)
class Quorum:
    """How many items must succeed: a count, or a percentage."""

    amount: float = 100
    percent: bool = True

    def of(self, items: int) -> int:
        return min(items, int(-(-self.amount * items // 100) if self.percent else self.amount))


@dataclass(frozen=True)
class Repeat:
    until: Template[bool] | None  # None: exactly `most` times
    most: Template[int]


@dataclass(frozen=True)
class Step:
    name: str
    line: int
    action: Action
    needs: frozenset[str]  # the steps that it mentions, and its `after`
    when: Template[bool]
    optional: bool
    always: bool
    for_each: Template[list[Any]] | None
    quorum: Template[Quorum]
    concurrency: Template[int] | None
    output: Schema | None  # a whole JSON Schema of type object
    limits: Template[StatedLimits]
    save: Template[str] | None
    idempotent: bool
    workspace: Literal["worktree", "empty"] | None  # a separate one for each item
    after: tuple[str, ...]
    by_hand: str = ""  # what to do instead when exported to Claude Code
    repeat: Repeat | None = None
    per_call: Template[int] | None = None  # items in one request
    exit_codes: tuple[int, ...] = (0,)  # with which a command succeeds
    retries: int = 0
    continues: str = ""  # the agent step in whose conversation it goes on
    folder: Template[str] | None = None
    script_default: Any = None
    runtime: Template[str] | None = None  # if empty, that of the step around it, or the run's
    input_files: Template[list[str]] | None = None


@dataclass(frozen=True)
class Input:
    name: str
    description: str
    type: str  # a JSON Schema type name
    required: bool
    default: Any
    user_only: bool = False
    upload: Literal["file", "folder"] | None = None

    @property
    def for_clients(self) -> bool:
        """Whether an MCP client or a webhook may give it."""
        return not (self.user_only or self.upload)


@dataclass(frozen=True)
class Schedule:
    cron: str
    zone: str | None  # None: the user's
    inputs: Mapping[str, Any]
    watch: str = ""  # a glob, in place of `cron`


@dataclass(frozen=True)
class Pipeline:
    name: str
    path: Path
    description: str
    inputs: Mapping[str, Input]
    steps: Mapping[str, Step]  # in the file's order
    result: str  # a step's name; by default the last
    limits: Template[StatedLimits]  # may mention inputs
    concurrency: Template[int] | None
    worktree: bool
    branch: Template[str]  # may mention inputs; empty for the default name
    project_settings: bool
    schedule: Schedule | None
    fingerprint: str  # changes when this file, or an agent, function or pipeline it uses, does
    timeout: Template[float] | None = None  # seconds, for the whole run
    uses_artifacts: bool = False  # it or a nested pipeline mentions `run.artifacts`
    revise: str = ""  # the step that gets the comment of a revision
    best_effort: tuple[str, ...] = ()  # its limits that a runtime need not be able to enforce
