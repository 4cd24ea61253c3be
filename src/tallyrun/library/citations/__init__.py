"""The standard functions `citations`, a check, and `mark_citations`."""

from functools import lru_cache
from typing import Any

from tallyrun.definition.templates.text import as_text
from tallyrun.engine.context import context
from tallyrun.library.citations.audit import Audit
from tallyrun.library.citations.evidence import Evidence
from tallyrun.library.citations.urls import urls_in
from tallyrun.runtimes import capabilities_of
from tallyrun.store.database import Store
from tallyrun.store.web_cache import Reader
from tallyrun.util.text import one_line

__all__ = ["Audit", "Evidence", "citations", "mark_citations", "run_evidence"]

MOST_SHOWN = 10


def citations(output: Any, known: Any = None) -> list[str]:
    """Feedback on each URL that the run has not seen, and each quotation that its page lacks.

    The URLs in `known` count as seen.
    """
    audit = Audit(_evidence_for(output, known))
    audit.marked(output)
    return [
        *_listed(
            audit.unseen,
            "No search, fetch or source in this run returned {}. Cite a page that one did, or "
            "give the claim without a link.",
        ),
        *_listed(
            audit.misquoted,
            "The cited page does not say {}. Copy its words exactly, or drop the quotation marks.",
        ),
    ]


def mark_citations(output: Any, known: Any = None) -> Any:
    """The text or object, with a mark after each citation that `citations` would send back."""
    return Audit(_evidence_for(output, known)).marked(output)


def run_evidence() -> Evidence:
    """Built from the run's own records, never from what an agent claims."""
    here = context()
    evidence, reader = _so_far(here.store, here.run)
    verbatim_fetch = capabilities_of(here.settings.runtime).verbatim_fetch
    verbatim_search = bool(here.settings.search.provider)
    with evidence.lock:
        for url, text in reader.fetched():
            evidence.add_page(url, text)
        for use in reader.tool_uses():
            evidence.add_tool_result(use, verbatim_fetch, verbatim_search)
    return evidence


@lru_cache(maxsize=4)
def _so_far(store: Store, run: str) -> tuple[Evidence, Reader]:
    return Evidence(), Reader(store, run)


def _evidence_for(output: Any, known: Any) -> Evidence:
    if not any(urls_in(as_text(output).replace("\\n", " "))):
        return Evidence()  # nothing is cited, so the store need not be read
    evidence = Evidence(run_evidence())
    evidence.add_links(known)
    return evidence


def _listed(faults: list[str], advice: str) -> list[str]:
    distinct = list(dict.fromkeys(faults))
    lines = [advice.format(one_line(it)) for it in distinct[:MOST_SHOWN]]
    more = len(distinct) - len(lines)
    return [*lines, f"The same goes for {more} more."] if more else lines
