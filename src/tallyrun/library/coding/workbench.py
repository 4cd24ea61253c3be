"""Running a project's commands in the sandbox, in a run's worktree."""

import os
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NotRequired, TypedDict

from tallyrun import sandbox
from tallyrun.definition import values
from tallyrun.definition.model import Grants
from tallyrun.engine.context import context
from tallyrun.engine.jobs.perform import digest
from tallyrun.engine.masking import mask_for
from tallyrun.engine.workspace.git import BY_PRODUCTS, Git
from tallyrun.engine.workspace.ignored import disposable
from tallyrun.errors import StepFailed
from tallyrun.library.coding import reports
from tallyrun.library.coding.commands import MANIFEST, Finder, Source
from tallyrun.util import processes
from tallyrun.util.text import trim

NO_PROGRAM = (126, 127)
NOTHING = "true"  # as a command, it says that there is none

_ENV = {
    "CI": "true",  # so that nothing watches files, asks a question or writes a snapshot
    "HUSKY": "0",  # it would install hooks into the user's repository
    "RUFF_OUTPUT_FORMAT": "concise",
    "npm_config_update_notifier": "false",
}
# For runners whose report is their output. Never `bail=false`: pnpm then exits with 0 on a failure.
_PNPM = {"npm_config_reporter_hide_prefix": "true"}
# A hook looks at what is staged and may stage more, but git is read-only. So it gets a repository
# of its own, in which the whole change is staged.
_AS_HOOK = """cd {top} && git ls-files -sz >{scratch}/staged
objects=$(cd "$(git rev-parse --git-common-dir)" && pwd)/objects
format=$(git rev-parse --show-object-format)
export GIT_DIR={scratch}/git GIT_WORK_TREE="$PWD"
git init -q --template= --object-format="$format" 2>/dev/null
git config user.name tallyrun && git config user.email tallyrun@localhost
echo "$objects" >"$GIT_DIR/objects/info/alternates"
git update-ref --no-deref HEAD {start} && git update-index -z --index-info <{scratch}/staged
git update-index -q --refresh
"""


class Given(TypedDict):
    """What the user has stated. With no `setup`, that is found from the project's files."""

    setup: str
    sandbox: NotRequired[Any]  # as a step's `sandbox` is written
    copy: NotRequired[list[str]]  # ignored files of the user's, from the working folder


@dataclass(frozen=True)
class Ran:
    command: str
    status: int | None  # None if it had to be stopped
    output: str
    hint: str  # what the sandbox seems to have stopped
    seconds: float
    report: reports.Report | None = None


