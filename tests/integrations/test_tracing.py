"""What an OTLP receiver on loopback gets."""

import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.pipelines import command, run, write

from tallyrun.engine.events import Notice

PIPELINE = """
steps:
  items: {for_each: [1, 2], quorum: 1, prompt: Private question}
  draft: {prompt: "{{ items }}", review: {panel: [{name: judge, prompt: Private rubric}]}}
"""
ANSWERS = {
    "items[0]": {"$answer": "Private answer.", "$usd": 0.25},
    "items[1]": {"$error": "Private error."},
    "draft": "Private draft.",
    "draft/round1/judge": {"score": 90, "feedback": "Private feedback."},
}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.path == "/v1/traces"
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def bodies(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server.bodies
        server.shutdown()


def resources(bodies):
    return [
        it for body in bodies for it in ExportTraceServiceRequest.FromString(body).resource_spans
    ]


def spans(bodies):
    return [span for it in resources(bodies) for scope in it.scope_spans for span in scope.spans]


def values(owner):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in owner.attributes}


def notices(**options):
    events = []
    assert run(PIPELINE, ANSWERS, on_event=events.append, **options).result == "Private draft."
    return " ".join(it.text for it in events if isinstance(it, Notice))


def test_a_run_is_one_tree_of_spans_without_its_texts(bodies):
    result = run(PIPELINE, ANSWERS)
    found = {it.span_id: it for it in spans(bodies)}

    def line(span):
        return f"{line(found[span.parent_span_id])} > {span.name}" if span.parent_span_id else "run"

    calls = [it for it in found.values() if it.name.startswith("invoke_agent")]
    assert sorted(map(line, calls)) == [
        "run > step draft > invoke_agent draft",
        "run > step draft > step draft/judge > invoke_agent judge",
        *["run > step items > step items > invoke_agent items"] * 2,
    ]
    [root] = [it for it in found.values() if it.name == "invoke_workflow flow"]
    assert values(root).items() >= {
        ("gen_ai.workflow.name", "flow"),
        ("tallyrun.run.id", result.run),
        ("tallyrun.outcome", "degraded"),
        ("tallyrun.run.cost_usd", 0.25),
    }
    by_path = {values(it)["tallyrun.step.path"]: it for it in calls}
    assert values(by_path["items[0]"]).items() >= {
        ("gen_ai.operation.name", "invoke_agent"),
        ("gen_ai.provider.name", "script"),
        ("gen_ai.request.model", "sonnet"),
        ("gen_ai.usage.output_tokens", 1),
        ("tallyrun.cost_usd", 0.25),
    }
    failed = by_path["items[1]"]
    assert (failed.status.code, values(failed)["error.type"]) == (2, "failed")
    assert values(resources(bodies)[0].resource)["service.name"] == "tallyrun"
    assert b"Private" not in b"".join(bodies)


def test_texts_on_request_and_the_callers_trace_and_service(bodies, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "nightly")
    monkeypatch.setenv("TRACEPARENT", f"00-{'ab' * 16}-{'cd' * 8}-01")
    run("steps: {a: {prompt: Question}}", {"a": "Answer."})
    [call] = [values(it) for it in spans(bodies) if it.name == "invoke_agent a"]
    texts = [json.loads(call[f"gen_ai.{it}.messages"])[0]["parts"] for it in ("input", "output")]
    assert texts == [[{"type": "text", "content": it}] for it in ("Question", "Answer.")]
    assert {it.trace_id.hex() for it in spans(bodies)} == {"ab" * 16}
    assert values(resources(bodies)[0].resource)["service.name"] == "nightly"


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("SDK_DISABLED", "TRUE", ""),
        ("TRACES_EXPORTER", "none", ""),
        ("EXPORTER_OTLP_PROTOCOL", "grpc", "not grpc"),
        ("BSP_MAX_QUEUE_SIZE", "-1", "No trace is sent"),
    ],
)
def test_turned_off_or_set_wrongly_it_sends_nothing(bodies, monkeypatch, name, value, said):
    monkeypatch.setenv(f"OTEL_{name}", value)
    assert said in notices()
    assert bodies == []


def test_a_collector_that_never_answers_is_given_up_on(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
        assert "the collector did not answer" in notices()


def test_it_is_not_imported_unless_configured():
    write("flow.yaml", "steps: {a: {value: 1}}")
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = command("run", "flow.yaml", "--script", write("answers.yaml", {}), env=env)
    assert (done.returncode, "sqlalchemy" in done.stderr) == (0, True)
    assert "opentelemetry" not in done.stderr
