"""The pages. Each reads the store and fills a template; none changes anything."""

import os
import re
import time
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tallyrun import schedule, settings
from tallyrun.errors import UsageError
from tallyrun.report import costs, pages
from tallyrun.report.paging import Page, page_of, to_skip
from tallyrun.report.result import result_of
from tallyrun.report.run_view import PAGE_SIZES, RunView
from tallyrun.store import daily_spend, decisions, leases, queries, spending
from tallyrun.store.database import Store, folder_of
from tallyrun.store.records import RunRecord
from tallyrun.util.text import one_line
from tallyrun.web.live_view import LiveView

TEMPLATES = Path(__file__).with_name("templates")
RUNS_A_PAGE = 50
PERIODS, USUAL_PERIOD = (1, 7, 30, 90), 30  # days
COSTLIEST = 10  # steps, runs and models on the page of spend
_GRACE = 300  # seconds that a timer may be late


class Site:
    def __init__(self, store: Store, root: str) -> None:
        self._store, self._root = store, root
        self._templates = pages.environment(TEMPLATES)
        script = (TEMPLATES / "live.js").read_text(encoding="utf-8")
        self._templates.globals.update(live=True, root=root, script=Markup(script))
        self._templates.filters["in_url"] = lambda name: quote(os.fsencode(name))
        self.policy = (
            f"{self._templates.globals['policy']}; script-src {pages.permit(script)}; "
            "connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
        )

    def render(self, request: Request, name: str, status: int = 200, **values: Any) -> Response:
        def link(**changes: object) -> str:
            """To this page, with these parts of its query changed."""
            query = {**request.query_params, **changes}
            return "?" + urlencode({key: it for key, it in query.items() if it})

        html = self._templates.get_template(name).render(link=link, **values)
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
        return self.render(
            request,
            "runs.html",
            page=Page(found, skip, total, RUNS_A_PAGE),
            inputs=queries.short_inputs(self._store, [it.run for it in found]),
            scripted=queries.scripted_runs(self._store, [it.run for it in found]),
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
        extra = LiveView(self._store, view)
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
        return self.render(
            request, "step.html", run=run, step=steps[path], value=value, notes=notes
        )

    def spend(self, request: Request) -> Response:
        asked = number_in(request, "days") if "days" in request.query_params else 0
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
        page = page_of(schedule.schedules(), number_in(request, "page"), 20)
        runs = [entry.run for it in page.items for entry in it.recent if entry.run]
        return self.render(
            request,
            "schedules.html",
            page=page,
            overdue=time.time() - _GRACE,
            scripted=queries.scripted_runs(self._store, runs),
        )

    def find_run(self, request: Request) -> RunRecord:
        try:
            return queries.find_run(self._store, one_line(request.path_params["run"]))
        except UsageError as error:
            raise HTTPException(404, str(error)) from None


def _changed(folder: Path) -> int:
    try:
        return folder.stat().st_mtime_ns
    except OSError:
        return 0


def text_in(request: Request, name: str) -> str:
    return one_line(request.query_params.get(name, ""), 500)


def number_in(request: Request, name: str) -> int:
    given = request.query_params.get(name, "")
    return int(given) if re.fullmatch("[0-9]{1,9}", given) else 1
