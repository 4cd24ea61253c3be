"""The interface between the engine and a runtime, which carries out one whole agent call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from tallyrun.definition.model import Server
from tallyrun.definition.tool_names import TOOLS
from tallyrun.documents.media import Attachment
from tallyrun.errors import UsageError, suggest
from tallyrun.runtimes.batching import BatchApi, BatchQueue
from tallyrun.runtimes.prices import Price, Usage
from tallyrun.sandbox import Policy
from tallyrun.settings import Settings


@dataclass(frozen=True)
class Model:
    id: str
    price: Price


class Prefix(Protocol):
    """The part of a request that parallel calls share, and that should be cached."""

    text: str  # the start of the prompt; if empty, only the tools and the system prompt are shared

    async def wait(self) -> None:
        """Await just before the first request. The first call goes ahead; the others wait."""

    def cached(self) -> None:
        """Report that a reply has begun, so that the waiting calls can start."""


Entry = Mapping[str, Any]  # a piece of a conversation, as JSON that only its runtime reads


class Conversation:
    """An agent's conversation, which the engine stores as it grows. This base class keeps nothing.

    If it has `entries`, the runtime goes on from them, and `Request.prompt` is the next message.
    An empty prompt means: go on from where it stopped. Tool calls that have no result may then be
    made again or dropped, because the guard lets none take effect twice.
    """

    entries: Sequence[Entry] = ()  # all that was saved before this call, by this runtime and model
    altered = False  # a secret was masked or the setup differs, so signed thinking is now invalid

    async def save(self, *entries: Entry, said: str = "", complete: bool = False) -> None:
        """Add entries, which are on disk when this returns. Save each reply as soon as it ends.

        The first save of a call must hold its prompt. `said` is the model's text in these entries.
        `complete` says that each tool call so far now has its result among the saved entries.
        """


@dataclass(frozen=True)
class Request:
    path: str  # the step's, such as research[2] or draft/round1/timing
    round: int  # from 1
    agent: str
    system: str
    prompt: str
    model: Model
    workspace: Path
    tools: tuple[str, ...] = ()  # Claude Code's names; Bash may come as patterns: Bash(git log:*)
    schema: Mapping[str, Any] | None = None
    effort: str | None = None
    sandbox: Policy | None = field(default_factory=Policy)  # for Bash; None turns it off
    env: Mapping[str, str] = field(default_factory=dict)  # for Bash
    draft: str | None = None  # an earlier answer, which the agent may edit instead of rewriting
    shared: Prefix | None = None
    servers: tuple[Server, ...] = ()  # `tools` names theirs as mcp__server__tool or mcp__server__*
    conversation: Conversation = field(default=Conversation(), compare=False)
    attachments: tuple[Attachment, ...] = ()  # `documents.media.prepare` makes them fit to send
    batch: BatchQueue | None = field(default=None, compare=False)  # in a run with `--batch`
    limits_files: bool = False  # `limits.files` is stated, so `Guard.readable` is narrower

    @property
    def built_in_tools(self) -> list[str]:
        """The tools that a runtime provides itself: all but Bash and those of MCP servers."""
        return sorted({tool for tool in self.tools if tool in TOOLS and tool != "Bash"})


@dataclass(frozen=True)
class Answer:
    """What the agent said. Judging it (empty, cut off, off-schema) is the engine's job."""

    text: str
    data: Any = None  # the object, where a schema was asked for and the model gave one
    cut_off: bool = False
    edits: str | None = None  # what the agent sent, where the engine made this answer from it
    shortened: bool = False  # the model did not stop, so the runtime cut a text or a list
    unfinished: bool = False  # by its stop reason, the provider interrupted it
    last_turn: bool = False  # set by the engine: the agent was told that its turns had run out


@dataclass(frozen=True)
class Image:
    media_type: str
    data: str  # in base64


# Ends the result of a command that left jobs in the background.
JOBS_STOPPED = "[Its background jobs were stopped. To get a result, run them in the foreground.]"


@dataclass(frozen=True)
class ToolUse:
    """A tool call that has ended, or that the runtime itself denied."""

    name: str
    arguments: Mapping[str, Any]
    result: str  # as the model saw it
    outcome: Literal["ok", "error", "denied"] = "ok"
    urls: tuple[str, ...] = field(default=())  # that a search returned or a fetch opened
    images: tuple[Image, ...] = ()  # for the model to see; only its conversation stores them
    limit: str | None = None  # the count that was used up, if that is why it was denied
    reused: bool = False  # the result is that of an earlier search

    @property
    def left_jobs(self) -> bool:
        return self.result.endswith(JOBS_STOPPED)


