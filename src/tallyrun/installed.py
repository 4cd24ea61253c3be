"""What must be on this machine, and what to say when it is not."""

import sys
from importlib.util import find_spec

from tallyrun.errors import UsageError

_API = ("pydantic_ai", "anthropic", "openai", "markdownify", "bs4")
# The modules that each extra of pyproject.toml brings.
EXTRAS = {
    "api": _API,
    "chat": ("apprise",),
    "cluster": ("dbos", "psycopg"),
    "fetch": ("feedparser", "lxml", "trafilatura", "w3lib"),
    "local": (*_API, "filelock", "gguf", "huggingface_hub", "numpy", "tqdm", "xllamacpp"),
    "otel": ("opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http"),
    "web": ("python_multipart", "starlette", "uvicorn"),
}


def require_posix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "tallyrun needs POSIX processes and file locks. On Windows, run it in WSL."
        )


def require_extra(extra: str, user: str) -> None:
    """`user` is what needs it, as the subject of a sentence."""
    if not all(map(_found, EXTRAS[extra])):
        raise UsageError(
            f"{user} needs the `{extra}` extra. In a clone of tallyrun, run: "
            f"pip install '.[{extra}]'"
        )


def _found(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the package around it
        return False
