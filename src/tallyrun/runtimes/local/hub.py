"""From a model's name to a GGUF file on this machine. Only its first use needs the network."""

import fnmatch
import io
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock
from huggingface_hub import HfApi, constants, hf_hub_download
from tqdm import tqdm

from tallyrun.errors import TallyrunError
from tallyrun.runtimes.local.names import REMEDY, locate

Progress = Callable[[str, int, int], None]  # what is being done, bytes so far, bytes in all

_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_PREFERRED = ("q4_k_m", "q8_0")


def obtain(name: str, progress: Progress) -> Path:
    if isinstance(source := locate(name), Path):
        return source
    folder = Path(constants.HF_ASSETS_CACHE, "tallyrun", quote(name, safe=""))
    ready = folder / "ready"  # a link, made last, so that it never leads to half a model
    if not ready.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not ready.exists():
                model = _fetch(*source, folder, progress)
                ready.unlink(missing_ok=True)
                ready.symlink_to(os.path.relpath(model, folder))
    return folder / ready.readlink()  # not resolved: a split model's parts are found by name


def _fetch(repository: str, wanted: str | None, folder: Path, progress: Progress) -> Path:
    with _from_hub(repository):
        info = HfApi().model_info(repository, timeout=30)
    files = sorted(file.rfilename for file in info.siblings or ())

    def download(names: Iterable[str], report: Progress = progress) -> Path:
        bar = _bar(f"Downloading {repository}", report)
        with _from_hub(repository):
            paths = [
                hf_hub_download(repository, n, revision=info.sha, tqdm_class=bar) for n in names
            ]
        return Path(paths[0])

    if ggufs := [file for file in files if file.endswith(".gguf") and "mmproj" not in file]:
        return download(_choose(repository, ggufs, wanted))

    from tallyrun.runtimes.local.convert import DESCRIPTION_FILES, convert, why_unsupported

    weights = fnmatch.filter(files, "model*.safetensors")
    if wanted or not weights or not set(DESCRIPTION_FILES) <= set(files):
        raise TallyrunError(f"{repository} holds no GGUF file. {REMEDY}")
    snapshot = download(DESCRIPTION_FILES, lambda *_: None).parent
    if why := why_unsupported(snapshot):
        raise TallyrunError(f"{repository} cannot be converted to GGUF here: {why}. {REMEDY}")
    download(weights)
    progress(f"Converting {repository} to GGUF, once", 0, 0)
    try:
        convert(snapshot, folder / "model.gguf")
    except (KeyError, ValueError) as error:
        raise TallyrunError(f"{repository} could not be converted: {error}. {REMEDY}") from error
    return folder / "model.gguf"


def _choose(repository: str, files: list[str], wanted: str | None) -> list[str]:
    """The files of the one model that is meant: several, if it is split into parts."""
    models = sorted({_PART.sub("", file) for file in files})
    for word in [wanted] if wanted else [*_PREFERRED, ".gguf"]:
        ending = re.compile(rf"(^|[-_./]|(?=\.)){re.escape(word)}(\.gguf)?$", re.IGNORECASE)
        if len(found := [model for model in models if ending.search(model)]) == 1:
            return [file for file in files if _PART.sub("", file) == found[0]]
    raise TallyrunError(
        f"Say which file of {repository} to use, as in {repository}:{models[0]}. "
        f"It has {', '.join(models)}."
    )


@contextmanager
def _from_hub(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's client raises its own, its HTTP library's and Xet's
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise TallyrunError(
            f"Could not download {repository}: {cause}. Check the name, the network and the free "
            "disk space; a gated model also needs HF_TOKEN. Or set `models.local` to a GGUF file."
        ) from error


def _bar(doing: str, progress: Progress) -> Any:
    """A class for the hub's client, which reports progress only to a tqdm."""

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if self.total:
                progress(doing, int(self.n), int(self.total))

        def update_transfer(self, _: int) -> None:
            """Having this makes Xet downloads use one bar, not two."""

        def set_transfer_postfix_str(self, *_: Any, **__: Any) -> None:
            """Xet calls this on any bar that has `update_transfer`."""

    return Bar
