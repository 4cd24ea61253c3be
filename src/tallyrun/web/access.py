"""Who may use the server: a browser that has shown the token, on a page of the server's own."""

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
        # A browser sends a host's cookies to every port. Another server on this machine would get
        # ours, were it not for a path that it cannot guess.
        self.root = f"/{secrets.token_hex(6)}"
        self._session = secrets.token_urlsafe(24)
        self._names = {"localhost", *map(str.lower, names)}

    def check_source(self, request: Request) -> None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            raise HTTPException(
                403, "This server does not go by that name. Add it with `--allow-host NAME`."
            )
        ours = (f"http://{host}", f"https://{host}")
        if request.method not in ("GET", "HEAD") and request.headers.get("origin") not in ours:
            raise HTTPException(403, "Only this server's own pages may ask it to act.")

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
        """A stranger's site can point its own name at this machine. An address is nobody's name."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or bool(ip_address(name))
        return False


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
