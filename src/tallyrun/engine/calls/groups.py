"""`per_call`: asking for several of a fan-out's items in one request.

Each usable answer is stored as its item's own first call. From there an item goes its usual way,
so one whose answer is missing or invalid is simply asked for alone.
"""

import asyncio
import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from tallyrun.definition.model import Schema
from tallyrun.definition.schemas import object_of
from tallyrun.engine.calls.call import AgentCall
from tallyrun.engine.json_values import schema_errors, value_of
from tallyrun.engine.limits.guard import Guard
from tallyrun.engine.state import RunState
from tallyrun.runtimes.protocol import Answer, CallFailed
from tallyrun.store.records import GROUP_ROUND, CallRecord

GATHER_SECONDS = 0.05  # a group that is not full goes when no item has joined for this long
REGATHER_SECONDS = 10  # the same, for a group that was asked for before a resume
_PLACE = "<<ITEM>>"
_TEXT: Schema = {"type": "string", "pattern": r"\S"}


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
        request = replace(
            first.request,
            path=self.path,
            round=GROUP_ROUND,
            prompt=_prompt({id: it.request.prompt for id, it in calls.items()}),
            schema=_schema(first.request.schema),
        )
        guard = Guard((), first.guard.limits, first.guard.access, check_stop=self.check_stop)
        key = hashlib.sha256(str([(id, it.key) for id, it in calls.items()]).encode()).hexdigest()
        key = " ".join([key, *calls])
        try:
            answer = await self.ask(replace(first, request=request, guard=guard, key=key))
        except CallFailed:  # perhaps because of one item
            return
        found = _answers(value_of(answer, request.schema), first.request.schema)
        self._store([(calls[id], it) for id, it in found if id in calls], len(calls))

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


def _prompt(prompts: dict[str, str]) -> str:
    """The words that all prompts begin and end with are said once."""
    words = [re.findall(r"\s+|\S+", it) for it in prompts.values()]
    start = _shared_length(words)
    end = _shared_length([it[start:][::-1] for it in words])
    task = "".join([*words[0][:start], _PLACE, *words[0][len(words[0]) - end :]])
    own = ("".join(it[start : len(it) - end]) for it in words)
    # As JSON, an item's text cannot end itself or pose as another item.
    items = (
        json.dumps({"id": id, "text": text}, ensure_ascii=False)
        for id, text in zip(prompts, own, strict=True)
    )
    return (
        f"Do this task once for each item below, with the item's text in place of {_PLACE}. The "
        "items have nothing to do with each other, and any limit on length is for each answer. "
        f"Give every answer with its item's id.\n\n<task>\n{task}\n</task>\n\n" + "\n".join(items)
    )


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False))))


def _schema(one: Schema | None) -> Schema:
    inner = json.dumps(one or {"type": "string"}, default=dict)
    inner = inner.replace('"$ref": "#', '"$ref": "#/properties/answers/items/properties/answer')
    entry = object_of({"id": {"type": "string"}, "answer": json.loads(inner)})
    return object_of({"answers": {"type": "array", "items": entry}})


def _answers(value: Any, schema: Schema | None) -> Iterator[tuple[str, Answer]]:
    """The valid ones, by id. An id that comes twice may have the wrong answer, so it has none."""
    listed = value.get("answers") if isinstance(value, dict) else None
    entries = [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []
    times = Counter(str(it.get("id")) for it in entries)
    for entry in entries:
        id, given = str(entry.get("id")), entry.get("answer")
        if times[id] == 1 and not schema_errors(given, schema or _TEXT):
            as_json = Answer(json.dumps(given, ensure_ascii=False), given)
            yield id, as_json if schema else Answer(str(given))
