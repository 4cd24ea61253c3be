"""The embedded server on the smallest real model, and a stand-in for the hub on loopback."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from hashlib import sha256
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import jsonschema
import psutil
import pytest
from huggingface_hub.constants import HF_HUB_CACHE
from support.local_model import SMALLEST
from support.local_model import local_settings as local_settings
from support.pipelines import calls, write
from support.recorders import RecordingGuard, RecordingMeter

import tallyrun
from tallyrun.definition.schemas import field_schema, object_of
from tallyrun.definition.yaml_file import read_yaml
from tallyrun.errors import UsageError
from tallyrun.notes import ReviewShortened, Shortened
from tallyrun.runtimes import make_runtime
from tallyrun.runtimes.api.endpoint import Endpoint
from tallyrun.runtimes.api.openai import Compatible
from tallyrun.runtimes.local import DEFAULT_MODEL, LocalRuntime
from tallyrun.runtimes.local.hub import obtain
from tallyrun.runtimes.local.schema_caps import SchemaCaps
from tallyrun.runtimes.local.server import serving
from tallyrun.runtimes.protocol import Answer, CallFailed, Request
from tallyrun.settings import Api, Local, Settings

WORD = {"type": "object", "properties": {"word": {"enum": ["yes", "no"]}}, "required": ["word"]}


def ask(runtime, prompt, meter=None, **more):
    request = Request("step", 1, "agent", "", prompt, runtime.model("haiku"), Path.cwd(), **more)
    return runtime.call(request, RecordingGuard(), meter or RecordingMeter())


def with_runtime(settings, use):
    async def run():
        runtime = make_runtime(settings)
        try:
            return await use(runtime)
        finally:
            await runtime.close()

    return asyncio.run(run())


def on(model, **options):
    local = Local(threads=1, **options)
    return Settings(runtime="local", models={"local": {"sonnet": str(model)}}, local=local)


def is_server(process):
    with suppress(psutil.NoSuchProcess):
        return "tallyrun.runtimes.local.serve" in process.cmdline()
    return False


def servers(parent=None):
    return list(filter(is_server, psutil.Process(parent).children(recursive=True)))


async def started(model):
    async with serving(model, Local(threads=1, context=512)) as server:
        return server


def start(model):
    return asyncio.run(started(model))


@pytest.fixture(scope="module")
def gguf():
    return obtain(SMALLEST, lambda *_: None)


def test_answers_quietly_for_nothing_and_stops_with_the_run(gguf, local_settings, capfd):
    async def use(runtime):
        assert await runtime.payer() == "nobody"
        assert not servers()
        meter = RecordingMeter(limit=30)
        answer = await ask(runtime, "What is the capital of France?", meter)
        assert len(servers()) == 1
        return answer, meter

    answer, meter = with_runtime(local_settings, use)
    assert "Paris" in answer.text  # a wrong conversion would still load, and write nonsense
    assert meter.charges[0].output > 0
    assert not any(meter.holds)
    assert not servers()
    assert capfd.readouterr() == ("", "")


def test_calls_that_overflow_the_context_together_all_succeed_and_too_long_a_one_fails(gguf):
    async def use(runtime):
        prompts = [f"{n} {'word ' * 130} Yes or no?" for n in range(3)]
        answers = await asyncio.gather(*(ask(runtime, each, schema=WORD) for each in prompts))
        assert all(answer.data["word"] in ("yes", "no") for answer in answers)
        with pytest.raises(CallFailed, match=r"context of 512 tokens.*local\.context"):
            await ask(runtime, "word " * 600)

    with_runtime(on(gguf, context=512), use)


def test_no_request_goes_on_a_connection_that_llama_cpp_may_be_closing():
    connections = []

    async def serve(reader, writer):
        connections.append(writer)
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nKeep-Alive: timeout=5\r\nContent-Length: 0\r\n\r\n")
        await reader.read(1)
        writer.close()

    async def twice():
        async with await asyncio.start_server(serve, "127.0.0.1") as server:
            url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
            client = Compatible(Endpoint.of(Api(provider="openai", url=url, free=True), {}))
            async with client.http as http:
                return [(await http.get(url)).status_code for _ in range(2)]

    assert asyncio.run(twice()) == [200, 200] and len(connections) == 2


def test_a_tiny_model_is_made_to_finish(gguf, local_settings):
    schema = {"type": "object", "properties": {"essay": {"type": "string"}}, "required": ["essay"]}
    prompt = "Write a very long essay on the history of Rome, in ten chapters."

    async def use(runtime):
        meter = RecordingMeter(limit=50)
        essay = await ask(runtime, prompt, meter)
        answer = await ask(runtime, prompt, schema=schema)
        jsonschema.validate(answer.data, schema)
        assert len(answer.data["essay"]) <= 400
        if meter.charges[0].output == meter.limit:  # as it nearly always is
            assert essay.cut_off or (essay.shortened and essay.text.endswith((".", "!", "?")))

    with_runtime(local_settings, use)


@pytest.mark.parametrize(
    ("own", "value", "reached"),
    [
        ({}, ["a"] * 3, False),
        ({}, ["a"] * 4, True),
        ({"maxItems": 4}, ["a"] * 4, False),
        ({}, ["a" * 399], False),
        ({}, ["a" * 399 + "."], True),
    ],
)
def test_an_answer_that_fills_a_bound_of_ours_counts_as_shortened(own, value, reached):
    bounds = SchemaCaps({"type": "object", "properties": {"names": {"type": "array", **own}}})
    assert bounds.reached({"names": value}) == reached


def test_waiting_for_the_server_does_not_use_up_a_timeout(gguf, monkeypatch):
    async def slow_call(request, guard, meter):
        await asyncio.sleep(0.5)
        return Answer("Done.")

    async def slow_server(runtime, model):
        return None, SimpleNamespace(call=slow_call)

    monkeypatch.setenv("TALLYRUN_MODELS__LOCAL__SONNET", str(gguf))
    monkeypatch.setattr(LocalRuntime, "_serve", slow_server)  # a real model's speed varies
    step = {"for_each": "[1, 2, 3, 4]", "prompt": "Do {{ item }}.", "limits": {"timeout": "1.2s"}}
    result = tallyrun.run(write("flow.yaml", {"steps": {"work": step}}), runtime="local")
    assert [it.outcome for it in calls(result)] == ["answered"] * 4


def test_a_shortened_answer_still_degrades_a_run_that_is_resumed(gguf, monkeypatch):
    monkeypatch.setenv("TALLYRUN_MODELS__LOCAL__SONNET", str(gguf))
    monkeypatch.setenv("TALLYRUN_LOCAL__THREADS", "1")
    essay = {"prompt": "Write a very long essay on the history of Rome, in ten chapters."}
    essay["output"] = {"essay": {"type": "string", "minLength": 200}}
    essay["review"] = {"panel": [{"name": "critic", "prompt": "Be thorough."}], "pass": 0}
    steps = {"essay": essay, "ok": {"approve": "{{ essay }}"}}
    assert tallyrun.run(write("flow.yaml", {"steps": steps}), runtime="local").reason == "approval"
    result = tallyrun.approve()
    notes = {"essay": Shortened("essay"), "critic": ReviewShortened("essay", "critic")}
    last = {call.agent: call.answer["shortened"] for call in calls(result)}  # nearly always true
    assert result.typed_notes == [notes[agent] for agent, shortened in last.items() if shortened]
    assert result.outcome == ("degraded" if result.notes else "complete")


def test_bounds_fill_in_only_what_a_schema_leaves_open():
    fields = {
        "open": {"type": "array", "items": {"type": ["string", "null"]}},
        "many": {"type": "array", "items": {"type": "integer"}, "minItems": 9},
        "stated": {"type": "string", "maxLength": 2000},
        "choice": {"type": "string", "enum": ["a"]},
    }
    bounds = SchemaCaps({"type": "object", "properties": fields})
    assert bounds.schema["properties"] == fields | {
        "open": {
            "type": "array",
            "items": {"type": ["string", "null"], "maxLength": 400},
            "maxItems": 4,
        },
        "many": fields["many"] | {"maxItems": 9},
    }
    sentences, words = ("It goes on. " * 60)[:400], ("on and " * 101)[:400]
    assert bounds.tidy({"open": [sentences, words, "Short and"]})["open"] == [
        ("It goes on. " * 33).strip(),
        ("on and " * 57).strip() + "…",
        "Short and",
    ]


def test_a_tiny_model_is_shown_its_tools_but_no_schema(gguf, local_settings):
    async def prompt_tokens(runtime, **more):
        meter = RecordingMeter(limit=1)
        await ask(runtime, "Hello.", meter, **more)
        return meter.charges[0].prompt

    async def use(runtime):
        plain = await prompt_tokens(runtime)
        assert await prompt_tokens(runtime, tools=("Read",)) > plain + 50  # its template has none
        assert await prompt_tokens(runtime, schema=WORD) == plain

    with_runtime(local_settings, use)


def test_the_server_holds_a_model_to_each_schema_of_the_lecture(gguf):
    lecture = read_yaml(Path(tallyrun.__file__).parent / "library/pipelines/lecture/pipeline.yaml")
    outputs = [it["output"] for it in lecture["steps"].values() if "output" in it]

    async def use(runtime):
        for output in outputs:
            required = {k: field_schema(k, it) for k, it in output.items() if "optional" not in it}
            meter = RecordingMeter(limit=12)
            answer = await ask(runtime, "Hello.", meter, schema=object_of(required))
            assert answer.text.startswith("{")

    assert len(outputs) >= 5
    with_runtime(on(gguf, temperature=0), use)


def test_at_temperature_0_an_answer_does_not_vary(gguf):
    async def use(runtime):
        return {(await ask(runtime, "Tell a story.", RecordingMeter(limit=40))).text for _ in "ab"}

    assert len(with_runtime(on(gguf, temperature=0), use)) == 1


def test_tools_are_refused_where_the_template_has_no_place_for_them(gguf, project):
    weights = bytearray(gguf.read_bytes())
    at = weights.index(b"{% for message in messages %}")
    weights[at : at + 400] = weights[at : at + 400].replace(b"<|im_start|>", b"[not_chatml]")
    (project / "a.gguf").write_bytes(weights)
    with pytest.raises(CallFailed, match="cannot be given tools"):
        with_runtime(on("a.gguf"), lambda runtime: ask(runtime, "Hello.", tools=("Read",)))


def test_the_server_is_on_loopback_behind_a_key_and_is_restarted_if_it_dies(gguf, local_settings):
    async def use(runtime):
        await ask(runtime, "Yes or no?", schema=WORD)
        [server] = servers()
        [address] = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
        assert address.ip == "127.0.0.1"
        connection = HTTPConnection(*address)
        connection.request("POST", "/v1/chat/completions", "{}")
        assert connection.getresponse().status == 401
        connection.close()
        server.kill()
        for _ in range(200):
            gone = not server.is_running()
            await asyncio.sleep(0.1)
            if gone:
                break
        assert (await ask(runtime, "Yes or no?", schema=WORD)).data

    with_runtime(local_settings, use)


def test_the_server_does_not_outlive_a_killed_run(gguf):
    code = f"""
