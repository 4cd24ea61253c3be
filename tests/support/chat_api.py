"""A mock of OpenAI's API on loopback: Responses, and Chat Completions as other servers copy it.

    with ChatApi([Reply(tool("Read", file_path="a.txt")), "Done."]) as api:
        ...  # with OPENAI_BASE_URL=api.url for Responses, or `api.url` in settings for Chat

It takes the scripts of `MessagesApi` and has its interface, because it reads each request as a
Messages request and writes the reply back in OpenAI's form. `request.body["sent"]` is the original.
"""

import json

from support.billing import arguments_of, as_blocks, prompt_tokens
from support.messages_api import HttpError, MessagesApi
from support.messages_api.errors import Invalid
from support.messages_api.replies import pieces
from support.messages_api.request import text_of
from support.messages_api.server import Handler
from support.messages_api.signatures import THINKING, History, unseal

OWN_MODEL = "own-model"  # on no price list: $1 for a million tokens in, $2 out
NO_QUOTA = HttpError(429, "You exceeded your current quota.", code="insufficient_quota")
_CUT_OFF = ("max_tokens", "model_context_window_exceeded")


class ChatApi(MessagesApi):
    """With `usage=False` it reports no usage, as some compatible servers do."""

    def __init__(self, script=("OK",), *, usage=True, **more):
        super().__init__(script, **more)
        self.usage = usage
        self.url += "/v1"

    @property
    def handler(self):
        return ChatHandler

    def _read(self, body):
        blocks = [block for message in body["messages"] for block in message["content"]]
        calls = {it["id"] for it in blocks if it["type"] == "tool_use"}
        results = {it["tool_use_id"] for it in blocks if it["type"] == "tool_result"}
        if calls - results:
            raise Invalid(f"No tool output found for function call {min(calls - results)}.")
        if orphans := results - calls:
            raise Invalid(f"No tool call found for function call output with id {min(orphans)}.")
        if any(it["type"] == "thinking" and it["tokens"] is None for it in blocks):
            message = "The encrypted content could not be verified."
            raise Invalid(message, "invalid_encrypted_content")
        return History(body)

    def _too_long(self, size, window):
        return Invalid(
            f"This model's maximum context length is {window} tokens. However, your messages "
            f"resulted in {size} tokens. Please reduce the length of the messages.",
            "context_length_exceeded",
        )


def _part(part):
    if file := part.get("file", part).get("file_data"):
        source = {"type": "base64", "data": file.removeprefix("data:application/pdf;base64,")}
        return {"type": "document", "source": source}
    if "image_url" not in part:
        return {"type": "text", "text": part["text"]}
    url = part["image_url"] if isinstance(part["image_url"], str) else part["image_url"]["url"]
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _turn(item):
    """A chat message or a Responses item, as a role and blocks of the Messages API."""
    content = [_part(part) for part in as_blocks(item.get("output", item.get("content")))]
    if item.get("role") == "tool" or item.get("type") == "function_call_output":
        call = item.get("tool_call_id") or item["call_id"]
        return "user", [{"type": "tool_result", "tool_use_id": call, "content": content}]
    if item.get("type") == "reasoning":
        facts = unseal(item.get("encrypted_content")) or {}
        return "assistant", [{"type": "thinking", "tokens": facts.get("tokens")}]
    calls = [{"call_id": it["id"], **it["function"]} for it in item.get("tool_calls", [])]
    for call in [item] if item.get("type") == "function_call" else calls:
        use = {"id": call["call_id"], "name": call["name"], "input": call["arguments"]}
        content.append({"type": "tool_use", **use})
    return item.get("role", "assistant"), content


def as_messages(sent):
    turns, items = [], sent.get("messages") or sent["input"]
    if isinstance(items, str):
        items = [{"role": "user", "content": items}]
    for role, content in map(_turn, items):
        if turns and turns[-1]["role"] == role:
            turns[-1]["content"] += content
        else:
            turns.append({"role": role, "content": content})
    system = [text_of(t["content"]) for t in turns if t["role"] in ("system", "developer")]
    tools = [each.get("function", each) for each in sent.get("tools", [])]
    for_chat = sent.get("response_format", {}).get("json_schema")
    limits = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    caches = sent["model"].startswith("gpt-")  # unasked, and a write has a price
    return {
        "model": sent["model"],
        "max_tokens": next((sent[name] for name in limits if name in sent), 128_000),
        "system": sent.get("instructions") or "\n".join(system),
        "messages": [turn for turn in turns if turn["role"] in ("user", "assistant")],
        "tools": [{"name": "web_search", **each} for each in tools],
        "output_config": {"format": for_chat or sent.get("text", {}).get("format") or {}},
        **({"cache_control": {"ttl": "30m"}} if caches else {}),
        "stream": True,  # this mock always streams
        "sent": sent,
    }


