"""A stored run as a file for the `script` runtime."""

import io
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from tallyrun import library
from tallyrun.definition.yaml_file import Document
from tallyrun.engine.calls.history import History
from tallyrun.engine.workspace.git import Git, GitFailed
from tallyrun.errors import FileError, UsageError
from tallyrun.notes import FailedRework, NoSearch
from tallyrun.runtimes.tools.files import FILE_TOOLS
from tallyrun.store import queries
from tallyrun.store.database import Store
from tallyrun.store.records import GROUP_ROUND, CallRecord, RunRecord, review_of

LONGEST_INPUT = 2000  # characters, in the command that replays it

_EDITS = ("Edit", "Write")
_PLAIN = re.compile(r"[^\W\d][\w ./\[\]-]*(?<! )|\$\w+")


@dataclass(frozen=True)
class Script:
    text: str
    command: list[str]  # that replays it, less `--script FILE`
    cautions: list[str]  # why a replay may go otherwise


async def record_script(store: Store, run: RunRecord) -> Script:
    if run.outcome == "running":
        raise UsageError(f"{run.id} is still running. Wait for it, or `tallyrun cancel` it.")
    recorder = _Recorder(store, run)
    command = list(_command(run))
    head = f"# The agents' answers in {run.id}. Replay with:\n# {shlex.join(command)} --script FILE"
    for comment in run.options.get("comments", ()):
        said = comment["text"] if _fits(comment["text"]) else "COMMENT"
        words = ["tallyrun", "revise", "--step", comment["step"], "--", "last", said]
        head += f"\n# {shlex.join(words)}"
        recorder.cautions.append(
            "This run is a revision. To replay it, run the commands at the top of the script in "
            "order. Steps after the revised one have only their latest answers."
        )
    text = f"{head}\n{_as_yaml(await recorder.answers())}"
    try:
        Document(Path(run.id), text)
    except FileError as error:
        cause = f"{run.id} does not fit in a script. {error.problems[0].cause}"
        raise UsageError(f"{cause} Record a run made with --limit.") from None
    return Script(text, command, list(dict.fromkeys(recorder.cautions)))


