"""From `tallyrun serve` to a revised lecture in Word, in a real Chromium and with no terminal."""

from playwright.sync_api import expect
from support.pipelines import calls, write
from support.serving import Server

import tallyrun
from tallyrun.documents import reading

expect.set_options(timeout=90_000)

SESSION = {"title": "Cut", "minutes": 20, "points": ["Grip"], "practice": 10}
FOUND = {"how_it_is_taught": "By doing it again and again. " * 4, "sources": []}


def draft(exercise):
    return {
        "title": "Cooking",
        "summary": "Cook a meal.",
        "objectives": ["Dice", "Simmer"],
        "sessions": [SESSION | {"exercise": it} for it in ("Dice an onion", exercise)],
        "materials": ["A knife"],
        "assessment": ["Taste it"],
        "sources": [],
    }


ANSWERS = {
    "rules": {"rules": []},
    "plan": {
        "language": "English",
        "topic": "Cooking",
        "audience": "Students",
        "level": "Beginner",
        "length": {"days": 1, "minutes_per_day": 45, "start": "09:00"},
        "constraints": [],
        "assumptions": [],
        "subtopics": ["Knife skills", "Making stock", "Bread"],
    },
    "research[*]": {"$answer": FOUND, "$tools": [{"WebSearch": {"query": "cooking class"}}]},
    "draft": draft("Bone a fish"),
    "draft/*/*": {"feedback": "", "score": 90},
}


def test_a_teacher_starts_reads_revises_and_downloads_a_lecture(browser, monkeypatch):
    monkeypatch.setenv("TALLYRUN_RUNTIME", "script")
    monkeypatch.setenv("TALLYRUN_SCRIPT", str(write("answers.yaml", ANSWERS).resolve()))
    notes = write("elsewhere/my notes.md", "The kitchen has six stoves.")
    with Server() as server, browser.new_context() as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda it: "Content Security" in it.text and errors.append(it.text))
        page.goto(server.link)
        page.get_by_role("link", name="New run").click()
        page.get_by_role("link", name="lecture").click()
        page.get_by_label("What to teach").fill("Cooking for students, 45 minutes")
        page.get_by_label("Your own notes").set_input_files(notes)
        page.get_by_label("Cap in dollars").fill("1,50")
        page.keyboard.press("Tab")
        expect(page.locator("#forecast")).to_contain_text("$1.50")
        page.get_by_role("button", name="Start").click()

        expect(page.locator("#heading h1")).to_have_text("lecture complete")
        first = tallyrun.show()
        assert "six stoves" in calls(first, "plan")[0].prompt and first.cap_usd == 1.5
        page.get_by_role("link", name="lecture_plan.docx", exact=True).click()
        expect(page.locator("#content")).to_contain_text("Bone a fish")
        page.go_back()

        write("answers.yaml", ANSWERS | {"draft": draft("Slice a carrot")})
        page.get_by_label("What should change?").fill("Make session 2 easier.")
        page.get_by_role("button", name="Revise").click()
        expect(page.locator("#result")).to_contain_text("Slice a carrot")
        expect(page.locator("#heading h1")).to_have_text("lecture complete")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download lecture_plan.docx").click()
        assert download.value.suggested_filename == "lecture_plan.docx"
        saved = reading.read(download.value.path(), "lecture_plan.docx").text
    assert "Slice a carrot" in saved and "Bone a fish" not in saved
    assert errors == [] and "Traceback" not in server.log
