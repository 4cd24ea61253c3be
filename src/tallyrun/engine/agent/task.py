"""What one agent is asked to do, and which model suits that."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tallyrun.definition.model import Grants, Schema, Server, Skill
from tallyrun.definition.tiers import TIERS
from tallyrun.definition.tool_names import read_only
from tallyrun.engine.agent import files
from tallyrun.engine.limits.file_access import FileAccess
from tallyrun.engine.limits.guard import Guard

_NO_AGENT = (
    "You are one step of a pipeline that runs unattended, so nobody can answer a question. "
    "Your reply is handed on as it is: give only the result."
)


_EXPLORING = {"Read", "Grep", "Glob", "WebSearch", "WebFetch"}


@dataclass(frozen=True)
class AgentTask:
    name: str
    prompt: str
    body: str = _NO_AGENT
    model: str = "auto"
    effort: str | None = None
    turns: int | None = None  # the agent file's own limit
    tools: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    schema: Schema | None = None
    sandbox: bool | Grants = True
    reviewing: bool = False
    servers: tuple[Server, ...] = ()
    attach: tuple[str, ...] = ()
    skills: tuple[Skill, ...] = ()
    readable: tuple[str, ...] = ()  # folders outside the workspace that its instructions refer to
    runtime: str = ""  # if empty, the run's
    # For Bash. It is no part of the stored key, as it may name the run's own worktree.
    env: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def writes(self) -> bool:
        return len(read_only(self.tools)) < len(self.tools)

    @property
    def folders(self) -> tuple[Path, ...]:
        """What it may read beside the workspace, whatever its limits on files."""
        names = (*self.readable, *(it for skill in self.skills for it in skill.folders))
        return tuple(Path(it).resolve() for it in names)

    def system(self, guard: Guard, context_access: FileAccess) -> str:
        quoted = files.quoted(self.context, context_access)
        skills = (
            f'<skill name="{it.name}" folder="{it.folders[0]}">\n{it.body}\n</skill>'
            for it in self.skills
        )
        # A schema already asks for the result alone, and a short item pays much for these words.
        body = "" if self.body == _NO_AGENT and self.schema and not self.tools else self.body
        return "\n\n".join(filter(None, (body, *skills, *quoted, guard.briefing())))


def route(model: str, tools: Collection[str], *, reviewing: bool, failed: bool) -> tuple[str, str]:
    """A tier or a model's id, and the reason. `failed`: an earlier answer failed a check."""
    if model != "auto":
        return model, "named in the step or its agent"
    if reviewing:
        tier, task = 1, "review"
    elif not tools:
        tier, task = 1, "synthesis or writing, with no tools"
    elif _EXPLORING.issuperset(tools):
        tier, task = 0, "exploring, with tools that only read"
    else:
        tier, task = 1, "changing files or running commands"
    if failed:
        return TIERS[tier + 1], f"auto: {task}; one tier up after a failed check"
    return TIERS[tier], f"auto: {task}"
