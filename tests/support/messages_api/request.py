"""A request as scripts and tests see it."""

import json
from dataclasses import dataclass

from support.billing import as_blocks
from support.messages_api.errors import HttpError

OUTPUT_TOOLS = ("StructuredOutput", "final_result")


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
    error: HttpError | None = None  # what it was refused with
    stop: str | None = None  # its reply's stop reason

    @property
    def model(self):
        return self.body["model"]

    @property
    def max_tokens(self):
        return self.body["max_tokens"]

    @property
    def system(self):
        return text_of(self.body.get("system", ""))

    @property
    def prompt(self):
        """The text of the user's messages, without tool results."""
        return "\n".join(
            text_of(m["content"]) for m in self.body["messages"] if m["role"] == "user"
        )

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
            text_of(block.get("content", ""))
            for message in self.body["messages"]
            for block in message["content"]
            if isinstance(block, dict) and block["type"] == "tool_result"
        ]

    @property
    def images(self):
        """Every image block so far, in messages and in tool results."""
        return [block for it in self.body["messages"] for block in images_in(it["content"])]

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


def text_of(content):
    return "\n".join(block["text"] for block in as_blocks(content) if block["type"] == "text")


def images_in(content):
    for block in as_blocks(content):
        if block["type"] == "image":
            yield block
        elif block["type"] == "tool_result":
            yield from images_in(block.get("content"))
