"""The morning briefing. Code writes it, so there is one even when no agent answered."""

from collections.abc import Iterator, Sequence

from tallyrun.engine.context import context
from tallyrun.library.citations import mark_citations
from tallyrun.library.markdown import escape
from tallyrun.library.research import Data
from tallyrun.library.research.brief import NOTHING_NEW, bullets, cited, stored
from tallyrun.library.research.notes import caveats_of, sibling_notes
from tallyrun.report.result import result_of
from tallyrun.report.wording import cost
from tallyrun.store.queries import find_run
from tallyrun.util.text import one_line

TOP = 5
# An action often weighs one finding against another, so the first alone can mislead.
FINDINGS_SHOWN = 2
_CASCADE = {
    "roster": "No swarm could run",
    "digest": "The briefs could not be compared",
    "actions": "The actions are not ranked",
    "themes": "There is no synthesis across swarms",
    "knowledge": "An update of the knowledge base",
    "prototype": "The prototype",
}


def write(
    roster: Sequence[Data],
    briefs: Sequence[Data],
    failed: Sequence[Data],
    proposed: Sequence[Data],
    ranking: Data | None,
    themes: Sequence[Data],
    knowledge: Sequence[Data],
    prototype: str | None,
    notes: object,  # passed so that a change in them reruns this step; `caveats_of` reads them
) -> dict[str, str]:
    here = context()
    ranking, themes, prototype = mark_citations([ranking, themes, prototype])
    status = _status(roster, briefs)
    places = [roster.index(it["item"]) for it in failed]
    unfinished = [stored(f"swarms[{n}]") for n in places]
    troubles = [
        *map(_failure, places, failed, unfinished),
        *(f"{escape(brief['name'])}: {escape(it)}" for brief in briefs for it in brief["caveats"]),
        *map(escape, caveats_of(_CASCADE)),
    ]
    sections = {
        "Top actions": "\n".join(_top(proposed, ranking)),
        "Across the swarms": bullets(_theme(it, briefs) for it in themes),
        "Briefs": bullets(map(_headline, briefs)),
        "Prototype": _prototype(prototype, proposed, ranking),
        "What failed": bullets(troubles),
        "Cost": _cost_summary(knowledge),
    }
    blocks = [f"# Morning briefing, {here.date}", f"{status.capitalize()}."]
    blocks += [f"## {heading}\n\n{text}" for heading, text in sections.items() if text]
    # Last, since a chat service or a mail client may cut a long message short.
    blocks += [f"---\n\n{it['text'].strip()}" for it in (*briefs, *unfinished) if it]
    return {
        "subject": f"Morning briefing, {here.date}: {status}",
        "text": "\n\n".join(blocks) + "\n",
    }


def _status(roster: Sequence[Data], briefs: Sequence[Data]) -> str:
    if due := sum(it["due"] for it in roster):
        quiet = len(briefs) == due and not any(it["findings"] for it in briefs)
        return "nothing new" if quiet else f"{len(briefs)} of {due} swarms reported"
    return "no swarm was due" if roster else "no swarm could run"


def _top(proposed: Sequence[Data], ranking: Data | None) -> Iterator[str]:
    unranked: list[Data] = [{"action": n + 1, "why": ""} for n in range(len(proposed))]
    for place, pick in enumerate((ranking["ranked"] if ranking else unranked)[:TOP], 1):
        action = proposed[pick["action"] - 1]
        yield f"{place}. **{escape(action['text'])}** {escape(pick['why'])}".rstrip()
        for it in action["findings"][:FINDINGS_SHOWN]:
            yield f"   - {cited(it)} Finding {it['number']} of {escape(action['swarm'])}."


def _theme(theme: Data, briefs: Sequence[Data]) -> str:
    names = ", ".join(escape(briefs[n - 1]["name"]) for n in sorted(set(theme["briefs"])))
    return f"{escape(theme['text'])} ({names})"


def _headline(brief: Data) -> str:
    headline = brief["synthesis"]["headline"] if brief["synthesis"] else NOTHING_NEW
    return f"**{escape(brief['topic'])}** ({escape(brief['name'])}): {escape(headline)}"


def _failure(index: int, failure: Data, brief: Data | None) -> str:
    if brief:
        return f"{escape(brief['name'])} failed. {escape(' '.join(brief['caveats']))}"
    own = (it.message for it in sibling_notes("swarms") if f"swarms[{index}]/" in it.path)
    why = one_line(" ".join(own) or failure["error"], 1500)
    return f"{escape(failure['item']['name'])} failed. {escape(why)}"


def _prototype(said: str | None, proposed: Sequence[Data], ranking: Data | None) -> str:
    if not (said and ranking):
        return ""
    here = context()
    folder = here.folder / here.path.rpartition("/")[0] / "prototype"
    files = [str(it.relative_to(here.folder)) for it in sorted(folder.rglob("*")) if it.is_file()]
    if not files:
        here.degrade("the builder wrote no files")
        return "The builder wrote no files."
    return (
        f"For: {escape(proposed[ranking['prototype'] - 1]['text'])}\n\n{escape(said)}\n\n"
        f"Nothing here has been run. Read it first: {escape(', '.join(files))}"
    )


def _cost_summary(knowledge: Sequence[Data]) -> str:
    here = context()
    spent = cost(result_of(here.store, find_run(here.store, here.run)))
    new = sum(len(it["new"]) for it in knowledge)
    return (
        f"{escape(spent)}, at list prices. New findings in the knowledge base: {new}.\n\n"
        f"Files: {escape(str(here.folder))}"
    )
