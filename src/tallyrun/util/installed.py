"""What must be on this machine, and what to say when it is not."""

import shlex
import sys
from importlib.util import find_spec

from tallyrun.errors import UsageError

_API = ("pydantic_ai", "anthropic", "google.genai", "openai", "markdownify", "bs4")
# The modules that each extra of pyproject.toml brings.
EXTRAS = {
    "api": _API,
    "chat": ("apprise",),
    "cluster": ("dbos", "psycopg"),
    "documents": (
        *("bs4", "docx", "lxml", "mammoth", "markdownify", "PIL", "pptx", "pypdfium2"),
        *("python_calamine", "xlsxwriter"),
    ),
    "fetch": ("feedparser", "lxml", "trafilatura", "w3lib"),
    "local": (*_API, "filelock", "gguf", "huggingface_hub", "numpy", "tqdm", "xllamacpp"),
    "otel": ("opentelemetry.sdk", "opentelemetry.exporter.otlp.proto.http"),
    "search": ("huggingface_hub", "numpy", "safetensors", "threadpoolctl", "tokenizers"),
    "web": ("python_multipart", "starlette", "uvicorn"),
}


def require_posix() -> None:
    if sys.platform == "win32":
        raise UsageError(
            "tallyrun needs POSIX processes and file locks. On Windows, run it in WSL."
        )


def require_sqlite() -> None:
    import sqlite3

    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise UsageError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and tallyrun needs 3.35 or later. "
            "Install it with a newer Python, such as one from `uv python install`."
        )


def has_extra(extra: str) -> bool:
    return all(map(_found, EXTRAS[extra]))


def require_extra(extra: str, user: str) -> None:
    if not has_extra(extra):
        raise missing_extra(extra, user)


def missing_extra(extra: str, user: str) -> UsageError:
    """`user` is what needs it, as the subject of a sentence."""
    # This Python has tallyrun, so its pip adds only the extra, however tallyrun was installed.
    command = shlex.join([sys.executable, "-m", "pip", "install", f"tallyrun[{extra}]"])
    return UsageError(f"{user} needs the `{extra}` extra. Run: {command}")


def _found(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # the package around it
        return False
