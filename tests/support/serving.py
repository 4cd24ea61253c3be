"""The real `tallyrun serve` on a free loopback port, and a real Chromium to look at it."""

import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx2

from support.pipelines import start

# Chromium calls nobody, and can resolve no name but this machine's.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Server:
    """`client` is signed in, and its paths start at the list of runs."""

    def __init__(self, *options):
        self.process = start("serve", "--port", 0, *options)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.process.stderr.read()
        self.origin, self.token = self.link.split("/#")
        self.client = httpx2.Client(headers={"Origin": self.origin}, trust_env=False, timeout=60)
        self.welcome = self.client.post(self.origin, data={"token": self.token})
        self.url = self.origin + self.welcome.headers["location"]
        self.client.base_url = self.url

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.terminate()
        self.log = "".join(self.process.communicate())


@contextmanager
def _app():
    from tallyrun import settings
    from tallyrun.service.history import open_store
    from tallyrun.web.access import Access
    from tallyrun.web.app import App
    from tallyrun.web.hooks import Hooks

    access = Access()
    with open_store() as store:
        yield App(store, access, Hooks(store, settings.load(Path.cwd()), ())), access


@contextmanager
def in_process():
    """A client that is signed in to the app itself, with no server between them."""
    from starlette.testclient import TestClient

    origin = "http://localhost"
    with _app() as (app, access), TestClient(app, origin, headers={"Origin": origin}) as client:
        client.post("/", data={"token": access.token})
        client.base_url = f"{origin}{access.root}/"
        yield client


@contextmanager
def in_thread():
    """A server that starts at once, and has the test's own folder and variables."""
    import uvicorn

    with _app() as (app, access), socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        origin, token = f"http://127.0.0.1:{listener.getsockname()[1]}", access.token
        try:
            yield SimpleNamespace(
                origin=origin, token=token, link=f"{origin}/#{token}", url=f"{origin}{access.root}/"
            )
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def aside(work, *arguments, **options):
    """Away from Playwright's event loop."""
    with ThreadPoolExecutor() as thread:
        return thread.submit(work, *arguments, **options).result()
