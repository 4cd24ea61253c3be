"""A mock of Anthropic's Messages API on loopback, which keeps the true bill.

    with MessagesApi([Reply(tool("Read", file_path="a.txt")), "Done."]) as api:
        ...  # with ANTHROPIC_BASE_URL=api.url
        api.requests[1].tool_results, api.bill

A script is a list, whose last entry repeats, or a function of the `Request`. Each entry is a
`Reply`, an `HttpError`, a string (a reply of that text) or a dict (an answer with that object).
A request that the real API would refuse is refused before the script is asked.

It follows the SDK's types and the public documentation. It was never compared with the service.
"""

from support.messages_api.cache import Clock
from support.messages_api.errors import ERRORS, SPEND_LIMITS, HttpError
from support.messages_api.request import Request
from support.messages_api.script import Reply, png, search, search_size, thinking, tool
from support.messages_api.server import MessagesApi

__all__ = [
    "ERRORS",
    "SPEND_LIMITS",
    "Clock",
    "HttpError",
    "MessagesApi",
    "Reply",
    "Request",
    "png",
    "search",
    "search_size",
    "thinking",
    "tool",
]
