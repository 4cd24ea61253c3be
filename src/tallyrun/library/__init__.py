"""Built-in pipelines and standard functions. The engine knows none of them by name."""

from pathlib import Path

PIPELINES = Path(__file__).parent / "pipelines"

FUNCTIONS = {
    "load": "tallyrun.library.load:load",
    "fetch": "tallyrun.library.fetch:fetch",
    "remember": "tallyrun.library.memory:remember",
    "recall": "tallyrun.library.memory:recall",
    "unseen": "tallyrun.library.seen:unseen",
    "mark_seen": "tallyrun.library.seen:mark_seen",
    "send": "tallyrun.library.send:send",
    "citations": "tallyrun.library.citations:citations",
    "mark_citations": "tallyrun.library.citations:mark_citations",
}

# Functions that check the paths in this field of their value, which may so point outside the
# workspace: at the swarm that the user named, or at the top of the repository.
CHECKED_PATHS = {
    "tallyrun.library.research.swarms:choose": "file",
    "tallyrun.library.coding.review:collect": "readable",
}
