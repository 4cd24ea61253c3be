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
