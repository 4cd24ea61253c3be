"""What is missing from a machine is named, with the remedy."""

import asyncio
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tallyrun.errors import UsageError
from tallyrun.library.delivery import notify
from tallyrun.service.history import open_store
from tallyrun.settings import Settings
from tallyrun.util.installed import EXTRAS, require_extra

ON_WINDOWS = """
import sys
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios"]))
import tallyrun.cli
sys.platform = "win32"
"""


def test_every_extra_is_known():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"].keys() - {"all", "dev"} == EXTRAS.keys()


@pytest.mark.parametrize("extra", EXTRAS)
def test_any_missing_part_of_an_extra_gives_the_remedy(extra, monkeypatch):
    for module in EXTRAS[extra]:
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, module, None)
            with pytest.raises(UsageError, match=re.escape(f"pip install 'tallyrun[{extra}]'")):
                require_extra(extra, "It")


def test_a_chat_without_its_extra_gives_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    settings = Settings(notify=["json://127.0.0.1:9"])
    (problem,) = asyncio.run(notify(settings, "Subject", "Text"))
    assert "pip install 'tallyrun[chat]'" in problem


@pytest.mark.parametrize("use", ["tallyrun.cli.main()", "tallyrun.run('lecture')"])
def test_windows_is_told_before_any_import_fails(use):
    done = subprocess.run([sys.executable, "-c", ON_WINDOWS + use], capture_output=True, text=True)
    assert done.returncode
    assert done.stderr.endswith("On Windows, run it in WSL.\n")


def test_an_old_sqlite_is_named_before_anything_is_stored(monkeypatch):
    monkeypatch.delenv("TALLYRUN_DATABASE", raising=False)
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(UsageError, match=r"needs 3\.35 or later"), open_store():
        pass
