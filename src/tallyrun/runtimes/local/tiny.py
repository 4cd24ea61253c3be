"""The api runtime for a tiny model, which needs help to keep to the task and to finish."""

from dataclasses import replace

from pydantic_ai import ModelResponse
from pydantic_ai.settings import ModelSettings

from tallyrun.runtimes.api import ApiRuntime
from tallyrun.runtimes.api.client import Question
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.openai import Compatible
from tallyrun.runtimes.local.schema_caps import SchemaCaps, whole_sentences
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Answer, Guard, Meter, Request
from tallyrun.settings import Settings

TEXT_TOKENS = 400
OBJECT_TOKENS = 2500


class TinyRuntime(ApiRuntime):
    def __init__(self, settings: Settings, *, max_result: int) -> None:
        self._connection = _Capped(Endpoint.of(settings.api, settings.prices))
        super().__init__(settings, max_result=max_result, client=self._connection)

    async def call(self, request: Request, guard: Guard, meter: Meter) -> Answer:
        # Shown a schema, it fills the fields with words from the schema. So, unless tools need
        # the grammar to wait, it is treated like a provider that holds to a schema unprompted.
        self._connection.by_grammar = bool(request.tools)
        if request.schema is None:
            given = await super().call(request, guard, meter)
            ended = whole_sentences(given.text) if given.cut_off else ""
            return Answer(ended, shortened=True) if ended else given
        bounds = SchemaCaps(request.schema)
        given = await super().call(replace(request, schema=bounds.schema), guard, meter)
        return replace(given, data=bounds.tidy(given.data), shortened=bounds.reached(given.data))


class _Capped(Compatible):
    def settings(self, question: Question) -> ModelSettings:
        # Allowed several tool calls at once, it repeats the first until it runs out of tokens.
        return {"parallel_tool_calls": False} if question.parameters.function_tools else {}

    async def ask(self, question: Question, meter: Meter) -> tuple[ModelResponse, Usage]:
        most = OBJECT_TOKENS if question.parameters.output_object else TEXT_TOKENS
        return await super().ask(replace(question, max_output=most), meter)
