"""The mock of the Messages API, as Anthropic's own SDK sees it."""

import base64
import json
import statistics
import typing

import anthropic
import pytest
from anthropic.types import Message, RawMessageStreamEvent, StopReason
from anthropic.types.shared import ErrorResponse
from pydantic import TypeAdapter
from support.billing import prompt_tokens, text_tokens
from support.messages_api import (
    ERRORS,
    MessagesApi,
    Reply,
    png,
    search,
    search_size,
    thinking,
    tool,
)

SONNET = "claude-sonnet-5-6"
GO = {"role": "user", "content": "Go."}
EVENT = TypeAdapter(RawMessageStreamEvent)


@pytest.fixture
def api():
    with (
        MessagesApi() as api,
        anthropic.Anthropic(base_url=api.url, max_retries=0, timeout=30) as api.client,
    ):
        yield api


def ask(api, *messages, **more):
    fields = {"model": SONNET, "max_tokens": 1000, "messages": list(messages) or [GO]} | more
    return api.client.messages.create(**fields)


def refused(api, words, *messages, **more):
    before = api.bill
    with pytest.raises(anthropic.BadRequestError, match=words):
        ask(api, *messages, **more)
    assert api.bill == before


def streamed(api, **more):
    return [EVENT.validate_python(event.to_dict()) for event in ask(api, stream=True, **more)]


def conversation(api, turns, **more):
    api.script = [Reply(thinking("Hm.", tokens=300, shown=True), tool("Read", file_path="a"))]
    messages = [GO]
    for _ in range(turns):
        blocks = ask(api, *messages, **more).to_dict()["content"]
        result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": "Text."}
        messages = [*messages, {"role": "assistant", "content": blocks}]
        messages.append({"role": "user", "content": [result]})
    return messages


@pytest.mark.parametrize("stop", typing.get_args(StopReason))
def test_every_block_and_stop_reason_is_of_the_sdks_types(api, stop):
    searches = [*search("q", ["https://a.example"], seed=1), *search("q", [], error="unavailable")]
    blocks = thinking(), thinking(redacted=True), *searches, "Text.", tool("Read", file_path="a")
    api.script = [Reply(*blocks, stop=stop)]
    whole = Message.model_validate(ask(api).to_dict())
    assert whole.stop_reason == streamed(api)[-2].delta.stop_reason == stop
    assert not any(part.model_extra for part in (whole, whole.usage, *whole.content))
    assert whole.usage.server_tool_use.web_search_requests == 1
    with api.client.messages.stream(model=SONNET, max_tokens=1000, messages=[GO]) as stream:
        joined = stream.get_final_message()
    assert joined.content[0].signature == whole.content[0].signature
    assert joined.content[-1].input == {"file_path": "a"}
    assert joined.usage.input_tokens == whole.usage.input_tokens


@pytest.mark.parametrize("name", ERRORS)
def test_every_error_is_of_the_sdks_types_and_free(api, name):
    api.script = [error := ERRORS[name]]
    with pytest.raises(anthropic.APIStatusError) as raised:
        ask(api)
    assert (raised.value.status_code, api.bill) == (error.status, 0)
    if error.status not in (409, 413):  # documented, but not in this union
        ErrorResponse.model_validate(raised.value.body)
    if error.code:
        assert type(raised.value).__name__ == f"{error.code.title().replace('_', '')}Error"


@pytest.mark.parametrize("fault", ["overloaded", ERRORS["internal"], "drop"])
def test_a_reply_that_breaks_is_billed(api, fault):
    api.script = [Reply("Text.", fault=fault)]
    with pytest.raises(anthropic.APIError):
        streamed(api)
    assert api.bill > 0


def test_an_outage_is_free_and_ends(api):
    ask(api)
    with api.outage():
        for _ in ("the open connection", "a new one"):
            with pytest.raises(anthropic.APIConnectionError):
                ask(api)
    assert ask(api).content[0].text == "OK" and len(api.requests) == 2


