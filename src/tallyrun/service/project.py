"""The pipelines and agents that a project can use. Nothing here runs a user's code."""

from pathlib import Path

from tallyrun import library
from tallyrun.definition.discovery import SearchPath, find_pipeline
from tallyrun.definition.loader import Loaded, load_pipeline


def search_path(project: Path | None = None) -> SearchPath:
    return SearchPath(project or Path.cwd(), Path.home(), library.PIPELINES, library.FUNCTIONS)


def load(pipeline: str | Path, project: Path | None = None) -> Loaded:
    where = search_path(project)
    return load_pipeline(find_pipeline(str(pipeline), where), where)
