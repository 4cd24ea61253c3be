"""`per_call`: asking for several of a fan-out's items in one request.

Each usable answer is stored as its item's own first call. From there an item goes its usual way,
so one whose answer is missing or invalid is simply asked for alone.
"""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.calls.group_format import answers_in, prompt_for, schema_for
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import Answer, CallFailed
from tallyrun.store.records import GROUP_ROUND, CallRecord

GATHER_SECONDS = 0.05  # a group that is not full goes when no item has joined for this long
REGATHER_SECONDS = 10  # the same, for a group that was asked for before a resume


@dataclass
class _Group:
    size: int
    patience: float
    calls: dict[str, AgentCall] = field(default_factory=dict)  # by the item's index
    ended: asyncio.Future[Exception | None] = field(default_factory=asyncio.Future)


@dataclass
class Groups:
    """Of one fan-out."""

    state: RunState
    path: str
    size: int
    ask: Callable[[AgentCall], Awaitable[Answer]]
    check_stop: Callable[[], None]
    _open: dict[object, _Group] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """The same groups must form again, to find their stored answers or their batches."""
        keys = self.state.journal.keys(self.path, GROUP_ROUND) if self.state.resumed else []
        groups = (tuple(key.split()[1:]) for key in keys)
        self._earlier = {id: ids for ids in groups for id in ids}

    async def join(self, call: AgentCall) -> None:
        """Return once the group that this call joins has been answered."""
        id = call.request.path[len(self.path) :].strip("[]")
        earlier = self._earlier.get(id)
        kind = call.request.model.id, call.request.system, earlier
        new = (
            _Group(len(earlier), REGATHER_SECONDS) if earlier else _Group(self.size, GATHER_SECONDS)
        )
        group = self._open.setdefault(kind, new)
        group.calls[id] = call
        if len(group.calls) == group.size:
            del self._open[kind]
        if len(group.calls) > 1:
            if error := await asyncio.shield(group.ended):
                raise error
            return
        try:  # the first to join asks for all
            await self._gather(group)
            if self._open.get(kind) is group:
                del self._open[kind]
            if len(group.calls) > 1:
                await self._answer({id: group.calls[id] for id in sorted(group.calls, key=int)})
        except Exception as error:
            group.ended.set_result(error)
            raise
        group.ended.set_result(None)

    async def _gather(self, group: _Group) -> None:
        idle = 0.0
        while len(group.calls) < group.size and idle < group.patience:
            joined = len(group.calls)
            await asyncio.sleep(GATHER_SECONDS)
            idle = idle + GATHER_SECONDS if joined == len(group.calls) else 0

    async def _answer(self, calls: dict[str, AgentCall]) -> None:
        first = next(iter(calls.values()))
        one = first.request.schema
        request = replace(
            first.request,
            path=self.path,
            round=GROUP_ROUND,
            prompt=prompt_for({id: it.request.prompt for id, it in calls.items()}, one),
            schema=schema_for(one),
        )
        guard = Guard((), first.guard.limits, first.guard.access, check_stop=self.check_stop)
        key = hashlib.sha256(str([(id, it.key) for id, it in calls.items()]).encode()).hexdigest()
        key = " ".join([key, *calls])
        try:
            answer = await self.ask(replace(first, request=request, guard=guard, key=key))
        except CallFailed:  # perhaps because of one item
            return
        found = dict(answers_in(answer, one))
        # Any other id means that it went by other numbers, such as the rows' own: all may be wrong.
        if found.keys() <= calls.keys():
            self._store([(calls[id], it) for id, it in found.items()], len(calls))

    def _store(self, answered: Sequence[tuple[AgentCall, Answer]], asked: int) -> None:
        """All or none: after a crash the same group forms again, and finds its stored answer."""
        journal, now = self.state.journal, time.time()
        with journal.lease.transaction() as db:
            for call, answer in answered:
                request = call.request
                record = CallRecord(
                    *call.identity,
                    agent=request.agent,
                    model=request.model.id,
                    why=f"{call.why}; one of {asked} items in a request",
                    system=self.state.mask(request.system),
                    prompt=self.state.mask(request.prompt),
                    outcome="answered",
                    started=now,
                    ended=now,
                    answer=vars(answer),
                )
                journal.open_call(db, record)
