"""What explorers are shown of a swarm's sources, and what its reader asks of them."""

import json
from pathlib import Path

import pytest
from support.pipelines import calls, command, write
from support.swarms import answers, feed, report, swarm
from support.web_server import WebServer

import tallyrun
from tallyrun.errors import FileError, UsageError
from tallyrun.library.research.swarm_file import load
from tallyrun.service import knowledge
from tallyrun.service.history import open_store

HTML = {"content-type": "text/html"}


@pytest.fixture
def web(loopback_sources):
    with WebServer() as server:
        yield server


def research(date="2026-03-02", for_real=True, focus="", **changes):
    script = write("answers.yaml", answers(**changes))
    inputs = {"topic": "seats", "focus": focus}
    return tallyrun.run("research", inputs, script=script, date=date, for_real=for_real)


def prompt(result, path="explore[0]"):
    return calls(result, f"swarm/{path}")[0].prompt


def posts(*items):
    """A feed. Each item is a title and a day."""
    listed = [
        {"title": title, "url": f"https://news.example/{n}", "date_published": f"{day}T08:00:00Z"}
        for n, (title, day) in enumerate(items)
    ]
    return 200, {}, json.dumps({"version": "https://jsonfeed.org/1.1", "items": listed}).encode()


def opml(*urls):
    outlines = "".join(f'<outline text="A & B" type="rss" xmlUrl="{url}"/>\n' for url in urls)
    return f'<opml version="2.0"><body><outline text="Folder">\n{outlines}</outline></body></opml>'


def with_angles(source, *angles):
    explorers = [
        {"role": f"R{n}", "mode": "business", "angles": [angle + "?" * k for k in range(9 + n)]}
        for n, angle in enumerate(angles)
    ]
    swarm("seats", source, explorers=explorers)


def test_an_item_is_shown_on_one_day_only_and_an_old_one_never(web):
    items = [("Monday's post", "2026-03-02"), ("Stale post", "2025-08-01")]
    web.pages = {"/feed": posts(*items), "/prices": (200, {}, b"A seat is $20.")}
    swarm("seats", f"{web.url}/feed", f"{web.url}/prices")
    failed = research(synthesis={"$error": "The model is down."})
    trial = research(for_real=False)
    for result in (failed, trial, research()):
        assert "Monday's post" in prompt(result) and "Stale" not in prompt(result)
    assert "<sources>" not in prompt(research("2026-03-03"))
    web.pages["/feed"] = posts(*items, ("Wednesday's post", "2026-03-04"))
    web.pages["/prices"] = (200, {}, b"A seat is $12.")
    later = prompt(research("2026-03-04"))
    assert "Wednesday's" in later and "is $12" in later and "Monday's" not in later


FILLER = [(f"Recipe {n} for lemon cake", "2026-03-02") for n in range(15)]


def test_each_explorer_gets_the_items_with_its_words(web):
    web.pages["/feed"] = posts(*FILLER, ("Prices fall", "2026-02-20"), ("A lawsuit", "2026-02-20"))
    with_angles(f"{web.url}/feed", "Which price changed", "Which lawsuits began")
    result = research()
    assert "<sources>\nPrices fall" in prompt(result) and "A lawsuit" not in prompt(result)
    assert "<sources>\nA lawsuit" in prompt(result, "explore[1]")


@pytest.mark.usefixtures("encoder")
def test_and_with_the_model_those_with_its_meaning(web):
    news = [("구독 가격이 절반으로 내렸다", "2026-02-20"), ("Judge hears a lawsuit", "2026-02-20")]
    web.pages["/feed"] = posts(*FILLER, *news)
    with_angles(f"{web.url}/feed", "What became cheaper", "Who is in court")
    result = research()
    assert "<sources>\n구독" in prompt(result) and "lemon" not in prompt(result)
    assert "<sources>\nJudge" in prompt(result, "explore[1]")


def test_a_finding_from_a_supplied_item_needs_no_search(web):
    web.pages["/feed"] = feed(("Seats", "https://news.example/1", "A seat costs $12."))
    swarm("seats", f"{web.url}/feed")
    cites = report(("A seat now costs $12 a month.", "https://news.example/1"), searched=None)
    assert research(first=cites, second=cites, third=cites).outcome == "complete"


