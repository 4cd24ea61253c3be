"""The real `tallyrun serve` on a free loopback port, and a real Chromium to look at it."""

import shutil
from contextlib import contextmanager
from pathlib import Path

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
def in_process():
    """A client that is signed in to the app itself, with no server between them."""
    from starlette.testclient import TestClient

    from tallyrun import settings
    from tallyrun.service.history import open_store
    from tallyrun.web.access import Access
    from tallyrun.web.app import App
    from tallyrun.web.hooks import Hooks

    access, origin = Access(), "http://localhost"
    with open_store() as store:
        app = App(store, access, Hooks(store, settings.load(Path.cwd()), ()))
        with TestClient(app, origin, headers={"Origin": origin}) as client:
            client.post("/", data={"token": access.token})
            client.base_url = f"{origin}{access.root}/"
            yield client


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