def _usage(message, given, made):
    """`given` and `made` are the words for input and output, which differ between the two APIs."""
    usage = message["usage"]
    prompt, output = prompt_tokens(usage), usage["output_tokens"]
    return {
        f"{given}_tokens": prompt,
        f"{made}_tokens": output,
        "total_tokens": prompt + output,
        f"{given}_tokens_details": {
            "cached_tokens": usage["cache_read_input_tokens"],
            "cache_write_tokens": usage["cache_creation_input_tokens"],
        },
        f"{made}_tokens_details": {
            "reasoning_tokens": usage["output_tokens_details"]["thinking_tokens"]
        },
    }


def chat_events(message, with_usage):
    def chunk(*choices, **more):
        head = {"id": message["id"], "created": 1, "model": message["model"]}
        return {**head, "object": "chat.completion.chunk", "choices": choices, **more}

    def delta(finish=None, **fields):
        return chunk({"index": 0, "delta": fields, "finish_reason": finish})

    yield delta(role="assistant")
    calls = 0
    for block in message["content"]:  # reasoning is billed, and not shown
        if block["type"] == "text":
            yield delta(content=block["text"])
        elif block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": ""}
            call = {"index": calls, "id": block["id"], "type": "function", "function": function}
            yield delta(tool_calls=[call])
            for piece in pieces(arguments_of(block)):
                yield delta(tool_calls=[{"index": calls, "function": {"arguments": piece}}])
            calls += 1
    reasons = {"tool_use": "tool_calls", "refusal": "content_filter"}
    stop = message["stop_reason"]
    yield delta("length" if stop in _CUT_OFF else reasons.get(stop, "stop"))
    yield chunk(usage=_usage(message, "prompt", "completion") if with_usage else None)


def _item(name, block):
    done = {"id": name, "status": "incomplete" if "partial_json" in block else "completed"}
    if block["type"] == "text":
        content = [{"type": "output_text", "text": block["text"], "annotations": []}]
        return {**done, "type": "message", "role": "assistant", "content": content}
    if block["type"] in THINKING:
        sealed = block.get("signature") or block["data"]
        return {"id": name, "type": "reasoning", "summary": [], "encrypted_content": sealed}
    if block["type"] == "tool_use":
        call = {"call_id": block["id"], "name": block["name"], "arguments": arguments_of(block)}
        return {**done, "type": "function_call", **call}
    failed = not isinstance(block["content"], list)
    sources = [] if failed else [{"type": "url", "url": hit["url"]} for hit in block["content"]]
    action = {"type": "search", "query": "", "sources": sources}
    status = "failed" if failed else "completed"
    return {**done, "type": "web_search_call", "action": action, "status": status}


def _item_events(index, item):
    at, added = {"output_index": index}, {"type": "response.output_item.added"}
    part = {**at, "item_id": item["id"]}
    if item["type"] == "message":
        yield {**added, **at, "item": item | {"content": []}}
        text = {"content_index": 0, "delta": item["content"][0]["text"], "logprobs": []}
        yield {"type": "response.output_text.delta", **part, **text}
    elif item["type"] == "function_call":
        yield {**added, **at, "item": item | {"arguments": "", "status": "in_progress"}}
        for piece in pieces(item["arguments"]):
            yield {"type": "response.function_call_arguments.delta", **part, "delta": piece}
    else:
        yield {**added, **at, "item": item}
    yield {"type": "response.output_item.done", **at, "item": item}


def response_events(message, with_usage):
    blocks = [block for block in message["content"] if block["type"] != "server_tool_use"]
    items = [_item(f"{message['id']}_{index}", block) for index, block in enumerate(blocks)]
    response = {"id": message["id"], "object": "response", "created_at": 1, "output": []}
    response |= {"model": message["model"], "status": "in_progress"}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        yield from _item_events(index, item)
    reasons = dict.fromkeys(_CUT_OFF, "max_output_tokens") | {"refusal": "content_filter"}
    reason = reasons.get(message["stop_reason"])
    status = "incomplete" if reason else "completed"
    ending = {"status": status, "incomplete_details": reason and {"reason": reason}}
    ending |= {"output": items, "usage": _usage(message, "input", "output") if with_usage else None}
    yield {"type": f"response.{status}", "response": response | ending}


class ChatHandler(Handler):
    def post(self, route, raw):
        if route in ("/v1/responses", "/v1/chat/completions"):
            self.answer(as_messages(json.loads(raw)))
        else:
            self.refuse(HttpError(404))

    def error_body(self, error):
        codes = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
        usual = "insufficient_quota" if "quota" in error.message else codes.get(error.status)
        code = error.code or usual
        kind = code if error.status == 429 else "invalid_request_error"
        kind = "server_error" if error.status >= 500 else kind
        return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}

    def events(self, request, message, fault):
        make = chat_events if "messages" in request.body["sent"] else response_events
        events = list(make(message, self.server.api.usage))
        if fault:
            events = events[: max(1, len(events) - 2)]
        if isinstance(fault, HttpError):
            events.append(self.error_body(fault))
        numbered = ({**event, "sequence_number": n} for n, event in enumerate(events))
        lines = [f"data: {json.dumps(event, ensure_ascii=False)}" for event in numbered]
        return lines if fault else [*lines, "data: [DONE]"]
