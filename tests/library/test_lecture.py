"""The lecture pipeline, end to end: on the real Claude Code CLI and the mock."""

import csv
import itertools
import json
import os
import re
import subprocess
import threading
from collections import Counter
from pathlib import Path

import pytest
from support.messages_api import MessagesApi, Reply, search, tool

ROOT = Path(__file__).parents[2]

ENGLISH = {
    "request": "AI tools for office workers who don't code, one day, beginners",
    "language": "English",
    "subtopics": ["Prompts", "Email", "Meeting notes", "Spreadsheets", "Slides"],
    "teaching": "bootcamp",
    "assumed": "The class runs from 09:00 to 17:00.",
    "prose": "Learners paste a sample from their own work and compare the answers in pairs. ",
    "hard": "Automating with Python and an API key",
    "easy": "Reusable prompts in the browser",
    "feedback": "Python and API keys are too hard for beginners. Use a browser chat instead.",
    "headings": ["Assumptions", "Objectives", "Timetable", "Materials", "Assessment", "Sources"],
    "lunch": "| 12:00–13:00 | 60 | *Lunch* |",
}
KOREAN = {
    "request": "비개발자 직장인을 위한 AI 도구 활용, 하루, 초급",
    "language": "Korean",
    "subtopics": ["프롬프트 작성", "이메일", "회의록", "스프레드시트", "발표 자료"],
    "teaching": "부트캠프",
    "assumed": "수업은 09:00부터 17:00까지입니다.",
    "prose": "수강생은 자기 업무의 예시를 붙여 넣고 짝과 함께 답변을 비교합니다. ",
    "hard": "파이썬과 열쇠값으로 자동화하기",
    "easy": "브라우저에서 프롬프트 재사용하기",
    "feedback": "파이썬은 초급자에게 너무 어렵습니다. 브라우저 채팅으로 바꾸세요.",
    "headings": ["가정한 사항", "학습 목표", "시간표", "준비물", "평가", "참고 자료"],
    "lunch": "| 12:00–13:00 | 60 | *점심시간* |",
}


class Agents:
    """Plays every agent. Token counts are those of long real answers, thinking included."""

    def __init__(self, words):
        self.words = words
        # Nobody passes until all have arrived, so these open only if the agents overlap.
        self.researchers = threading.Barrier(5, timeout=90)
        self.reviewers = threading.Barrier(2, timeout=90)
        self.reviews = itertools.count()
        self.briefs = []

    def __call__(self, request):
        if request.can_search:
            number = self.subtopic(request.prompt)
            hits = search("q", [f"https://courses.example/{number}"])
            return Reply(*hits, self.words["prose"] * 30, added_input=15_000)
        roles = {
            "You turn a teacher's request": self.plan,
            "You find out how one subtopic": self.research,
            "You are an experienced teacher": self.write,
            "You review": self.review,
            "You merge the reviews": self.merge,
        }
        [role] = [role for opening, role in roles.items() if opening in request.system]
        return role(request)

    def subtopic(self, text):
        return next(n for n, each in enumerate(self.words["subtopics"]) if each in text)

    def plan(self, request):
        words = self.words
        assert words["request"] in request.prompt
        plan = dict.fromkeys(("topic", "audience", "level"), words["teaching"]) | {
            "language": words["language"],
            "length": {"days": 1, "minutes_per_day": 480, "start": "09:00"},
            "constraints": [],
            "assumptions": [words["assumed"]],
            "subtopics": words["subtopics"],
        }
        return Reply(plan, output_tokens=1000)

    def research(self, request):
        number = self.subtopic(request.prompt.partition("subtopic taught?")[2])
        if request.turn == 0:
            self.researchers.wait()
            query = f"{self.words['subtopics'][number]} {self.words['teaching']}"
            return Reply(*(tool("WebSearch", query=f"{query} {n}") for n in range(3)))
        [url] = set(re.findall(r"https://courses\.example/\d", "".join(request.tool_results)))
        sources = [
            {"title": self.words["subtopics"][number], "url": url},
            {"title": "Remembered", "url": "https://invented.example/course"},
        ]
        result = {"how_it_is_taught": self.words["prose"] * 16, "sources": sources}
        return Reply(result, output_tokens=1000)

    def write(self, request):
        self.briefs.append(request.prompt)
        words, prose = self.words, self.words["prose"]
        last = words["easy" if "<feedback>" in request.prompt else "hard"]
        titles = [*words["subtopics"], *words["subtopics"][:4], last]
        minutes = [40, 45, 40, 45, 35, 40, 35, 40, 30, 40]
        sessions = [
            {"title": title, "minutes": length, "points": [prose, prose * 2]}
            | {"exercise": prose * 4, "practice": 20}
            for title, length in zip(titles, minutes, strict=True)
        ]
        lists = {key: [prose, prose * 2] for key in ("objectives", "materials", "assessment")}
        draft = {"title": words["teaching"], "summary": prose, "sessions": sessions} | lists
        return Reply(draft | {"sources": [1, 3, 99]}, output_tokens=7000)

    def review(self, request):
        if next(self.reviews) % 3:  # the first goes ahead, to fill the cache
            self.reviewers.wait()
        if "suits its learners" in request.prompt and self.words["hard"] in request.prompt:
            return Reply({"feedback": self.words["feedback"], "score": 58}, output_tokens=1500)
        return Reply({"feedback": self.words["prose"], "score": 92}, output_tokens=1500)

    def merge(self, request):
        assert self.words["feedback"] in request.prompt
        return Reply(f"1. {self.words['feedback']}", output_tokens=800)


