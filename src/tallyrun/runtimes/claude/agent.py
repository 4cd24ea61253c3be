"""One agent call: run the CLI on the conversation so far, until the conversation holds an answer.

A process makes many requests while money is ample, and one near the cap. When it ends, the next
one goes on from the transcript.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from tallyrun.definition.tool_names import WEB
from tallyrun.documents import media
from tallyrun.runtimes.claude.hooks import Hooks
from tallyrun.runtimes.claude.launch import Launch
from tallyrun.runtimes.claude.pool import Pool
from tallyrun.runtimes.claude.process import run_process
from tallyrun.runtimes.claude.quota import Quota
from tallyrun.runtimes.claude.reservations import Reservations
from tallyrun.runtimes.claude.stream import MessageStream
from tallyrun.runtimes.claude.tools import OUTPUT_TOOL, Tools
from tallyrun.runtimes.claude.transcript import Block, Entry, Transcript, calls_in, size_of
from tallyrun.runtimes.protocol import (
    Answer,
    CallFailed,
    ContextFull,
    Guard,
    Meter,
    Pause,
)
from tallyrun.runtimes.provider_errors import UNFINISHED
from tallyrun.runtimes.tools.execute import MAX_RESULT, HostedTool, Result, sendable
from tallyrun.runtimes.tools.web import WebSearch

PREAMBLE = 1000  # tokens that the CLI and the API add to the system prompt and the tools
CONTINUATIONS = 3  # of a text that is cut off
OBJECT_TRIES = 5
WORTH_TRIMMING = 0.75  # near the cap, a trim must shrink the request to this part of its size

CONTINUE = "Your reply was cut off. Go on exactly where it stopped, with no apology or recap."
REMINDER = f"Give your answer by calling the {OUTPUT_TOOL} tool."


class Agent:
    def __init__(
        self,
        pool: Pool,
        launch: Launch,
        search: Callable[[WebSearch], Awaitable[Result]],
        served: Mapping[str, HostedTool],
        guard: Guard,
        meter: Meter,
        quota: Quota,
    ) -> None:
        self._pool, self._launch, self._request = pool, launch, launch.request
        self._guard, self._meter, self._quota = guard, meter, quota
        self._tools = Tools(self._request, guard, meter, served, search)
        self._transcript = Transcript(self._request.conversation)
        described = [[name, vars(offer)] for name, offer in self._tools.offered.items()]
        self._setup = PREAMBLE + size_of(self._request.system) + size_of(described)
        self._asked = False  # whether this call has had a reply
        self._continuations = 0
        self._turn_counted = False  # the guard has already allowed the next request
        self._pause: Pause | None = None  # a limit that the CLI reported after a whole reply

    async def run(self, mark: int) -> Answer:
        """`mark`: how much of the prompt to cache for parallel calls, with our own breakpoint."""
        try:
            await self._run_pending_tools()
            await self._add_prompt(mark)
            if self._request.conversation.entries:
                await self._transcript.save()
            while not (answer := self._answer()):
                await self._ask()
                if await self._run_pending_tools():
                    await self._transcript.save()
            return answer
        finally:
            await self._tools.close()
            self._meter.release()

    async def _add_prompt(self, mark: int) -> None:
        request, transcript = self._request, self._transcript
        text, fresh = request.prompt, not transcript.entries
        if not (text or fresh):
            return
        prompt: Entry = {"kind": "prompt"}
        folders = [it["folder"] for it in transcript.entries if "folder" in it]
        # The CLI is kept from describing its surroundings, but an agent must know this.
        if not WEB.issuperset(request.tools) and folders[-1:] != [str(request.workspace)]:
            prompt["folder"] = str(request.workspace)
            text = f"{text}\n\nYour working folder is {request.workspace}"
        if fresh:
            attached = await media.prepare(request.attachments)
            prompt["content"] = [*_blocks(text, mark), *(b for it in attached for b in _shown(it))]
            prompt["tokens"] = sum(it.tokens for it in attached if it.type == "application/pdf")
        else:
            prompt["content"] = _blocks(text)
            transcript.add_date()
        transcript.add(prompt)

    async def _run_pending_tools(self) -> bool:
        """Those of a reply after which the process ended. False if there are none."""
        if calls := self._transcript.pending:
            self._transcript.add({"kind": "results", "content": await self._tools.results(calls)})
        self._tools.next_reply()
        return bool(calls)

    def _answer(self) -> Answer | None:
        """The answer, or else None, after adding any message that the next request needs."""
        transcript = self._transcript
        last, text = transcript.last, transcript.text
        if last["kind"] != "reply":
            return self._object()
        match last["stop"]:
            case "model_context_window_exceeded":
                self._make_room(ContextFull("The reply did not fit in the model's context."))
            case "max_tokens":
                if self._asked and (last.get("dropped") or self._continuations == CONTINUATIONS):
                    return Answer(text, cut_off=True)  # the engine asks again, with more room
                self._continuations += 1
            case stop if stop in UNFINISHED:
                if self._asked:
                    return Answer(text, unfinished=True)
            case _:
                # JSON given as text is for the engine to extract: asking again costs a request.
                reminded = _blocks(REMINDER) in (
                    it.get("content") for it in transcript.since_prompt
                )
                if not self._request.schema or "{" in text or reminded:
                    return Answer(text)
                transcript.say("notice", REMINDER)
                return None
        if not last.get("dropped"):
            transcript.say("continue", CONTINUE)
        return None

    def _object(self) -> Answer | None:
        """The object that the last turn gave, if it is valid or the tries are used up."""
        transcript = self._transcript
        turns = [calls_in(it) for it in transcript.since_prompt if it["kind"] == "reply"]
        tries = [[call for call in calls if call["name"] == OUTPUT_TOOL] for calls in turns]
        if transcript.last["kind"] != "results" or not (tries and tries[-1]):
            return None
        failed = {it["tool_use_id"] for it in transcript.last["content"] if it.get("is_error")}
        valid = [call for call in tries[-1] if call["id"] not in failed]
        if self._request.schema and (valid or sum(map(bool, tries)) >= OBJECT_TRIES):
            return Answer(transcript.text, (valid or tries[-1])[0]["input"])
        return None

    async def _ask(self) -> None:
        """Run one process."""
        if self._pause:
            raise self._pause
        reservations = await self._reserve()
        if not self._turn_counted:
            self._count_turn()
        self._turn_counted = False
        self._transcript.add_date()
        stream = MessageStream(
            self._launch, self._transcript, reservations, self._guard, self._quota
        )
        hooks = Hooks(stream, self._tools, lambda: self._may_go_on(reservations))
        await run_process(self._pool, stream, hooks)
        self._pause = stream.ending if isinstance(stream.ending, Pause) else None
        try:
            stream.check()
            self._asked = True
        except ContextFull as full:
            self._make_room(full)
            self._turn_counted = True

    def _may_go_on(self, reservations: Reservations) -> bool:
        """Whether the running process may send its next request."""
        if self._object() or self._transcript.date_is_old:
            return False
        reservations.context = self._transcript.size(self._setup)
        if not reservations.hold_next():
            return False
        self._turn_counted = self._count_turn()  # only a new process can pass on a notice
        return not self._turn_counted

    def _count_turn(self) -> bool:
        """Whether the guard had a notice for the model."""
        if notice := self._guard.turn():
            self._transcript.say("notice", notice)
        return bool(notice)

    async def _reserve(self) -> Reservations:
        if self._asked:
            self._meter.release()  # so that others need not wait for us while we wait for them
        size = self._transcript.size(self._setup)
        try:
            return await self._hold(size)
        except (Pause, CallFailed) as refusal:
            # A hold cannot count on the cache. With a shorter conversation, it may still fit.
            keep = max(MAX_RESULT, self._transcript.unseen_size())
            trim = self._transcript.trim(self._setup, keep, below=WORTH_TRIMMING * size)
            if not trim or (isinstance(refusal, Pause) and refusal.reason != "budget"):
                raise
            try:
                reservations = await self._hold(trim["tokens"])
            except (Pause, CallFailed):
                raise refusal from None
            self._transcript.add(trim)
            return reservations

    async def _hold(self, size: int) -> Reservations:
        request = self._request
        caches = bool(request.tools or request.shared)
        reservations = Reservations(self._meter, request.model, size, caches)
        await reservations.hold_first(more=bool(request.tools))
        return reservations

    def _make_room(self, full: ContextFull) -> None:
        """Clear the older half of the tool results."""
        transcript = self._transcript
        whole = transcript.trim(self._setup, transcript.results_size(), below=float("inf"))
        assert whole
        keep = transcript.results_size() // 2
        while not (trim := transcript.trim(self._setup, keep, below=whole["tokens"])):
            if not keep:
                raise full
            keep //= 2
        trim["tokens"] = min(trim["tokens"], transcript.size(self._setup))
        transcript.add(trim)


def _blocks(text: str, mark: int = 0) -> Sequence[Block]:
    """`mark` characters are shared with parallel calls, and get a cache breakpoint."""
    rest = {"type": "text", "text": sendable(text[mark:])}
    cached = {"type": "text", "text": sendable(text[:mark]), "cache_control": {"type": "ephemeral"}}
    return [cached, rest] if mark else [rest]


def _shown(attached: media.Media) -> Sequence[Block]:
    kind = "image" if attached.type.startswith("image/") else "document"
    source = {"type": "base64", "media_type": attached.type, "data": attached.data}
    return [*_blocks(attached.label), {"type": kind, "source": source}]
