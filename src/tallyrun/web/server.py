"""Opens the socket and runs the web server."""

import gc
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from tallyrun import settings
from tallyrun.errors import UsageError
from tallyrun.service.history import open_store
from tallyrun.web.access import Access
from tallyrun.web.app import App
from tallyrun.web.hooks import Hooks


def serve(
    host: str,
    port: int,
    names: Sequence[str],
    hooks: Sequence[str],
    ready: Callable[[str, bool], None],
) -> None:
    """Serve until interrupted. `ready` gets the link that signs in, and whether it is loopback."""
    access = Access([host, *names])
    with open_store() as store, _listen(host, port) as listener:
        app = App(store, access, Hooks(store, settings.load(Path.cwd()), hooks))
        config = uvicorn.Config(
            app, log_level="error", server_header=False, lifespan="off", ws="none"
        )
        bound, port = listener.getsockname()[:2]
        address = ip_address(bound)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if ":" in host else host
        app.warm_up()
        gc.freeze()  # or else some page would wait while all of that is searched for garbage
        # After a #, the token is in no request line, log or referrer.
        ready(f"http://{shown}:{port}/#{access.token}", address.is_loopback)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise UsageError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from None
    # Otherwise a page's body waits 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
