"""The routes, and the access check that every request passes."""

from collections.abc import Callable, Mapping
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route

from tallyrun.errors import TallyrunError, UsageError
from tallyrun.service import detached, history
from tallyrun.store.database import Store
from tallyrun.web.access import Access
from tallyrun.web.hooks import PREFIX, Hooks
from tallyrun.web.site import Site

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # under no-referrer, a form's Origin would be null
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


Form = Mapping[str, str]


class App(Starlette):
    def __init__(self, store: Store, access: Access, day_usd: float, hooks: Hooks) -> None:
        self._access = access
        self._site = site = Site(store, access.root, day_usd)
        pages = [
            Route("/", site.runs),
            Route("/runs/{run}", site.run),
            Route("/runs/{run}/call", site.call),
            Route("/runs/{run}/step", site.step),
            Route("/runs/{run}/{action}", self._act, methods=["POST"]),
            Route("/spend", site.spend),
            Route("/schedules", site.schedules),
            Route("/knowledge", site.knowledge),
        ]
        super().__init__(
            routes=[
                Route("/", self._sign_in, methods=["GET", "POST"]),
                Route(f"{PREFIX}{{pipeline}}", hooks.receive, methods=["POST"]),
                Mount(access.root, routes=pages),
            ],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._gate)],
            exception_handlers={HTTPException: self._explain, TallyrunError: self._explain},
        )

    async def _gate(self, request: Request, page: RequestResponseEndpoint) -> Response:
        if request.method == "POST" and request.scope["path"].startswith(PREFIX):
            return await page(request)  # a webhook has a token of its own, and gets no page
        try:
            self._access.check_source(request)
            if request.scope["path"] != "/" and not self._access.is_signed_in(request):
                raise HTTPException(401, "")
            response = await page(request)
        except HTTPException as error:
            response = self._explain(request, error)
        response.headers.update({**_HEADERS, "Content-Security-Policy": self._site.policy})
        return response

    async def _sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return self._site.render(request, "sign_in.html", message="", root="")
        token = (await _form(request)).get("token", "").strip().rpartition("#")[2]
        response = RedirectResponse(f"{self._access.root}/", 303)
        self._access.sign_in(request, token, response)
        return response

    async def _act(self, request: Request) -> Response:
        run, action = request.path_params["run"], ACTIONS.get(request.path_params["action"])
        if not action:
            raise HTTPException(404)
        await run_in_threadpool(action, run, await _form(request))
        return RedirectResponse(f"{self._access.root}/runs/{quote(run)}", 303)

    def _explain(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        else:
            status, message = 400 if isinstance(error, UsageError) else 500, str(error)
        name = "sign_in.html" if status == 401 else "error.html"
        # The secret path is shown only to a browser that has signed in.
        hidden = {} if self._access.is_signed_in(request) and status != 403 else {"root": ""}
        return self._site.render(request, name, status, message=message, **hidden)


async def _form(request: Request) -> Form:
    async with request.form(max_files=0, max_fields=10) as form:
        return {name: str(value) for name, value in form.items()}


def _decide(approved: bool) -> Callable[[str, Form], object]:
    def decide(run: str, form: Form) -> None:
        comment = form.get("comment", "").replace("\r\n", "\n")  # as a browser sends line breaks
        detached.decide(run, form.get("path", ""), form.get("key", ""), approved, comment)

    return decide


def _resume(run: str, form: Form) -> None:
    detached.resume(run, form.get("usd", "").strip() or None, redo="redo" in form)


def _cancel(run: str, form: Form) -> None:
    history.cancel(run, wait=5)


ACTIONS = {"approve": _decide(True), "reject": _decide(False), "resume": _resume, "cancel": _cancel}
