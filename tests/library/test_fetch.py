import json
import subprocess
import sys
import time
from email.utils import formatdate

import pytest
from support.pipelines import resume, run, write
from support.web_server import WebServer

from tallyrun.service.history import open_store
from tallyrun.store.web_cache import Reader

RSS = """<?xml version="1.0" encoding="{}"?>
<rss version="2.0"><channel><title>News</title>
<item><title>No date</title><link>javascript:alert(1)</link></item>
<item><title>Old &amp; good</title><link>../old</link>
<pubDate>Mon, 04 Jan 2027 08:00:00 +0900</pubDate>
<description><![CDATA[<p>One <b>two</b>.</p><!-- x --><script>no()</script>
<p>a &lt; b</p>]]></description>
</item>
<item><title>새 소식</title><link>https://a.test/new</link>
<pubDate>Mon, 04 Jan 2027 01:00:00 GMT</pubDate>
<description>비용이 줄었다</description></item>
</channel></rss>"""
FEED = RSS.format("utf-8").encode()
ARTICLE = "The cache cut the café's bill by half, and the team kept it on for the whole year. " * 5
PAGE = f"""<!doctype html><html><head><meta charset="windows-1252"><title>Caching pays</title>
<meta property="article:published_time" content="2026-05-04T10:00:00Z"></head><body>
<nav><a href="/">Home</a> <a href="/a">Subscribe</a></nav><article><p>{ARTICLE}</p></article>
<script>track()</script></body></html>"""


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


def fetch(url, **more):
    return run({"steps": {"it": {"call": "fetch", "with": {"url": url, "private": True, **more}}}})


def serve(web, body, kind="text/html", **more):
    web.pages["/a/feed"] = (200, {"Content-Type": kind}, body)
    return fetch(f"{web.url}/a/feed", **more)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (FEED, "application/rss+xml"),
        (b"\n\n" + FEED.replace(b"\n", b"\r\n"), "text/html"),
        (RSS.format("utf-8").encode("utf-8-sig"), "application/octet-stream"),
        (RSS.format("utf-16").encode("utf-16"), "text/xml"),
        (RSS.format("euc-kr").encode("euc-kr"), "text/xml"),
        (RSS.format("utf-8").encode("euc-kr"), "text/xml; charset=EUC-KR"),
    ],
    ids=["clean", "mislabelled", "bom", "utf-16", "declared", "header"],
)
def test_rss_however_it_is_served(web, body, kind):
    result = serve(web, body, kind)
    assert result.outcome == "complete"
    assert [tuple(it.values()) for it in result.result] == [
        ("새 소식", "https://a.test/new", "2027-01-04T01:00:00+00:00", "비용이 줄었다"),
        ("Old & good", f"{web.url}/old", "2027-01-03T23:00:00+00:00", "One two.\na < b"),
        ("No date", f"{web.url}/a/feed", None, ""),
    ]


def test_a_sloppy_feed_keeps_its_items(web):
    feed = b"""<rss><channel><item><guid>1234</guid><title>R&D &#55357;&#xDE00;</title>
        <description>Before &lt;/body>&lt;/html>after</description></item>"""
    assert [tuple(it.values()) for it in serve(web, feed).result] == [
        ("R&D \ufffd\ufffd", f"{web.url}/a/feed", None, "Before after")
    ]


def test_atom_and_json_feed(web):
    atom = b"""<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://a.test/blog/"><entry>
        <title type="html">A &lt;i&gt;title&lt;/i&gt;</title><link href="post"/>
        <summary>Short</summary>
        <updated>2027-01-02T00:00:00Z</updated><content type="text">Use Vec&lt;T&gt; here</content>
        </entry></feed>"""
    entry = {"title": "A title", "url": "https://a.test/blog/post"}
    dated = {
        "content_html": "<p>Use Vec&lt;T&gt; here",
        "date_published": "2027-01-02T09:00:00+09:00",
    }
    listed = [7, {"title": [], "date_published": "soon"}, entry | dated]
    feed = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": listed}).encode()
    expected = [entry | {"date": "2027-01-02T00:00:00+00:00", "text": "Use Vec<T> here"}]
    assert serve(web, atom).result == serve(web, feed, limit=1).result == expected


def test_a_page_gives_its_article_and_is_seen_whole_under_both_urls(web):
    web.pages["/short"] = (301, {"Location": "/post"}, b"")
    web.pages["/post"] = (200, {"Content-Type": "text/html"}, PAGE.encode("cp1252"))
    result = fetch(f"{web.url}/short", words=5)
    assert [tuple(it.values()) for it in result.result] == [
        ("Caching pays", f"{web.url}/post", "2026-05-04", "The cache cut the café's…")
    ]
    whole = f"Caching pays\n\n{ARTICLE.strip()}"
    with open_store() as store:
        assert dict(Reader(store, result.run).fetched()) == {
            f"{web.url}/post": whole,
            f"{web.url}/short": whole,
        }