def test_the_limit_falls_inside_thinking(api):
    api.script = [Reply(thinking(tokens=1500), "Answer.")]
    cut = ask(api)
    assert ([it.type for it in cut.content], cut.stop_reason) == (["thinking"], "max_tokens")
    assert cut.usage.output_tokens == cut.usage.output_tokens_details.thinking_tokens == 1000
    assert ask(api, max_tokens=2000).content[-1].text == "Answer."
    refused(api, "final block", GO, {"role": "assistant", "content": cut.content}, GO)


@pytest.mark.parametrize(("words", "cut"), [(5000, False), (50, True)])
def test_the_limit_falls_inside_a_tool_call(api, words, cut):
    api.script = [Reply(tool("Write", file_path="a", content="word " * words), cut=cut)]
    events = streamed(api)
    sent = "".join(it.delta.partial_json for it in events if it.type == "content_block_delta")
    assert sent.startswith('{"file_path": "a", "content": "word')
    with pytest.raises(json.JSONDecodeError):
        json.loads(sent)
    assert "content_block_stop" not in [it.type for it in events]
    assert events[-2].delta.stop_reason == "max_tokens"
    assert ask(api).content[0].input == {"file_path": "a"}


def test_the_context_window_cuts_a_reply_and_refuses_a_prompt(api):
    api.script, api.context_window = ["word " * 500], 200
    cut = ask(api)
    assert cut.stop_reason == "model_context_window_exceeded"
    assert cut.usage.input_tokens + cut.usage.output_tokens == 200
    refused(api, "too long: 250 tokens > 200 maximum", {"role": "user", "content": "a" * 1000})


def test_thinking_is_hidden_unless_asked_for_and_counts_when_sent_back(api):
    api.script = [Reply(thinking("Hm.", tokens=700), "Yes.")]
    summarized = {"type": "adaptive", "display": "summarized"}
    assert ask(api, thinking=summarized).content[0].thinking == "Hm."
    hidden = ask(api).content
    assert hidden[0].thinking == ""
    assert 700 < ask(api, GO, {"role": "assistant", "content": hidden}, GO).usage.input_tokens < 720


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: it[5]["content"][0].update(thinking="Other."), "cannot be modified"),
        (lambda it: it[5]["content"][0].update(signature=""), "Invalid `signature`"),
        (lambda it: it[2]["content"][0].update(content="Trimmed."), "different conversation"),
        (lambda it: it[1]["content"][1].update(input={}), "different conversation"),
        (lambda it: it[3]["content"].pop(0), "different conversation"),
        (lambda it: it.pop(), "without `tool_result`"),
        (lambda it: it[6]["content"].insert(0, {"type": "text", "text": "Hi."}), "without `tool_r"),
        (lambda it: it[5]["content"].pop(), "unexpected `tool_use_id`"),
        (lambda it: it.append({"role": "user", "content": ""}), "non-empty"),
    ],
)
def test_a_changed_history_is_refused(api, change, words):
    messages = conversation(api, 3)
    change(messages)
    refused(api, words, *messages)


def test_the_ways_to_change_a_history_that_are_allowed(api):
    messages = conversation(api, 3)
    refused(api, "different conversation", *messages, system="New rules.")
    drop = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    dropped = ask(api, *messages, system="New rules.", thinking=drop)
    assert len(dropped.input_transformations) == 3 and dropped.usage.input_tokens < 300
    assert ask(api, *messages, model="claude-opus-5-6").usage.input_tokens < 300
    messages[1]["content"].pop(0)
    assert 600 < ask(api, *messages).usage.input_tokens < 900


def test_with_a_budget_the_latest_call_must_keep_its_thinking(api):
    old = {"model": "claude-haiku-4-5", "max_tokens": 2000}
    old["thinking"] = {"type": "enabled", "budget_tokens": 1024}
    messages = conversation(api, 1, **old)
    messages[1]["content"].pop(0)
    refused(api, "Expected `thinking`", *messages, **old)


def text(size, ttl=None, letter="a"):
    mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    return {"type": "text", "text": letter * 4 * size, **mark}


