"""Who may use the server: a browser that has the token, from one of the server's own pages."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

_COOKIE = "tallyrun"


class Access:
    def __init__(self, names: Iterable[str] = ()) -> None:
        self.token = secrets.token_urlsafe(24)
        # A browser sends a host's cookies to every port. A path that cannot be guessed keeps
        # our cookie from other servers on this machine.
        self.root = f"/{secrets.token_hex(6)}"
        self._session = secrets.token_urlsafe(24)
        self._names = {"localhost", *map(str.lower, names)}

    def check_source(self, request: Request) -> None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            raise HTTPException(
                403, "This host name is not allowed. Add it with `--allow-host NAME`."
            )
        ours = (f"http://{host}", f"https://{host}")
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") not in ours:
            raise HTTPException(403, "Actions are accepted only from this server's own pages.")

    def is_signed_in(self, request: Request) -> bool:
        return _same(request.cookies.get(_COOKIE, ""), self._session)

    def sign_in(self, request: Request, token: str, response: Response) -> None:
        if not _same(token, self.token):
            raise HTTPException(401, "That is not the token. It changes when the server restarts.")
        secure = request.headers["origin"].startswith("https:")
        response.set_cookie(
            _COOKIE, self._session, path=self.root, httponly=True, samesite="strict", secure=secure
        )

    def _is_ours(self, host: str) -> bool:
        """Guards against DNS rebinding. An IP address cannot be rebound, so it is allowed."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        return False


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