class CallFailed(Exception):
    """The call cannot succeed as it is. The message gives the cause and the remedy."""


class ContextFull(CallFailed):
    """The conversation does not fit the model's context."""


class CannotContinue(Exception):
    """The runtime cannot use the stored conversation, so the engine starts the agent afresh."""


class Transient(Exception):
    """Worth another try: 429, 529, 5xx, a disconnect, a stall. Only the engine retries."""

    def __init__(
        self,
        cause: str,
        *,
        wait: float | None = None,
        throttled: bool = False,
        lasting: Literal["quota", "outage", "server"] | None = None,
    ) -> None:
        super().__init__(cause)
        self.wait = wait  # the server's retry-after, in seconds
        self.throttled = throttled
        self.lasting = lasting  # why the run pauses if it outlasts the retries; None fails the step


Reason = Literal[
    "budget",
    "quota",
    "outage",
    "login",
    "approval",
    "interrupted",
    "uncertain",
    "workspace",
    "timeout",
    "batch",
]


class Pause(Exception):
    """Nothing is wrong with the step, but it cannot go on now. The message says how to go on."""

    def __init__(
        self,
        reason: Reason,
        detail: str,
        *,
        until: float | None = None,
        hold: float | None = None,
        runtime: str | None = None,
        cause: str = "",
    ) -> None:
        super().__init__(detail)
        self.cause = cause  # if the message names a command: the same without it
        self.reason = reason
        self.until = until  # when it is worth resuming, in seconds since the epoch
        self.hold = hold  # at the run's cap: the dollars that the next request would like to hold
        self.runtime = runtime  # set by the engine: the one that met it


@dataclass(frozen=True)
class Allow:
    """The tool may run."""


@dataclass(frozen=True)
class Deny:
    result: str  # for the model: why the tool did not run


@dataclass(frozen=True)
class Cached:
    result: str  # of the same call made earlier, so the tool need not run


ToolDecision = Allow | Deny | Cached


class Guard(Protocol):
    """Decides what an agent may do. What it raises must reach the engine unchanged."""

    def turn(self) -> str | None:
        """Ask before each model request. Returns a notice to pass to the model, if there is one.

        Raises CallFailed when the turns are used up, and Pause once the run is being stopped.
        """

    async def check_tool_call(self, tool: str, arguments: Mapping[str, Any]) -> ToolDecision:
        """Ask before each tool call. The guard itself records those that it does not allow.

        Arguments go by Claude Code's names (file_path, path, pattern, url, query, command).
        Once the run is being stopped it raises Pause, for all but the file tools.
        """

    def readable(self, path: Path) -> bool:
        """Whether a file may appear in what Grep or Glob returns."""

    def readable_in(self, folder: Path, names: Iterable[str]) -> Iterable[str]:
        """Those of a folder's files that are `readable`. Much quicker than asking for each."""

    def record(self, use: ToolUse) -> None:
        """Report each tool call that the guard allowed, and each that never reached it."""

    def declare_read_only(self, tool: str) -> None:
        """An MCP server says that this tool has no effect, so it is safe to repeat."""

    async def keep_files(self) -> None:
        """Await between a hosted tool's end and `record`, since it may have changed files."""


class Meter(Protocol):
    """Reserves and charges money for one call. What it raises must reach the engine unchanged.

    Before each request the runtime holds (reserves) its worst case, and afterwards charges what
    was used. Whatever is still held when the call ends counts as assumed spend, so a runtime
    that knows that nothing went unreported ends with `release()`.
    """

    @property
    def share(self) -> float:
        """The dollars that this call could take now and still leave enough for parallel calls."""

    async def output_limit(self, worst: Callable[[int], float], *, searches: bool = False) -> int:
        """Choose an output limit that is affordable, and hold `worst(limit)`.

        `worst` gives the dollars at risk for a limit in tokens. Waits and raises like `hold`.
        """

    async def hold(self, usd: float, *, searches: bool = False) -> None:
        """Hold exactly this much from now on.

        Waits while another running call may still release money, and holds nothing new meanwhile.
        Raises Pause at the cap of the run or the day, and CallFailed at the step's own.
        Raises Pause too once the run is being stopped. Let any request in flight end, and charge
        it, before passing a Pause on.

        With `searches`, the request includes a provider's search, whose size nobody bounds. Then
        a part of each cap must stay free beside the hold.
        """

    async def untimed(self, wait: Awaitable[object]) -> None:
        """Wait for something, such as a busy server, without using up the step's timeout."""

    def try_hold(self, usd: float, *, searches: bool = False) -> bool:
        """Like `hold`, for a request that is already under way and cannot wait."""

    def charge(self, usage: Usage, *, assumed: bool = False, model: Model | None = None) -> None:
        """Record usage and deduct it from the hold. `model` is for a side request's model."""

    def answered_by(self, model: Model) -> None:
        """A reply names this model. The call is logged under it, and charged at its price."""

    def on_extra_usage(self, pause: Pause | None) -> None:
        """A subscription is past its limit, so this call is billed. `pause` is for later calls."""

    def release(self) -> None:
        """Hold nothing: no request is under way, and all that ended are charged."""


