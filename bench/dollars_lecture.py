"""A lecture with one rework: what its agents do, whoever runs them, and tallyrun's run of it."""

import re
from dataclasses import dataclass

from support.messages_api import tool

from bench.dollars_stage import FOUND, carried, edit, play, prose, reads, stage
from tallyrun.definition.templates.text import as_text, outline

REQUEST = "AI tools for office workers who don't code, one day, beginners"
SUBTOPICS = ["Prompts", "Email", "Meeting notes", "Spreadsheets", "Slides"]
SEARCHES = 3

PLAN = {
    "language": "English",
    "topic": "AI tools at work",
    "audience": "Office workers who do not code",
    "level": "Beginners",
    "length": {"days": 1, "minutes_per_day": 480, "start": "09:00"},
    "constraints": ["No programming."],
    "assumptions": [prose(f"assumed{n}", 15) for n in range(3)],
    "subtopics": SUBTOPICS,
}
RESEARCH = {
    name: {"how_it_is_taught": prose(name, 200), "sources": [{"title": name, "url": FOUND}]}
    for name in SUBTOPICS
}
FINDINGS = [each["how_it_is_taught"] for each in RESEARCH.values()]
FAILING, PASSING = (
    {"feedback": prose(f"review{score}", 100), "score": score} for score in (58, 88)
)
MERGED = prose("merged", 120)


def draft(*new):
    """Ten sessions, of which those numbered in `new` are written anew."""
    sessions = [
        {
            "title": f"Session {n + 1}",
            "minutes": minutes,
            "practice": 20,
            "points": [prose(f"point{n}.{k}{n in new}", 25) for k in range(3)],
            "exercise": prose(f"exercise{n}{n in new}", 80),
        }
        for n, minutes in enumerate([40, 45, 40, 45, 35, 40, 35, 40, 30, 40])
    ]
    lists = {
        name: [prose(f"{name}{n}", 15) for n in range(5)]
        for name in ("objectives", "materials", "assessment")
    }
    opening = {"title": PLAN["topic"], "summary": prose("summary", 40)}
    return opening | lists | {"sessions": sessions, "sources": [1]}


FIRST, SECOND = draft(), draft(6, 9)
CHANGES = [
    pair
    for old, new in zip(FIRST["sessions"], SECOND["sessions"], strict=True)
    for pair in zip(
        [*old["points"], old["exercise"]], [*new["points"], new["exercise"]], strict=True
    )
    if old != new
]
SHARE = sum(len(old) for old, _ in CHANGES) / len(as_text(FIRST))


@dataclass(frozen=True)
class Agents:
    """A prompt's "Read:" line names files to read first, and "Save as:" a file for the answer."""

    edits: bool  # whether the rework is sent as edits, where that is possible

    def __call__(self, request):
        roles = {
            "You turn a teacher's request": self.plan,
            "You find out how one subtopic": self.research,
            "You are an experienced teacher": self.write,
            "You review one aspect": self.review,
            "You merge the reviews": self.merge,
        }
        role = next((it for opening, it in roles.items() if opening in request.system), None)
        if role is None:
            return None
        named = re.search(r"Read: (.*)", request.prompt)
        first = [reads(*named[1].split())] if named else []
        if request.turn < len(first):
            return play(request, *first)
        return play(request, *first, *role(request))

    def plan(self, request):
        carried(request, REQUEST)
        return [PLAN]

    def research(self, request):
        name = re.search(r"subtopic taught\? (.*)", request.prompt)[1]
        searches = [tool("WebSearch", query=f"{name} class {n}") for n in range(SEARCHES)]
        return [searches, *_delivered(request, RESEARCH[name])]

    def write(self, request):
        carried(request, *FINDINGS)
        if "<feedback>" not in request.prompt:
            return _delivered(request, FIRST)
        carried(request, MERGED, *(old for old, _ in CHANGES))
        if self.edits and (file := _file(request)):
            return [[edit(file, old, new) for old, new in CHANGES], "Done."]
        if self.edits and request.schema and "edits" in request.schema["properties"]:
            return [{"edits": [{"old": old, "new": new} for old, new in CHANGES]}]
        return _delivered(request, SECOND)

    def review(self, request):
        mended = request.mentions(CHANGES[0][1])
        carried(request, *FINDINGS, *(pair[mended] for pair in CHANGES), FIRST["summary"])
        return [FAILING if request.mentions("suits its learners") and not mended else PASSING]

    def merge(self, request):
        carried(request, FAILING["feedback"], *FINDINGS)
        return [MERGED]


def _file(request):
    found = re.search(r"Save as: (\S+)", request.prompt)
    return found and found[1]


def _delivered(request, answer):
    if file := _file(request):
        return [[tool("Write", file_path=file, content=outline(answer))], "Done."]
    return [answer]


def check(plan):
    assert all(new in plan and old not in plan for old, new in CHANGES)


def by_tallyrun(routed, levers=None):
    with stage(Agents(edits=True)) as here:
        check(here.tallyrun("lecture", REQUEST, routed=routed, levers=levers)["result"])
        return here.bill()
