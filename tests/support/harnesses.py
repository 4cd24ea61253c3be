"""Each runtime, with what stands in for its model, behind one small interface."""

import asyncio
import json
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from support.agent_clis import own_tool
from support.chat_api import OWN_MODEL, ChatApi
from support.messages_api import HttpError, MessagesApi, Reply, tool
from support.recorders import RecordingGuard, RecordingMeter
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.protocol import Request
from tallyrun.settings import Api, Settings, load


class Harness:
    def __init__(self, settings):
        self.settings = settings
        self.guard = RecordingGuard()
        self.meter = RecordingMeter()

    def will_answer(self, answer, *, after=(), cut_off=False):
        """Answer so, after these (tool, arguments). A real model says what it likes."""

    @asynccontextmanager
    async def runtime(self):
        runtime = make_runtime(self.settings)
        try:
            yield runtime
        finally:
            await runtime.close()

    async def acall(self, prompt="Say hello.", system="Be brief.", **more):
        async with self.runtime() as runtime:
            self.model = runtime.model("sonnet")
            request = Request("step", 1, "agent", system, prompt, self.model, Path.cwd(), **more)
            return await runtime.call(request, self.guard, self.meter)

    def call(self, *args, **more):
        return asyncio.run(self.acall(*args, **more))

    def cancel_when(self, ready, **more):
        """Start a call, and cancel it once `ready()`. Gives whether it ended as cancelled."""

        async def run():
            task = asyncio.create_task(self.acall(**more))
            while not (ready() or task.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            task.cancel()
            await asyncio.wait([task], timeout=30)
            return task.cancelled()

        return asyncio.run(run())


class Mocked(Harness):
    def __init__(self, settings, api):
        super().__init__(settings)
        self.api = api

    def will_answer(self, answer, *, after=(), cut_off=False):
        calls = [Reply(tool(name, **arguments)) for name, arguments in after]
        self.api.script = [*calls, Reply(answer, stop="max_tokens" if cut_off else None)]

    def will_fail(self, kind):
        no_credit = HttpError(400, "Your credit balance is too low to access the Anthropic API.")
        if isinstance(self.api, ChatApi):
            no_credit = HttpError(429, "You exceeded your current quota.")
        errors = {"error": HttpError(400), "transient": HttpError(500), "login": HttpError(401)}
        self.api.script = [errors.get(kind, no_credit)]

    def will_hang(self):
        self.api.script = [Reply("Never ends.", fault="stall")]
        return lambda: bool(self.api.requests)


class OnCli(Mocked):
    def __init__(self, cli, api):
        super().__init__(load(Path.cwd(), runtime=cli), api)
        self.cli = cli

    def will_answer(self, answer, *, after=(), cut_off=False):
        super().will_answer(answer, cut_off=cut_off)
        self.api.script[:0] = [Reply(own_tool(self.cli, name, **given)) for name, given in after]

    def will_fail(self, kind):
        super().will_fail(kind)
        if self.cli == "opencode":  # it retries by itself, and passes on only Anthropic's words
            error = self.api.script[0]
            words = {401: "invalid x-api-key", 500: "Internal server error"}
            message = words.get(error.status, error.message)
            self.api.script = [HttpError(error.status, message, {"retry-after-ms": "1"})]


class Scripted(Harness):
    def __init__(self, path):
        super().__init__(Settings(runtime="script", script=path))
        self.will_answer("OK")

    def will_answer(self, answer, *, after=(), cut_off=False):
        tools = [{name: arguments} for name, arguments in after]
        self._write({"$answer": answer, "$tools": tools, "$cut_off": cut_off, "$usd": 0.01})

    def will_fail(self, kind):
        self._write({"$pause": kind} if kind in ("login", "quota") else {f"${kind}": "It broke."})

    def will_hang(self):
        self._write({"$answer": "Late.", "$seconds": 600, "$usd": 0.01})
        return lambda: bool(self.meter.holds)

    def _write(self, directives):
        text = json.dumps({"step": directives}, ensure_ascii=False)
        self.settings.script.write_text(text, encoding="utf-8")


@contextmanager
def mocked(kind, monkeypatch, runtime=None):
    """kind: claude, or the api runtime on anthropic, openai or a compatible server."""
    provider = "anthropic" if kind in ("claude", "anthropic") else "openai"
    with MessagesApi() if provider == "anthropic" else ChatApi() as api:
        if kind == "compatible":
            settings = Settings(
                runtime="api",
                api=Api(provider=provider, url=api.url),
                models={"api": {"sonnet": OWN_MODEL}},
                prices={OWN_MODEL: {"input": 1, "output": 2}},
            )
        else:
            monkeypatch.setenv(f"{provider.upper()}_BASE_URL", api.url)
            runtime = runtime or ("claude" if kind == "claude" else "api")
            settings = Settings(runtime=runtime, api=Api(provider=provider))
        yield Mocked(settings, api)
