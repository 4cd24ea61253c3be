"""Connecting to Postgres. No message here holds the URL, which may hold a password."""

import hashlib
import select
import socket
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError

from tallyrun.errors import UsageError
from tallyrun.util.installed import missing_extra

SCHEMA = "tallyrun"
PATIENCE = 15  # seconds; less than a lease lasts, so that a restart costs nobody their lease

# Without these, a lost network leaves a query waiting for a quarter of an hour.
TIMEOUTS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 4,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}

# The time zone is that of the server's log, because no client's environment can change it.
_SET_UP = f"""
    SELECT extract(epoch FROM now()),
           extract(epoch FROM timezone(current_setting('log_timezone'), now())),
           set_config('search_path', '{SCHEMA}', false)
"""


class Postgres:
    def __init__(self, address: str) -> None:
        self.url = _parse(address)
        host = self.url.host or self.url.query.get("host", "localhost")
        self.name = f"Postgres at {host}:{self.url.port or 5432}/{self.url.database or ''}"
        try:
            self.engine = create_engine(
                self.url,
                connect_args={**TIMEOUTS, "client_encoding": "utf8"},
                pool_size=2,
                max_overflow=-1,
                pool_recycle=600,  # each new connection reads the server's clock afresh
            )
        except ImportError:
            raise missing_extra("cluster", "The `database` setting") from None
        event.listen(self.engine, "connect", self._set_up)
        event.listen(self.engine, "checkout", _refuse_if_closed)
        self._ahead = 0.0
        self._zone = timezone(timedelta())
        self._give_up: float | None = 0  # do not wait for a server that has never answered

    def connect(self, synced: bool) -> Connection:
        """Waits for a restarting server. That blocks the event loop, and so pauses every agent.

        Every commit is synced here: the server may lose power while its clients go on.
        """
        while True:
            try:
                connection = self.engine.connect()
            except DBAPIError:
                if self._give_up is None:
                    self._give_up = time.monotonic() + PATIENCE
                if time.monotonic() > self._give_up:
                    raise
                time.sleep(0.1)
            else:
                self._give_up = None
                return connection

    def explain(self, cause: str) -> str:
        return (
            f"Cannot use {self.name}: {cause.rstrip('.')}. Nothing stored is lost. "
            "Check the server and the `database` setting."
        )

    def now(self) -> datetime:
        return datetime.fromtimestamp(time.time() + self._ahead, self._zone)

    def _set_up(self, connection: Any, _: object) -> None:
        moment, wall, _ = connection.execute(_SET_UP).fetchone()
        connection.commit()
        self._ahead = float(moment) - time.time()
        self._zone = timezone(timedelta(seconds=round(wall - moment)))


def _refuse_if_closed(connection: Any, *_: object) -> None:
    """An idle connection is readable only if the server closed it, so no ping is needed."""
    waiting = select.poll()
    waiting.register(connection.fileno(), select.POLLIN)
    if waiting.poll(0):
        raise DisconnectionError


def machine_name() -> str:
    """The host name, with a suffix: two machines with one host name must not mix their files."""
    with suppress(OSError):
        if id := Path("/etc/machine-id").read_bytes().strip():
            return f"{socket.gethostname()}-{hashlib.sha256(b'tallyrun' + id).hexdigest()[:4]}"
    return socket.gethostname()


def _parse(address: str) -> URL:
    try:
        url = make_url(address.strip())
    except (ArgumentError, ValueError):
        url = None
    # After a bare @, the rest of the password would pass for the host, and so show in errors.
    stray = url and "@" in f"{url.host}{url.database}"
    if not url or stray or url.get_backend_name() not in ("postgresql", "postgres"):
        raise UsageError(
            "`database` must be a URL such as postgresql://user:password@host:5432/name, with any "
            "@ in the password written as %40. Correct TALLYRUN_DATABASE or your settings file."
        )
    return url.set(drivername="postgresql+psycopg")
