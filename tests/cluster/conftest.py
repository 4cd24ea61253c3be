import os
from unittest import mock

import pytest
from support.cluster import Machines
from support.messages_api import MessagesApi


@pytest.fixture(scope="module")
def shared(postgres, tmp_path_factory):
    """Two workers, east and west, that found an empty database at the same moment."""
    with (
        MessagesApi() as api,
        mock.patch.dict(os.environ, TALLYRUN_DATABASE=postgres.create(), TALLYRUN_DAY_USD="999"),
        mock.patch.dict(os.environ, TALLYRUN_PRIVATE_HOSTS="127.0.0.1"),
        Machines(tmp_path_factory.mktemp("machines")) as machines,
    ):
        machines.api = api
        for name in ("east", "west"):
            own = {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": f"dummy-key-of-{name}"}
            setattr(machines, name, machines.add(name, **own).start("--slots", 2))
        machines.east.ready(), machines.west.ready()
        yield machines


@pytest.fixture
def cluster(shared, monkeypatch):
    """The test itself is on a third machine, which has no worker and no key."""
    monkeypatch.setenv("TALLYRUN_DATABASE", shared.east.env["TALLYRUN_DATABASE"])
    monkeypatch.setenv("TALLYRUN_MACHINE", "laptop")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    shared.api.requests.clear()
    return shared


@pytest.fixture
def machines(database, tmp_path_factory):
    """A cluster of the test's own, with no worker yet."""
    with Machines(tmp_path_factory.mktemp("machines")) as own:
        yield own