import asyncio
from tallyrun.runtimes.local.server import serving
from tallyrun.settings import Local
async def main():
    async with serving({SMALLEST!r}, Local(threads=1)):
        print(flush=True)
        await asyncio.sleep(100)
asyncio.run(main())"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        [server] = servers(run.pid)
        run.kill()
    deadline = time.monotonic() + 20
    while is_server(server) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_server(server)


def test_cancelling_the_first_call_stops_the_server_that_it_was_starting(gguf, local_settings):
    async def use(runtime):
        call = asyncio.create_task(ask(runtime, "Hello."))
        while not servers() and not call.done():
            await asyncio.wait([call], timeout=0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        assert not servers()

    with_runtime(local_settings, use)


def test_tiers_follow_the_one_model_that_was_chosen(local_settings):
    assert make_runtime(Settings(runtime="local")).model("opus").id == DEFAULT_MODEL
    assert make_runtime(local_settings).model("haiku").id == SMALLEST


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "models/missing.gguf", "/no/such/file"])
def test_an_unknown_model_is_refused_before_anything_runs(name):
    with pytest.raises(UsageError, match=r"neither a file nor.*models\.local"):
        make_runtime(on(name)).model("sonnet")


def test_a_file_that_is_no_model_is_named(project):
    (project / "broken.gguf").write_text("not a model")
    with pytest.raises(CallFailed, match=r"Could not load broken\.gguf"):
        start("broken.gguf")


