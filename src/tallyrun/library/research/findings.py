"""The explorers' findings, numbered. Later agents cite by number, so cannot invent a source."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from tallyrun.library.citations import Audit, Evidence, run_evidence
from tallyrun.library.research import Data
from tallyrun.library.research.checks import is_whole


def gather(reports: Sequence[Data]) -> dict[str, Any]:
    """`reports` pairs each explorer, as `item`, with its answer, as `value`."""
    evidence = run_evidence()
    pairs = [(it["item"], finding) for it in reports for finding in it["value"]["findings"]]
    distinct = {(who["role"], it["text"]): (who, it) for who, it in pairs if is_whole(it["text"])}
    found = [_finding(n, *pair, evidence) for n, pair in enumerate(distinct.values(), 1)]
    said = {it["item"]["role"]: it["value"]["suggestion"] for it in reports}
    suggestions = {
        role: Audit(evidence).marked(it) if is_whole(it) else "None." for role, it in said.items()
    }
    sections = (
        "\n".join([f"{role}:", *(f"{it['number']}. {with_source(it)}" for it in own)])
        + f"\nSuggests: {suggestions[role]}"
        for role, own in groupby(found, lambda it: it["role"])
    )
    return {"all": found, "suggestions": suggestions, "text": "\n\n".join(sections)}


def _finding(number: int, explorer: Data, written: Data, evidence: Evidence) -> dict[str, Any]:
    audit, cited = Audit(evidence), written["url"].strip()
    page = evidence.page(cited) if cited else None
    text = audit.marked(written["text"], evidence.quotable([cited]))
    return {
        "number": number,
        "role": explorer["role"],
        "text": " ".join(text.split()),
        "url": page.url if page else "",
        "unseen": "" if page else cited,
        "verified": bool(page) and not audit.unseen and not audit.misquoted,
        "speculation": explorer["mode"] == "exploration",
    }


def label_for(findings: Sequence[Data]) -> str:
    """The label for a claim based on these findings: none if all are facts with a source."""
    facts = [it for it in findings if not it["speculation"]]
    if not facts:
        return "Speculation"
    if not any(it["verified"] for it in facts):
        return "Unverified"
    if len(facts) < len(findings):
        return "Partly speculation"
    return "" if all(it["verified"] for it in facts) else "Partly unverified"


def with_label(finding: Data) -> str:
    """A finding's text with its label, for an agent or the knowledge base."""
    return ": ".join(filter(None, (label_for([finding]), finding["text"])))


def with_source(finding: Data) -> str:
    """For an agent that weighs the evidence."""
    return f"{with_label(finding)} (source: {finding['url'] or 'none'})"
