"""What the teacher asked for: at the start, and after each revision."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from tallyrun import context
from tallyrun.errors import UsageError, suggest
from tallyrun.store import queries
from tallyrun.util.installed import has_extra

Data = Mapping[str, Any]

KINDS = ("slides", "handouts", "exercises")
SHORTEST_ECHO = 4  # words


def wanted(make: str) -> dict[str, Any]:
    """The kinds of material to make, and whether Word and PowerPoint files can be written."""
    asked = re.findall(r"\w+", make.lower())
    for word in asked:
        if word not in (known := (*KINDS, "all")):
            raise UsageError(f"`make` cannot be '{word}'. {suggest(word, known)}")
    if not (office := has_extra("documents")):
        context().remark("For Word and PowerPoint files, install the `documents` extra.")
    return {"make": [it for it in KINDS if it in asked or "all" in asked], "office": office}


def settle(plan: Data, rules: Data | None, language: str, minutes: int) -> dict[str, Any]:
    """The plan with the rules and the user's inputs, less what only repeats an instruction."""
    here = context()
    prefix = here.path[: here.path.rfind("/") + 1]  # this pipeline may be nested in another
    # A tiny model copies the description of a field into that field.
    instructions = [
        _words(call.system)
        for call in queries.calls_of(here.store, here.run)
        if call.path in (f"{prefix}plan", f"{prefix}rules")
    ]

    def own(texts: Sequence[str]) -> list[str]:
        return [it for it in texts if not any(_echoes(_words(it), said) for said in instructions)]

    return {
        **plan,
        **{key: "".join(own([plan[key]])) for key in ("topic", "audience", "level")},
        **{key: own(plan[key]) for key in ("constraints", "assumptions")},
        "rules": list(dict.fromkeys(own(rules["rules"]))) if rules else [],
        "language": language or plan["language"],
        "minutes": minutes,
    }


def revised(agreed: Data, draft: Data, comments: Sequence[str], earlier: Data | None) -> Data:
    """The brief as the teacher's comments changed it. `earlier` is the revised run's draft."""
    if not comments:
        return agreed
    if earlier:
        _report_changes(earlier, draft)
    changes = draft.get("revised", {})
    return {
        **agreed,
        **changes,
        "length": {**agreed["length"], **changes.get("length", {})},
        "minutes": 0 if "length" in changes else agreed["minutes"],
        "make": [*agreed.get("make", ()), *changes.get("make", ())],
    }


def report_times(not_kept: Sequence[str], fitted: Sequence[str]) -> None:
    if not_kept:
        context().degrade(f"The timetable could not keep these times: {'; '.join(not_kept)}")
    if fitted:
        context().remark(
            f"These differ from the stated length, to fit the day: {', '.join(fitted)}"
        )


def _report_changes(old: Data, draft: Data) -> None:
    """By comparing the drafts, so that a change which nobody asked for is seen too."""
    sessions = enumerate(draft["sessions"], 1)
    changed = [f"session {number}" for number, it in sessions if it not in old["sessions"]]
    if len(draft["sessions"]) != len(old["sessions"]):
        changed.append(f"the number of sessions, from {len(old['sessions'])}")
    changed += [
        key for key in draft if key not in ("sessions", "revised") and draft[key] != old[key]
    ]
    changed += [
        k for k, it in draft.get("revised", {}).items() if it != old.get("revised", {}).get(k)
    ]
    context().remark(f"Changed in the plan: {', '.join(changed) or 'nothing'}.")


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _echoes(words: Sequence[str], instructions: Sequence[str]) -> bool:
    longest = SequenceMatcher(None, words, instructions, autojunk=False).find_longest_match().size
    return longest >= max(SHORTEST_ECHO, 0.7 * len(words))