@dataclass
class _Recorder:
    store: Store
    run: RunRecord
    cautions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.steps = {it.path: it for it in queries.steps_of(self.store, self.run.id)}

    async def answers(self) -> dict[str, Any]:
        launches: dict[str, dict[int, list[CallRecord]]] = defaultdict(dict)
        for call in queries.calls_of(self.store, self.run.id):
            answered = call.outcome == "answered"
            if call.round != GROUP_ROUND and self._counts(call.path, call.round, answered):
                before = launches[call.path].get(call.round, [])
                launches[call.path][call.round] = [*(c for c in before if c.key == call.key), call]
        found: dict[str, Any] = {}
        if any(NoSearch(path) in step.notes for path, step in self.steps.items()):
            found["$search"] = False
        for path, rounds in launches.items():
            if replies := await self._replies(path, [rounds[n] for n in sorted(rounds)]):
                found[path] = replies if len(replies) > 1 else replies[0]
        return found

    def _counts(self, path: str, round: int, answered: bool) -> bool:
        """A step that was done again may have needed fewer rounds than the first time."""
        step, review = self.steps.get(path), review_of(path)
        if review and not self._counts(*review, True):
            return False
        if step is None or "rounds" not in step.details:
            return True
        cut_short = not answered and any(isinstance(it, FailedRework) for it in step.notes)
        return bool(round <= step.details["rounds"][-1]["round"] + cut_short)

    async def _replies(self, path: str, rounds: list[list[CallRecord]]) -> list[Any]:
        step = self.steps.get(path)
        if step is None or step.outcome in ("paused", "running"):
            self.cautions.append(f"{path} has not finished, so a replay lacks its next answer.")
            rounds = [it for it in rounds if it[-1].outcome == "answered"]
        elif any(
            it["fault"]
            and launches[-1].started < step.started
            and step.details.keys().isdisjoint({"reused", "revised"})
            for it, launches in zip(step.details.get("rounds", ()), rounds, strict=False)
        ):
            self.cautions.append(
                f"{path} was resumed after a failed check, so it may have had more rounds than "
                "one run allows. If so, delete its first answers."
            )
        base = step.details.get("base") if step else None
        replies = []
        bases = (
            {it["round"]: it.get("base") for it in step.details.get("rounds", ())} if step else {}
        )
        for launches in rounds:
            base = bases.get(launches[-1].round) or base  # each revision has its own
            replies.append(await self._reply(launches, base))
            base = launches[-1].commit_id
        return replies

    async def _reply(self, launches: list[CallRecord], base: str | None) -> Any:
        """One round. What a retried launch did with its tools was handed on to the next."""
        last = launches[-1]
        history = History(launches, launches, in_worktree=bool(last.commit_id))
        uses = [vars(it.use) for it in history.done(launches)]
        shell = any(use["name"] == "Bash" and use["outcome"] != "denied" for use in uses)
        patch = await self._patch(last, base) if shell else None
        reply: dict[str, Any] = {
            "$tools": [await self._use(use, last.path, patch is not None) for use in uses],
            "$patch": patch,
        }
        reply = {key: value for key, value in reply.items() if value}
        if last.outcome != "answered" or last.answer is None:
            step = self.steps[last.path]  # its error also says when the engine gave up retrying
            error = None if "rounds" in step.details else step.error
            if error and step.details.get("commit") != step.details.get("base"):
                error = error.rpartition("\n")[0]  # the last line says where its changes are kept
            return {**reply, "$error": error or last.error or "It failed."}
        answer = last.answer["text"] if last.answer["data"] is None else last.answer["data"]
        if last.answer["cut_off"]:
            reply["$cut_off"] = True
        bare = isinstance(answer, str) or (
            isinstance(answer, dict) and not any(key.startswith("$") for key in answer)
        )
        return answer if bare and not reply else {**reply, "$answer": answer}

    async def _use(self, use: Mapping[str, Any], path: str, patched: bool) -> dict[str, Any]:
        name, arguments = use["name"], dict(use["arguments"])
        for key in arguments.keys() & {"file_path", "path"} if name in FILE_TOOLS else ():
            arguments[key] = await self._relative(str(arguments[key]), path)
        if name in _EDITS and use["outcome"] == "ok" and not patched:
            return {name: arguments}
        told = {"$outcome": use["outcome"], "$urls": list(use["urls"]), "$limit": use.get("limit")}
        if name not in FILE_TOOLS or use["outcome"] != "ok":  # a project's files are not copied
            told["$result"] = use["result"]
        return {name: arguments | {key: value for key, value in told.items() if value}}

    async def _relative(self, name: str, path: str) -> str:
        """A replay has another worktree and run folder, and may have another workspace."""
        file, worktrees = Path(name), self.store.home.resolve() / "worktrees"
        roots = [Path(self.run.folder, it) for it in (Path(path), *Path(path).parents)]
        if worktrees in file.parents:
            inside = await self._git("rev-parse", "--show-prefix") or ""
            roots.append(worktrees / file.relative_to(worktrees).parts[0] / inside)
        for root in (*roots, Path(self.run.workspace)):
            if file.is_relative_to(root):
                return str(file.relative_to(root))
        return name

    async def _patch(self, call: CallRecord, base: str | None) -> str | None:
        """A script runs no command, so what a command changed is replayed from its commit."""
        if base and call.commit_id:
            form = ("-p", "--binary", "--relative", "--no-renames")
            patch = await self._git("diff-tree", *form, base, call.commit_id)
            if patch is not None and "\N{REPLACEMENT CHARACTER}" not in patch:
                return patch and patch + "\n"
        self.cautions.append(f"{call.path} used Bash. Files that it changed so are not replayed.")
        return None

    async def _git(self, *words: str) -> str | None:
        try:
            return await Git(Path(self.run.workspace)).maybe(*words)
        except (GitFailed, OSError):
            return None


def _command(run: RunRecord) -> Iterator[str]:
    root = Path(run.definition["root"])
    if root.parent.parent == library.PIPELINES and root.stem == "pipeline":
        root = Path(run.pipeline)
    elif root.is_relative_to(run.workspace):
        root = root.relative_to(run.workspace)
    yield from ("tallyrun", "run", str(root) if str(root).isprintable() else "PIPELINE")
    for name in run.options["given"]:
        if (value := run.inputs[name]) is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield from (
                "-i",
                f"{name}={re.sub('^@', '@@', text) if _fits(text) else f'@{name}.txt'}",
            )
    yield from ("--date", run.date)
    if limit := run.options.get("limit"):
        yield from ("--limit", str(limit))


def _fits(text: str) -> bool:
    return text.isprintable() and len(text) <= LONGEST_INPUT


def _as_yaml(data: Mapping[str, Any]) -> str:
    yaml, out = YAML(), io.StringIO()
    yaml.width = 2**30
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(_styled(data), out)
    return out.getvalue()


def _styled(value: Any) -> Any:
    """Prose as blocks that can be edited and diffed; any text that is at all odd, in quotes."""
    if isinstance(value, Mapping):
        return {_line(key): _styled(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_styled(each) for each in value]
    if not isinstance(value, str):
        return value
    prose = value.replace("\n", "").isprintable() and not value[:1].isspace()
    if "\n" in value and prose and not value.endswith("\n\n"):
        return LiteralScalarString(value)
    return _line(value)


def _line(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # YAML has no halves
    return text if _PLAIN.fullmatch(text) else DoubleQuotedScalarString(text)
