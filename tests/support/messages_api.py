"""A mock of Anthropic's Messages API on loopback, which keeps the true bill.

    with MessagesApi([Reply(tool("Read", file_path="a.txt")), "Done."]) as api:
        ...  # with ANTHROPIC_BASE_URL=api.url
        api.requests[1].tool_results, api.bill

A script is a list, whose last entry repeats, or a function of the `Request`. Each entry is a
`Reply`, an `HttpError`, a string (a reply of that text) or a dict (an answer with that object).
"""

import itertools
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.billing import BYTES_A_TOKEN, PromptCache, dollars, marks, tokens

OUTPUT_TOOLS = ("StructuredOutput", "final_result")
_numbers = itertools.count(1)


def tool(name, /, **arguments):
    """A block that calls a tool."""
    return {"type": "tool_use", "name": name, "input": arguments}


def search(query, urls):
    """The blocks of one server-side web search: `Reply(*search("q", [url]), "Found it.")`."""
    use = f"srvtoolu_{next(_numbers):08}"
    hits = [
        {"type": "web_search_result", "title": f"Page {n}", "url": url, "encrypted_content": "x"}
        for n, url in enumerate(urls, 1)
    ]
    return [
        {"type": "server_tool_use", "id": use, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": use, "content": hits},
    ]


class Reply:
    """A 200 answer made of blocks: strings, `tool(...)`, `*search(...)`, or a plain dict, which
    is an object given in whichever way the request asks for one.

    stop: the stop reason. "max_tokens" bills the request's whole output limit.
    output_tokens: bill this many (as thinking would), up to the request's limit.
    added_input: input tokens that the server added, as it does for search results.
    model: the model that answers and is billed, if not the one that was asked for.
    delay, pace: seconds before the headers, and between events.
    fault: "hang" or "drop" before the headers; "stall", "disconnect", "eof" or "overloaded"
        before the last block ends. A reply with a fault is billed in full.
    """

    def __init__(
        self,
        *blocks,
        stop=None,
        output_tokens=None,
        added_input=0,
        delay=0,
        pace=0,
        fault=None,
        headers=None,
        model=None,
    ):
        self.blocks, self.stop, self.fault, self.model = blocks, stop, fault, model
        self.output_tokens, self.added_input = output_tokens, added_input
        self.delay, self.pace, self.headers = delay, pace, headers or {}


@dataclass
class HttpError:
    """A refusal, which costs nothing."""

    status: int
    message: str = "The mock refused."
    headers: dict = field(default_factory=dict)

    @property
    def body(self):
        kinds = {
            400: "invalid_request_error",
            401: "authentication_error",
            403: "permission_error",
            404: "not_found_error",
            413: "request_too_large",
            429: "rate_limit_error",
            529: "overloaded_error",
        }
        error = {"type": kinds.get(self.status, "api_error"), "message": self.message}
        return {"type": "error", "error": error}


@dataclass
class Request:
    """One POST to /v1/messages."""

    number: int  # from 0
    headers: dict
    body: dict
    started: float  # time.monotonic()
    ended: float | None = None
    usage: dict | None = None  # None if it was refused
    usd: float = 0

    @property
    def model(self):
        return self.body["model"]

    @property
    def max_tokens(self):
        return self.body["max_tokens"]

    @property
    def system(self):
        return _text(self.body.get("system", ""))

    @property
    def prompt(self):
        """The text of the user's messages, without tool results."""
        return "\n".join(_text(m["content"]) for m in self.body["messages"] if m["role"] == "user")

    @property
    def turn(self):
        """How many replies this conversation has had."""
        return sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def tools(self):
        return [each["name"] for each in self.body.get("tools", [])]

    @property
    def can_search(self):
        """Whether the server's own search is offered, as in the CLI's WebSearch sub-request."""
        return any(t.get("type", "").startswith("web_search") for t in self.body.get("tools", []))

    @property
    def tool_results(self):
        """The text of every tool result so far."""
        return [
            _text(block.get("content", ""))
            for message in self.body["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]

    @property
    def output_tool(self):
        return next((name for name in self.tools if name.startswith(OUTPUT_TOOLS)), None)

    @property
    def schema(self):
        """The JSON Schema that the answer should follow, however it was asked for."""
        if self.output_tool:
            return self.body["tools"][self.tools.index(self.output_tool)]["input_schema"]
        return self.body.get("output_config", {}).get("format", {}).get("schema")

    def mentions(self, text):
        """Whether the text is anywhere in the request."""
        quoted = json.dumps(text, ensure_ascii=False)[1:-1]
        return quoted in json.dumps(self.body, ensure_ascii=False)


class MessagesApi:
    """The server. `script` may be replaced while it runs."""

    def __init__(self, script=("OK",)):
        self.script = script
        self.requests = []
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self._cache = PromptCache()
        self._faults = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def bill(self):
        """True dollars so far. A request counts in full from the moment it is accepted."""
        return sum(request.usd for request in self.requests)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    def accept(self, headers, body):
        """Record and bill a request. Gives it, its reply and the message to send."""
        with self._lock:
            request = Request(len(self.requests), headers, body, time.monotonic())
            self.requests.append(request)
        try:
            reply = self._next(request)
            if isinstance(reply, HttpError):
                return request, reply, None
            with self._lock:
                message = _message(request, reply, self._cache.use(body, reply.delay))
            request.usage = message["usage"]
            request.usd = dollars(message["model"], request.usage)
        except Exception as fault:  # a broken script must fail its test, not look like an outage
            self._faults.append(fault)
            return request, HttpError(400, f"The mock's script failed: {fault!r}"), None
        return request, reply, message

    def _next(self, request):
        if marks(request.body) > 4:
            return HttpError(400, "A maximum of 4 blocks with cache_control may be provided.")
        script = self.script
        entry = script(request) if callable(script) else script[: request.number + 1][-1]
        return entry if isinstance(entry, Reply | HttpError) else Reply(entry)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")


def _block(request, given):
    kinds = ("text", "thinking", "tool_use", "server_tool_use", "web_search_tool_result")
    if isinstance(given, str):
        return {"type": "text", "text": given}
    if not (isinstance(given, dict) and given.get("type") in kinds):
        if not request.output_tool:
            return _block(request, json.dumps(given, ensure_ascii=False))
        given = {"type": "tool_use", "name": request.output_tool, "input": given}
    return {"id": f"toolu_{next(_numbers):08}", **given} if given["type"] == "tool_use" else given


def _within(limit, blocks):
    """The blocks that fit in an output limit, the tokens they take, and whether any was cut."""
    kept, left = [], limit
    for block in blocks:
        size = 0 if block["type"] == "web_search_tool_result" else tokens(block)
        if size > left:
            start = block.get("text", "...").encode()[: left * BYTES_A_TOKEN]
            return [*kept, {"type": "text", "text": start.decode(errors="ignore")}], limit, True
        kept.append(block)
        left -= size
    return kept, limit - left, False


def _message(request, reply, usage):
    limit = request.max_tokens
    blocks, output, cut = _within(limit, [_block(request, given) for given in reply.blocks])
    kinds = [block["type"] for block in blocks]
    stop = (
        "max_tokens" if cut else reply.stop or ("tool_use" if "tool_use" in kinds else "end_turn")
    )
    output = limit if stop == "max_tokens" else min(limit, reply.output_tokens or max(output, 1))
    searches = {"web_search_requests": kinds.count("server_tool_use"), "web_fetch_requests": 0}
    return {
        "id": f"msg_{next(_numbers):08}",
        "type": "message",
        "role": "assistant",
        "model": reply.model or request.model,
        "content": blocks,
        "stop_reason": stop,
        "stop_sequence": None,
        "usage": {
            **usage,
            "input_tokens": usage["input_tokens"] + reply.added_input,
            "output_tokens": output,
            "server_tool_use": searches,
        },
    }


def _events(message, added_input):
    """A message as a stream. As in the real API, only `message_delta` has the final counts."""
    usage = message["usage"]
    early = {**usage, "input_tokens": usage["input_tokens"] - added_input, "output_tokens": 1}
    del early["server_tool_use"]
    opening = {**message, "content": [], "stop_reason": None, "usage": early}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        start, deltas = block, []
        if block["type"] == "text":
            start, text = {**block, "text": ""}, block["text"]
            pieces = (text[at : at + 2000] for at in range(0, len(text), 2000))
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
        elif "input" in block:
            start = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    final = {name: count for name, count in usage.items() if name != "cache_creation"}
    yield {"type": "message_delta", "delta": ending, "usage": final}
    yield {"type": "message_stop"}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """Clients hang up whenever they like."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._head(200, {"content-length": 0})

    def do_GET(self):
        self._json(404, HttpError(404).body)

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        route = self.path.partition("?")[0]
        if route.endswith("/count_tokens"):
            return self._json(200, {"input_tokens": len(raw) // BYTES_A_TOKEN})
        if not route.endswith("/v1/messages"):
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply, message = self.server.api.accept(headers, json.loads(raw))
        try:
            if message is None:
                return self._json(reply.status, reply.body, reply.headers)
            return self._reply(request, reply, message)
        finally:
            request.ended = time.monotonic()

    def _reply(self, request, reply, message):
        closed, streams = self.server.api.closed, request.body.get("stream")
        closed.wait(reply.delay)
        self.close_connection = bool(reply.fault)
        if reply.fault in ("hang", "drop") or (reply.fault and not streams):
            closed.wait(None if reply.fault in ("hang", "stall") else 0)
        elif streams:
            self._stream(reply, list(_events(message, reply.added_input)))
        else:
            self._json(200, message, reply.headers)

    def _stream(self, reply, events):
        closed = self.server.api.closed
        chunked = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._head(200, chunked | reply.headers)
        if reply.fault:
            events = events[: max(1, len(events) - 3)]
        if reply.fault == "overloaded":
            events.append(HttpError(529, "Overloaded").body)
        for event in events:
            data = json.dumps(event, ensure_ascii=False)
            self._chunk(f"event: {event['type']}\ndata: {data}\n\n".encode())
            closed.wait(reply.pace)
        if reply.fault in ("stall", "disconnect"):
            closed.wait(None if reply.fault == "stall" else 0.05)  # let the client read first
        else:
            self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        about = {"content-type": "application/json", "content-length": len(data)}
        self._head(status, about | (headers or {}))
        self.wfile.write(data)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
