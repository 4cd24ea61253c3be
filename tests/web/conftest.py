import os

import pytest
from playwright.sync_api import expect
from support.pipelines import write
from support.serving import CHROMIUM, Server, chromium, in_process, in_thread

from tallyrun.service.history import open_store
from tallyrun.store import tables

expect.set_options(timeout=60_000)

# The pages ask for updates, and arm new buttons, this many times as fast.
SPEED = 5
HURRY = f"const later = setTimeout; setTimeout = (work, ms) => later(work, ms / {SPEED})"


@pytest.fixture(scope="session")
def _shared(tmp_path_factory):
    home = tmp_path_factory.mktemp("served")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TALLYRUN_HOME", str(home / "state"))
        patch.chdir(home)
        started = Server()
    with started:
        yield started, str(home / "state")
    assert "Traceback" not in started.log


@pytest.fixture
def server(_shared, project):
    """One server for all tests, as it takes a second to start. Each finds its store empty."""
    shared, os.environ["TALLYRUN_HOME"] = _shared  # `project` puts the variable back
    with open_store() as store, store.transaction() as db:
        for table in tables.metadata.sorted_tables:
            db.execute(table.delete())
    return shared


@pytest.fixture
def client(project):
    with in_process() as signed_in:
        yield signed_in


@pytest.fixture
def site(project):
    with in_thread() as served:
        yield served


@pytest.fixture
def scripted(monkeypatch):
    """Gives the answers of runs that are started from a form."""

    def answer(answers):
        monkeypatch.setenv("TALLYRUN_RUNTIME", "script")
        monkeypatch.setenv("TALLYRUN_SCRIPT", str(write("script.yaml", answers).resolve()))

    return answer


# Playwright runs an event loop in this thread, beside which `tallyrun.run` refuses to start.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def _tab(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.add_init_script(HURRY)
        tab = context.new_page()
        context.new_cdp_session(tab).send("Animation.setPlaybackRate", {"playbackRate": SPEED})
        yield tab


@pytest.fixture
def tab(_tab):
    """Tests share it, which saves a second each. A script error fails the test, and so does
    anything that the policy had to block.
    """
    complaints = []
    listeners = {
        "pageerror": lambda error: complaints.append(error),
        "console": lambda it: "Content Security" in it.text and complaints.append(it.text),
    }
    for event, listener in listeners.items():
        _tab.on(event, listener)
    _tab.set_viewport_size({"width": 1000, "height": 400})
    _tab.emulate_media(color_scheme="light")
    yield _tab
    _tab.unroute_all()
    _tab.goto("about:blank")
    for event, listener in listeners.items():
        _tab.remove_listener(event, listener)
    assert complaints == []


@pytest.fixture
def page(site, tab):
    """Signed in, on the list of runs."""
    tab.goto(site.link)
    tab.wait_for_url(site.url)
    return tab
