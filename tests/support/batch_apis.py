"""Mocks of Anthropic's Message Batches and OpenAI's Batch API, from their SDKs' types and docs.

    with AnthropicBatches(["Done."]) as api:
        ...  # submit
        api.finish()  # until then, every batch is in progress

Each request goes through the usual mock when its batch is finished, and is billed at half price.
Results come in any order, and a request reads the prompt cache only with the chance `cache_hits`.
"""

import json
import random
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.parser import BytesParser
from urllib.parse import parse_qs, urlsplit

from support.chat_api import ChatApi, ChatHandler, as_messages, response_events
from support.messages_api import HttpError, MessagesApi, replies
from support.messages_api.cache import PromptCache
from support.messages_api.script import new_id
from support.messages_api.server import Handler

PAGE = 2  # batches in a page of the list, so that a client must turn pages


@dataclass
class Batch:
    bodies: dict  # by custom_id
    input_file: str | None = None
    id: str = field(default_factory=lambda: new_id("batch"))
    created: float = field(default_factory=time.time)
    results: dict = field(default_factory=dict)  # a message, an HttpError, "expired" or "canceled"
    cancelling: bool = False
    ended: bool = False


class _Batches:
    """on_call(what) is called before each call about batches, and as "created" after a batch is
    made. It may give an HttpError to answer with, or "drop" to hang up."""

    def __init__(self, script=("OK",), *, cache_hits=1, seed=0, **more):
        super().__init__(script, **more)
        self.batches, self.files, self.cache_hits = [], {}, cache_hits
        self.on_call = lambda what: None
        self._random = random.Random(seed)

    @property
    def direct(self):
        return [it for it in self.requests if not getattr(it, "batched", False)]

    def add(self, bodies, input_file=None):
        self.batches.append(batch := Batch(bodies, input_file))
        return batch

    def work(self, batch, most=None):
        """Answer so many of its requests, without ending it."""
        for id in [it for it in batch.bodies if it not in batch.results][:most]:
            cache = self._cache
            if self._random.random() >= self.cache_hits:
                self._cache = PromptCache()
            request, reply, message = self.accept({}, self.translate(batch.bodies[id]))
            self._cache, request.batched, request.usd = cache, True, request.usd / 2
            batch.results[id] = message or reply

    def finish(self, expire=0):
        """End the open batches. Of each, so many requests expire."""
        for batch in (it for it in self.batches if not it.ended):
            if not batch.cancelling:
                self.work(batch, len(batch.bodies) - len(batch.results) - expire)
            unrun = "canceled" if batch.cancelling else "expired"
            results = list((dict.fromkeys(batch.bodies, unrun) | batch.results).items())
            self._random.shuffle(results)
            batch.results, batch.ended = dict(results), True

    def find(self, id):
        return next((it for it in self.batches if it.id == id), None)


class _Routes:
    def do_GET(self):
        url = urlsplit(self.path)
        self._route("GET", url.path, parse_qs(url.query))

    def do_DELETE(self):
        self._route("DELETE", self.path, None)

    def do_POST(self):
        if not re.search("/batches|/files", self.path):
            return super().do_POST()
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        return self._route("POST", urlsplit(self.path).path, raw)

    def _route(self, method, path, data):
        for pattern, what in self.ROUTES.items():
            if found := re.fullmatch(pattern, f"{method} {path}"):
                if not self._interrupted(what):
                    getattr(self, what)(data, *found.groups())
                return
        self.refuse(HttpError(404))

    def _interrupted(self, what):
        trouble = self.server.api.on_call(what)
        if isinstance(trouble, HttpError):
            self.refuse(trouble)
        self.close_connection = bool(trouble)
        return bool(trouble)

    def _created(self, bodies, input_file=None):
        batch = self.server.api.add(bodies, input_file)
        if not self._interrupted("created"):
            self._json(200, self.describe(batch))

    def _send(self, data):
        self._head(200, {"content-type": "application/binary", "content-length": len(data)})
        self.wfile.write(data)

    def retrieve(self, _, id):
        if batch := self.server.api.find(id):
            return self._json(200, self.describe(batch))
        return self.refuse(HttpError(404))

    def cancel(self, _, id):
        batch = self.server.api.find(id)
        if batch.ended:
            return self.refuse(HttpError(400, "The batch has ended, and cannot be cancelled."))
        batch.cancelling = True
        return self._json(200, self.describe(batch))

    def list(self, query):
        newest = self.server.api.batches[::-1]
        if after := query.get("after_id") or query.get("after"):
            newest = newest[[it.id for it in newest].index(after[0]) + 1 :]
        page = [self.describe(it) for it in newest[:PAGE]]
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]} if page else {}
        self._json(200, {"object": "list", "data": page, "has_more": len(newest) > PAGE, **ends})


def _lines(items):
    return "".join(f"{json.dumps(it)}\n" for it in items).encode()


class AnthropicBatches(_Batches, MessagesApi):
    variable = "ANTHROPIC_BASE_URL"

    @property
    def handler(self):
        return _AnthropicHandler

    def translate(self, body):
        return body