def test_a_missing_libgomp_is_explained(project, monkeypatch):
    said = "libgomp.so.1: cannot open shared object file"
    (project / "xllamacpp.py").write_text(f"raise ImportError({said!r})")
    monkeypatch.setenv("PYTHONPATH", str(project))
    with pytest.raises(CallFailed, match="apt install libgomp1"):
        start(SMALLEST)


class Hub(BaseHTTPRequestHandler):
    """As much of the hub as a download needs, for the one repository test/model."""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        path, files, commit = unquote(self.path.partition("?")[0]), self.server.files, "a" * 40
        if path == "/api/models/test/model":
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "test/model", "sha": commit, "siblings": siblings}).encode()
        else:
            body = files.get(path.partition(f"/resolve/{commit}/")[2])
        self.send_response(404 if body is None else 200)
        self.send_header("content-length", str(len(body or b"")))
        self.send_header("etag", sha256(path.encode()).hexdigest())
        self.send_header("x-repo-commit", commit)
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.server.fetched.append(self.path.rpartition("/")[2])
        self.wfile.write(self.do_HEAD())


@pytest.fixture
def hub(project, monkeypatch):
    @contextmanager
    def serve(files):
        with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
            server.files, server.fetched = files, []
            monkeypatch.setenv("HF_HOME", str(project / "hf"))
            monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            try:
                yield server.fetched
            finally:
                server.shutdown()

    return serve


