"""Answers from a file, for testing a pipeline at no cost."""

import asyncio
import json
import re
import time
from collections import Counter
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tallyrun.definition.tool_names import gives
from tallyrun.definition.yaml_errors import explain
from tallyrun.definition.yaml_file import Document, read_text, refusal
from tallyrun.documents import media
from tallyrun.errors import UsageError, suggest
from tallyrun.runtimes.prices import FREE, Price, Rates, Usage
from tallyrun.runtimes.protocol import (
    RUNTIME_LIMITS,
    Allow,
    Answer,
    CallFailed,
    Capabilities,
    Guard,
    Meter,
    Model,
    Pause,
    Request,
    Runtime,
    ToolUse,
    Transient,
)
from tallyrun.settings import Dollars, Settings
from tallyrun.util import processes

MAX_BYTES = 64 * 2**20


class Use(BaseModel):
    """A tool call's arguments and, with `$` before each key, what came of it."""

    model_config = ConfigDict(extra="allow", alias_generator=lambda name: f"${name}")

    result: Any = ""
    urls: list[str] | None = None  # by default those in `url` and in the result
    outcome: Literal["ok", "error", "denied"] | None = None  # if given, the tool is not run
    limit: Literal["reads", "searches", "fetches"] | None = None  # that denied it


class Reply(BaseModel):
    """An answer, or with `$` before each key, what else happens in the call."""

    model_config = ConfigDict(extra="forbid", alias_generator=lambda name: f"${name}")

    answer: Any = ""
    usd: Dollars = 0
    seconds: float = Field(0, ge=0)
    tools: list[dict[str, Use]] = []
    patch: str | None = None  # a git diff: what the agent's commands did to the files
    cut_off: bool = False
    error: str | None = None
    transient: str | None = None
    pause: Literal["login", "quota", "outage"] | None = None
    times: int | None = None  # how often the error, transient or pause comes before the answer


class ScriptRuntime(Runtime):
    capabilities = Capabilities(
        limits=RUNTIME_LIMITS,
        scripted=True,
        exact_spend=True,
        verbatim_fetch=True,
        attachments=True,
        needs_login=False,
        tool_size=0,
    )

    def __init__(self, settings: Settings) -> None:
        if settings.script is None:
            raise UsageError("The script runtime needs its answers. Give `--script FILE`.")
        super().__init__(settings)
        self._file = settings.script
        self._replies, self._search = _read(self._file)
        self._patterns = {
            key: re.compile(re.escape(key).replace(r"\*", "[^/]*"))
            for key in self._replies
            if "*" in key
        }
        self._used: set[tuple[str, int]] = set()
        self._tries: Counter[tuple[str, int]] = Counter()

    def model(self, name: str) -> Model:
        return Model(name, FREE)

    def check_tools(self, tools: tuple[str, ...]) -> None:
        """Any will do: a script runs no command."""

    def can_search(self) -> bool:
        return self._search

    def can_answer(self, path: str) -> bool:
        return self._key(path) is not None

    async def payer(self) -> str:
        return "nobody"

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        reply = self._find(request)
        await media.prepare(request.attachments)  # so that a trial finds a file that is unfit
        guard.turn()
        await meter.hold(reply.usd)
        await asyncio.sleep(reply.seconds)
        for use in reply.tools:
            for name, written in use.items():
                await _use(name, written, request, guard)
        if reply.patch:
            await _apply(reply.patch, request.workspace)
        if reply.usd:
            price = Price((Rates(output=reply.usd * 1e6),))
            meter.charge(Usage(output=1), model=Model(request.model.id, price))
        meter.release()
        self._tries[request.path, request.round] += 1
        if reply.times is None or self._tries[request.path, request.round] <= reply.times:
            _raise_scripted_failure(reply)
        if isinstance(reply.answer, str):
            return Answer(reply.answer, cut_off=reply.cut_off)
        text = json.dumps(reply.answer, ensure_ascii=False)
        return Answer(text, reply.answer if request.schema else None, reply.cut_off)

    async def close(self) -> list[str]:
        unused = [
            key if isinstance(replies, Reply) else f"{key} (round {index + 1})"
            for key, replies in self._replies.items()
            for index in range(1 if isinstance(replies, Reply) else len(replies))
            if (key, index) not in self._used
        ]
        return [f"{self._file} has unused answers: {', '.join(unused)}."] if unused else []

    def _key(self, path: str) -> str | None:
        matches = (key for key, pattern in self._patterns.items() if pattern.fullmatch(path))
        return path if path in self._replies else next(matches, None)

    def _find(self, request: Request) -> Reply:
        path = request.path
        if (key := self._key(path)) is None:
            remedy = suggest(path, self._replies)
            raise CallFailed(f"Unexpected call: {self._file} has no answer for {path}. {remedy}")
        replies = self._replies[key]
        if isinstance(replies, Reply):
            self._used.add((key, 0))
            return replies
        if request.round > len(replies):
            raise CallFailed(
                f"Unexpected call: {self._file} has no answer for round {request.round} of {path}. "
                "Add one to its list."
            )
        self._used.add((key, request.round - 1))
        return replies[request.round - 1]


