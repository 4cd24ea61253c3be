"""Settings for the `local` runtime on the smallest real model, which is downloaded once."""

import pytest

from tallyrun.settings import Local, Settings

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def local_settings():
    """One thread, since other tests may share the cores. This model never calls a tool."""
    return Settings(runtime="local", models={"local": {"sonnet": SMALLEST}}, local=Local(threads=1))
