"""Finding the embedding model, if this install can use one. Only a download needs the network."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from tallyrun.util.installed import has_extra
from tallyrun.util.text import one_line

if TYPE_CHECKING:
    from tallyrun.util.encoder import Encoder

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
OFF = "none"
_FILES = ("config.json", "tokenizer.json", "model.safetensors")

_lock = threading.Lock()  # the swarms of a night all ask at once
_loaded: dict[str, Encoder] = {}
_failed: dict[str, str] = {}  # so that a process without a network waits for it only once


def load_encoder(model: str, download: bool, say: Callable[[str], object]) -> Encoder | None:
    """None means that only words can be compared. `say` is told of a download or a failure."""
    if model == OFF or not has_extra("search"):
        return None
    with _lock:
        if model not in _loaded and model not in _failed:
            try:
                if folder := _on_disk(model) or (_download(model, say) if download else None):
                    from tallyrun.util.encoder import Encoder

                    _loaded[model] = Encoder(Path(model).name, folder)
            except Exception as error:  # each library that reads the files raises its own kinds
                _failed[model] = one_line(str(error).strip().partition("\n")[0]).rstrip(".")
    if model in _failed:
        say(
            f"Comparing by words alone, as {model} could not be loaded: {_failed[model]}. "
            "Check the network and the setting `embeddings`."
        )
    return _loaded.get(model)


def _on_disk(model: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if model.startswith(("/", "~")):
        return Path(model).expanduser()
    files = [try_to_load_from_cache(model, name) for name in _FILES]
    return Path(str(files[0])).parent if all(isinstance(it, str) for it in files) else None


def _download(model: str, say: Callable[[str], object]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    say(f"Downloading {model}, once, to search by meaning.")
    disable_progress_bars()
    return Path(snapshot_download(model, allow_patterns=list(_FILES)))
