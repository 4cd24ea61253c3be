"""The routes, and the access check that every request passes."""

from functools import partial
from importlib import import_module

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route

from tallyrun.errors import TallyrunError, UsageError
from tallyrun.store.database import Store
from tallyrun.web import forms, knowledge_page
from tallyrun.web.access import Access
from tallyrun.web.actions import Actions
from tallyrun.web.files import Files
from tallyrun.web.hooks import PREFIX, Hooks
from tallyrun.web.new_run import NewRun
from tallyrun.web.site import Site

_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",  # under no-referrer, a form's Origin would be null
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class App(Starlette):
    def __init__(self, store: Store, access: Access, hooks: Hooks) -> None:
        self._store, self._access = store, access
        self._site = site = Site(store, access.root)
        new, files, actions = NewRun(store, site), Files(store, site), Actions(store, site)
        pages = [
            Route("/", site.runs),
            Route("/new", new.choose),
            Route("/new/{pipeline}", new.form),
            Route("/new/{pipeline}", new.start, methods=["POST"]),
            Route("/new/{pipeline}/forecast", new.forecast, methods=["POST"]),
            Route("/runs/{run}", site.run),
            Route("/runs/{run}/call", site.call),
            Route("/runs/{run}/step", site.step),
            Route("/runs/{run}/files", files.listing),
            Route("/runs/{run}/file", files.show),
            Route("/runs/{run}/download", files.download),
            Route("/runs/{run}/{action}", actions.on_run, methods=["POST"]),
            Route("/spend", site.spend),
            Route("/schedules", site.schedules),
            Route("/schedules/{action}", actions.on_schedule, methods=["POST"]),
            Route("/knowledge", partial(knowledge_page.show, store, site)),
            Route("/knowledge/{action}", actions.on_knowledge, methods=["POST"]),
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

    def warm_up(self) -> None:
        """Do now what would make a first page slow."""
        self._site.compile_templates()
        import_module("jsonschema")
        import_module("tallyrun.documents.markup")
        knowledge_page.load_model(self._store)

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
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", self._site.policy)
        return response

    async def _sign_in(self, request: Request) -> Response:
        if request.method != "POST":
            return self._site.render(request, "sign_in.html", message="", root="")
        token = (await forms.read(request)).get("token", "").strip().rpartition("#")[2]
        response = RedirectResponse(f"{self._access.root}/", 303)
        self._access.sign_in(request, token, response)
        return response

    def _explain(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, UsageError):
            status, message = 400, error.cause or str(error)
        else:
            status, message = 500, str(error)
        name = "sign_in.html" if status == 401 else "error.html"
        # The secret path is shown only to a browser that has signed in.
        hidden = {} if self._access.is_signed_in(request) and status != 403 else {"root": ""}
        return self._site.render(request, name, status, message=message, **hidden)