def _read(file: Path) -> tuple[dict[str, Reply | list[Reply]], bool]:
    """The replies by step, and whether WebSearch exists."""
    document = Document(file, read_text(file, MAX_BYTES))
    if not isinstance(document.data, dict | None):
        raise refusal(file, 1, "A script must be a mapping.", "Write lines of `step: answer`.")

    def reply(written: Any, *at: str | int) -> Reply:
        if isinstance(written, dict) and any(key.startswith("$") for key in written):
            try:
                return Reply.model_validate(written)
            except ValidationError as failure:
                for error in failure.errors():
                    document.report((*at, *error["loc"]), *explain(error, Reply))
        return Reply.model_construct(answer="" if written is None else written)

    steps = dict(document.data or {})
    if not isinstance(search := steps.pop("$search", True), bool):
        document.report(("$search",), "'$search' must be true or false.", "Correct it.")
    replies = {
        key: [reply(each, key, n) for n, each in enumerate(written)]
        if isinstance(written, list)
        else reply(written, key)
        for key, written in steps.items()
    }
    document.raise_problems()
    return replies, search


async def _use(name: str, use: Use, request: Request, guard: Guard) -> None:
    """File tools really run. Any other is checked by the guard, and then returns its `$result`."""
    from tallyrun.runtimes.tools.files import FILE_TOOLS, use_file_tool

    arguments, result = use.model_extra or {}, str(use.result)
    if use.outcome:
        seen = tuple(use.urls or ())
        guard.record(ToolUse(name, arguments, result, use.outcome, seen, limit=use.limit))
    elif not gives(request.tools, name):
        guard.record(
            ToolUse(name, arguments, f"This step does not have the tool {name}.", "denied")
        )
    elif name in FILE_TOOLS:
        await use_file_tool(name, arguments, request.workspace, guard)
    elif await guard.check_tool_call(name, arguments) == Allow():
        urls = re.findall(r"https?://[^\s<>\"]+", f"{arguments.get('url', '')} {result}")
        guard.record(
            ToolUse(name, arguments, result, urls=tuple(urls if use.urls is None else use.urls))
        )


async def _apply(patch: str, workspace: Path) -> None:
    # With no repository, git reads the paths from the workspace and refuses any that leave it.
    argv = ["git", "--git-dir=/dev/null", "apply", "--whitespace=nowarn"]
    try:
        done = await processes.run(argv, cwd=workspace, stdin=patch)
    except OSError as error:
        raise CallFailed(f"Cannot start git for its `$patch`: {error.strerror}.") from None
    if done.status:
        raise CallFailed(f"Its `$patch` does not fit the files: {done.stderr.strip()}")


def _raise_scripted_failure(reply: Reply) -> None:
    if reply.error:
        raise CallFailed(reply.error)
    if reply.transient:
        raise Transient(reply.transient, wait=0.01)
    if reply.pause:
        until = time.time() + 1 if reply.pause != "login" else None
        raise Pause(reply.pause, f"The script pauses here for {reply.pause}.", until=until)
