"""Writes the plan as Markdown. Nothing that an agent wrote becomes a link, an image or HTML."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from tallyrun.library.markdown import bullets, escape, link, paragraphs, without_unknown_urls

Data = Mapping[str, Any]
Words = Mapping[str, str]

MAX_NAMES = 12  # in one caution


def write(
    plan: Data,
    draft: Data,
    timetable: Sequence[Data],
    evidence: Data,
    labels: Words,
    cautions: Data,
    doubtful_rules: Sequence[str] | None = None,
) -> str:
    words = {key: escape(text) for key, text in labels.items()}
    draft = without_unknown_urls(draft, set(evidence["urls"]))
    doubtful = doubtful_rules or ()
    facts = {
        "audience": plan["audience"],
        "level": plan["level"],
        "constraints": "; ".join(dict.fromkeys(plan["constraints"])),
    }
    blocks = [
        f"# {escape(draft['title'])}",
        *_cautions(cautions, words),
        escape(draft["summary"]),
        "\n".join(f"- **{words[key]}**: {escape(fact)}" for key, fact in facts.items() if fact),
        *_section(words["rules"], (it for it in plan.get("rules", ()) if it not in doubtful)),
        *_section(words["doubtful_rules"], doubtful),
        *_section(words["assumptions"], plan["assumptions"]),
        *_section(words["objectives"], draft["objectives"]),
        f"## {words['timetable']}",
        *_tables(timetable, draft["sessions"], words),
        f"## {words['sessions']}",
        *_sessions(timetable, draft["sessions"], words),
        *_section(words["materials"], draft["materials"]),
        *_section(words["assessment"], draft["assessment"]),
        f"## {words['sources']}",
        "\n".join(_sources(evidence, draft["sources"], words)) or words["no_sources"],
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(heading: str, items: Iterable[str]) -> list[str]:
    return [f"## {heading}", listed] if (listed := bullets(items)) else []


def _cautions(cautions: Data, words: Words) -> Iterator[str]:
    """Each caution is true or false, or a list of the names that it applies to."""
    for key, value in cautions.items():
        if value:
            names = [] if value is True else [escape(name) for name in value[:MAX_NAMES]]
            more = f" (+{len(value) - MAX_NAMES})" if names and value[MAX_NAMES:] else ""
            yield "> " + words[key].replace("{}", "; ".join(names) + more)


def _tables(timetable: Sequence[Data], sessions: Sequence[Data], words: Words) -> Iterator[str]:
    begun = set()
    for day, rows in groupby(timetable, lambda row: row["day"]):
        if timetable[-1]["day"] > 1:
            yield "### " + words["day"].replace("{}", str(day))
        lines = [f"| {words['time']} | {words['minutes']} | {words['session']} |", "|---|--:|---|"]
        total = 0
        for row in rows:
            if (at := row["session"]) is None:
                what = f"*{words[row['kind']]}*"
            else:
                what = f"{at + 1}. {escape(sessions[at]['title'])}"
                what += f" ({words['continued']})" if at in begun else ""
                begun.add(at)
            lines.append(f"| {row['time']} | {row['minutes']} | {what} |")
            total += row["minutes"]
        yield "\n".join([*lines, f"| **{words['total']}** | **{total}** | |"])


def _sessions(timetable: Sequence[Data], sessions: Sequence[Data], words: Words) -> Iterator[str]:
    def duration(minutes: int) -> str:
        return f" ({words['duration'].replace('{}', str(minutes))})" if minutes else ""

    for at, session in enumerate(sessions):
        minutes = sum(row["minutes"] for row in timetable if row["session"] == at)
        yield f"### {at + 1}. {escape(session['title'])}{duration(minutes)}"
        yield bullets(session["points"])
        if exercise := paragraphs(session["exercise"]):
            practice = session["practice"]
            if minutes != session["minutes"]:  # the exercise keeps its share of the session
                practice = 5 * round(practice * minutes / session["minutes"] / 5)
            label = f"**{words['exercise']}**{duration(min(practice, minutes))}:"
            yield label + ("\n\n" if "\n" in exercise else " ") + exercise
        if sheets := bullets(session.get("sheets", ())):
            yield f"**{words['sheets']}**:\n\n{sheets}"


def _sources(evidence: Data, cited: Sequence[int], words: Words) -> Iterator[str]:
    for page in evidence["pages"]:
        if page["number"] in cited:
            yield "- " + link(page["title"] or page["url"], page["url"])
    for name in evidence["files"]:
        yield "- " + words["own_notes"].replace("{}", escape(name))