def cached(api, *blocks, **more):
    """Tokens read, written for five minutes, and written for an hour."""
    usage = ask(api, {"role": "user", "content": list(blocks)}, **more).usage
    written = usage.cache_creation
    lifetimes = written.ephemeral_5m_input_tokens, written.ephemeral_1h_input_tokens
    return usage.cache_read_input_tokens, *lifetimes


def test_cache_entries_expire_unless_they_are_used(api):
    prompt = text(2000, "1h"), text(1000, "5m"), text(10)
    assert cached(api, *prompt) == (0, 1000, 2000)
    assert api.bill == pytest.approx((2000 * 4 + 1000 * 2.5 + 10 * 2 + 1 * 10) / 1e6)
    for seconds, expected in [
        (250, (3000, 0, 0)),
        (250, (3000, 0, 0)),
        (301, (2000, 1000, 0)),
        (3601, (0, 1000, 2000)),
    ]:
        api.clock.advance(seconds)
        assert cached(api, *prompt) == expected


def test_the_cache_needs_an_exact_prefix_of_some_size_near_a_breakpoint(api):
    assert cached(api, text(500, "5m")) == (0, 0, 0)
    assert cached(api, text(2000, "5m"), model="claude-haiku-4-5") == (0, 0, 0)
    assert cached(api, text(1000), text(1000, "5m")) == (0, 2000, 0)
    assert cached(api, text(1000), text(1000, "5m", "b")) == (0, 2000, 0)
    assert cached(api, text(1000), text(1000), text(5, "5m")) == (2000, 5, 0)
    assert cached(api, text(1000), text(1000), *[text(1)] * 20, text(5, "5m")) == (0, 2025, 0)
    refused(api, "maximum of 4", {"role": "user", "content": [text(1, "5m")] * 5})
    refused(api, "must not come after", {"role": "user", "content": [text(1, "5m"), text(1, "1h")]})


def test_counting_is_free_and_agrees_with_the_bill(api):
    tools = [{"name": "Read", "input_schema": {"type": "object"}}]
    messages = conversation(api, 2, tools=tools)
    count = api.client.messages.count_tokens(model=SONNET, messages=messages, tools=tools)
    assert len(api.requests) == 2
    assert count.input_tokens == ask(api, *messages, tools=tools).usage.input_tokens > 900


def test_tokens_vary_by_script():
    samples = ["plain words ", "Привет", "안녕하세요", '{"a":[1,2]}', "🙂"]
    rates = [len(it.encode()) * 100 / text_tokens(it * 100) for it in samples]
    assert rates == sorted(rates, reverse=True) and rates[0] > 2 * rates[-1]


def test_searches_vary_in_size_and_keep_to_max_uses(api):
    sizes = [search_size(seed) for seed in range(1000)]
    assert 12_000 < statistics.median(sizes) < 16_000 and max(sizes) > 70_000
    blocks = [it for seed in range(3) for it in search("q", ["https://a.example"], seed=seed)]
    api.script = [Reply(*blocks)]
    reply = ask(api, tools=[{"type": "web_search_20250305", "name": "web_search", "max_uses": 2}])
    assert reply.content[-1].content.error_code == "max_uses_exceeded"
    assert 0 < reply.usage.input_tokens - 2 * sizes[0] - sizes[1] < 1500


def test_an_image_in_a_tool_result_is_seen_counted_and_checked(api):
    messages = conversation(api, 1)
    data = base64.b64encode(png(280, 560)).decode()
    source = {"type": "base64", "media_type": "image/png", "data": data}
    for content in ([], [{"type": "image", "source": source}]):
        messages[-1]["content"][0]["content"] = content
        ask(api, *messages)
    without, having = api.requests[-2:]
    assert prompt_tokens(having.usage) - prompt_tokens(without.usage) == 200
    assert [it["source"] for it in having.images] == [source]
    source["media_type"] = "image/jpeg"
    refused(api, "does not match", *messages)