@pytest.mark.parametrize("words", [ENGLISH, KOREAN], ids=["English", "Korean"])
def test_a_draft_that_is_too_hard_is_reworked_and_passes(words):
    agents = Agents(words)
    with MessagesApi(agents) as api:
        done = subprocess.run(
            ["tallyrun", "run", "lecture", words["request"], "--json"],
            env=os.environ | {"ANTHROPIC_BASE_URL": api.url},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stderr
    run = json.loads(done.stdout)
    folder = Path(run["folder"])
    assert run["outcome"] == "complete"
    assert run["cost_usd"] == pytest.approx(api.bill)
    assert run["cost_usd"] < run["cap_usd"] / 2
    assert sum(request.can_search for request in api.requests) == 15
    reviews = [request.usage for request in api.requests if "You review" in request.system]
    assert [bool(usage["cache_read_input_tokens"]) for usage in reviews] == [False, True, True] * 2

    first, second = agents.briefs
    assert words["feedback"] not in first and words["feedback"] in second
    drafts = [path.read_text() for path in sorted((folder / "drafts" / "draft").iterdir())]
    assert [words["hard"] in draft for draft in drafts] == [True, False]

    plan = (folder / "lecture_plan.md").read_text()
    assert plan == run["result"]
    assert all(f"\n## {heading}\n" in plan for heading in words["headings"])
    assert f"| 16:20–17:00 | 40 | 10. {words['easy']} |" in plan
    assert words["lunch"] in plan and words["assumed"] in plan
    assert sum(map(int, re.findall(r"^\| \d\S+ \| (\d+) \|", plan, re.MULTILINE))) == 480
    assert re.findall(r"https://[^)]+", plan) == [f"https://courses.example/{n}" for n in (0, 2)]
    assert "\n> " not in plan
    if words is KOREAN:
        assert not re.search("[A-Za-z]", re.sub(r"https://\S+", "", plan))

    with (folder / "subagent_log.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    stops = [row for row in rows if row["event"] == "stop"]
    assert len(rows) == 2 * len(stops)
    assert Counter(row["agent"] for row in stops) == {
        "lecture-planner": 1,
        "lecture-researcher": 5,
        "lecture-writer": 2,
        "content-reviewer": 2,
        "timing-reviewer": 2,
        "difficulty-reviewer": 2,
        "final-reviewer": 1,
    }
    assert sum(float(row["cost"]) for row in stops) == pytest.approx(api.bill, abs=1e-4)
    assert all(int(row["tokens"]) and float(row["duration"]) for row in stops)

    log = (folder / "pipeline_log.md").read_text()
    assert all(f"- {subtopic}\n" in log for subtopic in words["subtopics"])
    assert "| 1 | 92 | 92 | 58 |" in log and "| 2 | 92 | 92 | 92 |" in log
    assert "Reworks: 1" in log and str(folder / "lecture_plan.md") in log
