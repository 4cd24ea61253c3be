"""What the agents after the swarms are shown: conclusions, never whole briefs."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from tallyrun.library.research import Data
from tallyrun.library.research.brief import supporting
from tallyrun.library.research.findings import label_for, with_source

MOST_ACTIONS = 40


def digest(briefs: Sequence[Data]) -> dict[str, Any]:
    """Each brief's best action comes first, then each second best. This is the fallback order."""
    turns = chain.from_iterable(zip_longest(*map(_actions, briefs)))
    actions = [it for it in turns if it][:MOST_ACTIONS]
    readers = (f"- {it['topic']}: {it['reader']}" for it in briefs if _actions(it))
    return {
        "actions": actions,
        "readers_text": "\n".join(readers),
        "actions_text": _numbered([it["summary"] for it in actions]),
        "briefs_text": _numbered([_conclusions(it) for it in briefs]),
    }


def _actions(brief: Data) -> list[dict[str, Any]]:
    actions = []
    for action in brief["synthesis"]["actions"] if brief["synthesis"] else ():
        findings = supporting(action, brief["findings"])
        # The best-supported finding first: the ranker sees only that one.
        findings.sort(key=lambda it: (it["speculation"], not it["verified"]))
        head = f"{action['text']}\nTopic: {brief['topic']}"
        because = [f"Because: {with_source(it)}" for it in findings]
        actions.append(
            {
                "text": action["text"],
                "swarm": brief["name"],
                "findings": findings,
                "summary": f"{head}\n{because[0]}",
                "case": "\n".join([head, f"Reader: {brief['reader']}", *because]),
            }
        )
    return actions


def _conclusions(brief: Data) -> str:
    synthesis, lines = brief["synthesis"], [brief["topic"]]
    if not synthesis:
        return f"{brief['topic']}\nNothing new."
    for point in filter(None, (synthesis["summary"], *synthesis["new"])):
        label = label_for(supporting(point, brief["findings"]))
        lines.append(f"{label}: {point['text']}" if label else point["text"])
    return "\n".join(lines)


def _numbered(texts: Sequence[str]) -> str:
    return "\n\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))
