"""The parts that depend most on the browser, in a real Firefox."""

import pytest
from support.firefox import FIREFOX, firefox
from support.pages import markup
from support.pipelines import until, write

import tallyrun

FLOW = """
inputs: {topic: {}, notes: {upload: file}}
steps:
  draft: {prompt: "{{ topic }}", context: "{{ notes }}", save: draft.html}
"""


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not on PATH")
def test_starting_following_revising_and_downloading(site, scripted, project):
    write("pipelines/essay.yaml", FLOW)
    scripted({"draft": markup()})
    with firefox(project / "downloads") as tab:
        tab.goto(site.link)
        tab.click("a.primary", "New run")
        tab.click("#pipelines a", "essay")
        tab.type("[name=usd]", "1,5")
        tab.type("[name='input.topic']", "Cats")
        tab.upload("[type=file]", write("수업.md", "Lunch is at noon."))
        tab.find("#forecast", "$1.50")
        tab.click("#start button")
        tab.find("h1", "complete")
        tab.find("#inputs", "수업.md")
        tab.find("#result", "<script>")
        assert tab.value("window.ran") is None
        assert tab.value("getComputedStyle(document.body).margin") == "0px"  # the policy allows it

        scripted({"draft": "Shorter."})
        tab.type("#revise textarea", "Cut it.")
        tab.click("#revise button")
        tab.find("#result", "Shorter.")
        tab.click("[aria-label='Download draft.html']")
        saved = project / "downloads/draft.html"
        until(lambda: saved.exists() and "Shorter." in saved.read_text())
    assert tallyrun.show().cap_usd == 1.5
