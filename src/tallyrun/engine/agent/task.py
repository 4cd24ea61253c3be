"""What one agent is asked to do, and which model suits that."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from tallyrun.definition.model import Grants, Schema, Server
from tallyrun.definition.tiers import TIERS
from tallyrun.definition.tool_names import read_only
from tallyrun.engine.limits.file_access import CONFINED, FileAccess, confine
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.limits.origins import Untrusted
from tallyrun.errors import StepFailed
from tallyrun.util.text import one_line

MAX_CONTEXT = 2**20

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

    @property
    def writes(self) -> bool:
        return len(read_only(self.tools)) < len(self.tools)

    def system(self, guard: Guard, context_access: FileAccess) -> str:
        files = (_quote(path, context_access) for path in self._context_files(context_access))
        try:
            return "\n\n".join(filter(None, (self.body, *files, guard.briefing())))
        except (OSError, RuntimeError, ValueError) as error:  # a symlink loop, or no path at all
            cause = one_line(str(error))
            raise StepFailed(f"A path in `context` cannot be used: {cause}. Correct it.") from None

    def _context_files(self, access: FileAccess) -> Iterator[str]:
        for pattern in self.context:
            from wcmatch import glob

            magic = (
                glob.is_magic(pattern, flags=glob.BRACE) and not access.resolve(pattern).exists()
            )
            if untrusted := isinstance(pattern, Untrusted):
                confine(pattern, access, glob=magic)
            if not magic:
                yield pattern
                continue
            flags = glob.GLOBSTAR | glob.BRACE | glob.NODIR | glob.GLOBTILDE
            found = sorted(glob.glob(pattern, root_dir=access.workspace, flags=flags))
            if not found:  # else a mistyped glob would give an answer made without its files
                remedy = "Correct it, or take it out of `context`."
                raise StepFailed(f"No file matches the context glob {one_line(pattern)}. {remedy}")
            if untrusted and (why := next(filter(None, map(access.refusal, found)), None)):
                raise StepFailed(f"A file that {one_line(pattern)} matches {why}. {CONFINED}")
            yield from found


def _quote(path: str, access: FileAccess) -> str:
    if objection := access.cannot_read(path):
        raise StepFailed(f"The context file {path} {objection}. Take it out of `context`.")
    file = access.resolve(path)
    if not file.is_file():
        raise StepFailed(f"There is no context file {file}. Add it, or take it out of `context`.")
    if file.stat().st_size > MAX_CONTEXT:
        raise StepFailed(f"The context file {path} is over 1 MB. Let the agent Read parts of it.")
    try:
        return f'<file path="{path}">\n{file.read_text(encoding="utf-8-sig")}\n</file>'
    except (OSError, UnicodeError) as error:
        raise StepFailed(f"Cannot read the context file {path} as UTF-8: {error}.") from None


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