class _AnthropicHandler(_Routes, Handler):
    ROUTES = {  # noqa: RUF012
        "POST /v1/messages/batches": "create",
        "GET /v1/messages/batches": "list",
        r"GET /v1/messages/batches/(\w+)": "retrieve",
        r"POST /v1/messages/batches/(\w+)/cancel": "cancel",
        r"GET /v1/messages/batches/(\w+)/results": "results",
    }

    def create(self, raw):
        requests = json.loads(raw)["requests"]
        bodies = {it["custom_id"]: it["params"] for it in requests}
        if len(bodies) < len(requests) or not all(re.fullmatch(r"[\w-]{1,64}", i) for i in bodies):
            return self.refuse(HttpError(400, "`custom_id`s must be unique and well-formed."))
        return self._created(bodies)

    def describe(self, batch):
        def at(seconds):
            return datetime.fromtimestamp(batch.created + seconds, UTC).isoformat()

        # Until the whole batch has ended, every request counts as processing.
        kinds = [_result(it)["type"] for it in batch.results.values()] if batch.ended else []
        counts = {it: kinds.count(it) for it in ("succeeded", "errored", "canceled", "expired")}
        going = "canceling" if batch.cancelling else "in_progress"
        results = f"{self.server.api.url}/v1/messages/batches/{batch.id}/results"
        return {
            "id": batch.id,
            "type": "message_batch",
            "processing_status": "ended" if batch.ended else going,
            "request_counts": {"processing": len(batch.bodies) - len(kinds), **counts},
            "created_at": at(0),
            "expires_at": at(86400),
            "ended_at": at(1) if batch.ended else None,
            "results_url": results if batch.ended else None,
        }

    def results(self, _, id):
        found = self.server.api.find(id).results.items()
        self._send(_lines({"custom_id": id, "result": _result(it)} for id, it in found))


def _result(outcome):
    if isinstance(outcome, dict):
        message = replies.whole(outcome)
        usage = {**message["usage"], "service_tier": "batch"}
        return {"type": "succeeded", "message": message | {"usage": usage}}
    if isinstance(outcome, HttpError):
        return {"type": "errored", "error": outcome.body}
    return {"type": outcome}


class OpenAIBatches(_Batches, ChatApi):
    variable = "OPENAI_BASE_URL"

    @property
    def handler(self):
        return _OpenAIHandler

    def translate(self, body):
        return as_messages(body)


class _OpenAIHandler(_Routes, ChatHandler):
    ROUTES = {  # noqa: RUF012
        "POST /v1/files": "upload",
        r"GET /v1/files/(\w+)/content": "results",
        r"DELETE /v1/files/(\w+)": "delete",
        "POST /v1/batches": "create",
        "GET /v1/batches": "list",
        r"GET /v1/batches/(\w+)": "retrieve",
        r"POST /v1/batches/(\w+)/cancel": "cancel",
    }

    def upload(self, raw):
        head = f"content-type: {self.headers['content-type']}\r\n\r\n".encode()
        parts = BytesParser().parsebytes(head + raw).get_payload()
        [data] = (it.get_payload(decode=True) for it in parts if it.get_filename())
        self.server.api.files[id := new_id("file")] = data
        self._json(200, {"id": id, "object": "file", "bytes": len(data), "purpose": "batch"})

    def delete(self, _, id):
        del self.server.api.files[id]
        self._json(200, {"id": id, "object": "file", "deleted": True})

    def results(self, _, id):
        if id in self.server.api.files:
            return self._send(self.server.api.files[id])
        return self.refuse(HttpError(404))

    def create(self, raw):
        file = json.loads(raw)["input_file_id"]
        lines = [json.loads(it) for it in self.server.api.files[file].split(b"\n")]
        if len({it["body"]["model"] for it in lines}) > 1:
            return self.refuse(HttpError(400, "Each batch must contain a single model."))
        return self._created({it["custom_id"]: it["body"] for it in lines}, file)

    def describe(self, batch):
        about = {"id": batch.id, "object": "batch", "created_at": int(batch.created)}
        about |= {"endpoint": "/v1/responses", "completion_window": "24h"}
        about |= {"input_file_id": batch.input_file}
        if not batch.ended:  # it counts the requests only once it has validated the file
            total = len(batch.bodies) if batch.results else 0
            going = "in_progress" if total else "validating"
            about["request_counts"] = {"total": total, "completed": len(batch.results), "failed": 0}
            return about | {"status": "cancelling" if batch.cancelling else going}
        lines = [(isinstance(it, dict), self._line(id, it)) for id, it in batch.results.items()]
        good, bad = ([line for ok, line in lines if ok == wanted] for wanted in (True, False))
        for name, found in {"output_file_id": good, "error_file_id": bad}.items():
            if found:
                about[name] = f"{batch.id}_{name}"
                self.server.api.files[about[name]] = _lines(found)
        status = "expired" if "expired" in batch.results.values() else "completed"
        about["request_counts"] = {"total": len(lines), "completed": len(good), "failed": len(bad)}
        return about | {"status": "cancelled" if batch.cancelling else status}

    def _line(self, id, outcome):
        line = {"id": f"batch_req_{id}", "custom_id": id, "response": None, "error": None}
        if isinstance(outcome, dict):
            body = list(response_events(outcome, True))[-1]["response"]
            return line | {"response": {"status_code": 200, "body": body}}
        if isinstance(outcome, HttpError):
            refusal = {"status_code": outcome.status, "body": self.error_body(outcome)}
            return line | {"response": refusal}
        code = "batch_expired" if outcome == "expired" else "batch_cancelled"
        return line | {"error": {"code": code, "message": "This request was not executed."}}
