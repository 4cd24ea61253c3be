"""Files that are given to a run as an input. The run keeps its own copy, which agents can read."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from tallyrun.definition.model import Pipeline
from tallyrun.definition.run_files import ARTIFACTS
from tallyrun.errors import UsageError


def places(pipeline: Pipeline, uploads: Mapping[str, str], folder: Path) -> dict[str, str]:
    """For each input, the path of its copy in the run's folder."""
    found = {}
    for name, source in uploads.items():
        if not (name in pipeline.inputs and (kind := pipeline.inputs[name].upload)):
            raise UsageError(f"'{name}' takes no upload. Give that input `upload: file`.")
        own = folder / ARTIFACTS / "uploads" / name
        found[name] = str(own if kind == "folder" else own / Path(source).name)
    return found


def copy(uploads: Mapping[str, str], inputs: Mapping[str, str]) -> None:
    """An earlier run's agent may have left links among them, so none is followed."""
    for name, given in uploads.items():
        source, target = Path(given), Path(inputs[name])
        if target.exists():  # a revision starts with the earlier run's files
            continue
        try:
            if any(it.is_symlink() for it in (source, *source.parents[:2])):
                raise UsageError(f"The upload {source} is a link. Start a new run with the file.")
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copyfile(source, target)
        except OSError as error:
            raise UsageError(
                f"Cannot copy the upload {source}: {error.strerror or error}. "
                "Start a new run with the file."
            ) from None