def test_only_returned_items_are_seen_and_only_in_their_run(web):
    whole, one = serve(web, FEED), serve(web, FEED, limit=1)
    with open_store() as store:
        assert len(Reader(store, whole.run).fetched()) == 3
        assert [url for url, _ in Reader(store, one.run).fetched()] == ["https://a.test/new"]


def test_an_unchanged_feed_is_read_from_the_store(web):
    stamp = formatdate(0, usegmt=True)
    web.pages["/"] = (200, {"ETag": '"v1"', "Last-Modified": stamp}, FEED)
    first = fetch(web.url)
    web.pages["/"] = (304, {}, b"")
    assert fetch(web.url).result == fetch(web.url).result == first.result
    asked = web.seen[-1][1]
    assert (asked["If-None-Match"], asked["If-Modified-Since"]) == ('"v1"', stamp)
    assert asked["User-Agent"].startswith("tallyrun/")


def drip():
    while True:
        yield b" "
        time.sleep(0.05)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((500, {}, b"<p>Oops</p>"), "HTTP 500"),
        ((304, {}, b""), "HTTP 304"),
        ((200, {}, b""), "no text"),
        ((200, {}, b"<rss><chann"), "feed is broken"),
        ((200, {"Content-Type": "application/pdf"}, b"%PDF-1.7"), "It is damaged"),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG\0"), "image/png"),
        ((200, {}, [b"x" * 2**20] * 11), "larger than"),
        (
            (200, {}, b'<!DOCTYPE rss [<!ENTITY a "' + b"a" * 999 + b'">]><rss>&a;</rss>'),
            "entities",
        ),
        ((200, {}, b"<p>" * 200_000), "over 100,000 tags"),
    ],
    ids=lambda it: it if isinstance(it, str) else "",
)
def test_a_dead_source_degrades_the_run(web, answer, cause):
    web.pages["/"] = answer
    result = fetch(web.url)
    assert (result.outcome, result.result) == ("degraded", [])
    assert web.url in result.notes[0]
    assert cause in result.notes[0]


def test_a_slow_source_is_given_up_and_a_resume_asks_again(web):
    web.pages["/"] = (200, {}, drip())
    assert "did not answer within 0.5 seconds" in fetch(web.url, timeout=0.5).notes[0]
    web.pages["/"] = (200, {}, FEED)
    assert len(resume().result) == 3


def test_private_addresses_and_files_are_refused(web):
    refused = fetch(web.url.replace("//", "//me:hunter2@"), private=False)
    assert "`private: true`" in refused.notes[0]
    assert "hunter2" not in refused.notes[0]
    assert "must be true or false" in fetch(web.url, private="false").notes[0]
    assert web.seen == []
    assert "not a valid http" in fetch(write("feed.xml", RSS).absolute().as_uri()).notes[0]


def test_a_host_gets_one_request_at_a_time_with_a_gap(web):
    moments = []

    def answer():
        moments.append(time.time())
        yield FEED

    web.pages |= {f"/{n}": (200, {}, answer()) for n in range(3)}
    arguments = {"url": "{{ item }}", "private": True, "gap": 0.2}
    urls = [web.url + path for path in web.pages]
    result = run({"steps": {"it": {"for_each": urls, "call": "fetch", "with": arguments}}})
    assert result.outcome == "complete"
    assert min(moments[1] - moments[0], moments[2] - moments[1]) >= 0.2


def test_a_short_retry_after_is_waited_out(web):
    def busy():
        web.pages["/"] = (200, {}, FEED)
        yield b""

    web.pages["/"] = (503, {"Retry-After": "1"}, busy())
    start = time.time()
    assert fetch(web.url).outcome == "complete"
    assert time.time() - start >= 1


@pytest.mark.parametrize("dated", [False, True])
def test_a_long_retry_after_holds_for_later_runs(web, dated):
    wait = formatdate(time.time() + 3600, usegmt=True) if dated else "3600"
    web.pages["/"] = (429, {"Retry-After": wait}, b"")
    for url in (web.url, f"{web.url}/other"):
        assert "asked for no requests until" in fetch(url).notes[0]
    assert len(web.seen) == 1


def test_without_the_extra_the_remedy_is_named(web):
    write("flow.yaml", {"steps": {"it": {"call": "fetch", "with": {"url": web.url}}}})
    code = (
        "import sys, tallyrun; sys.modules['feedparser'] = None; print(tallyrun.run('flow.yaml'))"
    )
    said = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "outcome='failed'" in said
    assert "tallyrun[fetch]" in said
