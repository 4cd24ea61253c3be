"""What a test tells the mock to say."""

import itertools
import math
import random
import struct
import zlib

_numbers = itertools.count(1)


def new_id(kind):
    return f"{kind}_{next(_numbers):08}"


def tool(name, /, **arguments):
    """A block that calls a tool."""
    return {"type": "tool_use", "name": name, "input": arguments}


def thinking(text="Let me think.", *, tokens=200, shown=False, redacted=False):
    """A block of reasoning that takes so many tokens, of which `text` is the summary. As on
    current models, the text is sent only if the request asks for summaries (or with `shown`)."""
    kind = "redacted_thinking" if redacted else "thinking"
    return {"type": kind, "thinking": text, "tokens": tokens, "shown": shown}


def search_size(seed):
    """The tokens of one search's results. The provider states no limit, so there is none here:
    half are under 14,000 and one in a hundred is over 70,000. The spread is an assumption."""
    return round(random.Random(f"search {seed}").lognormvariate(math.log(14_000), 0.7))


def search(query, urls, *, seed=None, error=None):
    """The blocks of one server-side web search: `Reply(*search("q", [url]), "Found it.")`.

    With a seed its results take `search_size(seed)` tokens, and the server bills the whole prompt
    again as it reads them. `error` is a code such as "unavailable"; that search is free.
    """
    use = new_id("srvtoolu")
    size = 0 if seed is None else search_size(seed) // max(1, len(urls))
    page = {"type": "web_search_result", "encrypted_content": "Eq8x" * size or "x"}
    hits = [{**page, "title": f"Page {n}", "url": url} for n, url in enumerate(urls, 1)]
    content = search_error(error) if error else hits
    return [
        {"type": "server_tool_use", "id": use, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": use, "content": content},
    ]


def search_error(code):
    return {"type": "web_search_tool_result_error", "error_code": code}


def png(width=200, height=200):
    """The bytes of a black image, for a tool to return."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes((width + 1) * height))
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(pixels) + chunk(b"IEND")


class Reply:
    """A 200 answer made of blocks: strings, `thinking(...)`, `tool(...)`, `*search(...)`, or a
    plain dict, which is an object given in whichever way the request asks for one. What does not
    fit in `max_tokens` or the context window is cut off where the room ends, inside any block.

    stop: any stop reason. "max_tokens" bills the request's whole output limit.
    cut: the output limit falls halfway through the last block, however large the limit is.
    output_tokens: bill this many, up to the request's limit.
    added_input: input tokens that the server added, as it does for search results.
    model: the model that answers and is billed, if not the one that was asked for.
    delay, pace: seconds before the headers, and between events.
    fault: "hang" or "drop" before the headers; "stall", "disconnect", "eof", "overloaded" or any
        `HttpError` before the last block ends. A reply with a fault is billed in full.
    """

    def __init__(
        self,
        *blocks,
        stop=None,
        cut=False,
        output_tokens=None,
        added_input=0,
        delay=0,
        pace=0,
        fault=None,
        headers=None,
        model=None,
    ):
        self.blocks, self.stop, self.cut = blocks, stop, cut
        self.fault, self.model = fault, model
        self.output_tokens, self.added_input = output_tokens, added_input
        self.delay, self.pace, self.headers = delay, pace, headers or {}
