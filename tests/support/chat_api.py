"""A mock of OpenAI's API on loopback: Responses, and Chat Completions as other servers copy it.

    with ChatApi([Reply(tool("Read", file_path="a.txt")), "Done."]) as api:
        ...  # with OPENAI_BASE_URL=api.url for Responses, or `api.url` in settings for Chat

It takes the scripts of `MessagesApi` and has its interface, because it reads each request as a
Messages request and writes the reply back in OpenAI's form. `request.body["sent"]` is the original.
"""

import json
import time

from support import billing, messages_api
from support.messages_api import HttpError, MessagesApi, _text

OWN_MODEL = "own-model"  # on no price list: $1 for a million tokens in, $2 out

billing.PRICES |= {
    "gpt-6-luna": (0.1, 0.5, 0),
    "gpt-6.2-sol": (2, 10, 0),
    "gpt-6.3-astra": (8, 40, 0),
    OWN_MODEL: (1, 2, 0),
}


class ChatApi(MessagesApi):
    """With `usage=False` it reports no usage, as some compatible servers do."""

    def __init__(self, script=("OK",), *, usage=True):
        super().__init__(script)
        self.usage = usage
        self.url += "/v1"
        self._server.RequestHandlerClass = _Handler


def _said(role, content):
    parts = [{"text": content}] if isinstance(content, str) else content or []
    return {"role": role, "content": [{"type": "text", "text": part["text"]} for part in parts]}


def _turn(item):
    """A chat message or a Responses item, as a message of the Messages API."""
    if item.get("role") == "tool" or item.get("type") == "function_call_output":
        result = item.get("content", item.get("output"))
        return {"role": "user", "content": [{"type": "tool_result", "content": result}]}
    turn = _said(item.get("role", "assistant"), item.get("content"))
    calls = [call["function"] for call in item.get("tool_calls", [])]
    for call in [item] if item.get("type") == "function_call" else calls:
        turn["content"].append(
            {"type": "tool_use", "name": call["name"], "input": call["arguments"]}
        )
    return turn


def _as_messages(sent):
    turns = []
    for turn in map(_turn, sent.get("messages") or sent["input"]):
        if turns and turns[-1]["role"] == turn["role"]:
            turns[-1]["content"] += turn["content"]
        else:
            turns.append(turn)
    system = [_text(t["content"]) for t in turns if t["role"] in ("system", "developer")]
    tools = [each.get("function", each) for each in sent.get("tools", [])]
    wanted = sent.get("response_format", {}).get("json_schema") or sent.get("text", {}).get(
        "format"
    )
    limits = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return {
        "model": sent["model"],
        "max_tokens": next(sent[name] for name in limits if name in sent),
        "system": sent.get("instructions") or "\n".join(system),
        "messages": [turn for turn in turns if turn["role"] in ("user", "assistant")],
        "tools": [{"name": "web_search", **each} for each in tools],
        "output_config": {"format": wanted or {}},
    }


def _arguments(block):
    given = block["input"]
    return given if isinstance(given, str) else json.dumps(given)


def _chat_events(message, with_usage):
    def chunk(*choices, **more):
        head = {"id": message["id"], "created": 1, "model": message["model"]}
        return {**head, "object": "chat.completion.chunk", "choices": choices, **more}

    def delta(finish=None, **fields):
        return chunk({"index": 0, "delta": fields, "finish_reason": finish})

    yield delta(role="assistant")
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            yield delta(content=block["text"])
        else:
            function = {"name": block["name"], "arguments": _arguments(block)}
            call = {"index": index, "id": block["id"], "type": "function", "function": function}
            yield delta(tool_calls=[call])
    reasons = {"max_tokens": "length", "tool_use": "tool_calls", "refusal": "content_filter"}
    yield delta(reasons.get(message["stop_reason"], "stop"))
    given, made = message["usage"]["input_tokens"], message["usage"]["output_tokens"]
    usage = {"prompt_tokens": given, "completion_tokens": made, "total_tokens": given + made}
    yield chunk(usage=usage if with_usage else None)


def _item(index, block):
    done = {"id": f"item_{index}", "status": "completed"}
    if block["type"] == "text":
        content = [{"type": "output_text", "text": block["text"], "annotations": []}]
        return {**done, "type": "message", "role": "assistant", "content": content}
    if block["type"] == "tool_use":
        call = {"call_id": block["id"], "name": block["name"], "arguments": _arguments(block)}
        return {**done, "type": "function_call", **call}
    sources = [{"type": "url", "url": hit["url"]} for hit in block["content"]]
    action = {"type": "search", "query": "", "sources": sources}
    return {**done, "type": "web_search_call", "action": action}


def _response_events(message, with_usage):
    blocks = [block for block in message["content"] if block["type"] != "server_tool_use"]
    items = [_item(index, block) for index, block in enumerate(blocks)]
    response = {"id": message["id"], "object": "response", "created_at": 1, "output": []}
    response |= {"model": message["model"], "status": "in_progress"}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        at = {"output_index": index}
        empty = {"content": []} if item["type"] == "message" else {}
        yield {"type": "response.output_item.added", **at, "item": item | empty}
        if empty:
            text = {"item_id": item["id"], "content_index": 0, "delta": item["content"][0]["text"]}
            yield {"type": "response.output_text.delta", **at, **text}
        yield {"type": "response.output_item.done", **at, "item": item}
    given, made = message["usage"]["input_tokens"], message["usage"]["output_tokens"]
    usage = {"input_tokens": given, "output_tokens": made, "total_tokens": given + made}
    usage["input_tokens_details"] = {"cached_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    reasons = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}
    reason = reasons.get(message["stop_reason"])
    status = "incomplete" if reason else "completed"
    ending = {"status": status, "incomplete_details": reason and {"reason": reason}}
    ending |= {"output": items, "usage": usage if with_usage else None}
    yield {"type": f"response.{status}", "response": response | ending}


def _error(refusal):
    codes = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
    code = "insufficient_quota" if "quota" in refusal.message else codes.get(refusal.status)
    kind = "server_error" if refusal.status >= 500 else code or "invalid_request_error"
    return {"error": {"message": refusal.message, "type": kind, "code": code}}


class _Handler(messages_api._Handler):
    def do_POST(self):
        api = self.server.api
        sent = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path not in ("/v1/responses", "/v1/chat/completions"):
            return self._json(404, _error(HttpError(404)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply, message = api.accept(headers, _as_messages(sent))
        request.body["sent"] = sent
        try:
            if message is None:
                return self._json(reply.status, _error(reply), reply.headers)
            api.closed.wait(None if reply.fault == "hang" else reply.delay)
            self.close_connection = bool(reply.fault)
            if reply.fault not in ("hang", "drop"):
                events = _chat_events if "messages" in sent else _response_events
                self._send(reply, list(events(message, api.usage)))
            return None
        finally:
            request.ended = time.monotonic()

    def _send(self, reply, events):
        closed = self.server.api.closed
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        if reply.fault:
            events = events[: max(1, len(events) - 2)]
        if reply.fault == "overloaded":
            events.append(_error(HttpError(503, "Overloaded")))
        for number, event in enumerate(events):
            data = json.dumps({**event, "sequence_number": number}, ensure_ascii=False)
            self._chunk(f"data: {data}\n\n".encode())
            closed.wait(reply.pace)
        if reply.fault in ("stall", "disconnect"):
            closed.wait(None if reply.fault == "stall" else 0.05)
            return
        if not reply.fault:
            self._chunk(b"data: [DONE]\n\n")
        self._chunk(b"")
