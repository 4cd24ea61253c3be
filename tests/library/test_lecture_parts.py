"""The lecture pipeline's own code: directly, and in runs with scripted answers."""

import json
import re
from collections import Counter
from itertools import groupby, pairwise
from pathlib import Path

import docx
import pptx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import documents
from support.pipelines import calls

import tallyrun
from tallyrun.library.markdown import bullets, paragraphs
from tallyrun.library.pipelines.lecture import document, labels
from tallyrun.library.pipelines.lecture.timetable import divide, lay_out
from tallyrun.util.installed import EXTRAS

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


clocks = st.builds("{:02}:{:02}".format, st.integers(8, 15), st.integers(0, 59))
stated_times = st.fixed_dictionaries(
    {"days": st.just(1), "minutes_per_day": st.integers(15, 480), "start": clocks},
    optional={
        "period_minutes": st.integers(10, 120),
        "break_minutes": st.integers(0, 30),
        "lunch_start": clocks,
        "lunch_minutes": st.integers(0, 90),
        "breaks": st.lists(
            st.fixed_dictionaries({"start": clocks, "minutes": st.integers(1, 30)}), max_size=3
        ),
    },
)


@settings(max_examples=300)
@given(stated_times)
def test_each_stated_time_is_kept_or_named(length):
    blocks = divide(length)
    rows = lay_out(blocks["slots"], [{"minutes": 30}] * 2)
    times = [list(map(clock, row["time"].split("–"))) for row in rows]
    start, end = clock(length["start"]), clock(length["start"]) + length["minutes_per_day"]
    assert (times[0][0], times[-1][1]) == (start, end)
    assert all(before[1] == after[0] for before, after in pairwise(times))
    pauses = [(clock(it["start"]), it["minutes"], "break") for it in length.get("breaks", ())]
    if "lunch_start" in length:
        pauses.append((clock(length["lunch_start"]), length.get("lunch_minutes", 60), "lunch"))
    for at, minutes, kind in pauses:
        if minutes and at < end and start < at + minutes:
            assert [1, at, minutes, kind] in blocks["slots"] or at in {
                clock(it[:5]) for it in blocks["not_kept"]
            }
    for _, at, minutes, kind in blocks["slots"]:
        if kind == "teaching" and minutes != length.get("period_minutes", minutes):
            assert minutes < length["period_minutes"]
            assert at in {clock(it[:5]) for it in blocks["fitted"]}


SCHOOL = {"days": 1, "minutes_per_day": 320, "start": "08:40", "period_minutes": 50}
SCHOOL |= {"break_minutes": 10, "lunch_start": "11:30", "lunch_minutes": 60}


def test_stated_periods_and_lunch_are_kept(run):
    result = run({"plan": PLAN | {"length": SCHOOL}})
    assert result.outcome == "complete"
    assert "Day 1: 50, break, 50, break, 50, lunch, 50, break, 30\n" in prompt_of(result, "draft")
    assert "| 11:30–12:30 | 60 | *Lunch* |" in result.result
    assert "to fit the day: 13:30–14:00" in result.result


def test_times_that_cannot_be_kept_degrade_the_run(run):
    length = SCHOOL | {"minutes_per_day": 200, "not_kept": ["Fridays end early"]}
    result = run({"plan": PLAN | {"length": length}})
    said = "The timetable could not keep these times: Fridays end early; 11:30–12:30"
    assert result.outcome == "degraded" and said in result.result and said in "".join(result.notes)


markup = st.sampled_from([*"|\n*_`#<>[]()!\\~-+=. 1a", "&amp;", "<b>", "---", "1. ", "](x)", "가"])


