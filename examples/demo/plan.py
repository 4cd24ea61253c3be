"""Puts the plan together, with the timetable and the layout of the built-in `lecture`."""

from answers import items, sentence, unquoted

from tallyrun import context
from tallyrun.library.pipelines.lecture import document, labels, timetable
from tallyrun.util.text import code_block

LABELS = labels.choose("English")["texts"] | {
    "small_model": "A small model filled out the teacher's outline. Nobody has checked its facts.",
    "missing": "The model gave nothing usable for: {}",
    "no_sources": "The teacher's outline. Nothing was researched.",
}


def write(outline, answers):
    """`answers` has, for each part of a session, the answers that passed their check."""
    written = _by_session(outline["sessions"], answers)
    sessions = [_session(*both) for both in zip(outline["sessions"], written, strict=True)]
    draft = {
        "title": outline["title"],
        "summary": "",
        "objectives": [sentence(it["objective"]) for it in written if "objective" in it],
        "sessions": sessions,
        "materials": outline["materials"],
        "assessment": [
            f"Work to hand in from session {number}: {sentence(it['assessment'])}"
            for number, it in enumerate(written, 1)
            if "assessment" in it
        ],
        "sources": [],
    }
    missing = [
        f"session {number} ({', '.join(parts)})"
        for number, it in enumerate(written, 1)
        if (parts := [part for part in answers if part not in it])
    ]
    slots = timetable.divide({"start": "09:00"}, outline["minutes"])["slots"]
    return document.write(
        plan=outline | {"constraints": [], "assumptions": []},
        draft=draft,
        timetable=timetable.lay_out(slots, sessions),
        evidence={"urls": [], "pages": [], "files": []},
        labels=LABELS,
        cautions={"small_model": True, "missing": missing},
    )


def _by_session(sessions, answers):
    """Each session's parts, without any that an earlier session already has."""
    written = [{} for _ in sessions]
    for part, done in answers.items():
        for answer in done:
            at = sessions.index(answer["item"])
            if any(it.get(part) == answer["value"] for it in written):
                context().degrade(f"Session {at + 1} repeated an earlier session's {part}.")
            else:
                written[at][part] = answer["value"]
    return written


def _session(outlined, written):
    """The exercise is in the teacher's words, because a small model only makes it worse."""
    opener = [f"Ask the class: {sentence(written['opener'])}"] if "opener" in written else []
    points = items(written.get("points", "")) or [outlined["notes"]]
    sample = [code_block(unquoted(written["sample"]))] if "sample" in written else []
    return {
        "title": outlined["title"],
        "minutes": 25,  # the timetable stretches or squeezes both numbers to fill the class
        "practice": 15,
        "points": [*opener, *points],
        "exercise": "\n".join([outlined["exercise"], *sample]),
        "sheets": [] if sample else [f"Still to write: {outlined['sample']}."],
    }
