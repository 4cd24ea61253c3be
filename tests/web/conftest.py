import os

import pytest
from support.serving import CHROMIUM, Server, chromium, in_process

from tallyrun.service.history import open_store
from tallyrun.store import tables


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


# Playwright runs an event loop in this thread, beside which `tallyrun.run` refuses to start.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as launched:
        yield launched