@given(st.lists(markup, min_size=1, max_size=12).map("".join).filter(str.strip))
def test_what_an_agent_wrote_stays_text(text):
    def parsed(text):
        line = text.replace("\n", " ")  # what keeps its lines is tested below
        session = {"title": text, "minutes": 20, "points": [line], "exercise": "Dice"}
        draft = DRAFT | {"title": text, "summary": text, "objectives": [line], "materials": [line]}
        draft["sessions"] = [session | {"practice": 10}]
        page = {"number": 1, "title": text, "url": "https://a.example/x_(y)"}
        written = document.write(
            PLAN | {"audience": text},
            draft,
            timetable(PLAN["length"], [20]),
            {"pages": [page], "files": [text], "urls": []},
            labels.choose("English")["texts"],
            {"unread": [text]},
        )
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(written)
        return [(it.type, it.content) for token in tokens for it in token.children or [token]]

    shown = " ".join(text.split())
    assert parsed(text) == [(kind, it.replace("TEXT", shown)) for kind, it in parsed("TEXT")]


lines = markup | st.sampled_from(
    ["```", "~~~", "**", "\n\n", "\n  ", "\n- ", "\n|-|\n", "]: x", "![", "# "]
)


@settings(max_examples=500)
@given(st.lists(lines, max_size=16).map("".join))
def test_text_that_keeps_its_lines_links_nothing_and_swallows_nothing(text):
    for block in (paragraphs(text), bullets([text])):
        tokens = MarkdownIt().enable(["table"]).parse(f"{block}\n\n# End")
        kinds = Counter(it.type for token in tokens for it in token.children or [token])
        assert kinds.keys().isdisjoint({"link_open", "image", "html_inline", "html_block"})
        assert kinds["heading_open"] == 1 and tokens[-2].content == "End"


def test_an_exercise_keeps_its_lines_and_blocks(run):
    exercise = (
        "Paste this, with [your dish] and `salt_2`:\n```\nCook *it*,\n  [slowly](x)\n```\n"
        "Sort the **cards**:\n1. Onion\n2. Leek\n   - raw\nCard A\nCard B\n"
        "| Cut | mm |\n|---|---|\n| Dice | 5 |"
    )
    result = run(
        {"draft": DRAFT | {"sessions": [SESSION | {"practice": 10, "exercise": exercise}] * 2}}
    )
    assert "\\" not in result.result
    assert (
        "Paste this, with [your dish] and `salt_2`:\n\n```\nCook *it*,\n  [slowly](x)\n```\n\n"
        "Sort the **cards**:\n\n1. Onion\n2. Leek\n    - raw\n\nCard A  \nCard B\n\n"
        "| Cut | mm |\n| --- | --- |\n| Dice | 5 |\n"
    ) in result.result
    in_word = [it.text for it in docx.Document(result.folder / "lecture_plan.docx").paragraphs]
    assert {"Cook *it*,\n  [slowly](x)", "Leek", "Card A\nCard B"} <= set(in_word)


@pytest.fixture
def run(project):
    def run(answers={}, **inputs):  # noqa: B006
        script = {
            "plan": PLAN,
            "research[*]": SEARCHED,
            "draft": DRAFT,
            "draft/*/*": {"feedback": "", "score": 90},
        }
        (project / "script.json").write_text(json.dumps(answers | script | answers))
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


def test_a_rule_deep_in_the_notes_reaches_the_writer_and_the_reviewers(run, project):
    rule = "Students must never use the gas oven."
    (project / "notes.md").write_text("Wash up afterwards.\n" * 3000 + rule)
    result = run({"rules": {"rules": [rule]}}, materials="notes.md")
    assert rule in prompt_of(result, "rules")
    told = {it.path for it in calls(result) if f"Rule: {rule}" in it.prompt}
    panel = {f"draft/round1/{it}-reviewer" for it in ("content", "timing", "difficulty")}
    assert told >= {"plan", "draft", *panel}
    assert f"## Rules from the teacher's materials\n\n- {rule}" in result.result


def test_a_rule_that_is_not_in_the_notes_is_not_printed_as_the_teachers(run, project):
    notes = "Students chop onions.\nWash up.\nThe gas oven must\nnever be used.\nBring a knife."
    (project / "notes.md").write_text(notes)
    found, invented, translated = "Never use the gas oven.", "Students bring gas.", "칼 지참"
    result = run({"rules": {"rules": [invented, found, translated]}}, materials="notes.md")
    assert f"## Rules from the teacher's materials\n\n- {found}\n\n## Rules to" in result.result
    assert f"do not have these words\n\n- {invented}\n- {translated}\n\n" in result.result
    assert f"Rule: {translated}" in prompt_of(result, "draft")


