"""The mock's server: it accepts or refuses each request, bills it and sends the reply."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.billing import CONTEXT_WINDOW, block_tokens, dollars, of_model
from support.messages_api import replies, rules, signatures
from support.messages_api.cache import Clock, PromptCache
from support.messages_api.errors import ERRORS, HttpError, Invalid
from support.messages_api.request import Request
from support.messages_api.script import Reply


class MessagesApi:
    """The server. `script` and `context_window` may be replaced while it runs.

    context_window: in tokens, in place of each model's own.
    clock: gives the seconds by which cache entries expire. By default, `api.clock.advance(301)`.
    """

    def __init__(self, script=("OK",), *, context_window=None, clock=None):
        self.script, self.context_window, self.clock = script, context_window, clock or Clock()
        self.requests = []
        self.counted = []  # the bodies sent to count_tokens, which is free
        self.closed = threading.Event()
        self._lock = threading.Lock()
        self._cache = PromptCache()
        self._faults = []
        self._server = _Server(self, 0)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def bill(self):
        """True dollars so far. A request counts in full from the moment it is accepted."""
        return sum(request.usd for request in self.requests)

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.stop()
        if self._faults:
            raise self._faults[0]

    @contextmanager
    def outage(self):
        """Meanwhile connections are refused, and open ones are dropped at their next request."""
        self._server.stop()
        try:
            yield
        finally:
            self._server = _Server(self, self._server.server_port)
            self._server.start()

    def accept(self, headers, body):
        """Record and bill a request. Gives it, its reply and the message to send."""
        with self._lock:
            request = Request(len(self.requests), headers, body, time.monotonic())
            self.requests.append(request)
        try:
            reply, message = self._answer(request)
        except Invalid as invalid:
            reply, message = _refusal(*invalid.args), None
        except Exception as fault:  # a broken script must fail its test, not look like an outage
            self._faults.append(fault)
            reply, message = HttpError(400, f"The mock's script failed: {fault!r}"), None
        if message is None:
            request.error = reply
        return request, reply, message

    def count(self, body):
        """The status and body of an answer from count_tokens."""
        self.counted.append(body)
        try:
            return 200, {"input_tokens": sum(block_tokens(self._read(body).body))}
        except Invalid as invalid:
            return 400, _refusal(*invalid.args).body

    def _read(self, body):
        rules.check(body)
        return signatures.verify(body)

    def _too_long(self, size, window):
        return Invalid(f"prompt is too long: {size} tokens > {window} maximum")

    def _answer(self, request):
        history = self._read(request.body)
        sizes = block_tokens(history.body)
        window = self.context_window or of_model(CONTEXT_WINDOW, request.model)
        if sum(sizes) > window:
            raise self._too_long(sum(sizes), window)
        script = self.script
        entry = script(request) if callable(script) else script[: request.number + 1][-1]
        if isinstance(entry, HttpError):
            return entry, None
        reply = entry if isinstance(entry, Reply) else Reply(entry)
        with self._lock:
            usage = self._cache.use(history.body, sizes, self.clock(), reply.delay)
        message = replies.message(request, reply, history, usage, window - sum(sizes))
        request.usage, request.stop = message["usage"], message["stop_reason"]
        request.usd = dollars(message["model"], request.usage)
        return reply, message

    @property
    def handler(self):
        return Handler


def _refusal(message, code=None):
    return HttpError(400, message, code=code)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    stopped = False

    def __init__(self, api, port):
        super().__init__(("127.0.0.1", port), api.handler)
        self.api = api

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.stopped = True
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients hang up whenever they like."""


class Handler(BaseHTTPRequestHandler):
    """Another provider's mock overrides `post`, and how errors and events are written."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._head(200, {"content-length": 0})

    def do_GET(self):
        self.refuse(HttpError(404))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        if self.server.stopped:
            self.close_connection = True
        else:
            self.post(self.path.partition("?")[0], raw)

    def post(self, route, raw):
        if route.endswith("/count_tokens"):
            self._json(*self.server.api.count(json.loads(raw)))
        elif route.endswith("/v1/messages"):
            self.answer(json.loads(raw))
        else:
            self.refuse(HttpError(404))

    def error_body(self, error):
        return error.body

    def events(self, request, message, fault):
        """The stream's lines. With a fault, it ends before the last block does."""
        events = list(replies.events(message))
        if fault:
            events = events[: max(1, len(events) - 3)]
        if isinstance(fault, HttpError):
            events.append(fault.body)
        return [f"event: {it['type']}\ndata: {json.dumps(it, ensure_ascii=False)}" for it in events]

    def refuse(self, error):
        self._json(error.status, self.error_body(error), error.headers)

    def answer(self, body):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request, reply, message = self.server.api.accept(headers, body)
        try:
            if message is None:
                self.refuse(reply)
            else:
                self._reply(request, reply, message)
        finally:
            request.ended = time.monotonic()

    def _reply(self, request, reply, message):
        closed, streams = self.server.api.closed, request.body.get("stream")
        closed.wait(reply.delay)
        self.close_connection = bool(reply.fault)
        if reply.fault in ("hang", "drop") or (reply.fault and not streams):
            closed.wait(None if reply.fault in ("hang", "stall") else 0)
        elif streams:
            fault = ERRORS["overloaded"] if reply.fault == "overloaded" else reply.fault
            self._stream(reply, self.events(request, message, fault))
        else:
            self._json(200, replies.whole(message), reply.headers)

    def _stream(self, reply, events):
        closed = self.server.api.closed
        chunked = {"content-type": "text/event-stream", "transfer-encoding": "chunked"}
        self._head(200, chunked | reply.headers)
        for event in events:
            self._chunk(f"{event}\n\n".encode())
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
