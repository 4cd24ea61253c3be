"""Each form and button in a real Chromium, and runs of each kind."""

import threading
from pathlib import Path

from playwright.sync_api import expect
from support import documents
from support.batch_apis import AnthropicBatches
from support.messages_api import MessagesApi, Reply, tool
from support.pipelines import calls, write
from support.repos import files_on, repository, writing
from support.serving import Server, aside

import tallyrun
from tallyrun import schedule
from tallyrun.documents import reading
from tallyrun.report.wording import cents
from tallyrun.service.history import open_store
from tallyrun.store import knowledge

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


def test_a_teacher_goes_from_serve_to_a_revised_lecture_in_word(tab, scripted):
    scripted(ANSWERS)
    notes = Path("my notes.docx")
    notes.write_bytes(documents.word("The kitchen has six stoves."))
    with Server() as server:
        tab.goto(server.link)
        tab.get_by_role("link", name="New run").click()
        tab.get_by_role("link", name="lecture").click()
        tab.get_by_label("What to teach").fill("Cooking for students, 45 minutes")
        tab.get_by_label("Your own notes").set_input_files(notes)
        tab.get_by_label("Cap in dollars").fill("1,50")
        tab.keyboard.press("Tab")
        expect(tab.locator("#forecast")).to_contain_text("$1.50")
        tab.get_by_role("button", name="Start").click()

        expect(tab.locator("#heading h1")).to_have_text("lecture complete")
        first = tallyrun.show()
        assert "six stoves" in calls(first, "plan")[0].prompt and first.cap_usd == 1.5
        tab.get_by_role("link", name="lecture_plan.docx", exact=True).click()
        expect(tab.locator("#content")).to_contain_text("Bone a fish")
        tab.go_back()

        scripted(ANSWERS | {"draft": draft("Slice a carrot")})
        tab.get_by_label("What should change?").fill("Make session 2 easier.")
        tab.get_by_role("button", name="Revise").click()
        expect(tab.locator("#result")).to_contain_text("Slice a carrot")
        expect(tab.locator("#heading h1")).to_have_text("lecture complete")
        expect(tab.locator("#remarks")).to_contain_text("Make session 2 easier.")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Download lecture_plan.docx").click()
        assert download.value.suggested_filename == "lecture_plan.docx"
        saved = reading.read(download.value.path(), "lecture_plan.docx").text
    assert "Slice a carrot" in saved and "Bone a fish" not in saved
    assert "Traceback" not in server.log


def start(page, site, pipeline):
    write("pipelines/flow.yaml", pipeline)
    page.goto(f"{site.url}new/flow")
    page.get_by_role("button", name="Start").click()


def test_a_refused_form_keeps_its_text_and_a_second_click_starts_nothing(page, site, scripted):
    scripted({})
    inputs = "{topic: {}, count: {default: 1}, notes: {upload: folder, default: ''}}"
    write("pipelines/flow.yaml", f"{{inputs: {inputs}, steps: {{a: {{value: x}}}}}}")
    page.goto(f"{site.url}new/flow")
    notes, button = page.get_by_label("Notes"), page.get_by_role("button", name="Start")
    notes.set_input_files([write(f"many/{n}", "") for n in range(201)])
    assert "at most 200 files" in notes.evaluate("it => it.validationMessage")
    notes.set_input_files(write(".hidden", ""))
    page.get_by_label("Topic").fill("Cats")
    button.click()
    expect(page.get_by_role("alert")).to_contain_text("'.hidden' is hidden")
    expect(page.get_by_label("Topic")).to_have_value("Cats")

    notes.set_input_files([])
    with page.route("**/runs/*", lambda it: it.fulfill(status=204)):  # its page is slow to come
        with page.expect_request(lambda it: it.is_navigation_request()):
            button.click()
        expect(page.locator("#start")).to_have_attribute("aria-busy", "true")
        button.click()
    page.goto(site.url)
    expect(page.locator(".runs .badge")).to_have_text(["complete"])


