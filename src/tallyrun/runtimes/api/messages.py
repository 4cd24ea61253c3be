"""An agent's messages: saved as they come, restored from the store, and trimmed to fit."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_ai import (
    BinaryContent,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from tallyrun.runtimes.api.client import text_in
from tallyrun.runtimes.protocol import CannotContinue, Conversation, Entry
from tallyrun.util.secrets import MARKER

PART_TOKENS = 50  # roles, and the ids of tool calls
IMAGE_TOKENS = 6000  # providers scale a larger image down
KEPT = 200  # characters that stay of an old tool result or argument

Message = TypeVar("Message", bound=ModelMessage)


class Messages:
    """Its entries are a message, a trim, the withdrawal of the last reply, or a batching mark."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._unsaved: list[Entry] = []
        self.all: list[ModelMessage] = []
        self.batched: str | None = None  # the id under which these messages were last queued
        self.direct = False  # batches do not pay for this conversation
        try:
            for entry in conversation.entries:
                self._apply(entry)
        except (ValueError, LookupError, TypeError) as error:  # a masked secret broke its form
            raise CannotContinue(
                f"Its stored conversation cannot be read: {error!r:.200}"
            ) from None
        if conversation.altered:
            self.all = [without_thinking(it) for it in self.all]

    @property
    def last_reply(self) -> ModelResponse | None:
        """The model's reply, if nothing has followed it."""
        return self.all[-1] if self.all and isinstance(self.all[-1], ModelResponse) else None

    def holds(self, prompt: UserPromptPart) -> bool:
        sent = (part for it in self.all for part in it.parts if isinstance(part, UserPromptPart))
        return any(_pieces(it) == _pieces(prompt) for it in sent)

    def add(self, message: ModelMessage) -> None:
        [data] = ModelMessagesTypeAdapter.dump_python([message], mode="json", exclude_none=True)
        self._unsaved.append({"message": data})
        self._append(message)
        self.batched = None

    def mark_batched(self, id: str) -> None:
        self._change({"batch": id})

    def mark_direct(self) -> None:
        self._change({"direct": True})

    def withdraw_reply(self) -> None:
        self._change({"withdraw": True})

    def trim(self, *, latest_too: bool = True) -> bool:
        """Shorten old tool results and arguments, to half the size if that can be done.

        Trimming much at once keeps the prompt cache useful. False if nothing worthwhile can go.
        """
        whole = size = size_of(self.all)
        count = 0
        while count < len(self.all) - 1 and size > whole / 2:
            message = self.all[count]
            size -= size_of([message]) - size_of([_shortened(message, KEPT)])
            count += 1
        keep = KEPT
        if size > 0.9 * whole:  # it is the latest results that do not fit
            if not latest_too:
                return False
            count = len(self.all)
            keep = max(KEPT, max(_size(part) for part in self.all[-1].parts) // 2)
            size = size_of([_shortened(it, keep) for it in self.all])
        if size < whole - KEPT:
            self._change({"trim": count, "keep": keep})
        return size < whole - KEPT

    def drop_images(self) -> bool:
        if found := any(_images(part) for it in self.all for part in it.parts):
            self._change({"trim": len(self.all), "keep": size_of(self.all)})
        return found

    async def save(self) -> None:
        reply, unsaved, self._unsaved = self.last_reply, self._unsaved, []
        said, complete = (text_in(reply), not reply.tool_calls) if reply else ("", True)
        await self._conversation.save(*unsaved, said=said, complete=complete)

    def _change(self, entry: Entry) -> None:
        self._unsaved.append(entry)
        self._apply(entry)

    def _apply(self, entry: Entry) -> None:
        self.batched = entry.get("batch")
        if self.batched:
            return
        if "direct" in entry:
            self.direct = True
        elif "withdraw" in entry:
            self.all.pop()
        elif "trim" in entry:
            count = entry["trim"]
            old = [_shortened(it, entry["keep"]) for it in self.all[:count]]
            self.all = [without_thinking(it) for it in (*old, *self.all[count:])]
        else:
            self._append(*ModelMessagesTypeAdapter.validate_python([entry["message"]]))

    def _append(self, message: ModelMessage) -> None:
        last = self.all[-1] if self.all else None
        if isinstance(last, ModelRequest) and isinstance(message, ModelRequest):
            message = ModelRequest([*last.parts, *message.parts])  # roles must alternate
            self.all.pop()
        elif isinstance(last, ModelResponse) and (is_cut_off(last) or _is_empty(last)):
            # A server refuses half a tool call, an empty reply, and one that ends in thinking.
            self.all[-1] = replace(last, parts=[TextPart(text_in(last).strip() or "...")])
        self.all.append(message)


def is_cut_off(reply: ModelResponse) -> bool:
    return reply.finish_reason == "length"


def has_masked_arguments(reply: ModelResponse) -> bool:
    """Such a call would write the mask in place of the secret."""
    return any(MARKER in it.args_as_json_str() for it in reply.tool_calls)


def _is_empty(reply: ModelResponse) -> bool:
    return not (reply.tool_calls or text_in(reply).strip())


def size_of(messages: Sequence[ModelMessage]) -> int:
    """At most this many tokens, since no token is shorter than a byte."""
    return sum(_size(part) + PART_TOKENS for message in messages for part in message.parts)


def _size(part: Any) -> int:
    """Attachments are left out: they are counted by their pages."""
    return len(_text(part).encode(errors="replace")) + IMAGE_TOKENS * _images(part)


def _pieces(part: Any) -> list[Any]:
    content = getattr(part, "content", "")
    pieces = content if isinstance(content, list | tuple) else [content]
    return [it.data if isinstance(it, BinaryContent) else it for it in pieces]


def _text(part: Any) -> str:
    if isinstance(part, ToolCallPart):
        return part.tool_name + part.args_as_json_str()
    return "".join(it for it in _pieces(part) if isinstance(it, str))


def _images(part: Any) -> int:
    """How many a tool returned."""
    return len(_pieces(part)) - 1 if isinstance(part, ToolReturnPart) else 0


def _shortened(message: ModelMessage, keep: int) -> ModelMessage:
    def cut(value: Any) -> Any:
        if not isinstance(value, str) or len(value) <= keep + 100:
            return value
        return f"{value[:keep]}\n[The rest was removed to make room in the context.]"

    def result(part: ModelRequestPart) -> ModelRequestPart:
        if not isinstance(part, ToolReturnPart):
            return part
        images = "\n[Its images were removed.]" if _images(part) else ""
        return replace(part, content=cut(_text(part)) + images)

    def call(part: Any) -> Any:
        if not isinstance(part, ToolCallPart):
            return part
        return replace(part, args={name: cut(it) for name, it in part.args_as_dict().items()})

    if isinstance(message, ModelRequest):
        return replace(message, parts=[result(it) for it in message.parts])
    return replace(message, parts=[call(it) for it in message.parts if not _is_thinking(it)])


def without_thinking(message: Message) -> Message:
    """Thinking is signed together with all that came before it, so a change voids it."""
    if isinstance(message, ModelRequest):
        return message
    # OpenAI also refuses the id of an item whose reasoning is missing.
    parts = [it for it in message.parts if not _is_thinking(it)]
    return replace(
        message,
        parts=[
            replace(it, id=None) if isinstance(it, TextPart | ToolCallPart) else it for it in parts
        ],
    )


def _is_thinking(part: object) -> bool:
    return isinstance(part, ThinkingPart)
