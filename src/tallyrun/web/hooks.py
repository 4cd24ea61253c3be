"""Webhooks: an authenticated POST starts one of the pipelines that the user has listed."""

import asyncio
import hashlib
import hmac
import json
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from tallyrun.engine.json_values import storable
from tallyrun.errors import UsageError
from tallyrun.service import detached, permission, project
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.database import Store
from tallyrun.util.text import slug

PREFIX = "/hooks/"
MAX_BYTES = 2**20
MAX_STARTS = 30  # in a minute
MIN_TOKEN = 20  # characters
_FORM = b"payload="  # by default, GitHub sends its JSON as this one field of a form


class Hooks:
    def __init__(self, store: Store, settings: Settings, pipelines: Sequence[str]) -> None:
        token = settings.hook_token.get_secret_value() if settings.hook_token else ""
        if pipelines and len(token) < MIN_TOKEN:
            raise UsageError(
                f"--hook needs a token of {MIN_TOKEN} characters or more. Set `hook_token` in your "
                "settings, or TALLYRUN_HOOK_TOKEN, to the output of `openssl rand -hex 24`."
            )
        self._store, self._token = store, token.encode()
        self._paths = {it.name: it.path for it in (project.load(it).pipeline for it in pipelines)}
        self._starts: deque[float] = deque(maxlen=MAX_STARTS)
        self._starting = asyncio.Lock()  # so that a repeated delivery finds the first one's run

    async def receive(self, request: Request) -> JSONResponse:
        try:
            if not self._paths:
                raise HTTPException(404, "Start the server with `--hook PIPELINE`.")
            body = await _body(request)
            key = self._authenticate(request, body)
            if not (path := self._paths.get(request.path_params["pipeline"])):
                raise HTTPException(404, f"The hooks are: {', '.join(self._paths)}.")
            if request.headers.get("x-github-event") == "ping":
                return JSONResponse({"run": None, "started": False})
            inputs = _inputs(body, request.query_params.get("input"))
            async with self._starting:
                run, started = await run_in_threadpool(self._start, path, inputs, key)
        except HTTPException as error:
            return JSONResponse({"error": error.detail}, error.status_code, error.headers)
        except UsageError as error:
            return JSONResponse({"error": str(error).encode(errors="replace").decode()}, 400)
        return JSONResponse({"run": run, "started": started}, 202 if started else 200)

    def _authenticate(self, request: Request, body: bytes) -> str | None:
        """Gives the key of this delivery, if it has one."""

        def says(header: str, expected: bytes) -> bool:
            return hmac.compare_digest(request.headers.get(header, "").encode(), expected)

        signature = f"sha256={hmac.new(self._token, body, 'sha256').hexdigest()}"
        if says("x-hub-signature-256", signature.encode()):
            return signature  # only the body is signed, so a header could not stop a replay
        if says("authorization", b"Bearer " + self._token):
            return request.headers.get("idempotency-key")
        raise HTTPException(401, "Send `Authorization: Bearer TOKEN`, or sign the body with it.")

    def _start(self, path: Path, inputs: dict[str, Any], key: str | None) -> tuple[str, bool]:
        pipeline, run = project.load(path).pipeline, None
        if key:
            digest = hashlib.sha256(json.dumps([str(Path.cwd()), str(path), key]).encode())
            run = f"{slug(pipeline.name)}-hook-{digest.hexdigest()[:16]}"
            if queries.has_run(self._store, run):
                return run, False
        cap = permission.allowed_cap(pipeline, inputs, None)
        if (
            len(self._starts) == MAX_STARTS
            and (wait := self._starts[0] + 60 - time.monotonic()) > 0
        ):
            cause = f"At most {MAX_STARTS} runs start in a minute."
            raise HTTPException(429, cause, {"Retry-After": str(int(wait) + 1)})
        self._starts.append(time.monotonic())
        options = {"id": run, "usd": cap, "untrusted": list(inputs)}
        return detached.start(str(path), inputs, Path.cwd(), **options), True


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise HTTPException(413, f"The body is over {MAX_BYTES:,} bytes.")
    return bytes(body)


def _inputs(body: bytes, whole: str | None) -> dict[str, Any]:
    """The body's fields or, for a payload of another shape, all of it as one input."""
    if body.startswith(_FORM):
        body = unquote_to_bytes(body.removeprefix(_FORM).replace(b"+", b" "))
    try:
        data = storable(json.loads(body or "{}"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The body must be JSON: {error}.") from None
    if not (whole or isinstance(data, dict)):
        raise UsageError("The body must be an object of inputs. Or add ?input=NAME to the address.")
    return {whole: json.dumps(data, ensure_ascii=False)} if whole else data  # text suits any type
