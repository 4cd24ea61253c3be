"""Brave's LLM Context API and Tavily's search on loopback, as their makers describe them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "search-key-7f3a9c1e5b"
FEES = {"brave": 0.005, "tavily": 0.008}  # Tavily's is for one credit
CHUNK = 500  # characters


class SearchServer(ThreadingHTTPServer):
    """`pages(query)` gives each page's text by its URL. As much is returned as a request allows.

    `faults` come before any answer: each is (status, headers, body), or None to hang up.
    """

    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.faults = pages, []
        self.seen = []  # (headers, body)
        self.fees = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def settings(self, provider):
        return {"provider": provider, "url": self.url, "key": KEY}

    def brave(self, headers, body):
        if headers["X-Subscription-Token"] != KEY:
            return 422, {"type": "ErrorResponse", "error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}
        query, tokens = body["q"], body.get("maximum_number_of_tokens", 8192)
        each = body.get("maximum_number_of_tokens_per_url", 4096)
        fits = 0 < len(query) <= 400 and len(query.split()) <= 50
        if not (fits and 1024 <= tokens <= 32768 and 512 <= each <= 8192):
            return 422, {"type": "ErrorResponse", "error": {"code": "VALIDATION"}}
        pages = list(self.pages(query).items())[: body.get("maximum_number_of_urls", 20)]
        size = 4 * min(each, tokens // max(1, len(pages)))
        found = [
            {"url": url, "title": "A title", "snippets": _chunks(it[:size])} for url, it in pages
        ]
        self.fees.append(FEES["brave"])
        sources = {url: {"title": "A title", "age": None} for url, _ in pages}
        return 200, {"grounding": {"generic": found, "map": []}, "sources": sources}

    def tavily(self, headers, body):
        if headers["Authorization"] != f"Bearer {KEY}":
            return 401, {"detail": {"error": "Unauthorized: missing or invalid API key."}}
        query, chunks = body["query"], body.get("chunks_per_source", 3)
        if not (0 < len(query) <= 400 and 1 <= chunks <= 3):
            return 400, {"detail": {"error": "Invalid request."}}
        found = [
            {"url": url, "title": "A title", "content": " [...] ".join(_chunks(text)[:chunks])}
            | {"score": 0.8, "raw_content": None}
            for url, text in list(self.pages(query).items())[: body.get("max_results", 5)]
        ]
        self.fees.append(FEES["tavily"] * (2 if body.get("search_depth") == "advanced" else 1))
        return 200, {"query": query, "answer": None, "images": [], "results": found}


def _chunks(text):
    return [text[at : at + CHUNK] for at in range(0, len(text), CHUNK)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.seen.append((self.headers, body))
        if server.faults:
            if fault := server.faults.pop(0):
                self._answer(*fault)
            return
        service = {"/res/v1/llm/context": server.brave, "/search": server.tavily}[self.path]
        status, answer = service(self.headers, body)
        self._answer(status, {"Content-Type": "application/json"}, json.dumps(answer).encode())

    def _answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
