"""An agent's conversation: the entries that are stored, and the file from which the CLI resumes.

The entries are built from the CLI's messages, so the CLI keeps no history of its own. A resumed
request must start with the same bytes as the one before it. Otherwise the cache misses, and the
API refuses the signed thinking.
"""

import json
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import takewhile
from typing import Any, Literal, TypedDict, cast
from uuid import uuid4

from tallyrun.documents.media import PICTURE_TOKENS
from tallyrun.runtimes.protocol import Conversation

Block = Mapping[str, Any]

# In tokens. Text counts as one token a byte until the API has counted it.
PER_BLOCK = 50
OTHER_TOKENIZER = 1.5  # how many more tokens another model may need for the same text

THINKING = ("thinking", "redacted_thinking")
SHORT = 500  # tokens that are not worth clearing
CLEARED = "[This was removed to make room. If you need it again, ask for a smaller part.]"


class Entry(TypedDict, total=False):
    kind: Literal[
        "prompt",  # from the engine
        "reply",
        "results",  # of the tool calls in the reply before
        "notice",  # from us, within a call
        "continue",  # our request to go on with an unfinished reply
        "nudge",  # the CLI's own such request
        "date",
        "trim",  # changes the entries before it
    ]
    content: Sequence[Block]
    tokens: int  # of a reply: the whole conversation up to its end. Of a prompt: its PDFs
    stop: str | None  # why a reply ended; None if its stream broke
    dropped: bool  # a reply that is not sent back to the model
    written: Mapping[str, Block]  # by call id: the arguments that the CLI altered, as written
    folder: str  # the working folder that a prompt names
    date: str
    keep: int | None  # tokens of results that a trim keeps: None is all; 0 clears arguments too


class Transcript:
    def __init__(self, conversation: Conversation) -> None:
        self.entries: list[Entry] = []  # as the model sees them, after any trimming
        self._conversation = conversation
        self._unsaved: list[Entry] = []
        self._recount = False  # the setup or the model differs from that of the last count
        for entry in conversation.entries:
            self._apply(cast(Entry, entry))
        if conversation.altered:
            counted = self._counted()
            self.add({"kind": "trim", "keep": None, "tokens": int(counted * OTHER_TOKENIZER)})
            self._recount = True

    @property
    def last(self) -> Entry:
        return next(it for it in reversed(self.entries) if "content" in it)

    @property
    def pending(self) -> list[Block]:
        """The tool calls that have no result yet, with the text that the model wrote."""
        last: Entry = self.last if self.entries else {}
        written = last.get("written", {})
        return [
            {**call, "input": {**call["input"], **written.get(call["id"], {})}}
            for call in calls_in(last)
        ]

    @property
    def date_is_old(self) -> bool:
        dates = [it["date"] for it in self.entries if it["kind"] == "date"]
        return dates[-1:] != [date.today().isoformat()]

    @property
    def since_prompt(self) -> list[Entry]:
        start = max(at for at, it in enumerate(self.entries) if it["kind"] == "prompt")
        return self.entries[start + 1 :]

    @property
    def text(self) -> str:
        """The newest reply's text, joined to that of the replies which it continues."""
        parts: list[str] = []
        for entry in reversed([it for it in self.since_prompt if "content" in it]):
            if entry["kind"] == "reply":
                parts.append("" if parts and entry.get("dropped") else text_in(entry["content"]))
            elif parts and entry["kind"] not in ("continue", "nudge"):
                break
        return "".join(reversed(parts))

    def add(self, entry: Entry) -> None:
        self._unsaved.append(entry)
        self._apply(entry)

    def say(self, kind: Literal["notice", "continue", "nudge"], text: str) -> None:
        self.add({"kind": kind, "content": [{"type": "text", "text": text}]})

    def add_date(self) -> None:
        """The CLI would add today's date without telling us."""
        if self.date_is_old:
            self.add({"kind": "date", "date": date.today().isoformat()})

    async def save(self) -> None:
        entries, self._unsaved = self._unsaved, []
        if entries:
            said = (text_in(it["content"]) for it in entries if it["kind"] == "reply")
            text = "\n\n".join(filter(None, said))
            await self._conversation.save(*entries, said=text, complete=not self.pending)

    def size(self, setup: int) -> int:
        """At most so many tokens are in the next request. `setup` bounds its system and tools."""
        counted = self._counted()
        if not counted:
            return setup + sum(map(_size, self.entries))
        return counted + setup * self._recount

    def trim(self, setup: int, keep: int, *, below: float) -> Entry | None:
        """An entry that clears old tool results, if that brings the size below this."""
        entry: Entry = {"kind": "trim", "keep": keep}
        smaller = setup + sum(map(_size, _trimmed(self.entries, keep)))
        return {**entry, "tokens": smaller} if smaller < below else None

    def results_size(self) -> int:
        return sum(_size(it) for it in self.entries if it["kind"] == "results")

    def unseen_size(self) -> int:
        """Of all that came after the model's last reply."""
        return sum(map(_size, takewhile(lambda it: it["kind"] != "reply", reversed(self.entries))))

    def for_cli(self, model: str) -> tuple[str, Sequence[Block]]:
        """The file to resume from, and the message to send then. Either can be empty."""
        sent = [it for it in self.entries if is_sent(it)]
        if [it["kind"] for it in sent] == ["prompt", "date"] and self._unsaved[:1] == sent[:1]:
            return "", sent[0]["content"]
        before = [it["kind"] for it in sent[:-1] if it["kind"] != "date"]
        if before[-1:] == ["reply"] and sent[-1]["kind"] in ("prompt", "notice", "continue"):
            return "".join(_lines(sent[:-1], model)), sent[-1]["content"]
        # The CLI sends the last message of an interrupted turn again. If that is empty, it adds
        # no words of its own.
        return "".join(_lines([*sent, {"kind": "notice", "content": []}], model)), ()

    def _counted(self) -> int:
        """The newest count, and a bound for all that came after it. 0 if there is none."""
        later = 0
        for entry in reversed(self.entries):
            if entry["kind"] in ("reply", "trim") and entry.get("tokens"):
                return entry["tokens"] + later
            later += _size(entry)
        return 0

    def _apply(self, entry: Entry) -> None:
        if entry["kind"] == "trim":
            self.entries = _trimmed(self.entries, entry["keep"])
        elif entry["kind"] == "reply":
            self._recount = False
        self.entries.append(entry)