def test_sources_come_from_an_opml_file_and_an_opml_address(web):
    web.pages = {f"/{n}": feed((f"Post {n}", f"https://news.example/{n}", "")) for n in range(3)}
    web.pages["/export"] = (200, {}, opml(f"{web.url}/1", "/2").encode())
    write("swarms/feeds.opml", opml(f"{web.url}/0", f"{web.url}/1", f"{web.url}/0"))
    swarm("seats", "feeds.opml", f"{web.url}/export")
    result = research()
    assert result.outcome == "complete" and prompt(result).count("https://news.example/") == 3
    assert sorted(path for path, _ in web.seen) == ["/0", "/1", "/2", "/export"]


def test_many_dead_sources_take_a_few_lines(web):
    swarm("seats", *(f"{web.url}/{n}" for n in range(25)))
    brief = research().result
    assert brief.count("HTTP 404") == 5 and "20 more sources gave no items" in brief


def test_opml_as_readers_export_it():
    text = opml("https://a.test/?x=1&copy=2&amp;y=3", "feed://b.test/rss").replace("xmlU", "xmlu")
    write("swarms/feeds.opml", '\ufeff<?xml version="1.0"?>\r\n<!-- Export -->\r\n' + text)
    found = [it.url for it in load(Path(swarm("seats", "feeds.opml"))).sources]
    assert found == ["https://a.test/?x=1&copy=2&y=3", "http://b.test/rss"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("feeds.opml", opml(*(f"https://a.test/{n}" for n in range(201))), "There are 201 sources"),
        ("feeds.opml", opml("https://a.test", "file:///x"), "feeds.opml:3: This is not a web"),
        ("feeds.opml", opml("https://a.test")[:-20], "cut off"),
        ("feeds.opml", opml(), "lists no feed"),
        ("feeds.opml", "<html></html>", "not OPML"),
        ("../feeds.opml", opml("https://a.test"), "nor a file in the swarm"),
    ],
    ids=range(6),
)
def test_a_bad_opml_file_is_named_with_the_cause(name, text, cause):
    file = Path(swarm("seats", name))
    (file.parent / name).write_text(text)
    with pytest.raises(FileError, match=cause):
        load(file)


ARTICLE = "<p>Sites ask you to verify you are human more often than they used to.</p>" * 40


@pytest.mark.parametrize(
    ("path", "page", "cause"),
    [
        ("/news", "<title>Just a moment...</title><p>Checking your browser.</p>", "check for bots"),
        ("/news", "<p>Please wait.</p><script>window._cf_chl_opt={}</script>", "check for bots"),
        ("/feed.xml", "<h1>Making sure you're not a bot!</h1>", "check for bots"),
        ("/feed/", "<h1>This domain is for sale</h1>", "answered with a web page"),
        ("/about-feeds", ARTICLE, None),
    ],
    ids=range(5),
)
def test_a_page_in_place_of_the_source_is_a_dead_source(web, path, page, cause):
    web.pages[path] = (200, HTML, f"<html><body>{page}</body></html>".encode())
    swarm("seats", web.url + path)
    result = research()
    assert ("<sources>" in prompt(result)) == (result.outcome == "complete") == (not cause)
    assert (cause or "") in result.result


def test_a_request_steers_the_next_real_run_that_gives_a_brief():
    swarm("seats")
    assert command("steer", "Seats", "What about", "Acme?").stdout == "seats: What about Acme?\n"
    research(for_real=False)
    research(synthesis={"$error": "The model is down."})
    result = research(focus="Only Europe")
    for text in (prompt(result), prompt(result, "synthesis"), result.result):
        assert "What about Acme?" in text and "Only Europe" in text
    assert "What about" not in prompt(research())


def test_requests_are_bounded_and_can_be_dropped(project):
    swarm("seats")
    with open_store() as store:
        with pytest.raises(UsageError, match="seats"):
            knowledge.steer(store, project, "seets", "Why?")
        for n in range(3):
            knowledge.steer(store, project, "seats", f"Why {n}?")
        with pytest.raises(UsageError, match="waiting"):
            knowledge.steer(store, project, "seats", "And why?")
        assert knowledge.requests(store, project / "another") == []
        assert len(knowledge.clear_requests(store, project)) == 3
        assert knowledge.requests(store, project) == []
