"""Starting an agent CLI in the sandbox, with a home folder that lasts for one call."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tallyrun import sandbox
from tallyrun.definition.tool_names import read_only
from tallyrun.errors import UsageError
from tallyrun.runtimes.acp.agents import ALWAYS_HIDDEN, Agent
from tallyrun.runtimes.protocol import CallFailed, Guard, Request
from tallyrun.sandbox.files import repository

MOST_HIDDEN = 2000  # bubblewrap takes 9,000 arguments

_XDG = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}
_MOVED = {**_XDG, "CODEX_HOME": ".codex"}  # variables by which a user moves these folders


def find_program(agent: Agent) -> Path:
    if not agent.command:
        raise UsageError(f"Give the runtime {agent.name} a `command` under `acp` in your settings.")
    folders = os.pathsep.join(it for it in os.get_exec_path() if it.startswith("/"))
    if not (found := shutil.which(Path(agent.command[0]).expanduser(), path=folders)):
        raise UsageError(f"The program {agent.command[0]} is not installed. {agent.install}")
    return Path(found).resolve()


@asynccontextmanager
async def started(
    agent: Agent, request: Request, guard: Guard
) -> AsyncIterator[tuple[sandbox.Process, Path]]:
    """The running CLI, and the folder that it works in."""
    program = find_program(agent)
    argv = [str(program), *(it.replace("{model}", request.model.id) for it in agent.command[1:])]
    with TemporaryDirectory(prefix="tallyrun-agent-", ignore_cleanup_errors=True) as scratch:
        home, empty = Path(scratch).resolve() / "home", Path(scratch).resolve() / "empty"
        home.mkdir()
        empty.mkdir()
        folder = request.workspace.resolve() if request.tools else empty
        policy = await asyncio.to_thread(_policy, agent, request, guard, folder)
        grants = replace(
            policy.grants,
            network=True,  # for its model
            read=(*policy.grants.read, _installation(program), *_link(agent.config, home)),
            write=(*policy.grants.write, str(home), *_link(agent.login, home)),
            env=(*policy.grants.env, *agent.env),
        )
        env = {**request.env, **agent.set_up(request, home), "HOME": str(home)}
        env |= {name: str(home / path) for name, path in _XDG.items()}
        async with (
            sandbox.opened(replace(policy, grants=grants), folder) as confined,
            confined.started(argv, env) as process,
        ):
            yield process, folder


def _policy(agent: Agent, request: Request, guard: Guard, folder: Path) -> sandbox.Policy:
    policy = request.sandbox
    if policy is None:
        raise CallFailed(
            f"The runtime {agent.name} runs only in the sandbox. Allow what the step needs under "
            "`sandbox`, or use another runtime."
        )
    if not request.tools:
        return sandbox.Policy(caches=policy.caches, private=policy.private)
    top = repository(folder)[0]
    levels = [it for it in (folder, *folder.parents) if it.is_relative_to(top)]
    named = (level / name for level in levels for name in (*ALWAYS_HIDDEN, *agent.hide))
    # One that leads out of the repository leads to nothing that the repository controls.
    hidden = [real for it in named if (real := Path(os.path.realpath(it))).is_relative_to(top)]
    hidden += _unreadable(top, guard) if request.limits_files else ()
    if len(hidden) > MOST_HIDDEN:
        raise CallFailed(
            f"`limits.files` leaves out over {MOST_HIDDEN:,} separate files and folders, more than "
            "the sandbox can hide. Name whole folders, or use another runtime."
        )
    policy = replace(policy, private=(*policy.private, *hidden))
    if read_only(request.tools) != request.tools:
        return policy
    kept = (*policy.read_only, policy.root or folder, *filter(None, [policy.artifacts]))
    return replace(policy, read_only=kept, grants=replace(policy.grants, write=()))


def _unreadable(folder: Path, guard: Guard) -> list[Path]:
    """The fewest paths that cover each file below `folder` that the step may not read."""

    def search(path: Path) -> tuple[bool, list[Path]]:
        if path.name == ".git":  # it has a copy of each file
            return False, [path]
        if path.is_symlink():
            return guard.readable(path), []
        if not path.is_dir():
            return (True, []) if guard.readable(path) else (False, [path])
        found = [search(it) for it in path.iterdir()] if os.access(path, os.R_OK) else []
        hidden = [it for _, paths in found for it in paths]
        shown = any(shown for shown, _ in found)
        return shown, hidden if shown or path == folder or not hidden else [path]

    history = repository(folder)[1]
    return [*search(folder)[1], *history]


def _installation(program: Path) -> str:
    """A program from npm needs the packages beside it."""
    packages = [it for it in program.parents if it.name == "node_modules"]
    return str(packages[-1] if packages else program)


def _link(names: tuple[str, ...], home: Path) -> Iterator[str]:
    """Put links to the user's files in the CLI's home folder. We never open them ourselves."""
    for name in dict.fromkeys(it.removeprefix("~/") for it in names):
        own = Path.home() / name
        for variable, usual in _MOVED.items():
            if os.environ.get(variable) and Path(name).is_relative_to(usual):
                own = os.environ[variable] / Path(name).relative_to(usual)
        if own.exists():
            if not (link := home / name).exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(own.resolve())
            yield str(own.resolve())
