"""What the buttons do. Each action ends by leading to the page that shows its effect."""

from collections.abc import Callable
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tallyrun import schedule
from tallyrun.service import detached, history, knowledge
from tallyrun.store.database import Store
from tallyrun.web import forms
from tallyrun.web.forms import Form
from tallyrun.web.site import Site


class Actions:
    def __init__(self, store: Store, site: Site) -> None:
        self._store, self._site = store, site

    async def on_run(self, request: Request) -> Response:
        run = request.path_params["run"]
        return await _act(request, lambda action, form: self._run(run, action, form))

    async def on_schedule(self, request: Request) -> Response:
        return await _act(request, self._schedule)

    async def on_knowledge(self, request: Request) -> Response:
        return await _act(request, self._knowledge)

    def _run(self, run: str, action: str, form: Form) -> Response:
        comment, usd = form.get("comment", ""), forms.cap(form)
        match action:
            case "approve" | "reject":
                path, key = form.get("path", ""), form.get("key", "")
                detached.decide(run, path, key, action == "approve", comment)
            case "resume":
                detached.resume(run, usd, "redo" in form, False if "direct" in form else None)
            case "cancel":
                history.cancel(run, wait=5)
            case "revise":
                if not comment.strip():
                    raise HTTPException(400, "Say what should change.")
                run = detached.revise(run, comment, form.get("step") or None, usd)
            case _:
                raise HTTPException(404)
        return self._site.to_run(run)

    def _schedule(self, action: str, form: Form) -> Response:
        name = form.get("schedule", "")
        match action:
            case "run":
                schedule.run_now(name)
            case "pause" | "continue":
                schedule.set_paused(name, action == "pause")
            case _:
                raise HTTPException(404)
        return self._site.redirect("schedules")

    def _knowledge(self, action: str, form: Form) -> Response:
        place: dict[str, object] = {name: form.get(name) for name in ("q", "topic", "page")}
        given = form.get("finding", "")
        finding = int(given) if given.isdecimal() and len(given) < 10 else 0
        match action:
            case "forget":
                knowledge.forget(self._store, [finding])
                place["forgot"] = finding
            case "restore":
                knowledge.restore(self._store, [finding])
            case "follow-up":
                swarm, text = form.get("swarm", ""), form.get("text", "")
                knowledge.steer(self._store, Path.cwd(), swarm, text)
            case "drop":
                knowledge.clear_requests(self._store, Path.cwd())
            case _:
                raise HTTPException(404)
        return self._site.redirect("knowledge", **place)


async def _act(request: Request, action: Callable[[str, Form], Response]) -> Response:
    return await run_in_threadpool(action, request.path_params["action"], await forms.read(request))