def test_a_resume_reads_notes_that_have_changed(run, project):
    (notes := project / "notes").mkdir()
    (notes / "a.md").write_text("Knives first.")
    (notes / "b.txt").write_bytes("빵 굽기".encode("cp949"))
    first = run({"rules": {"rules": []}}, materials="notes")
    (notes / "a.md").touch()
    assert len(calls(tallyrun.resume(first.run))) == len(calls(first))
    (notes / "b.txt").write_text("빵 굽기")
    result = tallyrun.resume(first.run)
    assert (first.outcome, result.outcome) == ("degraded", "complete")
    latest = {it.path: it.prompt for it in calls(result)}
    assert all("b.txt:\n빵 굽기" in latest[it] for it in ("rules", "plan", "research[0]"))


def test_an_instruction_that_was_echoed_is_not_printed(run):
    echo = "A sentence for each thing that you chose rather than read."
    plan = PLAN | {"level": "A short phrase each", "assumptions": [echo, "Each has a knife."]}
    result = run({"plan": plan})
    assert "## Assumptions\n\n- Each has a knife.\n\n" in result.result
    assert "short phrase" not in result.result + prompt_of(result, "draft")


def test_the_log_has_the_advice_on_the_draft_that_was_kept(run):
    said = {
        "draft/round1/final-reviewer": "Redo.",
        "draft/round1/*": {"feedback": "Dull.", "score": 50},
    }
    result = run(said | {"draft/*/*": {"feedback": "Add a quiz.", "score": 85}})
    log = (result.folder / "pipeline_log.md").read_text()
    assert "## Remaining advice on draft\n\ncontent-reviewer:\n\n```\nAdd a quiz.\n```" in log
    assert "Dull." not in log


SHEET = {"title": "Cards", "body": "- Onion\n- Leek", "answers": "Both are alliums."}
SLIDE = {"title": "Curl your fingers", "body": "- Claw grip", "notes": "Show it slowly."}
PAGES = {"exercises": [SHEET], "handout": "Keep knives sharp.", "slides": [SLIDE]}
MADE = {"pages[*]": PAGES, "pages[*]/*/*": {"feedback": "", "score": 90}}


def test_what_the_plan_lists_is_made(run):
    listing = SESSION | {"practice": 10, "sheets": ["Two cards", "A quiz"]}
    whole = PAGES | {"exercises": [SHEET, SHEET | {"title": "Quiz"}]}
    draft = DRAFT | {"sessions": [DRAFT["sessions"][0], listing]}
    result = run({"draft": draft, "pages[1]": [PAGES, whole]} | MADE, make="All")
    assert result.outcome == "complete", result.notes
    deck = pptx.Presentation(result.folder / "slides.pptx").slides
    titles = ["Cooking", "Objectives", "1. Cut", SLIDE["title"], "2. Cut", SLIDE["title"]]
    assert [it.shapes.title.text for it in deck] == titles
    assert deck[3].notes_slide.notes_text_frame.text == SLIDE["notes"]

    def text(name):
        return [it.text for it in docx.Document(result.folder / name).paragraphs]

    assert text("handouts/session-01.docx") == ["1. Cut", "Keep knives sharp."]
    assert text("exercises/session-02.docx") == [
        "2. Cut",
        "Cards",
        "Onion",
        "Leek",
        "Quiz",
        "Onion",
        "Leek",
    ]
    assert text("answer_key.docx").count(SHEET["answers"]) == 3


def test_without_the_extra_the_files_are_markdown_and_name_their_gaps(run, monkeypatch):
    monkeypatch.setitem(EXTRAS, "documents", ("not_installed",))
    plan = PLAN | {"make": ["slides", "exercises"]}
    result = run({"plan": plan, "pages[0]": {"$error": "No luck."}} | MADE)
    assert result.outcome == "degraded"
    for name in ("slides.md", "answer_key.md"):
        assert "could not be made: sessions 1\n" in (result.folder / name).read_text()
    assert [it.name for it in result.folder.glob("*/session-*")] == ["session-02.md"]
    assert not list(result.folder.glob("*.docx"))


