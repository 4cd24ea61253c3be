"""Built-in pipelines and standard functions. The engine knows none of them by name."""

from pathlib import Path

PIPELINES = Path(__file__).parent / "pipelines"

FUNCTIONS = {
    "load": "tallyrun.library.load:load",
}
