"""A real Chromium, on a real server and on report.html."""

import socket

import pytest
from playwright.sync_api import expect
from support.pages import markup, run_of_markup
from support.pipelines import run, start, write
from support.serving import aside

import tallyrun

GATED = """
steps:
  draft: {prompt: Announce the release.}
  gate: {run: "until [ -e go ]; do sleep 0.05; done", after: draft}
  polish: {prompt: "Polish: {{ draft }}", after: gate}
  ok: {approve: "Send this? {{ polish }}"}
  sent: {value: "Sent, with the comment: {{ ok }}"}
"""


@pytest.fixture
def gated(page):
    """A run that waits at its gate, and the page open on it."""
    script = write("answers.yaml", {"draft": "It is out.", "polish": "It is out today."})
    with start("run", write("flow.yaml", GATED), "--script", script) as process:
        try:
            page.locator(".runs a").click()  # the list was empty when it was opened
            expect(page.locator("#step-gate")).to_contain_text("running")
            yield process
        finally:
            process.terminate()


def test_following_a_live_run_and_approving_it(page, gated):
    row = page.locator("#calls summary").first
    row.press("Enter")
    answer = page.locator("#calls pre", has_text="It is out.")
    expect(answer).to_be_visible()
    row.evaluate("it => it.scrollIntoView()")
    place = row.bounding_box()["y"]
    page.evaluate("window.sameDocument = true")

    write("go", "")
    expect(page.locator("h1")).to_contain_text("paused: approval")
    expect(page.locator("#asks")).to_contain_text("Send this? It is out today.")
    expect(row).to_be_focused()
    expect(answer).to_be_visible()
    assert row.bounding_box()["y"] == pytest.approx(place, abs=2)

    comment = page.get_by_label("Comment")
    comment.fill("Ship it")
    aside(tallyrun.resume)  # it pauses on the same question, and the page is drawn again
    with page.expect_response(lambda it: it.status == 304):
        pass
    expect(comment).to_have_value("Ship it")
    page.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#result")).to_contain_text("Sent, with the comment: Ship it")
    expect(page.locator("main")).to_be_focused()
    expect(page).to_have_title("flow: complete · tallyrun")
    assert page.evaluate("window.sameDocument")


def test_a_typed_cap_is_read_as_it_was_meant(page, site):
    answers = {"a": {"$answer": "A.", "$usd": 0.47}, "b": {"$answer": "B.", "$usd": 1}}
    paused = aside(run, "steps: {a: {prompt: x}, b: {prompt: y, after: a}}", answers, usd=1)
    page.goto(f"{site.url}runs/{paused.run}")
    cap = page.get_by_label("Total cap in dollars")
    refusals = {"abc": "number of dollars", "1,000": "1000 or 1", "0.1": "already spent $0.47"}
    for typed, refusal in [*refusals.items(), ("2,50", "")]:
        cap.clear()
        cap.press_sequentially(typed)
        cap.press("Enter")
        expect(page.locator("#problem")).to_contain_text(refusal)
    expect(page.locator("#costs")).to_contain_text("$2.50 cap")
    expect(page.locator("h1")).to_contain_text("complete")


def test_a_second_person_is_told_that_the_first_decision_stands(page, site):
    paused = aside(run, "steps: {ok: {approve: Publish it}}")
    page.route(
        "**/runs/" + paused.run,
        lambda it: it.continue_() if it.request.is_navigation_request() else it.abort(),
    )
    page.goto(f"{site.url}runs/{paused.run}")  # which now gets no update
    with page.context.new_page() as other:
        other.goto(page.url)
        other.get_by_label("Comment").fill("Wrong figures.")
        other.get_by_role("button", name="Reject").press("Enter")
        expect(other.locator("h1")).to_contain_text("failed")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#problem")).to_contain_text("already rejected")
    page.reload()
    expect(page.locator("#decisions")).to_contain_text("Wrong figures.")
    expect(page.locator("h1")).to_contain_text("failed")


def test_cancelling_a_run_and_resuming_it(page, gated, project):
    expect(page.locator("#now")).to_contain_text("gate command")
    cancel = page.get_by_role("button", name="Cancel")
    place = cancel.bounding_box()
    cancel.click()
    expect(page.locator("h1")).to_contain_text("paused")
    under = "({x, y}) => document.elementFromPoint(x + 9, y + 9)?.closest('button')"
    assert page.evaluate(under, place) is None  # so a second click does nothing
    assert gated.wait() == 4

    moved = (project / "answers.yaml").rename("moved.yaml")
    resume, cap = page.get_by_role("button", name="Resume"), page.get_by_label("Cap in dollars")
    cap.fill("7")
    resume.click()
    expect(page.get_by_role("alert")).to_contain_text("answers.yaml")
    expect(cap).to_have_value("7")

    moved.rename("answers.yaml")
    write("go", "")
    resume.click()
    page.get_by_label("Repeat what was cut off").check(timeout=60_000)
    resume.click()
    expect(page.locator("h1")).to_contain_text("paused: approval")
    expect(page.locator("#costs")).to_contain_text("$7.00 cap")


def test_the_token_is_not_left_behind_and_is_needed_once(page, site):
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    assert not [it for it in history["entries"] if site.token in it["url"]]
    assert page.context.cookies("http://127.0.0.1:1/") == []
    page.goto(site.origin)
    page.wait_for_url(site.url)


def test_agent_text_runs_nothing_and_loads_nothing(page, site):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        aside(run_of_markup, markup(f"http://127.0.0.1:{trap.getsockname()[1]}/"))
        result = aside(tallyrun.approve)
        for address in (f"{site.url}runs/last", (result.folder / "report.html").as_uri()):
            page.goto(address)
            page.locator("#calls summary", has_text="draft").first.click()
            expect(page.locator(".call pre:visible").last).to_contain_text("<script>")
            assert page.evaluate("window.ran") is None
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()


def test_every_page_fits_a_phone_and_follows_dark_mode(page, site):
    long = "long" * 30
    aside(run, f"steps: {{{long}: {{prompt: x}}, ok: {{approve: {long}}}}}", {long: long})
    page.set_viewport_size({"width": 360, "height": 640})
    paths = ["", "runs/last", f"runs/last/step?path={long}", "runs/last/files", "new/lecture"]
    for path in (*paths, "spend", "schedules", "knowledge"):
        page.goto(site.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 23)")


def test_a_phone_shows_the_kept_round_and_a_keyboard_finds_its_way(page, site):
    flow = "steps: {d: {prompt: x, review: {rework: 3, panel: [{name: %s, prompt: Judge.}]}}}"
    answers = {
        "d": "A line.\n\n" * 200 + "[The end](https://example.org/)",
        **{f"d/round{n}/*": {"score": 22 * n, "feedback": "More."} for n in (1, 2, 3, 4)},
    }
    aside(run, flow % "accuracy-and-sources-reviewer", answers)
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(f"{site.url}runs/last")
    kept = page.locator("#reviews .badge.complete").bounding_box()
    assert kept["x"] + kept["width"] < 360
    page.locator("#result summary").press("Shift+Tab")
    expect(page.get_by_role("link", name="The end")).to_be_in_viewport()

    page.context.clear_cookies()
    page.goto(site.origin)
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page.locator("main")).to_be_focused()
    expect(page.locator("#message")).to_have_count(0)