def test_a_priced_run_on_postgres_shows_each_agent_and_then_its_bill(
    database, page, site, monkeypatch
):
    seen = threading.Event()

    def reply(request):
        if not request.tool_results:
            return Reply(tool("Read", file_path="a.txt"))
        seen.wait(60)
        return Reply("Done.", output_tokens=4000)

    write("a.txt", "Text.")
    with MessagesApi(reply) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("TALLYRUN_RUNTIME", "api")
        start(
            page,
            site,
            "steps: {a: {prompt: x, tools: [Read], model: sonnet}, b: {value: '{{ a }}'}}",
        )
        try:
            expect(page.locator("#now")).to_contain_text('Last used Read {"file_path": "a.txt"}')
            expect(page.locator("#graph li")).to_have_text(["a running", "b waiting"])
        finally:
            seen.set()
        expect(page.locator("#graph li")).to_have_text(["a complete", "b complete"])
        expect(page.locator("h1")).to_have_text("flow complete")
    bill = cents(api.bill)
    assert api.bill > 0.03
    expect(page.locator("#tiles dd").first).to_have_text(f"{bill} of $5.00")
    page.get_by_role("link", name="Spend").click()
    page.get_by_role("link", name="Today").click()
    expect(page.locator(".tiles dd").first).to_have_text(f"{bill} of $25.00")
    expect(page.locator(".ranked")).to_contain_text([f"flow: a{bill}", bill, "sonnet"])
    page.goto(f"{site.url}new/flow")
    expect(page.locator("#forecast")).to_contain_text(f"Left of today's cap{cents(25 - api.bill)}")
    page.goto(f"{site.url}?q=FLOW")
    expect(page.locator(".runs td").last).to_have_text(bill)
    assert page.goto(f"{site.url}runs/%00").status == 404


def test_a_worktree_run_shows_its_changes_and_its_branch(page, site, scripted):
    repository({"a.txt": "one\n"})
    scripted({"build": writing(files={"a.txt": "<b>two\n"})})
    start(page, site, "{workspace: worktree, steps: {build: {prompt: x, tools: [Write]}}}")
    expect(page.locator("h1")).to_have_text("flow complete")
    branch = f"tallyrun/{tallyrun.show().run}"
    expect(page.locator("#about")).to_contain_text(f"Branch{branch}")
    page.locator("#graph").get_by_role("link", name="build").click()
    expect(page.locator("#changes")).to_contain_text("-one\n+<b>two")
    assert (files_on(branch)["a.txt"], Path("a.txt").read_text()) == ("<b>two", "one\n")


def test_a_schedule_is_paused_continued_and_run(page):
    flow, script = write("flow.yaml", "steps: {a: {value: Done.}}"), write("answers.yaml", {})
    aside(schedule.install, flow, cron="0 1 1 1 *", zone="UTC", timer="none", script=script)
    page.get_by_role("link", name="Schedules").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("main h2")).to_have_text("flow paused")
    assert schedule.schedules()[0].paused
    page.get_by_role("button", name="Continue").click()
    expect(page.locator("dd").first).to_contain_text("01-01 01:00 UTC")
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("row").filter(has_text="complete").get_by_role("link").click()
    expect(page.locator("#result")).to_contain_text("Done.")


def test_a_finding_is_followed_up_forgotten_and_restored(page):
    with open_store() as store:
        knowledge.add(store, [knowledge.Finding("Cats <b>purr", "", [], *["2026-01-01"] * 2)], "a")
    page.get_by_role("link", name="Knowledge").click()
    page.get_by_text("Follow up or forget").click()
    page.get_by_role("combobox").select_option("open-models")
    page.get_by_role("button", name="Follow up").click()
    expect(page.locator("#requests")).to_contain_text(
        "open-models What is new on this? Cats <b>purr"
    )
    page.get_by_role("button", name="Drop these").click()
    expect(page.locator("#requests")).to_have_count(0)
    page.get_by_text("Follow up or forget").click()
    page.get_by_role("button", name="Forget").click()
    expect(page.locator(".finding")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".finding")).to_have_text("Cats <b>purr")


def test_a_run_that_waits_for_a_batch_goes_on_without_it(page, site, monkeypatch):
    flow = write("flow.yaml", "steps: {a: {prompt: x, model: sonnet}}")
    with AnthropicBatches(["Done."]) as api:
        monkeypatch.setenv(api.variable, api.url)
        aside(tallyrun.run, flow, runtime="api", batch=True)
        page.goto(f"{site.url}runs/last")
        expect(page.locator("#notes")).to_contain_text("Waiting for 1 batched request")
        expect(page.locator("main")).not_to_contain_text("tallyrun tick")
        page.get_by_label("without a batch").check()
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#notes")).to_contain_text("What is left goes direct once")
        api.finish()  # a provider takes a while to end a cancelled batch
        page.get_by_role("button", name="Resume").click()
        expect(page.locator("#result")).to_contain_text("Done.")
    assert len(api.direct) == 1