def test_an_unknown_kind_of_material_is_refused_before_any_agent(run):
    result = run(make="slids")
    assert result.outcome == "failed" and not calls(result)
    assert "Did you mean 'slides'" in "".join(result.notes)


def paid(result, before):
    """The agents that were called anew, less the reviewers."""
    known = {(it.path, it.round, it.prompt) for it in calls(before)}
    new = (it.path for it in calls(result) if (it.path, it.round, it.prompt) not in known)
    return [it for it in new if "/" not in it]


def test_revising_one_session_remakes_only_that(run):
    easier = DRAFT | {
        "sessions": [DRAFT["sessions"][0], SESSION | {"practice": 10, "exercise": "Slice it"}]
    }
    first = run({"draft": [DRAFT, easier]} | MADE, make="all")
    result = tallyrun.revise(first.run, "make session 2 easier")
    assert result.outcome == "complete"
    assert paid(result, first) == ["draft", "pages[1]"]
    assert result.result == "Slice it".join(first.result.rsplit("Dice an onion", 1))
    assert "Changed in the plan: session 2." in "".join(result.notes)
    assert (result.folder / "exercises/session-01.docx").exists()
    [judge] = [it for it in calls(result) if it.path == "draft/round2/content-reviewer"]
    assert "make session 2 easier" in judge.prompt and "<earlier>" in judge.prompt


def test_a_revision_changes_the_length_and_keeps_the_stated_periods(run):
    revised = {
        "length": {"days": 1, "minutes_per_day": 170, "start": "08:40"},
        "assumptions": ["Until 11:30."],
    }
    unfitted = DRAFT | {"revised": revised}
    fitted = unfitted | {"sessions": [SESSION | {"practice": 25, "minutes": 50}] * 3}
    with_slides = fitted | {"revised": revised | {"make": ["slides"]}}
    plan = PLAN | {"length": SCHOOL, "assumptions": ["Until 14:00."]}
    first = run({"plan": plan, "draft": [DRAFT, unfitted, fitted, with_slides]} | MADE, minutes=320)
    result = tallyrun.revise(first.run, "the morning only")
    assert result.outcome == "complete" and paid(result, first) == ["draft", "draft"]
    told = [it.prompt for it in calls(result) if it.path == "draft"][-1]
    assert "Day 1: 50, break, 50, break, 50\n" in told
    assert "| 10:40–11:30 | 50 | 3. Cut |\n| **Total** | **170** |" in result.result
    assert "Until 11:30." in result.result and "14:00" not in result.result
    last = tallyrun.revise(result.run, "now make the slides")
    assert last.result == result.result and (last.folder / "slides.pptx").exists()


def test_the_material_of_one_session_is_retried_and_revised_alone(run):
    shorter = PAGES | {"handout": "Stay sharp."}
    answers = {"pages[1]": [PAGES, shorter], "pages[0]": {"$error": "No luck."}}
    first = run(answers | MADE, make="handouts")
    script = json.loads(Path("script.json").read_text())
    del script["pages[0]"]
    Path("script.json").write_text(json.dumps(script))
    whole = tallyrun.resume(first.run)
    assert (whole.folder / "handouts/session-01.docx").exists()
    result = tallyrun.revise(whole.run, "shorter", step="pages[1]")
    assert paid(result, whole) == ["pages[1]"] and result.result == first.result
    handout = docx.Document(result.folder / "handouts/session-02.docx")
    assert handout.paragraphs[1].text == "Stay sharp."


def test_a_translation_without_the_later_labels_still_serves(run):
    texts = [f"«{english}»" for english, _ in labels.TEXTS.values()][:27]
    result = run({"plan": PLAN | {"language": "French"}, "translation": {"texts": texts}})
    assert result.outcome == "complete" and "## «Assessment»" in result.result
