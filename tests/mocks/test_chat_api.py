"""The mock of OpenAI's API, as its own SDK sees it."""

import base64

import openai
import pytest
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter
from support.chat_api import NO_QUOTA, OWN_MODEL, ChatApi
from support.messages_api import Reply, png, search, thinking, tool

GO = {"role": "user", "content": "Go on, please."}
EVENT = TypeAdapter(ResponseStreamEvent)


@pytest.fixture
def api():
    with ChatApi() as api, openai.OpenAI(base_url=api.url, max_retries=0) as api.client:
        yield api


def respond(api, *items):
    fields = {"model": "gpt-6.2-sol", "max_output_tokens": 1000, "input": list(items) or [GO]}
    stream = api.client.responses.create(stream=True, **fields)
    return [EVENT.validate_python(event.to_dict()) for event in stream][-1].response


def chat(api):
    fields = {"model": OWN_MODEL, "max_tokens": 1000, "messages": [GO]}
    stream = api.client.chat.completions.create(stream=True, **fields)
    return [ChatCompletionChunk.model_validate(chunk.to_dict()) for chunk in stream]


def test_replies_are_of_the_sdks_types_and_bill_their_reasoning(api):
    found = search("q", ["https://a.example"])
    api.script = [Reply(thinking(tokens=300), *found, "Text.", tool("Read", file_path="a"))]
    response = respond(api)
    kinds = ["reasoning", "web_search_call", "message", "function_call"]
    assert [item.type for item in response.output] == kinds
    assert response.usage.output_tokens_details.reasoning_tokens == 300
    assert chat(api)[-1].usage.completion_tokens_details.reasoning_tokens == 300


def test_the_limit_falls_inside_reasoning_or_a_call(api):
    api.script = [Reply(thinking(tokens=5000), "Text.")]
    response = respond(api)
    assert [item.type for item in response.output] == ["reasoning"]
    assert response.incomplete_details.reason == "max_output_tokens"
    api.script = [Reply(tool("Write", content="word " * 5000))]
    call = respond(api).output[0]
    assert call.status == "incomplete" and not call.arguments.endswith("}")
    assert chat(api)[-2].choices[0].finish_reason == "length"


@pytest.mark.parametrize("ask", [respond, chat])
def test_errors_carry_their_codes(api, ask):
    api.script = [NO_QUOTA]
    with pytest.raises(openai.RateLimitError) as no_quota:
        ask(api)
    api.context_window = 1
    with pytest.raises(openai.BadRequestError) as too_long:
        ask(api)
    codes = no_quota.value.code, too_long.value.code
    assert (*codes, api.bill) == ("insufficient_quota", "context_length_exceeded", 0)


def test_a_history_is_checked_and_may_hold_images(api):
    api.script = [Reply(thinking(), tool("Read"))]
    thought, call = (item.to_dict() for item in respond(api).output)
    url = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    result = {"type": "function_call_output", "call_id": call["call_id"]}
    result["output"] = [{"type": "input_image", "image_url": url}]
    assert respond(api, GO, thought, call, result).usage.input_tokens > 264
    assert len(api.requests[-1].images) == 1
    with pytest.raises(openai.BadRequestError, match="No tool output found"):
        respond(api, GO, thought, call)
    with pytest.raises(openai.BadRequestError, match="could not be verified"):
        respond(api, GO, thought | {"encrypted_content": "masked"}, call, result)


def test_long_prompts_are_cached_unasked_for_half_an_hour(api):
    def read():
        usage = respond(api, {"role": "user", "content": "a" * 8000}).usage
        return usage.input_tokens_details.cached_tokens

    assert [read(), read()] == [0, 2000]
    api.clock.advance(1801)
    assert read() == 0
