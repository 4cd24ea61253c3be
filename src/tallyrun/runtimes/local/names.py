"""The ways to name a model: a file, OWNER/REPOSITORY, or that with :QUANTIZATION or :FILE.gguf."""

import re
from pathlib import Path
from typing import NamedTuple

from tallyrun.errors import UsageError

REMEDY = "Set `models.local` to a GGUF file, or to a repository of them: OWNER/NAME-GGUF:Q4_K_M."

_ON_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?::(.+))?", re.ASCII | re.IGNORECASE)


class OnHub(NamedTuple):
    repository: str
    wanted: str | None


def locate(name: str) -> Path | OnHub:
    if (path := Path(name).expanduser()).is_file():
        return path
    if match := _ON_HUB.fullmatch(name):
        return OnHub(match[1], match[2])
    raise UsageError(f"The model '{name}' is neither a file nor a name on Hugging Face. {REMEDY}")
