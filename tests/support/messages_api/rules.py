"""The shapes of conversation that the API refuses, with its messages."""

import base64

from support.billing import as_blocks, image_size, marks, prompt_blocks
from support.messages_api.errors import Invalid
from support.messages_api.request import images_in

_IMAGE_STARTS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}


def check(body):
    if not body["messages"]:
        raise Invalid("messages: at least one message is required")
    _check_breakpoints(body)
    turns = _turns(body["messages"])
    _check_tool_results(turns)
    for at, role, blocks in turns:
        if any(block["type"] == "text" and not block["text"] for block in blocks):
            raise Invalid("messages: text content blocks must be non-empty")
        if not blocks and (role == "user" or at != turns[-1][0]):
            raise Invalid(f"messages.{at}: all messages must have non-empty content")
        if role == "assistant" and blocks and blocks[-1]["type"] == "thinking":
            raise Invalid(
                f"messages.{at}: The final block in an assistant message cannot be `thinking`."
            )
        for image in images_in(blocks):
            _check_image(at, image)


def _turns(messages):
    """(index, role, blocks), with neighbours of one role joined, as the API joins them."""
    turns = []
    for at, message in enumerate(messages):
        if turns and turns[-1][1] == message["role"]:
            turns[-1][2].extend(as_blocks(message["content"]))
        elif message["role"] != "system":
            turns.append((at, message["role"], list(as_blocks(message["content"]))))
    return turns


def _check_breakpoints(body):
    if (count := marks(body)) > 4:
        raise Invalid(f"A maximum of 4 blocks with cache_control may be provided. Found {count}.")
    given = [it["cache_control"] for _, it in prompt_blocks(body) if it.get("cache_control")]
    hours = [mark.get("ttl") == "1h" for mark in given]
    if hours != sorted(hours, reverse=True):
        raise Invalid(
            "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
        )


def _check_tool_results(turns):
    waiting, asked_at, seen = [], 0, set()
    for at, _, blocks in [*turns, (None, "user", [])]:
        for number, block in enumerate(blocks):
            if block["type"] != "tool_result":
                break  # results must come first
            if block["tool_use_id"] not in waiting:
                raise Invalid(
                    f"messages.{at}.content.{number}: unexpected `tool_use_id` found in "
                    f"`tool_result` blocks: {block['tool_use_id']}. Each `tool_result` block must "
                    "have a corresponding `tool_use` block in the previous message."
                )
            waiting.remove(block["tool_use_id"])
        if waiting:
            raise Invalid(
                f"messages.{asked_at}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(waiting)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message."
            )
        waiting, asked_at = [it["id"] for it in blocks if it["type"] == "tool_use"], at
        if seen.intersection(waiting):
            raise Invalid(f"messages.{at}: `tool_use` ids must be unique")
        seen.update(waiting)


def _check_image(at, image):
    source = image["source"]
    if source["type"] != "base64":
        return
    start = _IMAGE_STARTS.get(source["media_type"])
    if start is None:
        raise Invalid(f"messages.{at}: media_type: Input should be one of {list(_IMAGE_STARTS)}")
    if not base64.b64decode(source["data"][:32]).startswith(start):
        raise Invalid(
            f"messages.{at}: Image does not match the provided media type {source['media_type']}"
        )
    if max(image_size(image)) > 8000:
        raise Invalid(
            f"messages.{at}: At least one of the image dimensions exceed max allowed size: "
            "8000 pixels"
        )
