"""What the mock counts and charges, from tables kept apart from the product's: each checks the
other. Token counts imitate a tokeniser's habits; they are not any real model's."""

import base64
import json
import math
import re
import string
import struct

BYTES_A_TOKEN = 4  # of plain English. Everything else is denser, so 1 makes every byte a token.
TOOL_INSTRUCTIONS = 346  # tokens that the server adds when a request offers tools
SEARCH_USD = 0.01

# In each table the first name that starts the model's applies.
# Dollars for a million tokens of input, output and cache reads.
PRICES = {
    "claude-haiku-4": (1, 5, 0.1),
    "claude-haiku-5": (0.1, 0.5, 0.01),
    "claude-sonnet-4": (3, 15, 0.3),
    "claude-sonnet-5-": (2, 10, 0.1),
    "claude-sonnet-5": (2, 10, 0.2),
    "claude-opus-5-": (4, 20, 0.2),
    "claude-opus": (5, 25, 0.5),
    "claude-fable-5-2": (8, 40, 0.2),
    "gpt-6-luna": (0.1, 0.5, 0.01),
    "gpt-6.2-sol": (2, 10, 0.1),
    "gpt-6.3-astra": (8, 40, 0.4),
    "gemini-3.5-flash-lite": (0.3, 2.5, 0.03),
    "deepseek-flash": (0.15, 0.6, 0.003),  # outside peak hours
    "qwen3": (0, 0, 0),
    "own-model": (1, 2, 0),
}
# Above so many tokens of prompt, so many times the price of input and of output.
LONG_PROMPT = {"claude-haiku-5": (100_000, 5, 5), "gpt-6": (272_000, 2, 1.5), "": (math.inf, 1, 1)}
CONTEXT_WINDOW = {
    **dict.fromkeys(["claude-haiku-4", "claude-sonnet-4-5", "claude-opus-4-5"], 200_000),
    "gpt-6": 1_050_000,
    "": 1_000_000,
}
SHORTEST_CACHED = {
    **dict.fromkeys(["claude-haiku-4", "claude-opus-4-5", "claude-opus-4-6"], 4096),
    **dict.fromkeys(["claude-haiku-5", "claude-sonnet-5-", "claude-opus-5", "claude-fable"], 512),
    "": 1024,
}

# Characters by the first byte of their UTF-8: which bytes, their length, and bytes in a token.
_SCRIPTS = [
    ((string.ascii_letters + " ").encode(), 1, 4),
    (string.digits.encode(), 1, 2),
    (string.punctuation.encode() + bytes([*range(32), 127]), 1, 2.2),
    (bytes(range(0xC0, 0xE0)), 2, 3.3),  # accents, Greek, Cyrillic, Hebrew, Arabic
    (bytes(range(0xE0, 0xF0)), 3, 2.4),  # Korean, Japanese, Chinese, Thai, Indic
    (bytes(range(0xF0, 0x100)), 4, 1.5),  # emoji and rare characters
]


def of_model(table, model):
    for name, value in table.items():
        if model.startswith(name):
            return value
    raise LookupError(f"The mock knows nothing of {model}.")


def text_tokens(text):
    data = text.encode(errors="replace")
    return math.ceil(
        sum(
            (len(data) - len(data.translate(None, first))) * length / min(rate, BYTES_A_TOKEN)
            for first, length, rate in _SCRIPTS
        )
    )


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def tokens(block):
    """The tokens of one content block or tool definition."""
    match block.get("type"):
        case "text":
            return text_tokens(block["text"])
        case "thinking" | "redacted_thinking":
            return block["tokens"]  # the whole reasoning, which only the server can read
        case "image":
            width, height = image_size(block)
            return min(4784, math.ceil(width / 28) * math.ceil(height / 28))
        case "document" if block["source"]["type"] == "base64":
            # Each page as a picture, and up to 3,000 tokens of text, as documented.
            pages = re.findall(rb"/Type\s*/Page\b", base64.b64decode(block["source"]["data"]))
            return 4500 * len(pages)
        case "tool_use" | "server_tool_use":
            return 10 + text_tokens(block["name"] + arguments_of(block))
        case "tool_result":
            return 10 + sum(map(tokens, as_blocks(block.get("content"))))
        case "web_search_tool_result" if isinstance(block["content"], list):
            return sum(len(hit["encrypted_content"]) // 4 for hit in block["content"])
    return text_tokens(compact({k: v for k, v in block.items() if k != "cache_control"}))


def arguments_of(call):
    """A tool call's JSON. A script may give it as text, to make it malformed."""
    given = call.get("partial_json", call["input"])
    return given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)


def image_size(block):
    """Of a PNG. Any other image counts as one megapixel."""
    head = base64.b64decode(block["source"].get("data", "")[:32])
    return struct.unpack(">II", head[16:24]) if head.startswith(b"\x89PNG") else (1000, 1000)


def as_blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def prompt_blocks(body):
    """A request's (role, block) pairs, in the order in which the model reads them."""
    pairs = [("tools", each) for each in body.get("tools", []) if not each.get("defer_loading")]
    pairs += [
        ("instructions", block)
        for block in as_blocks(body.get("system"))
        if not block["text"].startswith("x-anthropic-billing-header")
    ]
    pairs += [(it["role"], block) for it in body["messages"] for block in as_blocks(it["content"])]
    if "cache_control" in body:  # automatic caching marks the last block
        role, last = pairs[-1]
        pairs[-1] = role, {**last, "cache_control": body["cache_control"]}
    return pairs


def block_tokens(body):
    """The tokens of each of `prompt_blocks`."""
    sizes = [tokens(block) for _, block in prompt_blocks(body)]
    if body.get("tools") and body["model"].startswith("claude"):
        sizes[0] += TOOL_INSTRUCTIONS
    return sizes


def marks(body):
    return sum(bool(block.get("cache_control")) for _, block in prompt_blocks(body))


def prompt_tokens(usage):
    cached = usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"]
    return usage["input_tokens"] + cached


def dollars(model, usage):
    """The price of one request. A cache write costs 1.25 times the input, or 2 for an hour."""
    given, made, read = of_model(PRICES, model)
    written = usage["cache_creation"]
    for_input = (
        usage["input_tokens"] * given
        + usage["cache_read_input_tokens"] * read
        + written["ephemeral_5m_input_tokens"] * given * 1.25
        + written["ephemeral_1h_input_tokens"] * given * 2
    )
    for_output = usage["output_tokens"] * made
    above, input_times, output_times = of_model(LONG_PROMPT, model)
    if prompt_tokens(usage) > above:
        for_input, for_output = for_input * input_times, for_output * output_times
    searches = usage["server_tool_use"]["web_search_requests"]
    return (for_input + for_output) / 1e6 + searches * SEARCH_USD
