"""The lecture pipeline's own code: directly, and in runs with scripted answers."""

import json
import re
from itertools import groupby, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import documents

import tallyrun
from tallyrun.library.pipelines.lecture import document, labels
from tallyrun.library.pipelines.lecture.timetable import divide, lay_out

SUBTOPICS = ["Knife skills", "Making stock", "빵 굽기"]
PLAN = {
    "language": "English",
    "topic": "Cooking",
    "audience": "Students",
    "level": "Beginner",
    "length": {"days": 1, "minutes_per_day": 45, "start": "09:00"},
    "constraints": [],
    "assumptions": [],
    "subtopics": SUBTOPICS,
}
SESSION = {"title": "Cut", "minutes": 20, "points": ["Grip"], "exercise": "Dice an onion"}
DRAFT = {
    "title": "Cooking",
    "summary": "Cook a meal.",
    "objectives": ["Dice", "Simmer"],
    "sessions": [SESSION | {"practice": 10}] * 2,
    "materials": ["A knife"],
    "assessment": ["Taste it"],
    "sources": [1, 2],
}
FOUND = {"how_it_is_taught": "By doing it again and again. " * 4, "sources": []}
SEARCHED = {"$answer": FOUND, "$tools": [{"WebSearch": {"query": "cooking class"}}]}

lengths = st.fixed_dictionaries(
    {
        "days": st.integers(1, 5),
        "minutes_per_day": st.integers(15, 720),
        "start": st.builds("{:02}:{:02}".format, st.integers(0, 23), st.integers(0, 59)),
    },
    optional={"last_day_minutes": st.integers(15, 720)},
)


def clock(text):
    return int(text[:2]) * 60 + int(text[3:])


def timetable(length, minutes):
    return lay_out(divide(length)["slots"], [{"minutes": each} for each in minutes])


@given(lengths, st.lists(st.integers(5, 720), min_size=1, max_size=40))
def test_the_minutes_always_add_up(length, minutes):
    rows = timetable(length, minutes)
    totals = [length["minutes_per_day"]] * length["days"]
    if length["days"] > 1:
        totals[-1] = length.get("last_day_minutes", totals[-1])
    days = [list(day) for _, day in groupby(rows, lambda row: row["day"])]
    assert [sum(row["minutes"] for row in day) for day in days] == totals
    for day in days:
        times = [list(map(clock, row["time"].split("–"))) for row in day]
        assert times[0][0] == clock(length["start"])
        assert all(before[1] == after[0] for before, after in pairwise(times))
        assert [(end - start) % 1440 for start, end in times] == [row["minutes"] for row in day]
        assert day[0]["kind"] == day[-1]["kind"] == "teaching"
        for kind, run in groupby(day, lambda row: row["kind"]):
            assert kind != "teaching" or sum(row["minutes"] for row in run) < 95
    taught = [row["session"] for row in rows if row["kind"] == "teaching"]
    assert [session for session, _ in groupby(taught)] == list(range(len(minutes)))


