"""Built-in pipelines and standard functions. The engine knows none of them by name."""

from pathlib import Path

from tallyrun.util import plugins

PIPELINES = Path(__file__).parent / "pipelines"
FUNCTIONS = plugins.FUNCTIONS  # the built-in ones are listed in pyproject.toml

# These functions validate the paths in this field of their result, so those may point outside the
# workspace: at the swarm that the user named, the top of the repository, or the user's environment.
CHECKED_PATHS = {
    "tallyrun.library.research.swarms:choose": "file",
    "tallyrun.library.coding.review:collect": "readable",
    "tallyrun.library.coding.feature:settle": "sandbox",
}