@dataclass(frozen=True)
class Workbench:
    git: Git  # at the top of the worktree
    folder: Path  # the working folder in it
    origin: Path  # the top of the user's checkout
    given: Given
    finder: Finder
    log: list[Ran]

    @classmethod
    async def here(cls, origin: str, given: Given) -> "Workbench":
        folder = context().workspace
        top = Path(await Git(folder)("rev-parse", "--show-toplevel"))
        files = [it for it in await Git(folder).files() if (folder / it).is_file()]
        theirs = _their_environment(Path(origin), folder.relative_to(top))
        finder = Finder(Source(folder, top, files), theirs and (theirs / "bin/python").resolve())
        return cls(Git(top), folder, Path(origin), given, finder, [])

    @property
    def their_folder(self) -> Path:
        return self.origin / self.folder.relative_to(self.git.folder)

    @asynccontextmanager
    async def tidy(self, log: str) -> AsyncIterator[None]:
        """Whatever the block changes is undone, except in ignored files. Its output is kept."""
        head = await self.git("rev-parse", "HEAD")
        try:
            async with disposable(self.git):
                yield
        finally:
            text = "".join(f"$ {it.command}\n{it.output}\n{_ending(it)}\n\n" for it in self.log)
            (context().folder / "tests").mkdir(exist_ok=True)
            (context().folder / "tests" / f"{log}.log").write_text(text, encoding="utf-8")
            await self.git.check_out(head)

    async def set_up(self, tools: Sequence[str] = (), *, again: bool = False) -> None:
        """Install what is needed, unless that is done."""
        self._copy()
        commands = [*self._setup(), *tools]
        stamp = await self.git.own_file("tallyrun-set-up")
        if again or not stamp.exists() or stamp.read_text() != self._fingerprint(commands):
            stamp.unlink(missing_ok=True)
            for command in commands:
                if (ran := await self.run(command, installing=True)).status != 0:
                    raise StepFailed(f"Set-up failed: {explain(ran)}")
            await self.mark_set_up(tools)

    async def mark_set_up(self, tools: Sequence[str]) -> None:
        """Unless it has changed files that tidying takes away, and that the tests may need."""
        git = self.git
        if await git.unchanged_head() or not (
            await git.untracked() or await git.diff("--name-only")
        ):
            stamp = await git.own_file("tallyrun-set-up")
            stamp.write_text(self._fingerprint([*self._setup(), *tools]))

    async def test(self, command: str, seconds: float | None) -> Ran:
        began = time.time()
        with _scratch() as scratch, reports.collecting(scratch) as collector:
            env = collector.variables(self.variables()["PATH"])
            done = await self._shell(command, scratch, env, seconds)
            report = collector.report(done.output)
        if report := report or reports.read_files(await self._xml_since(began)):
            failures = [reports.Failure(*map(self._shown, it)) for it in report.failures]
            report = reports.Report(report.passed, failures)
        return self._logged(replace(done, report=report))

    async def run(
        self,
        command: str,
        seconds: float | None = None,
        *,
        installing: bool = False,
        hook: bool = False,
    ) -> Ran:
        with _scratch() as scratch:
            places = {"top": self.git.folder, "scratch": scratch, "start": context().start}
            first = _AS_HOOK.format_map({key: shlex.quote(str(it)) for key, it in places.items()})
            done = await self._shell(first * hook + command, scratch, {}, seconds, installing)
        return self._logged(replace(done, command=command))

    def variables(self) -> dict[str, str]:
        """What makes a command use the environment that set-up made."""
        python, source = self.finder.python, self.finder.source
        venv = (self._their_venv or self.folder / ".venv") if python else None
        programs = [venv / "bin"] if venv else []
        programs += [at / "node_modules/.bin" for at in {source.folder: 0, source.top: 0}]
        # Where set-up does not install the project, this is how its code is found.
        roots = [self.folder / "src"] * ("src/__init__.py" not in source.files) + [self.folder]
        installed = not python or (python.is_package and not self.given["setup"])
        return {
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "VIRTUAL_ENV": str(venv or ""),
            "PYTHONPATH": "" if installed else os.pathsep.join(map(str, roots)),
            "UV_PROJECT_ENVIRONMENT": str(venv or ""),
            # A shared target folder could hold the build of another checkout.
            "CARGO_TARGET_DIR": str(self.git.folder / "target"),
        }

    def grants(self) -> bool | Grants:
        """What the user allows, and the files of theirs that commands need."""
        stated = values.sandbox(self.given.get("sandbox", True))
        if not stated:
            return False
        grants = stated if isinstance(stated, Grants) else Grants()
        theirs = [str(self._their_venv)] if self._their_venv else []
        return replace(grants, read=(*grants.read, *self.given.get("copy", ()), *theirs))

    @property
    def _their_venv(self) -> Path | None:
        """With no set-up, the tests run in the user's own environment, which is read-only."""
        inside = self.folder.relative_to(self.git.folder)
        return _their_environment(self.origin, inside) if self.given["setup"] == NOTHING else None

    def _setup(self) -> list[str]:
        stated, python = self.given["setup"], self.finder.python
        if not stated:
            return [command for it in self.finder.languages for command in it.setup if command]
        if stated == NOTHING:
            return []
        return [python.environment(with_pip=True), stated] if python else [stated]

    def _fingerprint(self, commands: list[str]) -> str:
        source = self.finder.source
        contents = [(it, source.text(it)) for it in filter(MANIFEST.fullmatch, source.files)]
        return digest(commands, contents, self.grants())  # which decides where the caches are

    def _copy(self) -> None:
        for name in self.given.get("copy", ()):
            source, target = self.their_folder / name, self.folder / name
            if os.path.lexists(target):
                continue
            if not target.resolve().is_relative_to(self.git.folder):  # a command has left a link
                raise StepFailed(f"Cannot copy {name}: its place leads out of the worktree.")
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if source.is_dir() else shutil.copy2)(source, target)
            except OSError as error:
                raise StepFailed(f"Cannot copy {name}: {error}.") from None

    async def _xml_since(self, began: float) -> list[Path]:
        """Maven and Gradle write JUnit reports unasked, and most other runners can."""
        outside = (f"--exclude={it}" for it in BY_PRODUCTS)
        names = await self.git.names("ls-files", "--others", *outside, "--", "*.xml")
        files = (self.git.folder / it for it in names)
        return [it for it in files if it.lstat().st_mtime >= began]

    async def _shell(
        self,
        command: str,
        scratch: Path,
        env: Mapping[str, str],
        seconds: float | None,
        installing: bool = False,
    ) -> Ran:
        pnpm = _PNPM if self.finder.source.nearest("pnpm-workspace.yaml") else {}
        use = {"PYTHONPATH": ""} if installing else {"UV_NO_SYNC": "1", **pnpm}
        variables = {**_ENV, **self.variables(), **use, **env}
        argv, started = ("/bin/sh", "-c", f"exec 2>&1\n{command}"), time.monotonic()
        try:
            async with sandbox.opened(self._policy(scratch, installing), self.folder) as confined:
                done = await confined.run(argv, variables, seconds=seconds)
        except processes.TooMuchOutput:
            said = f"It was stopped after printing {processes.MAX_OUTPUT // 2**20} MB."
            return Ran(command, None, said, "", 0)
        took = round(time.monotonic() - started, 1)
        if done.timed_out:
            said = f"{done.stdout}\nIt was stopped after {seconds:.0f} s. Something hangs."
            return Ran(command, None, said, done.hint, took)
        return Ran(command, done.status, done.stdout, done.hint, took)

    def _policy(self, scratch: Path, installing: bool) -> sandbox.Policy | None:
        if (policy := context().sandbox.stated(self.grants())) is None:
            return None
        grants, python = policy.grants, self.finder.interpreter
        write, network = (*grants.write, str(scratch)), installing or grants.network
        return replace(
            policy,
            grants=replace(grants, write=write, network=network),
            programs=(python.parent,) if python else (),
            hide_secrets=False,  # the user's are not in a worktree, and set-up may make its own
        )

    def _logged(self, ran: Ran) -> Ran:
        self.log.append(ran := replace(ran, output=self._shown(ran.output)))
        return ran

    def _shown(self, text: str) -> str:
        hidden: str = mask_for(context().settings)(text.replace(f"{self.folder}/", ""))
        return reports.plain(hidden)


def explain(ran: Ran) -> str:
    how = "did not end" if ran.status is None else f"exited with {ran.status}"
    return f"`{trim(ran.command, 300)}` {how}.\n{trim(ran.output, 3000)}\n{ran.hint}".strip()


def _ending(ran: Ran) -> str:
    return f"[exit status {ran.status} after {ran.seconds} s]"


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="tallyrun-command-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _their_environment(origin: Path, inside: Path) -> Path | None:
    local = [at / name for at in (origin / inside, origin) for name in (".venv", "venv")]
    found = map(Path, filter(None, (*local, os.environ.get("VIRTUAL_ENV"))))
    return next(filter(_is_environment, found), None)


def _is_environment(folder: Path) -> bool:
    """The sandbox will show it and its Python, so a link in a cloned project must not pass."""
    python = Path(os.path.realpath(folder / "bin/python"))
    is_python = python.name.startswith(("python", "pypy")) and python.parent.name == "bin"
    return is_python and python.is_file() and (folder / "pyvenv.cfg").is_file()
