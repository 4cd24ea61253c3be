"""One swarm's brief, in Markdown for its reader and as data for the night."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from tallyrun.engine.context import context
from tallyrun.library.citations import mark_citations
from tallyrun.library.citations.audit import UNSEEN
from tallyrun.library.markdown import escape, link
from tallyrun.library.research import Data
from tallyrun.library.research.checks import without_rejected
from tallyrun.library.research.findings import label_for, with_label
from tallyrun.library.research.notes import caveats_of
from tallyrun.store.queries import value_of

NO_SUMMARY = "The summary was rejected."
HEADINGS = {
    "actions": "What to do",
    "new": "New since earlier briefs",
    "agreements": "Where the explorers agree",
    "contradictions": "Where they contradict each other",
}


def write(
    swarm: Data,
    explorers: Sequence[Data],
    findings: Sequence[Data],
    suggestions: Mapping[str, str],
    synthesis: Data | None,
    notes: object,  # passed so that a change in them reruns this step; `caveats_of` reads them
) -> dict[str, Any]:
    day = context().date
    synthesis = synthesis and mark_citations(without_rejected(synthesis, findings))
    caveats = _caveats(explorers, len(suggestions), synthesis)
    blocks = [
        f"# {escape(swarm['topic'])}",
        f"Research brief, {day}",
        *(f"> {escape(it)}" for it in caveats),
        *(_synthesis_blocks(synthesis, findings) if synthesis else ()),
        *_reports(explorers, findings, suggestions),
    ]
    return {
        "name": swarm["name"],
        "topic": swarm["topic"],
        "reader": swarm["reader"],
        "file": f"briefs/{swarm['name']}.md",
        "text": "\n\n".join(blocks) + "\n",
        "caveats": caveats,
        "synthesis": synthesis,
        "findings": findings,
        "lasting": [
            {"text": with_label(it), "source": it["url"], "date": day}
            for it in findings
            if it["verified"]
        ],
    }


def stored(step: str) -> Data | None:
    """The brief of a step that ran a swarm. It is stored even if the step failed."""
    here = context()
    found: Data | None = value_of(
        here.store, here.run, here.path[: here.path.rfind("/") + 1] + step
    )
    return found


def text_of(step: str) -> str | None:
    brief = stored(step)
    return brief["text"] if brief else None


def supporting(point: Data, findings: Sequence[Data]) -> list[Data]:
    return [findings[number - 1] for number in sorted(set(point["findings"]))]


def labelled(text: str, findings: Sequence[Data]) -> str:
    label = label_for(findings)
    return f"*{label}:* {escape(text)}" if label else escape(text)


def cited(finding: Data) -> str:
    """A finding with its source. Only a URL that the run has seen becomes a link."""
    text = labelled(finding["text"], [finding])
    if url := finding["url"]:
        return f"{text} ({link(_site(url), url)})"
    if unseen := " ".join(finding["unseen"].replace("`", "").split())[:300]:
        return f"{text} `{unseen}`{UNSEEN}"
    return f"{text} (no source)"


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _site(url: str) -> str:
    try:
        return (urlsplit(url).hostname or url).removeprefix("www.")
    except ValueError:
        return "source"


def _caveats(explorers: Sequence[Data], reported: int, synthesis: Data | None) -> list[str]:
    names: dict[str, str | Sequence[str]] = {
        "sources": "A source",
        "explore": [f"The {it['role']}" for it in explorers],
        "synthesis": "The synthesis" if synthesis else "There is no synthesis",
        **dict.fromkeys(("covered", "earlier"), "Earlier briefs could not be read"),
    }
    caveats = caveats_of(names)
    if not synthesis and not caveats_of({"synthesis": names["synthesis"]}):
        count = f"only {reported}" if reported else "none"
        caveats.insert(0, f"There is no synthesis: {count} of {len(explorers)} explorers reported.")
    return list(dict.fromkeys(caveats))


def _synthesis_blocks(synthesis: Data, findings: Sequence[Data]) -> Iterator[str]:
    def point(it: Data) -> str:
        own = supporting(it, findings)
        return f"{labelled(it['text'], own)} [{', '.join(str(each['number']) for each in own)}]"

    yield f"**{escape(synthesis['headline'])}**"
    yield point(synthesis["summary"]) if synthesis["summary"] else NO_SUMMARY
    for section, heading in HEADINGS.items():
        yield f"## {heading}"
        yield bullets(map(point, synthesis[section])) or "Nothing to report."


def _reports(
    explorers: Sequence[Data], findings: Sequence[Data], suggestions: Mapping[str, str]
) -> Iterator[str]:
    yield "## Findings"
    for explorer in explorers:
        role = explorer["role"]
        yield f"### {escape(role)}: {escape(explorer['angle'])}"
        if role not in suggestions:
            yield "No report."
            continue
        yield "\n".join(f"{it['number']}. {cited(it)}" for it in findings if it["role"] == role)
        label = "This week" if explorer["mode"] == "business" else "A speculative experiment"
        yield f"*{label}:* {escape(suggestions[role])}"