@given(lengths, st.data())
def test_sessions_that_fill_the_blocks_keep_their_minutes(length, data):
    minutes = []
    for *_, block, kind in divide(length)["slots"]:
        if kind == "teaching":
            first = 5 * data.draw(st.integers(0, block // 5 - 1))
            minutes += filter(None, (first, block - first))
    rows = timetable(length, minutes)
    assert [row["minutes"] for row in rows if row["kind"] == "teaching"] == minutes


@pytest.mark.parametrize(
    ("start", "minutes", "blocks"),
    [
        ("09:00", 45, "45"),
        ("09:00", 240, "75, break, 75, break, 70"),
        ("09:00", 480, "85, break, 85, lunch, 75, break, 75, break, 70"),
        ("13:00", 300, "70, break, 70, break, 65, break, 65"),
    ],
)
def test_breaks_and_lunch(start, minutes, blocks):
    length = {"days": 1, "minutes_per_day": minutes, "start": start}
    assert divide(length)["text"].endswith(f"Day 1: {blocks}")


markup = st.sampled_from([*"|\n*_`#<>[]()!\\~-+=. 1a", "&amp;", "<b>", "---", "1. ", "](x)", "가"])


@given(st.lists(markup, min_size=1, max_size=12).map("".join).filter(str.strip))
def test_what_an_agent_wrote_stays_text(text):
    def parsed(text):
        session = {"title": text, "minutes": 20, "points": [text], "exercise": text}
        draft = DRAFT | {"title": text, "summary": text, "objectives": [text], "materials": [text]}
        draft["sessions"] = [session | {"practice": 10}]
        page = {"number": 1, "title": text, "url": "https://a.example/x_(y)"}
        written = document.write(
            PLAN | {"audience": text},
            draft,
            timetable(PLAN["length"], [20]),
            {"pages": [page], "files": [text], "urls": []},
            labels.choose("English")["texts"],
            None,
            {"unread": [text]},
        )
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(written)
        return [(it.type, it.content) for token in tokens for it in token.children or [token]]

    shown = " ".join(text.split())
    assert parsed(text) == [(kind, it.replace("TEXT", shown)) for kind, it in parsed("TEXT")]


@pytest.fixture
def run(project):
    def run(answers={}, **inputs):  # noqa: B006
        script = {
            "plan": PLAN,
            "research[*]": SEARCHED,
            "draft": DRAFT,
            "draft/*/*": {"feedback": "", "score": 90},
        }
        (project / "script.json").write_text(json.dumps(script | answers))
        inputs["request"] = "Cooking for students"
        return tallyrun.run("lecture", inputs, runtime="script", script=project / "script.json")

    return run


def prompt_of(result, step):
    transcript = (result.folder / "transcripts" / f"{step}.round1.md").read_text()
    return transcript.partition("## Prompt")[2].partition("\n## Tool call")[0]


def test_the_plan_says_what_fell_short(run):
    answers = {
        "research[0]": {"$error": "No luck."},
        "research[1]": FOUND,
        "draft/*/*": {"feedback": "Dull.", "score": 75},
    }
    result = run(answers, rework=0)
    assert result.outcome == "degraded"
    assert re.findall(r"^> (.*)", result.result, re.MULTILINE) == [
        "This plan did not pass review. Check it before you teach from it.",
        "No web search backs the research on: Making stock",
        "Research failed for: Knife skills",
    ]


def test_only_addresses_that_were_seen_reach_the_plan(run, project):
    (project / "notes.md").write_text("I use https://mine.example/stock.")
    urls = ["https://invented.example/a", "javascript:alert(1)", "https://mine.example/stock/"]
    found = FOUND | {"sources": [{"title": "Stock", "url": url} for url in urls]}
    draft = DRAFT | {"materials": ["See https://chef.example/made-up, https://mine.example/stock."]}
    result = run(
        {"research[*]": SEARCHED | {"$answer": found}, "draft": draft}, materials="notes.md"
    )
    assert "- See chef.example, https://mine.example/stock.\n" in result.result
    assert result.result.endswith(
        "## Sources\n\n- [Stock](https://mine.example/stock)\n- Teacher's notes: notes.md\n"
    )


def test_another_language_gets_translated_labels_and_days_get_tables(run):
    texts = [f"«{english}»" for english, _ in labels.TEXTS.values()]
    length = {"days": 2, "minutes_per_day": 480, "start": "09:00", "last_day_minutes": 120}
    result = run(
        {
            "plan": PLAN | {"language": "French", "length": length},
            "translation": [{"texts": texts[1:]}, {"texts": texts}],
        }
    )
    assert result.outcome == "complete"
    for expected in ("### «Day 2»", "*«Lunch»*", "1. Cut («continued»)", "**«Total»** | **120**"):
        assert expected in result.result


def test_large_notes_cost_little_and_nothing_is_lost_silently(run, project):
    notes = project / "notes"
    (notes / "old").mkdir(parents=True)
    for n in range(200):
        (notes / "old" / f"week{n}.txt").write_text("Wash up afterwards.\n" * 500)
    (notes / "z.MD").write_bytes("\ufeff오븐에서 빵을 굽기 전에 예열합니다.\r\n".encode())
    (notes / "slides.pdf").write_bytes(b"%PDF-1.7")
    (notes / "legacy.txt").write_bytes("빵".encode("cp949"))
    (notes / ".env").write_text("SECRET=1")
    result = run(materials="notes")
    assert result.outcome == "degraded"
    assert "include them: legacy.txt; slides.pdf\n" in result.result
    assert re.search(r"left out: old/week.*\(\+\d+\)\n", result.result)
    assert "z.MD:\n오븐에서 빵을 굽기 전에 예열합니다.\n" in prompt_of(result, "research[2]")
    assert len(prompt_of(result, "plan")) < 5000
    assert len(prompt_of(result, "research[0]")) < 9000
    assert len(result.result) < 3000


@pytest.mark.parametrize(
    ("folder", "cause"), [("pdfs", "slides.pdf is damaged"), ("typo", "no folder")]
)
def test_notes_that_cannot_be_used_stop_the_run_before_any_agent(run, project, folder, cause):
    (project / "pdfs").mkdir()
    (project / "pdfs" / "slides.pdf").write_bytes(b"%PDF-1.7")
    result = run(materials=folder)
    assert result.outcome == "failed"
    assert cause in "".join(result.notes)
    assert not (result.folder / "transcripts").exists()


def test_notes_in_every_format_reach_the_planner(run, project):
    (notes := project / "notes").mkdir()
    (notes / "a.pdf").write_bytes(documents.pdf("No gas ovens."))
    (notes / "b.docx").write_bytes(documents.word("앞치마 필수"))
    (notes / "c.pptx").write_bytes(documents.slides("Dough", "Knead"))
    (notes / "d.txt").write_bytes("빵 굽기".encode("cp949"))
    said = "".join(run(materials="notes").notes)
    assert "d.txt is not UTF-8 text. Save it as UTF-8, or give `encoding`" in said
    seen = prompt_of(run(materials="notes", encoding="cp949"), "plan")
    assert all(it in seen for it in ("No gas ovens.", "앞치마 필수", "- Knead", "빵 굽기"))
