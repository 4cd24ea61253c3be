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
from tallyrun.util.text import counted

NO_SUMMARY = "The summary was rejected."
NOTHING_NEW = "Nothing new."
MOST_DEAD_SOURCES = 5  # that a brief names
HEADINGS = {
    "actions": "What to do",
    "new": "What is new",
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
    asked: Sequence[str] = (),
    quiet: bool = False,  # enough explorers reported, and none had a finding
) -> dict[str, Any]:
    day = context().date
    synthesis = synthesis and mark_citations(without_rejected(synthesis, findings))
    caveats = _caveats(explorers, len(suggestions), bool(synthesis) or quiet)
    blocks = [
        f"# {escape(swarm['topic'])}",
        f"Research brief, {day}",
        *(f"> {escape(it)}" for it in caveats),
        *(f"*You asked:* {escape(it)}" for it in asked),
        *(_synthesis_blocks(synthesis, findings) if synthesis else ()),
        *(_quiet(explorers, suggestions) if quiet else _reports(explorers, findings, suggestions)),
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


def _caveats(explorers: Sequence[Data], reported: int, concluded: bool) -> list[str]:
    synthesis = {"synthesis": "The synthesis" if concluded else "There is no synthesis"}
    names: dict[str, str | Sequence[str]] = {
        **dict.fromkeys(("listed", "excerpts"), "The sources"),
        "requests": "Your requests could not be read",
        "explore": [f"The {it['role']}" for it in explorers],
        **synthesis,
        **dict.fromkeys(("covered", "earlier"), "Earlier briefs could not be read"),
    }
    dead = caveats_of(dict.fromkeys(("sources", "more_sources"), "A source"))
    if (more := len(dead) - MOST_DEAD_SOURCES) > 0:
        dead[-more:] = [f"{counted(more, 'more source')} gave no items. The run's log names them."]
    caveats = [*dead, *caveats_of(names)]
    if not concluded and not caveats_of(synthesis):
        count = f"only {reported}" if reported else "none"
        caveats.insert(0, f"There is no synthesis: {count} of {len(explorers)} explorers reported.")
    return list(dict.fromkeys(caveats))


def _quiet(explorers: Sequence[Data], suggestions: Mapping[str, str]) -> Iterator[str]:
    yield f"**{NOTHING_NEW}** The explorers looked into:"
    yield bullets(escape(it["angle"]) for it in explorers if it["role"] in suggestions)


def _synthesis_blocks(synthesis: Data, findings: Sequence[Data]) -> Iterator[str]:
    def point(it: Data) -> str:
        own = supporting(it, findings)
        return f"{labelled(it['text'], own)} [{', '.join(str(each['number']) for each in own)}]"

    yield f"**{escape(synthesis['headline'])}**"
    yield point(synthesis["summary"]) if synthesis["summary"] else NO_SUMMARY
    for section, heading in HEADINGS.items():
        if synthesis[section]:
            yield f"## {heading}"
            yield bullets(map(point, synthesis[section]))


def _reports(
    explorers: Sequence[Data], findings: Sequence[Data], suggestions: Mapping[str, str]
) -> Iterator[str]:
    yield "## Findings"
    for explorer in explorers:
        role = explorer["role"]
        yield f"### {escape(role)}: {escape(explorer['angle'])}"
        if not (own := [it for it in findings if it["role"] == role]):
            yield NOTHING_NEW if role in suggestions else "No report."
            continue
        yield "\n".join(f"{it['number']}. {cited(it)}" for it in own)
        label = "This week" if explorer["mode"] == "business" else "A speculative experiment"
        yield f"*{label}:* {escape(suggestions[role])}"
