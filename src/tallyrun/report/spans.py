"""A run's events as OpenTelemetry spans, in the GenAI semantic conventions."""

import json
import os
import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, StatusCode, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from tallyrun.definition.templates.text import as_text
from tallyrun.engine import events
from tallyrun.runtimes import provider_name
from tallyrun.runtimes.tools.execute import sendable
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.database import Store
from tallyrun.store.records import CallRecord, RunRecord, Spend, StepRecord

MOST_TEXT = 30_000  # characters of one prompt or answer


class Spans:
    """Uses its own tracer provider, so that the program's global one is not changed."""

    def __init__(self, store: Store, chosen: Settings, *, texts: bool) -> None:
        self._store = store
        self._texts = texts
        self._settings = chosen
        resource = Resource.create({"service.name": "tallyrun"})
        resource = resource.merge(OTELResourceDetector().detect())  # the user's values win
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("tallyrun", version("tallyrun"))
        self._run = ""
        self._steps: dict[str, Span] = {}  # by path; the run's is ""
        self._calls: dict[int, Span] = {}

    def watch(self, event: events.Event) -> None:
        match event:
            case events.RunStarted(run):
                self._start_run(run)
            case events.StepStarted(path):
                self._start_step(path)
            case events.StepEnded(step, reused) if not reused:
                self._end_step(step)
            case events.CallStarted(call):
                self._start_call(call)
            case events.CallEnded(call, spend):
                self._end_call(call, spend)

    def close(self) -> None:
        """End what is still open, and wait until all is sent."""
        try:
            run = self._steps.pop("", None)
            for span in (*self._calls.values(), *reversed(self._steps.values())):
                self._end(span, "interrupted", None)
            if run:
                record = queries.find_run(self._store, self._run)
                usd = sum(
                    it.usd for it in queries.spend_by(self._store, "run", run=record.id).values()
                )
                _set(run, {"tallyrun.run.cost_usd": float(usd), "tallyrun.reason": record.reason})
                self._end(run, record.outcome, "\n".join(map(str, record.notes)))
        finally:
            self._provider.shutdown()

    def _start_run(self, run: RunRecord) -> None:
        self._run = run.id
        caller = {name: os.environ.get(name.upper(), "") for name in ("traceparent", "tracestate")}
        parent = TraceContextTextMapPropagator().extract(caller) if caller["traceparent"] else None
        self._steps[""] = self._start(
            f"invoke_workflow {run.pipeline}",
            parent,
            {
                "gen_ai.operation.name": "invoke_workflow",
                "gen_ai.workflow.name": run.pipeline,
                "tallyrun.runtime": run.runtime,
                "tallyrun.run.cap_usd": run.cap_usd,
            },
        )

    def _start_step(self, path: str) -> None:
        if path not in self._steps:
            name = re.sub(r"\[\d+\]|/round\d+(?=/)", "", path)  # so that similar spans are grouped
            attributes = {"tallyrun.step.path": path}
            self._steps[path] = self._start(f"step {name}", self._around(path), attributes)

    def _end_step(self, step: StepRecord) -> None:
        self._start_step(step.path)  # a skipped or reused step has no start event
        span = self._steps.pop(step.path)
        details = step.details
        _set(
            span, {"tallyrun.score": details.get("score"), "tallyrun.passed": details.get("passed")}
        )
        self._end(span, step.outcome, step.error)

    def _start_call(self, call: CallRecord) -> None:
        self._calls[call.id] = span = self._start(
            f"invoke_agent {call.agent}",
            self._around(call.path),
            {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.provider.name": provider_name(self._settings, call.model),
                "gen_ai.agent.name": call.agent,
                "gen_ai.request.model": call.model,
                "tallyrun.step.path": call.path,
                "tallyrun.round": call.round,
            },
        )
        if self._texts:
            asked = [{"role": "user", "parts": _parts(call.prompt)}]
            _set(span, {"gen_ai.system_instructions": _json(_parts(call.system))})
            _set(span, {"gen_ai.input.messages": _json(asked)})

    def _end_call(self, call: CallRecord, spend: Spend) -> None:
        span, answer = self._calls.pop(call.id), call.answer
        reason = "length" if answer and answer["cut_off"] else "stop"
        _set(span, {"gen_ai.response.model": call.model})
        _set(
            span,
            {
                "gen_ai.request.max_tokens": call.output_limit,
                "gen_ai.response.finish_reasons": [reason] if answer else None,
                "gen_ai.usage.input_tokens": spend.input_tokens,
                "gen_ai.usage.output_tokens": spend.output_tokens,
                "tallyrun.cost_usd": float(spend.usd),
                "tallyrun.assumed_usd": float(spend.assumed_usd),
                "tallyrun.tool_calls": len(call.tools),
                "tallyrun.tool_calls_denied": sum(it["outcome"] == "denied" for it in call.tools),
            },
        )
        if self._texts and answer:
            text = answer["text"] if answer["data"] is None else as_text(answer["data"])
            said = [{"role": "assistant", "parts": _parts(text), "finish_reason": reason}]
            _set(span, {"gen_ai.output.messages": _json(said)})
        self._end(span, call.outcome, call.error)

    def _around(self, path: str) -> Context:
        """The nearest open step that holds this path, or else the run."""
        while path and path not in self._steps:
            path = path[: max(path.rfind("/"), path.rfind("["), 0)]
        return set_span_in_context(self._steps[path])

    def _start(self, name: str, parent: Context | None, attributes: Mapping[str, Any]) -> Span:
        span = self._tracer.start_span(sendable(name), parent)
        _set(span, {"tallyrun.run.id": self._run, **attributes})
        return span

    def _end(self, span: Span, outcome: str, error: str | None) -> None:
        span.set_attribute("tallyrun.outcome", outcome)
        if outcome in ("failed", "retried"):
            span.set_attribute("error.type", outcome)
            # An error can quote a prompt, an answer or a command's output.
            said = sendable(error[:MOST_TEXT]) if self._texts and error else None
            span.set_status(StatusCode.ERROR, said)
        span.end()


def _set(span: Span, attributes: Mapping[str, Any]) -> None:
    for name, value in attributes.items():
        if value is not None:
            span.set_attribute(name, sendable(value) if isinstance(value, str) else value)


def _parts(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "content": text[:MOST_TEXT]}]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