def calls_in(entry: Entry) -> list[Block]:
    return [block for block in entry.get("content", ()) if block["type"] == "tool_use"]


def text_in(content: Sequence[Block]) -> str:
    return "".join(block["text"] for block in content if block["type"] == "text")


def is_sent(entry: Entry) -> bool:
    """Like the CLI, we leave out a reply that has nothing but thinking."""
    if entry["kind"] == "reply":
        visible = any(block["type"] not in THINKING for block in entry["content"])
        return visible and not entry.get("dropped")
    return entry["kind"] != "trim"


def size_of(content: Any) -> int:
    match content:
        case str():
            return len(content.encode(errors="replace"))
        case list() | tuple():
            return sum(PER_BLOCK + size_of(block) for block in content)
        case {"type": "text", "text": inner} | {"type": "tool_result", "content": inner}:
            return size_of(inner)
        case {"type": "image", "source": _}:
            return PICTURE_TOKENS
        case {"type": "document", "source": _}:
            return 0  # its prompt has the count
    return size_of(json.dumps(content, ensure_ascii=False, default=dict))


def _size(entry: Entry) -> int:
    attached = entry.get("tokens", 0) if entry["kind"] == "prompt" else 0
    return PER_BLOCK + size_of(entry.get("content", ())) + attached if is_sent(entry) else 0


def _trimmed(entries: Sequence[Entry], keep: int | None) -> list[Entry]:
    """Without the older results, and without thinking, whose signatures cover what came before."""
    kept: list[Entry] = []
    room = math.inf if keep is None else keep
    for entry in reversed(entries):
        blocks: list[Block] = []
        for block in reversed(entry.get("content", ())):
            if block["type"] == "tool_result":
                room -= size_of(block)
                blocks.append(_cleared(block, "content") if room < 0 else block)
            elif block["type"] == "tool_use" and keep == 0:  # last, since a model may imitate it
                blocks.append({**block, "input": _cleared(block["input"], *block["input"])})
            elif block["type"] not in THINKING:
                blocks.append(block)
        kept.append({**entry, "content": blocks[::-1]} if "content" in entry else entry)
    return kept[::-1]


def _cleared(fields: Block, *names: str) -> Block:
    return {**fields, **{name: CLEARED for name in names if size_of(fields[name]) > SHORT}}


def _lines(entries: Sequence[Entry], model: str) -> Iterator[str]:
    """The CLI's session format."""
    now = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    session, parent = str(uuid4()), None
    for entry in entries:
        row: dict[str, Any] = {"uuid": str(uuid4()), "parentUuid": parent}
        row |= {"sessionId": session, "timestamp": now}
        if entry["kind"] == "date":
            row |= {"type": "attachment", "attachment": {"type": "date", "date": entry["date"]}}
        elif entry["kind"] == "reply":
            message = {"id": row["uuid"], "type": "message", "role": "assistant", "model": model}
            row |= {"type": "assistant", "message": {**message, "content": entry["content"]}}
        else:
            message = {"role": "user", "content": message_content(entry["content"])}
            row |= {"type": "user", "message": message, "isMeta": entry["kind"] == "nudge"}
        parent = row["uuid"]
        yield json.dumps(row) + "\n"


def message_content(blocks: Sequence[Block]) -> Any:
    """Plain text as a string, which is how the CLI holds it."""
    match blocks:
        case [{"type": "text", "text": text, **rest}] if not rest:
            return text
    return blocks
