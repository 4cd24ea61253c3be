"""Mocks of the other providers, each with the usage and errors that it documents.

They take the scripts of `MessagesApi` and have its interface, as `ChatApi` does. `url` is what the
provider's own variable would hold.
"""

import json

from support.billing import dollars, prompt_tokens
from support.chat_api import ChatApi, ChatHandler, as_messages, chat_events
from support.messages_api import HttpError
from support.messages_api.errors import Invalid
from support.messages_api.signatures import History


class _ProviderApi(ChatApi):
    path = ""  # of `url`
    routes = ()
    caches = False  # unasked, with no price for writing

    def __init__(self, *given, **more):
        super().__init__(*given, **more)
        self.url = self.url.removesuffix("/v1") + self.path

    @property
    def handler(self):
        return _Handler

    def translate(self, route, sent):
        return as_messages(sent) | ({"cache_control": {"ttl": "1h"}} if self.caches else {})

    def _answer(self, request):
        reply, message = super()._answer(request)
        if message and self.caches:
            usage = message["usage"]
            usage["input_tokens"] += usage["cache_creation_input_tokens"]
            usage["cache_creation_input_tokens"] = 0
            usage["cache_creation"] = dict.fromkeys(usage["cache_creation"], 0)
            request.usd = dollars(request.model, usage)
        return reply, message

    def events(self, request, message):
        """None for OpenAI's own."""

    def error_body(self, error):
        """None for OpenAI's own."""


class _Handler(ChatHandler):
    def post(self, route, raw):
        if route.endswith(self.server.api.routes):
            self.answer(self.server.api.translate(route, json.loads(raw)))
        else:
            self.refuse(HttpError(404))

    def error_body(self, error):
        return self.server.api.error_body(error) or super().error_body(error)

    def events(self, request, message, fault):
        if (events := self.server.api.events(request, message)) is None:
            return super().events(request, message, fault)
        return [f"data: {json.dumps(it)}" for it in (events[:-2] if fault else events)]


class AzureApi(_ProviderApi):
    """The v1 API. GPT-6 models refuse tools on Chat Completions."""

    routes = ("/openai/v1/responses", "/openai/v1/chat/completions")

    def _read(self, body):
        if body["model"].startswith("gpt-6") and body["tools"] and "messages" in body["sent"]:
            raise Invalid("Function tools with reasoning are not supported. Use /v1/responses.")
        return super()._read(body)

    def error_body(self, error):
        code = error.code or {404: "DeploymentNotFound"}.get(error.status, str(error.status))
        return {"error": {"code": code, "message": error.message}}


class DeepSeekApi(_ProviderApi):
    """It knows only `max_tokens`, refuses a schema, and wants its reasoning back."""

    routes = ("/chat/completions",)
    caches = True

    def translate(self, route, sent):
        return super().translate(route, sent) | {"max_tokens": sent.get("max_tokens", 64_000)}

    def _read(self, body):
        sent = body["sent"]
        if sent.get("response_format", {}).get("type") == "json_schema":
            raise Invalid("This response_format type is unavailable now")
        if any(it.get("tool_calls") and "reasoning_content" not in it for it in sent["messages"]):
            raise Invalid("The `reasoning_content` in the thinking mode must be passed back.")
        return super()._read(body)

    def events(self, request, message):
        events = list(chat_events(message, True))
        events[0]["choices"][0]["delta"]["reasoning_content"] = "Let me think."
        usage, hit = events[-1]["usage"], message["usage"]["cache_read_input_tokens"]
        usage["prompt_tokens_details"] = {"cached_tokens": hit}
        usage["prompt_cache_hit_tokens"] = hit
        usage["prompt_cache_miss_tokens"] = usage["prompt_tokens"] - hit
        return events


class OllamaApi(_ProviderApi):
    """It cuts a prompt that is longer than `context`, and answers as usual."""

    path = "/v1"
    routes = ("/v1/chat/completions",)
    context = 4096

    def translate(self, route, sent):
        return super().translate(route, sent) | {"max_tokens": sent.get("max_tokens", 40_960)}

    def events(self, request, message):
        events = list(chat_events(message, True))
        read = min(prompt_tokens(message["usage"]), self.context)
        made = message["usage"]["output_tokens"]
        usage = {"prompt_tokens": read, "completion_tokens": made, "total_tokens": read + made}
        return [*events[:-1], events[-1] | {"usage": usage}]


class OpenRouterApi(_ProviderApi):
    """It reports what it charged, which is `route` times the list price."""

    path = "/api/v1"
    routes = ("/api/v1/chat/completions",)
    route = 0.8

    def translate(self, route, sent):
        body = super().translate(route, sent)
        marked = {"cache_control": {"ttl": "5m"}} if "cache_control" in json.dumps(sent) else {}
        return body | marked | {"model": sent["model"].partition("/")[2].replace(".", "-")}

    def _answer(self, request):
        reply, message = super()._answer(request)
        request.usd *= self.route
        return reply, message

    def events(self, request, message):
        events = list(chat_events(message | {"model": request.body["sent"]["model"]}, True))
        events[-1]["usage"] |= {"cost": request.usd, "is_byok": False}
        return [it | {"provider": "Anthropic"} for it in events]

    def error_body(self, error):
        return {"error": {"code": error.status, "message": error.message}}


