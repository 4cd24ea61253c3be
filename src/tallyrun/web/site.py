"""The pages. Each reads the store and fills a template; none changes anything."""

import os
import re
import time
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment
from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tallyrun import settings
from tallyrun.errors import UsageError
from tallyrun.report import costs, pages
from tallyrun.report.paging import Page, page_of, to_skip
from tallyrun.report.result import result_of
from tallyrun.report.run_view import PAGE_SIZES, RunView
from tallyrun.schedule.listing import listed
from tallyrun.store import activity, daily_spend, decisions, leases, queries, schedules, spending
from tallyrun.store.database import Store, folder_of
from tallyrun.store.records import RunRecord
from tallyrun.util.text import one_line
from tallyrun.web.live_view import LiveView

TEMPLATES = Path(__file__).with_name("templates")
RUNS_A_PAGE, SCHEDULES_A_PAGE = 50, 20
PERIODS, USUAL_PERIOD = (1, 7, 30, 90), 30  # days
COSTLIEST = 10  # steps, runs and models on the page of spend
_GRACE = 300  # seconds that a timer may be late


class Site:
    def __init__(self, store: Store, root: str) -> None:
        self._store, self._root = store, root
        self._templates = _environment()
        script = str(self._templates.globals["script"])
        self.policy = (
            f"{self._templates.globals['policy']}; script-src {pages.permit(script)}; "
            "connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
        )

    def compile_templates(self) -> None:
        for name in self._templates.list_templates(["html"]):
            self._templates.get_template(name)

    def render(self, request: Request, name: str, status: int = 200, **values: Any) -> Response:
        def link(**changes: object) -> str:
            """To this page, with these parts of its query changed."""
            query = {**request.query_params, **changes}
            return "?" + urlencode({key: it for key, it in query.items() if it})

        html = self._templates.get_template(name).render({"root": self._root, **values}, link=link)
        return HTMLResponse(html.encode(errors="replace"), status)

    def redirect(self, path: str, **query: object) -> Response:
        asked = urlencode({name: it for name, it in query.items() if it})
        return RedirectResponse(f"{self._root}/{path}{asked and '?'}{asked}", 303)

    def to_run(self, run: str) -> Response:
        return self.redirect(f"runs/{quote(run)}")

    def runs(self, request: Request) -> Response:
        leases.reap(self._store)
        text, outcome = text_in(request, "q"), text_in(request, "outcome")
        counts = queries.count_runs(self._store, *queries.runs_like(text))
        total = sum(count for it, count in counts.items() if outcome in ("", it))
        skip = to_skip(number_in(request, "page"), RUNS_A_PAGE, total)
        conditions = queries.runs_like(text, outcome)
        found = queries.recent_runs(self._store, RUNS_A_PAGE, *conditions, skip=skip)
        ids = [it.run for it in found]
        return self.render(
            request,
            "runs.html",
            page=Page(found, skip, total, RUNS_A_PAGE),
            inputs=queries.short_inputs(self._store, ids),
            scripted=queries.scripted_runs(self._store, ids),
            held_up=activity.held_up(self._store, ids),
            counts=counts,
            text=text,
            outcome=outcome,
        )

    def run(self, request: Request) -> Response:
        leases.reap(self._store)
        run = self.find_run(request)
        # A stopped run does not change, so its page need not be rendered again.
        decided = len(decisions.of_run(self._store, run.id))
        written = _changed(folder_of(self._store, run))  # its last files come after its end
        version = f'"{run.id}-{run.ended}-{run.stop}-{decided}-{written}"' if run.ended else ""
        if version and request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        numbers = {name: number_in(request, name) for name in PAGE_SIZES}
        view = RunView(self._store, run, result_of(self._store, run), numbers)
        extra = LiveView(self._store, view, number_in(request, "graph", 0))
        return self.render(request, "live_run.html", view=view, extra=extra, version=version)

    def call(self, request: Request) -> Response:
        run, id = self.find_run(request), number_in(request, "id")
        if not (call := queries.call(self._store, run.id, id)):
            raise HTTPException(404, f"{run.id} has no call {id}.")
        spend = queries.spend_by(self._store, "call", run=run.id).get(id)
        return self.render(request, "call.html", run=run, call=call, spend=spend)

    def step(self, request: Request) -> Response:
        run, path = self.find_run(request), request.query_params.get("path", "")
        result = result_of(self._store, run)
        steps = {it.path: it for it in result.steps}
        if path not in steps:
            raise HTTPException(404, f"{run.id} has no step '{one_line(path)}'.")
        value = queries.value_of(self._store, run.id, path)
        notes = [it.message for it in result.typed_notes if it.path == path]
        diff = queries.diff_of(self._store, run.id, path)
        return self.render(
            request, "step.html", run=run, step=steps[path], value=value, notes=notes, diff=diff
        )

    def spend(self, request: Request) -> Response:
        asked = number_in(request, "days", 0)
        length = asked if asked in PERIODS else USUAL_PERIOD
        dates = [self._store.now().date() - timedelta(days=n) for n in reversed(range(length))]
        return self.render(
            request,
            "spend.html",
            costs=costs.since(self._store, dates[0], COSTLIEST),
            runs=daily_spend.count_runs(self._store, str(dates[0])),
            days=spending.by_day(self._store, dates),
            periods=PERIODS,
            cap=settings.load(Path.cwd()).day_usd,
        )

    def schedules(self, request: Request) -> Response:
        with self._store.transaction() as db:
            installed = list(schedules.installed(db).values())
            page = page_of(installed, number_in(request, "page"), SCHEDULES_A_PAGE)
            shown = [listed(it, schedules.latest(db, it.name, 5)) for it in page.items]
        runs = [entry.run for it in shown for entry in it.recent if entry.run]
        return self.render(
            request,
            "schedules.html",
            page=page,
            shown=shown,
            overdue=time.time() - _GRACE,
            scripted=queries.scripted_runs(self._store, runs),
        )

    def find_run(self, request: Request) -> RunRecord:
        try:
            return queries.find_run(self._store, one_line(request.path_params["run"]))
        except UsageError as error:
            raise HTTPException(404, error.cause or str(error)) from None


@cache
def _environment() -> Environment:
    made = pages.environment(TEMPLATES)
    made.globals.update(live=True, script=Markup((TEMPLATES / "live.js").read_text("utf-8")))
    made.filters["in_url"] = lambda name: quote(os.fsencode(name))
    return made


def _changed(folder: Path) -> int:
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return 0


def text_in(request: Request, name: str) -> str:
    return one_line(request.query_params.get(name, ""), 500)


def number_in(request: Request, name: str, default: int = 1) -> int:
    given = request.query_params.get(name, "")
    return int(given) if re.fullmatch("[0-9]{1,9}", given) else default
