"""Signed thinking. A signature holds all that is needed to check it, so any mock can check it.

Current models bind a block to everything before it: the tools, the system prompt and the messages.
So a history may only grow. Thinking may be left out from its start or its end, not its middle.
"""

import base64
import hashlib
import json
from dataclasses import dataclass, field

from support.billing import as_blocks, prompt_blocks
from support.messages_api.cache import content_of
from support.messages_api.errors import Invalid

THINKING = ("thinking", "redacted_thinking")
AFTER_THINKING = "toolu_t"  # starts the id of a call that the model thought about first
_BINDING = ("claude-haiku-5-", "claude-sonnet-5-", "claude-opus-5-", "claude-fable-5-")


def _hash(text):
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def seal(**facts):
    """Opaque text that, like a real signature, is as long as the reasoning that it stands for."""
    payload = json.dumps(facts)
    filler = hashlib.shake_128(payload.encode()).digest(facts["tokens"] * 3)
    return base64.b64encode(f"{_hash(payload)}{payload}\n".encode() + filler).decode()


def unseal(signature):
    """The facts in it, or None if it is not exactly as it was made."""
    try:
        facts = json.loads(base64.b64decode(signature).partition(b"\n")[0][16:])
        return facts if seal(**facts) == signature else None
    except (ValueError, TypeError, KeyError):
        return None


@dataclass
class History:
    """A request as the model reads it, to which the reply's blocks are then added."""

    body: dict
    dropped: list = field(default_factory=list)  # as `input_transformations` reports them
    prefix: str = ""  # a hash of all so far but thinking
    previous: str | None = None  # a hash of the last thinking block

    def add(self, role, block):
        if block.get("type") in THINKING:
            self.previous = _hash(block.get("signature") or block["data"])
        else:
            self.prefix = _hash(json.dumps([self.prefix, role, content_of(block)], sort_keys=True))

    def signed(self, block, model):
        """A script's thinking block as it is sent."""
        summarized = self.body.get("thinking", {}).get("display") == "summarized"
        shown = block["type"] == "thinking" and (summarized or block.get("shown", True))
        text = block["thinking"] if shown else ""
        place = {"model": model, "prefix": self.prefix, "previous": self.previous}
        signature = seal(tokens=block["tokens"], text=_hash(text), **place)
        if block["type"] == "redacted_thinking":
            return {"type": block["type"], "data": signature, "tokens": block["tokens"]}
        return {**block, "thinking": text, "signature": signature}


def verify(body):
    _check_latest_turn(body)
    history = History({**body, "messages": []})
    for role, block in prompt_blocks({"messages": [], **_only(body, "tools", "system")}):
        history.add(role, block)
    for at, message in enumerate(body["messages"]):
        kept = []
        for number, block in enumerate(as_blocks(message["content"])):
            if block["type"] in THINKING:
                block = _readable(history, block, f"messages.{at}.content.{number}")
            if block:
                history.add(message["role"], block)
                kept.append(block)
        history.body["messages"].append({**message, "content": kept})
    return history


def _only(body, *keys):
    return {key: body[key] for key in keys if key in body}


def _readable(history, block, path):
    """The block with its true size, or None if it is dropped."""
    kind, model = block["type"], history.body["model"]
    name = "signature" if kind == "thinking" else "data"
    invalid = f"{path}: Invalid `{name}` in `{kind}` block"
    if not (facts := unseal(block.get(name))):
        raise Invalid(invalid)
    if facts["text"] != _hash(block.get("thinking", "")):
        raise Invalid(
            f"{path}: `thinking` or `redacted_thinking` blocks in the latest assistant message "
            "cannot be modified. These blocks must remain as they were in the original response."
        )
    in_place = facts["prefix"] == history.prefix and history.previous in (None, facts["previous"])
    binding = history.body.get("thinking", {}).get("block_binding") or {}
    if facts["model"] != model:
        reason = "model_binding_mismatch"
    elif in_place or not model.startswith(_BINDING):
        return {**block, "tokens": facts["tokens"]}
    elif binding.get("prefix_mismatch_behavior") == "drop_block":
        reason = "prefix_binding_mismatch"
    else:
        raise Invalid(
            f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".'
        )
    history.dropped.append({"type": "thinking_dropped", "path": path, "reason": reason})
    return None


def _check_latest_turn(body):
    """With a thinking budget, though not with adaptive thinking, a tool call keeps its thinking."""
    replies = [(at, it) for at, it in enumerate(body["messages"]) if it["role"] == "assistant"]
    if body.get("thinking", {}).get("type") != "enabled" or not replies:
        return
    at, blocks = replies[-1][0], as_blocks(replies[-1][1]["content"])
    thought = any(block.get("id", "").startswith(AFTER_THINKING) for block in blocks)
    if thought and blocks[0]["type"] not in THINKING:
        raise Invalid(
            f"messages.{at}.content.0.type: Expected `thinking` or `redacted_thinking`, but found "
            f"`{blocks[0]['type']}`. When `thinking` is enabled, a final `assistant` message must "
            "start with a thinking block."
        )
