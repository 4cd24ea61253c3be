import pytest


@pytest.fixture(params=["SQLite", "Postgres"])
def either(request, monkeypatch):
    """The test runs once on each database."""
    if request.param == "Postgres":
        request.getfixturevalue("database")
    else:
        monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
