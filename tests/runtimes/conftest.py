import pytest
from support.claude import Agent
from support.messages_api import MessagesApi


@pytest.fixture
def agent(monkeypatch):
    """An agent on the claude runtime, whose bundled CLI talks to the mock."""
    with MessagesApi() as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        yield Agent(api)
