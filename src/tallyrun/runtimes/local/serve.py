"""The child process that fetches a model and serves it.

It reads its config as one line of JSON, and answers in lines of JSON: any `progress`, then `ready`
or `error`. Being a process, it can be stopped in the middle of anything.
"""

import json
import os
import platform
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from tallyrun.errors import TallyrunError
from tallyrun.runtimes.local.hub import obtain

TINY = 10**9  # parameters; below this a model cannot be relied on to stop

_reports = sys.stdout


def main() -> None:
    config = json.loads(sys.stdin.readline())
    try:
        llama = _import_llama()
        path = obtain(config["model"], lambda *progress: _report(progress=progress))
        server, ready = _serve(llama, path, config)
    except (TallyrunError, OSError) as error:
        _report(error=str(error))
        return
    _report(ready=ready)
    sys.stdin.read()  # the server answers from its own threads until the parent closes stdin
    del server


def _report(**message: Any) -> None:
    print(json.dumps(message), file=_reports, flush=True)


def _import_llama() -> Any:
    with suppress(OSError):
        if platform.machine() == "x86_64" and "avx2" not in Path("/proc/cpuinfo").read_text():
            raise TallyrunError(
                "The embedded server needs a processor with AVX2, and this one has none. "
                "Run a server such as Ollama instead, and use it with `--runtime api`."
            )
    try:
        import xllamacpp
    except ImportError as error:
        remedy = (
            "Install libgomp: `apt install libgomp1` or `dnf install libgomp`."
            if "libgomp" in str(error)
            else "Install it again: `pip install --force-reinstall xllamacpp`."
        )
        raise TallyrunError(f"The embedded server cannot load: {error}. {remedy}") from error
    return xllamacpp


def _serve(llama: Any, path: Path, config: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Start a server. What suits the model is known only once it is loaded, so maybe twice."""
    params = _params(llama, path, config)
    server = _start(llama, params)
    facts = _get(server, "/v1/models", config["key"])["data"][0]["meta"]
    props = _get(server, "/props", config["key"])
    tools = props["chat_template_caps"]["supports_tools"]
    tiny = facts["n_params"] < TINY
    replace_template = not tools and "<|im_start|>" in props["chat_template"]
    if replace_template:
        params.chat_template = Path(__file__).with_name("chatml_tools.jinja").read_text("utf-8")
    cool_down = tiny and config["temperature"] is None
    if cool_down:
        params.sampling.temp = 0.4  # any higher and it leaves the task; at 0 it repeats itself
    if replace_template or cool_down:
        # It hangs if stopped before its work loop starts, so wait for an answer from that loop.
        _get(server, "/lora-adapters", config["key"])
        del server
        server = _start(llama, params)
    return server, {
        "url": f"{server.listening_address}/v1",
        "context": props["default_generation_settings"]["n_ctx"],
        "tools": tools or replace_template,
        "tiny": tiny,
    }


def _params(llama: Any, path: Path, config: Mapping[str, Any]) -> Any:
    params = llama.CommonParams()
    params.model.path = str(path)
    params.n_ctx = config["context"]
    params.n_parallel = 1  # requests that share a context all fail when their sum overflows it
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = config["threads"] or _cores()
    if config["temperature"] is not None:
        params.sampling.temp = config["temperature"]
    params.cache_ram_mib = 0
    params.warmup = params.fit_params = False
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [config["key"]]
    params.ui = params.endpoint_slots = False
    params.sse_ping_interval = 5  # reading a long prompt must not look like a stall
    params.verbosity = 1  # errors
    return params


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(usable, max(2, usable // 2), 8)  # the upper half are usually hyperthreads


def _start(llama: Any, params: Any) -> Any:
    try:
        return llama.Server(params)
    except RuntimeError as error:
        raise TallyrunError(
            f"Could not load {params.model.path}. Check that it is a whole GGUF file of a chat "
            "model, and that it fits in memory; a lower `local.context` needs less."
        ) from error


def _get(server: Any, path: str, key: str) -> Any:
    connection = HTTPConnection(server.listening_address.removeprefix("http://"))
    with closing(connection):
        connection.request("GET", path, headers={"Authorization": f"Bearer {key}"})
        return json.load(connection.getresponse())


if __name__ == "__main__":
    # Reports keep the real standard output to themselves, whatever native code may print.
    _reports = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    main()
