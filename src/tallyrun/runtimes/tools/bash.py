"""An agent's Bash: which commands its patterns allow, and running them in the sandbox."""

import re
import shlex
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from tallyrun.errors import StepFailed
from tallyrun.runtimes.protocol import JOBS_STOPPED, CallFailed, Request
from tallyrun.runtimes.tools.execute import HostedTool, Result, ToolDenied, ToolError
from tallyrun.runtimes.tools.mcp_client import variables
from tallyrun.sandbox import Sandbox
from tallyrun.util import processes
from tallyrun.util.secrets import Mask
from tallyrun.util.text import trim, without_colour

SECONDS, MOST_SECONDS = 120, 600  # for one command: by default, and when the agent asks for more
MAX_SHOWN = 16_000  # characters of a command's output

_SCHEMA = {
    "type": "object",
    "properties": {
        "command": {"type": "string"},
        "timeout": {"type": "number", "description": f"Milliseconds; {SECONDS}000 by default"},
    },
    "required": ["command"],
}
# The script comes on stdin, as an argument holds only 128 KB. The command itself gets no input.
_AT_EXIT = f"[[ -z $(jobs -rp) ]] || printf '\\n%s' '{JOBS_STOPPED}'"
_BASH = ("bash", "-c", f'exec 2>&1; trap {shlex.quote(_AT_EXIT)} EXIT; eval "$(cat)" </dev/null')

# Only what can be read without running a shell: no expansion, redirection, grouping or comment.
_WORD = r"""(?>(?:'[^']*'|"(?>(?:[^"\\$`]|\\.)*)"|\\[^\n]|[^\s;&|<>()$`'"\\#])+)"""
_TOKEN = re.compile(rf"[ \t]*(?:2>&1(?![^\s;&|])|(?P<join>&&|\|\||[;|\n])|(?P<word>{_WORD}))")


class Shell:
    def __init__(self, request: Request, sandbox: Sandbox) -> None:
        self._request, self._sandbox = request, sandbox
        self._commands = Commands(request.tools)
        self._mask = Mask()
        # With the sandbox off, it would inherit the secrets of the step's MCP servers.
        theirs = (name for server in request.servers for name in variables.secrets(server))
        self._env = {**dict.fromkeys(() if request.sandbox else theirs, ""), **request.env}

    def tool(self) -> HostedTool:
        policy, commands = self._request.sandbox, self._commands
        sentences = [
            "Run a bash command in the working folder. Each starts in a new shell, and all that "
            "it starts ends with it.",
            policy and "It may write only there and in $TMPDIR, and git is read-only.",
            policy and not policy.grants.network and "It has no network but its own localhost.",
            not commands.unlimited and f"Only these are allowed: {', '.join(commands.rules)}.",
        ]
        return HostedTool("Bash", " ".join(it for it in sentences if it), _SCHEMA, self._run)

    async def _run(self, arguments: Mapping[str, Any]) -> Result:
        command, asked = arguments.get("command"), arguments.get("timeout") or SECONDS * 1000
        if not isinstance(command, str) or not isinstance(asked, int | float):
            raise ToolError("Wrong arguments. Give `command` as text, and `timeout` as a number.")
        if refusal := self._commands.refusal(command):
            raise ToolDenied(refusal)
        seconds = min(max(asked / 1000, 1), MOST_SECONDS)
        try:
            done = await self._sandbox.run(_BASH, self._env, command, seconds=seconds)
        except processes.TooMuchOutput:
            raise ToolError(f"Stopped: it printed over {processes.MAX_OUTPUT >> 20} MB.") from None
        except StepFailed as error:
            raise CallFailed(str(error)) from None
        except OSError as error:
            raise ToolError(f"Cannot start bash: {error.strerror}.") from None
        output = trim(self._mask(without_colour(done.output)).strip(), MAX_SHOWN)
        if done.timed_out:
            raise ToolError(f"Stopped after {seconds:g} s.\n{output}".strip())
        if done.status:
            raise ToolError(f"Exit code {done.status}\n{output}".strip())
        return Result(output or "(no output)")


class Commands:
    def __init__(self, tools: Iterable[str]) -> None:
        self.rules = [tool for tool in tools if tool.partition("(")[0] == "Bash"]
        self._patterns = [_pattern(rule) for rule in self.rules]
        self.unlimited = "*" in self._patterns or " *" in self._patterns

    def refusal(self, command: str) -> str | None:
        """None if each part of the command line matches a pattern."""
        if self.unlimited:
            return None
        parts = _parts(command)
        if parts and all(any(_matches(part, each) for each in self._patterns) for part in parts):
            return None
        return (
            f"Refused. You may run only: {', '.join(self.rules)}. Use no other command, and no "
            "variables, substitutions or redirections."
        )


def _pattern(rule: str) -> str:
    """`Bash(git log:*)` is the older way to write `Bash(git log *)`."""
    return re.sub(r":\*$", " *", " ".join(rule[len("Bash(") : -1].split())) or "*"


def _matches(command: str, pattern: str) -> bool:
    literal = re.sub(r"[?[]", r"[\g<0>]", pattern)  # only * is special
    return fnmatchcase(command, literal) or command == pattern.removesuffix(" *")


def _parts(line: str) -> list[str]:
    """The simple commands in a line. None at all if it holds anything else."""
    line, at = line.strip(" \t\n"), 0
    commands: list[list[str]] = [[]]
    while at < len(line):
        token = _TOKEN.match(line, at)
        if not token:
            return []
        if token["join"]:
            commands.append([])
        elif token["word"]:
            commands[-1].append(token["word"])
        at = token.end()
    return [" ".join(words) for words in commands if words]
