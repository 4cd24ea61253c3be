"""From a script's reply to the message that is sent, whole or as a stream of events."""

import bisect
import json
import math

from pydantic_core import from_json

from support.billing import arguments_of, prompt_tokens, text_tokens, tokens
from support.messages_api.script import new_id, search_error
from support.messages_api.signatures import AFTER_THINKING, THINKING

_KINDS = ("text", *THINKING, "tool_use", "server_tool_use", "web_search_tool_result")
_PRIVATE = ("tokens", "shown", "partial_json", "added_input")  # the mock's own notes


def message(request, reply, history, usage, room):
    """`usage` is the input side, and `room` is what the prompt leaves of the context window."""
    limit, model = min(request.max_tokens, room), reply.model or request.model
    blocks = list(_within_max_uses(request, _blocks(request, reply)))
    whole_size = sum(map(_output, blocks))
    space = min(limit, whole_size - math.ceil(_output(blocks[-1]) / 2)) if reply.cut else limit
    blocks = list(_signed(_within(space, blocks), history, model))
    stop = reply.stop or ("tool_use" if _of_kind(blocks, "tool_use") else "end_turn")
    if reply.cut or whole_size > limit or stop == "max_tokens":
        stop = "max_tokens" if limit == request.max_tokens else "model_context_window_exceeded"
        output = limit
    else:
        output = min(
            limit, max(whole_size, 1) if reply.output_tokens is None else reply.output_tokens
        )
    thought = min(output, sum(map(tokens, _of_kind(blocks, *THINKING))))
    results = _of_kind(blocks, "web_search_tool_result")
    results = [it for it in results if isinstance(it["content"], list)]
    added = reply.added_input + _read_again(prompt_tokens(usage), results)
    refusal = {"type": "refusal", "category": None, "explanation": None}
    sequence = request.body.get("stop_sequences", ["END"])[0] if stop == "stop_sequence" else None
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": sequence,
        "stop_details": refusal if stop == "refusal" else None,
        **({"input_transformations": history.dropped} if history.dropped else {}),
        "added_input": added,
        "usage": {
            **usage,
            "input_tokens": usage["input_tokens"] + added,
            "output_tokens": output,
            "output_tokens_details": {"thinking_tokens": thought},
            "server_tool_use": {"web_search_requests": len(results), "web_fetch_requests": 0},
        },
    }


def _of_kind(blocks, *kinds):
    return [block for block in blocks if block["type"] in kinds]


def _output(block):
    return 0 if block["type"] == "web_search_tool_result" else tokens(block)


def _read_again(prompt, results):
    """After each search that has a size, the model reads the prompt and all results so far."""
    total = 0
    for size in filter(None, map(tokens, results)):
        prompt += size
        total += prompt
    return total


def _blocks(request, reply):
    call_id = "toolu"
    for given in reply.blocks:
        block = _block(request, given)
        if block["type"] in THINKING:
            call_id = AFTER_THINKING
            block = {"tokens": text_tokens(block["thinking"]), **block}
        yield {"id": new_id(call_id), **block} if block["type"] == "tool_use" else block


def _block(request, given):
    if isinstance(given, str):
        return {"type": "text", "text": given}
    if isinstance(given, dict) and given.get("type") in _KINDS:
        return given
    if request.output_tool:
        return {"type": "tool_use", "name": request.output_tool, "input": given}
    return _block(request, json.dumps(given, ensure_ascii=False))


def _within_max_uses(request, blocks):
    allowed = [it["max_uses"] for it in request.body.get("tools", []) if it.get("max_uses")]
    left = min(allowed, default=math.inf)
    for block in blocks:
        left -= block["type"] == "web_search_tool_result"
        over = left < 0 and block["type"] == "web_search_tool_result"
        yield {**block, "content": search_error("max_uses_exceeded")} if over else block


def _within(space, blocks):
    for block in blocks:
        if _output(block) > space:
            if space:
                yield _start_of(block, space)
            return
        space -= _output(block)
        yield block


def _start_of(block, space):
    if block["type"] == "text":
        return {**block, "text": _first(space, block["text"])}
    if block["type"] in THINKING:
        shown = len(block["thinking"]) * space // block["tokens"]
        return {**block, "thinking": block["thinking"][:shown], "tokens": space}
    overhead = tokens({**block, "input": ""})
    start = _first(max(0, space - overhead), arguments_of(block)[:-1])
    finished = from_json(start, allow_partial=True) if start else {}
    return {**block, "input": finished, "partial_json": start}


def _first(count, text):
    length = bisect.bisect(range(1, len(text) + 1), count, key=lambda n: text_tokens(text[:n]))
    return text[:length]


def _signed(blocks, history, model):
    for block in blocks:
        block = history.signed(block, model) if block["type"] in THINKING else block
        history.add("assistant", block)
        yield block


def _public(fields):
    return {key: value for key, value in fields.items() if key not in _PRIVATE}


def whole(message):
    return _public(message) | {"content": [_public(block) for block in message["content"]]}


def pieces(text):
    return [text[at : at + 2000] for at in range(0, len(text), 2000)]


def events(message):
    """A message as a stream. As in the real API, only `message_delta` has the final counts."""
    usage = message["usage"]
    early = {**usage, "input_tokens": usage["input_tokens"] - message["added_input"]}
    del early["server_tool_use"], early["output_tokens_details"]
    ending = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    opening = {"content": [], "usage": early | {"output_tokens": 1}, **dict.fromkeys(ending)}
    yield {"type": "message_start", "message": _public(message) | opening}
    for index, block in enumerate(message["content"]):
        empty, deltas = _deltas(block)
        start = _public(block) | empty
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        if "partial_json" not in block:  # a call that is cut off is never closed
            yield {"type": "content_block_stop", "index": index}
    final = {name: count for name, count in usage.items() if name != "cache_creation"}
    yield {"type": "message_delta", "delta": ending, "usage": final}
    yield {"type": "message_stop"}


def _deltas(block):
    """The fields that start empty, and the deltas that fill them."""
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": it} for it in pieces(block["text"])]
    if block["type"] == "thinking":
        deltas = [{"type": "thinking_delta", "thinking": it} for it in pieces(block["thinking"])]
        signature = {"type": "signature_delta", "signature": block["signature"]}
        return {"thinking": "", "signature": ""}, [*deltas, signature]
    if "input" in block:
        parts = ["", *pieces(arguments_of(block))]
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": it} for it in parts]
    return {}, []
