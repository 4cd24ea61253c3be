"""The pages. Each reads the store and fills a template; none changes anything."""

import re
import time
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from tallyrun import schedule
from tallyrun.errors import UsageError
from tallyrun.report import pages
from tallyrun.report.costs import costs
from tallyrun.report.paging import Page, page_of, to_skip
from tallyrun.report.result import result_of
from tallyrun.report.run_view import PAGE_SIZES, RunView
from tallyrun.service import knowledge
from tallyrun.store import decisions, leases, queries
from tallyrun.store.database import Store
from tallyrun.store.records import RunRecord, Spend
from tallyrun.util.text import one_line

TEMPLATES = Path(__file__).with_name("templates")
RUNS_A_PAGE = 50
FINDINGS_A_PAGE = 20
PERIODS = (7, 30, 90)  # days
_GRACE = 300  # seconds that a timer may be late


class Site:
    def __init__(self, store: Store, root: str, day_usd: float) -> None:
        self._store, self._day_usd = store, day_usd
        self._templates = pages.environment(TEMPLATES)
        script = (TEMPLATES / "live.js").read_text(encoding="utf-8")
        self._templates.globals.update(live=True, root=root, script=Markup(script))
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

    def runs(self, request: Request) -> Response:
        leases.reap(self._store)
        text, outcome = _text(request, "q"), _text(request, "outcome")
        counts = queries.count_runs(self._store, *queries.runs_like(text))
        total = sum(count for it, count in counts.items() if outcome in ("", it))
        skip = to_skip(_number(request, "page"), RUNS_A_PAGE, total)
        conditions = queries.runs_like(text, outcome)
        found = queries.recent_runs(self._store, RUNS_A_PAGE, *conditions, skip=skip)
        return self.render(
            request,
            "runs.html",
            page=Page(found, skip, total, RUNS_A_PAGE),
            inputs=queries.short_inputs(self._store, [it.run for it in found]),
            counts=counts,
            text=text,
            outcome=outcome,
        )

    def run(self, request: Request) -> Response:
        leases.reap(self._store)
        run = self._find(request)
        # A stopped run does not change, so its page need not be rendered again.
        decided = len(decisions.of_run(self._store, run.id))
        version = f'"{run.id}-{run.ended}-{run.stop}-{decided}"' if run.ended else ""
        if version and request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        numbers = {name: _number(request, name) for name in PAGE_SIZES}
        view = RunView(self._store, run, result_of(self._store, run), numbers)
        return self.render(request, "live_run.html", view=view, version=version)

    def call(self, request: Request) -> Response:
        run, id = self._find(request), _number(request, "id")
        if not (call := queries.call(self._store, run.id, id)):
            raise HTTPException(404, f"{run.id} has no call {id}.")
        spend = queries.spend_by(self._store, "call", run=run.id).get(id)
        return self.render(request, "call.html", run=run, call=call, spend=spend)

    def step(self, request: Request) -> Response:
        run, path = self._find(request), request.query_params.get("path", "")
        steps = {it.path: it for it in result_of(self._store, run).steps}
        if path not in steps:
            raise HTTPException(404, f"{run.id} has no step '{one_line(path)}'.")
        value = queries.value_of(self._store, run.id, path)
        return self.render(request, "step.html", run=run, step=steps[path], value=value)

    def spend(self, request: Request) -> Response:
        asked = _number(request, "days")
        length = asked if asked in PERIODS else PERIODS[1]
        found = costs(self._store, None, length)
        dates = (date.today() - timedelta(days=n) for n in reversed(range(length)))
        days = {day: found.days.get(day.isoformat(), Spend()).usd for day in dates}
        return self.render(
            request, "spend.html", costs=found, days=days, periods=PERIODS, cap=self._day_usd
        )

    def schedules(self, request: Request) -> Response:
        page = page_of(schedule.schedules(), _number(request, "page"), 20)
        return self.render(request, "schedules.html", page=page, overdue=time.time() - _GRACE)

    def knowledge(self, request: Request) -> Response:
        text = _text(request, "q")
        found = knowledge.search(self._store, text, 10 * FINDINGS_A_PAGE)
        page = page_of(found, _number(request, "page"), FINDINGS_A_PAGE)
        return self.render(request, "knowledge.html", page=page, text=text)

    def _find(self, request: Request) -> RunRecord:
        try:
            return queries.find_run(self._store, one_line(request.path_params["run"]))
        except UsageError as error:
            raise HTTPException(404, str(error)) from None


def _text(request: Request, name: str) -> str:
    return one_line(request.query_params.get(name, ""), 500)


def _number(request: Request, name: str) -> int:
    given = request.query_params.get(name, "")
    return int(given) if re.fullmatch("[0-9]{1,9}", given) else 1
