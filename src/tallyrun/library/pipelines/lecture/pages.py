"""Slides, handouts and exercise material: ordered by session, checked, and gathered into files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tallyrun.library.markdown import bullets, escape, paragraphs, without_unknown_urls

Data = Mapping[str, Any]
Sessions = Sequence[tuple[int, str, Data]]  # each one's number, title and material

FIELDS = {"slides": "slides", "handouts": "handout", "exercises": "exercises"}  # by kind


def order(make: Sequence[str], facts: Data, draft: Data, timetable: Sequence[Data]) -> list[Data]:
    """What to make for each session. The last one carries the class's assessment."""
    kinds = [it for it in FIELDS if it in (*make, *facts.get("make", ()))]
    orders: list[Data] = []
    for at, session in enumerate(draft["sessions"] if kinds else ()):
        minutes = sum(row["minutes"] for row in timetable if row["session"] == at)
        practice = min(minutes, round(session["practice"] * minutes / session["minutes"]))
        given = {**session, "minutes": minutes, "practice": practice}
        if at == len(draft["sessions"]) - 1:
            given |= {key: draft[key] for key in ("objectives", "assessment")}
        orders.append(
            {"title": session["title"], "number": at + 1, "make": kinds, "session": given}
        )
    return orders


def check(made: Data, order: Data) -> list[str]:
    faults = [f"Give `{FIELDS[it]}`." for it in order["make"] if not made.get(FIELDS[it])]
    listed, given = order["session"].get("sheets", ()), made.get("exercises", ())
    if "exercises" in order["make"] and 0 < len(given) < len(listed):
        faults.append(f"The session lists {len(listed)} sheets. Give each as one of `exercises`.")
    return faults


def assemble(
    made: Sequence[Data],
    orders: Sequence[Data],
    draft: Data,
    urls: Sequence[str],
    labels: Mapping[str, str],
    office: bool,
) -> list[Data]:
    """Each file's name and content. `made` pairs the orders that succeeded with their material."""
    made, draft = without_unknown_urls([list(made), draft], set(urls))
    sessions = [(it["item"]["number"], it["item"]["title"], it["value"]) for it in made]
    done = {number for number, _, _ in sessions}
    missing = ", ".join(str(it["number"]) for it in orders if it["number"] not in done)
    gap = missing and labels["not_made"].replace("{}", missing)
    kinds, text = orders[0]["make"], "docx" if office else "md"
    files: dict[str, Any] = {}
    if "slides" in kinds:
        slides = list(_slides(sessions, draft, labels["objectives"], gap))
        files["slides.pptx" if office else "slides.md"] = slides if office else _as_text(slides)
    for number, title, pages in sessions:
        name, head = f"session-{number:02}.{text}", f"# {escape(f'{number}. {title}')}"
        if "handouts" in kinds:
            files[f"handouts/{name}"] = _joined(head, paragraphs(pages["handout"]))
        if "exercises" in kinds:
            files[f"exercises/{name}"] = _joined(head, *_sheets(pages, "##", "body"))
    if "exercises" in kinds:
        key = [f"# {escape(draft['title'])}: {escape(labels['answer_key'])}", escape(gap)]
        for number, title, pages in sessions:
            key += [f"## {number}. {escape(title)}", *_sheets(pages, "###", "answers")]
        files[f"answer_key.{text}"] = _joined(*key)
    return [{"name": name, "content": content} for name, content in files.items()]


def _slides(sessions: Sessions, draft: Data, objectives: str, gap: str) -> Iterator[Data]:
    yield {"title": draft["title"], "body": escape(gap), "notes": draft["summary"]}
    checks = "\n".join(draft["assessment"])
    yield {"title": objectives, "body": bullets(draft["objectives"]), "notes": checks}
    for number, title, pages in sessions:
        points = "\n".join(draft["sessions"][number - 1]["points"])
        yield {"title": f"{number}. {title}", "body": "", "notes": points}
        yield from ({**slide, "body": paragraphs(slide["body"])} for slide in pages["slides"])


def _as_text(slides: Sequence[Data]) -> str:
    """In the Markdown that `save` takes for a deck."""
    parts = (
        (f"## {escape(it['title'])}", it["body"], f"Notes: {escape(it['notes'])}") for it in slides
    )
    return _joined(*(part for slide in parts for part in slide)).removeprefix("#")


def _sheets(pages: Data, level: str, field: str) -> Iterator[str]:
    for sheet in pages["exercises"]:
        yield f"{level} {escape(sheet['title'])}"
        yield paragraphs(sheet[field])


def _joined(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