def test_a_gguf_repository_is_downloaded_with_progress_and_then_works_offline(gguf, hub, capfd):
    files = {"m-F16.gguf": b"no", "m-Q8_0.gguf": gguf.read_bytes(), "mmproj-Q8_0.gguf": b"no"}
    with hub(files) as fetched:
        start("test/model")
    assert [name for name in fetched if name.endswith(".gguf")] == ["m-Q8_0.gguf"]
    out, err = capfd.readouterr()
    assert err.endswith("Downloading test/model [####################] 100% of 145 MB\n")
    assert not out and "\r" not in err and err.count("\n") <= 11
    assert start("test/model").tiny
    assert capfd.readouterr() == ("", "")


def test_two_runs_at_once_download_and_convert_once(gguf, hub, capfd):
    async def both():
        return await asyncio.gather(started("test/model"), started("test/model"))

    snapshots = Path(HF_HUB_CACHE, f"models--{SMALLEST.replace('/', '--')}", "snapshots")
    with hub({path.name: path.read_bytes() for path in snapshots.glob("*/*")}) as fetched:
        assert all(server.tools for server in asyncio.run(both()))
    assert fetched.count("model.safetensors") == 1
    assert capfd.readouterr().err.count("Converting") == 1


def test_another_architecture_is_refused_before_its_weights_are_downloaded(hub):
    files = dict.fromkeys(["tokenizer.json", "tokenizer_config.json", "model.safetensors"], b"{}")
    files["config.json"] = b'{"architectures": ["Qwen3ForCausalLM"]}'
    with hub(files) as fetched, pytest.raises(CallFailed, match=r"Qwen3ForCausalLM.*NAME-GGUF"):
        start("test/model")
    assert "model.safetensors" not in fetched


def test_choosing_among_gguf_files(hub):
    parts = ["m-Q6_K-00001-of-00002.gguf", "m-Q6_K-00002-of-00002.gguf"]
    names = ["m-BF16.gguf", "m-F16.gguf", *(f"big/{part}" for part in parts)]
    with hub(dict.fromkeys(names, b"no")) as fetched:
        with pytest.raises(CallFailed, match=r"Say which file.*m-BF16\.gguf, m-F16\.gguf"):
            start("test/model")
        with pytest.raises(CallFailed, match=r"Could not load .*/m-F16\.gguf"):
            start("test/model:f16")
        with pytest.raises(CallFailed, match=rf"Could not load .*/big/{parts[0]}"):
            start("test/model:Q6_K")
        with pytest.raises(CallFailed, match=r"Could not download test/other.*HF_TOKEN"):
            start("test/other")
    assert [name for name in fetched if "Q6" in name] == parts


def test_a_tiny_model_is_not_offered_optional_fields():
    fields = {"title": {"type": "string"}, "lunch": {"type": "string"}}
    bounds = SchemaCaps({"type": "object", "properties": fields, "required": ["title"]})
    assert list(bounds.schema["properties"]) == ["title"]
