"""What one agent is asked to do, and the request that this becomes."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallyrun.definition.model import Grants, Schema, Server
from tallyrun.definition.tools import read_only
from tallyrun.engine.guard import Guard
from tallyrun.engine.origins import Untrusted
from tallyrun.engine.reach import CONFINED, Reach, confine
from tallyrun.errors import StepFailed
from tallyrun.plain import one_line

MAX_CONTEXT = 2**20

_NO_AGENT = (
    "You are one step of a pipeline that runs unattended, so nobody can answer a question. "
    "Your reply is handed on as it is: give only the result."
)


@dataclass(frozen=True)
class Brief:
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

    def system(self, guard: Guard, context_reach: Reach) -> str:
        files = (_quote(path, context_reach) for path in self._context_files(context_reach))
        try:
            return "\n\n".join(filter(None, (self.body, *files, guard.briefing())))
        except (OSError, RuntimeError, ValueError) as error:  # a symlink loop, or no path at all
            cause = one_line(str(error))
            raise StepFailed(f"A path in `context` cannot be used: {cause}. Correct it.") from None

    def _context_files(self, reach: Reach) -> Iterator[str]:
        for pattern in self.context:
            from wcmatch import glob

            magic = glob.is_magic(pattern, flags=glob.BRACE) and not reach.resolve(pattern).exists()
            if untrusted := isinstance(pattern, Untrusted):
                confine(pattern, reach, glob=magic)
            if not magic:
                yield pattern
                continue
            flags = glob.GLOBSTAR | glob.BRACE | glob.NODIR | glob.GLOBTILDE
            found = sorted(glob.glob(pattern, root_dir=reach.workspace, flags=flags))
            if not found:  # else a mistyped glob would give an answer made without its files
                remedy = "Correct it, or take it out of `context`."
                raise StepFailed(f"No file matches the context glob {one_line(pattern)}. {remedy}")
            if untrusted and (why := next(filter(None, map(reach.refusal, found)), None)):
                raise StepFailed(f"A file that {one_line(pattern)} matches {why}. {CONFINED}")
            yield from found


def _quote(path: str, reach: Reach) -> str:
    if objection := reach.cannot_read(path):
        raise StepFailed(f"The context file {path} {objection}. Take it out of `context`.")
    file = reach.resolve(path)
    if not file.is_file():
        raise StepFailed(f"There is no context file {file}. Add it, or take it out of `context`.")
    if file.stat().st_size > MAX_CONTEXT:
        raise StepFailed(f"The context file {path} is over 1 MB. Let the agent Read parts of it.")
    try:
        return f'<file path="{path}">\n{file.read_text(encoding="utf-8-sig")}\n</file>'
    except (OSError, UnicodeError) as error:
        raise StepFailed(f"Cannot read the context file {path} as UTF-8: {error}.") from None