# The limits that hold only if the runtime asks its Guard and Meter. The engine enforces the rest.
RUNTIME_LIMITS = frozenset({"usd", "files", "writes", "reads", "searches", "fetches", "turns"})


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a runtime can do, whatever the settings are."""

    limits: frozenset[str]  # the RUNTIME_LIMITS that it enforces; a step cannot state another
    scripted: bool = False  # its answers and spend are made up, so its runs are trials
    runs_commands: bool = False  # Bash really runs, and so needs the sandbox
    exact_spend: bool = False  # it sends each request itself, and charges it as soon as it ends
    verbatim_fetch: bool = False  # WebFetch returns the page's own text, not a model's summary
    continues: bool = False  # it saves to `Request.conversation`, and can go on from its entries
    attachments: bool = False  # the model is shown a request's images and PDFs
    estimated_spend: bool = False  # it cannot see its requests, so a cap can be passed
    own_tools: bool = False  # it acts unasked, so all of it runs in the sandbox; it takes no `mcp`
    needs_login: bool = True  # `doctor` makes one small call to test the credentials
    tool_size: int = 400  # about how many characters it takes to describe a tool to the model


Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    """One line of `tallyrun doctor`."""

    name: str
    status: Status  # only "failed" would stop a run
    detail: str  # with the remedy, if there is trouble


BATCH_REMEDY = (
    "Use the runtime api with Anthropic or OpenAI. Or leave out --batch and --by, and resume a run "
    "that had them with --no-batch."
)


class Runtime(ABC):
    """Creating one starts no process and imports nothing heavy; the first call does."""

    capabilities: ClassVar[Capabilities]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def model(self, name: str) -> Model:
        """Resolve a tier (haiku, sonnet, opus) or a model's id. UsageError if it has no price."""

    @abstractmethod
    async def payer(self) -> str:
        """Who pays, in a few stable words without secrets: "subscription", "API key", "nobody".

        Runs on the same payer share their quota pauses. Raises Pause("login") if nobody can.
        """

    @abstractmethod
    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        """Run one agent to its end, without retries. Raises Transient, Pause or CallFailed.

        Cancelling it stops all spending at once, and leaves no process behind.
        """

    def payer_of(self, model: Model) -> str | None:
        """Who pays for this model, if the runtime has several payers, each with its own quota."""
        return None

    def check_tools(self, tools: tuple[str, ...]) -> None:
        """Raise UsageError unless it provides these tools. For WebSearch, see `can_search`.

        MCP tools are not passed in: they are known only once their server runs.
        """
        for tool in tools:
            if tool not in TOOLS and not (tool.startswith("Bash(") and tool.endswith(")")):
                raise UsageError(f"This runtime has no tool '{tool}'. {suggest(tool, TOOLS)}")

    def check_batches(self, model: Model) -> None:
        """Raise UsageError unless this model's requests can go in batches."""
        raise UsageError(f"The runtime {self.settings.runtime} has no batches. {BATCH_REMEDY}")

    async def batch_api(self, model: Model) -> BatchApi:
        """Needed only by a runtime that passes `check_batches`."""
        raise NotImplementedError

    def can_search(self) -> bool:
        """Whether WebSearch exists with these settings. If not, requests leave it out."""
        return False

    def can_answer(self, path: str) -> bool:
        """Whether it has answers for the step at this path. Only a script may lack them."""
        return True

    async def diagnose(self) -> list[Finding]:
        """Check, at no cost, what it needs on this machine besides its models and payer."""
        return []

    async def close(self) -> list[str]:
        """Stop what was started. Returns warnings, which are shown if it served a whole run."""
        return []