class GeminiCompatibleApi(_ProviderApi):
    """Google's copy of Chat Completions: running totals in each chunk, and thinking only in the
    sum."""

    path = "/v1beta/openai"
    routes = ("/chat/completions",)

    def events(self, request, message):
        usage, events = message["usage"], list(chat_events(message, False))[:-1]
        given, made = prompt_tokens(usage), usage["output_tokens"]
        shown = made - usage["output_tokens_details"]["thinking_tokens"]
        totals = {"prompt_tokens": given, "completion_tokens": shown, "total_tokens": given + made}
        return [it | {"usage": totals} for it in events]


class GeminiApi(_ProviderApi):
    """Thinking is counted apart, each chunk has the totals so far, and a tool call must come back
    with its signature."""

    routes = (":streamGenerateContent",)
    caches = True

    def translate(self, route, sent):
        config = sent.get("generationConfig", {})
        tools = [it for group in sent.get("tools", []) for it in group["functionDeclarations"]]
        schema = config.get("responseJsonSchema")
        roles = {"user": "user", "model": "assistant"}
        return {
            "model": route.removeprefix("/v1beta/models/").partition(":")[0],
            "max_tokens": config.get("maxOutputTokens", 65_536),
            "system": "\n".join(
                it["text"] for it in sent.get("systemInstruction", _EMPTY)["parts"]
            ),
            "messages": [
                {"role": roles[it["role"]], "content": list(map(_block, it["parts"]))}
                for it in sent["contents"]
            ],
            "tools": tools,
            "output_config": {
                "format": {"type": "json_schema", "schema": schema} if schema else {}
            },
            "cache_control": {"ttl": "1h"},
            "stream": True,
            "sent": sent,
        }

    def _read(self, body):
        for content in body["sent"]["contents"]:
            calls = [it for it in content["parts"] if "functionCall" in it]
            if calls and calls[0].get("thoughtSignature") != _SIGNATURE:
                raise Invalid("Function call is missing a thought_signature.")
        return History(body)

    def _too_long(self, size, window):
        return Invalid(
            f"The input token count ({size}) exceeds the maximum number of tokens allowed "
            f"({window})."
        )

    def events(self, request, message):
        usage = message["usage"]
        thought = usage["output_tokens_details"]["thinking_tokens"]
        parts = [part for block in message["content"] if (part := _part(block))]
        finish = "MAX_TOKENS" if message["stop_reason"] == "max_tokens" else "STOP"

        def chunk(part, done, **more):
            shown = round((usage["output_tokens"] - thought) * done)
            totals = {
                "promptTokenCount": prompt_tokens(usage),
                "cachedContentTokenCount": usage["cache_read_input_tokens"],
                "candidatesTokenCount": shown,
                "thoughtsTokenCount": thought,
                "totalTokenCount": prompt_tokens(usage) + shown + thought,
            }
            candidate = {"content": {"role": "model", "parts": [part]}, "index": 0, **more}
            about = {"modelVersion": message["model"], "responseId": message["id"]}
            return {"candidates": [candidate], "usageMetadata": totals, **about}

        return [*(chunk(it, 0.5) for it in parts), chunk({"text": ""}, 1, finishReason=finish)]

    def error_body(self, error):
        """`code` is the reason of a 400, or the quota of a 429."""
        rpc, details = "type.googleapis.com/google.rpc.", []
        if error.status == 429:
            details.append({"@type": f"{rpc}QuotaFailure", "violations": [{"quotaId": error.code}]})
            details.append({"@type": f"{rpc}RetryInfo", "retryDelay": "1s"})
        elif error.code:
            details.append({"@type": f"{rpc}ErrorInfo", "reason": error.code})
        status = _STATUSES.get(error.status, "INVALID_ARGUMENT")
        told = {"code": error.status, "message": error.message, "status": status}
        return {"error": told | {"details": details}}


_STATUSES = {404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 503: "UNAVAILABLE"}
_EMPTY = {"parts": []}
_SIGNATURE = "c2lnbmVkIHRob3VnaHQh"


def _block(part):
    if call := part.get("functionCall"):
        return {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["args"]}
    if result := part.get("functionResponse"):
        text = json.dumps(result["response"])
        return {"type": "tool_result", "tool_use_id": result["id"], "content": text}
    return {"type": "text", "text": part["text"]}


def _part(block):
    if block["type"] == "tool_use":
        call = {"id": block["id"], "name": block["name"], "args": block["input"]}
        return {"functionCall": call, "thoughtSignature": _SIGNATURE}
    return {"text": block["text"]} if block["type"] == "text" else None
