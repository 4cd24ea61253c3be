"""The messages that a CLI is sent. Each call is a new session, which is told all that came before.

So a conversation goes on after a crash, on another machine, and with any agent.
"""

import json
from collections.abc import Iterator
from contextlib import suppress

from tallyrun.runtimes.protocol import Answer, Entry, Request, ToolUse
from tallyrun.util.text import trim

MAX_RESULT = 8000  # characters of a tool's result that are told again

_GO_ON = "You were interrupted. Go on from there, and do not repeat what is already done."


def message(request: Request) -> str:
    """It starts with a tag, so that no CLI takes a prompt for one of its slash commands."""
    return "\n\n".join(_parts(request))


def _parts(request: Request) -> Iterator[str]:
    yield f"<instructions>\n{request.system}\n</instructions>"
    if entries := request.conversation.entries:
        told = "\n".join(f"<{it['role']}>\n{it['text']}\n</{it['role']}>" for it in entries)
        yield f"<conversation_so_far>\n{told}\n</conversation_so_far>"
    yield request.prompt or _GO_ON
    if request.schema:
        schema = json.dumps(request.schema, ensure_ascii=False)
        yield f"Your last message must be only a JSON object that follows this schema: {schema}"


def answer(request: Request, last: Entry) -> Answer:
    """JSON amid prose is left for the engine to find."""
    data = None
    with suppress(ValueError, RecursionError):
        data = json.loads(last["text"]) if request.schema else None
    return Answer(last["text"], data, last["cut_off"])


def said_by(role: str, text: str) -> list[Entry]:
    return [{"role": role, "text": text}] if text else []


def tool_entry(use: ToolUse) -> Entry:
    arguments = trim(json.dumps(use.arguments, ensure_ascii=False), MAX_RESULT)
    text = f"{use.name} {arguments}: {use.outcome}\n{trim(use.result, MAX_RESULT)}"
    return {"role": "tool_call", "text": text}
