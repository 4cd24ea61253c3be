"""A throwaway Postgres on loopback, which a test may stop, crash or cut off."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

PASSWORD = "s3cr3t-of-the-tests"


@cache
def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    folders = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *on_path]
    return folders[0].parent if folders else None


def missing():
    if not programs():
        return "Postgres is not installed (on Debian: apt-get install postgresql)"
    if not (find_spec("psycopg") and find_spec("dbos")):
        return "the cluster extra is not installed (pip install '.[cluster]')"
    return None


class Postgres:
    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="tallyrun-postgres-"))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.settings = {"listen_addresses": "127.0.0.1", "port": self.port, **settings}
        self.settings["unix_socket_directories"] = ""
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run(
            *("initdb", "-D", "data", "-U", "tester", "--pwfile=password", "--auth=password"),
            *("--no-sync", "--encoding=UTF8", "--locale=C"),
        )
        with (self.folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in self.settings.items())
        self.start()
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-D", "data", "-l", "log", "--wait", "start")

    def stop(self, mode="fast"):
        """`immediate` is a crash."""
        self._run("pg_ctl", "-D", "data", "-m", mode, "--wait", "stop")

    def url(self, name, port=None):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{port or self.port}/{name}"

    def create(self):
        """A new database's URL. Like most real ones, it does not sort text by code point."""
        name = f"test_{secrets.token_hex(4)}"
        sorting = "LOCALE_PROVIDER icu ICU_LOCALE 'en-US-u-ka-shifted'"
        sql(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE template0 {sorting}")
        return self.url(name)

    def _run(self, program, *words):
        subprocess.run(
            [programs() / program, *words],
            cwd=self.folder,
            user=self.user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


def sql(url, query, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True, options="-c search_path=tallyrun") as db:
        cursor = db.execute(query, values or None)
        return cursor.fetchall() if cursor.description else None


class Cable:
    """A way to the server that can be cut, for good or at one commit."""

    def __init__(self, url):
        address, _, name = url.rpartition("/")
        start, _, port = address.rpartition(":")
        self._server = ("127.0.0.1", int(port))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"{start}:{self._listener.getsockname()[1]}/{name}"
        self.whole = threading.Event()  # while this is clear, nothing passes and nothing is said
        self.whole.set()
        self.breaks = []  # what becomes of each next commit: "lost", "unanswered" or None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.whole.set()
        _close(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._server)
                for ends in ((near, far, True), (far, near, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target, outward):
        with suppress(OSError):
            while data := source.recv(65536):
                self.whole.wait()
                commit = outward and b"COMMIT" in data
                fate = self.breaks.pop(0) if commit and self.breaks else None
                if fate:
                    _close(source)
                if fate != "lost":
                    target.sendall(data)
        _close(source)
        _close(target)


def _close(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
