from pathlib import Path
from textwrap import dedent

import pytest

from tallyrun.definition.discovery import SearchPath
from tallyrun.definition.loader import load_pipeline
from tallyrun.errors import FileError


@pytest.fixture
def search_path(project, tmp_path_factory):
    builtins = tmp_path_factory.mktemp("builtins")
    return SearchPath(project, Path.home(), builtins, {"load": "tallyrun.library.load:load"})


@pytest.fixture
def write(project):
    def write(name, text):
        path = project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).removeprefix("\n"))
        return path

    return write


@pytest.fixture
def load(write, search_path):
    return lambda text: load_pipeline(write("main.yaml", text), search_path)


@pytest.fixture
def mistakes(load):
    def mistakes(text):
        with pytest.raises(FileError) as caught:
            load(text)
        return [f"{p.path.name}:{p.line}: {p.cause} {p.remedy}" for p in caught.value.problems]

    return mistakes
