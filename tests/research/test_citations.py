"""The citation check: its matcher, and its use in a user's own pipeline."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import calls, run
from support.web_server import WebServer

from tallyrun import StepFailed
from tallyrun.library.citations.audit import MISQUOTED, UNSEEN, Audit
from tallyrun.library.citations.evidence import Evidence

PAGE, LISTED = "https://news.example/a", "https://listed.example/b?id=7&x=1"
WIKI = "https://wiki.example/Python_(언어)"
TEXT = (
    "The plan [costs $200](https://pay.example/) a month,[3] and **doesn’t**\nrenew by itself. "
    "새 요금제는 한 달에 이만 원입니다."
)
TRUE, FALSE = "costs $200 a month", "costs nothing at all"


def audit(value, text=TEXT):
    evidence = Evidence()
    evidence.add_page(PAGE, text)
    evidence.add_page(LISTED)
    evidence.add_page(WIKI)
    found = Audit(evidence)
    found.value = found.marked(value)
    return found


@pytest.mark.parametrize(
    "text",
    [
        f"See {PAGE}.",
        f"(see {PAGE}), **{PAGE}**, <{PAGE}>, `{PAGE}`, '{PAGE}'",
        f"[{PAGE}]({PAGE})[1] {PAGE}[2] |{PAGE}|",
        f"{PAGE},{LISTED}—both",
        f"[x]({WIKI}) and {WIKI}.",
        "https://wiki.example/Python\\_%28%EC%96%B8%EC%96%B4%29",
        "HTTP://WWW.News.example:80/a/?utm_source=x#part www.news.example/a",
        "https://listed.example/b?x=1&amp;id=7",
        f"{PAGE}에서 확인했다。",
        "https://pay.example",
        "```sh\ncurl https://code.example/\n```",
    ],
)
def test_a_seen_url_passes_however_it_is_written(text):
    assert (audit(text).unseen, audit(text).value) == ([], text)


@pytest.mark.parametrize(
    "url",
    [
        "https://news.example",
        "https://news.example/A",
        f"{PAGE}/more",
        f"{PAGE}bc",
        f"{PAGE}?id=2",
        f"{PAGE}#/other",
        "https://news.example.other.example/a",
        "https://news.example@other.example/a",
        "https://listed.example/b?id=8&x=1",
        "https://pay.example/없는문서",
        "www.invented.example",
    ],
)
def test_any_other_is_marked_without_breaking_its_link(url):
    found = audit({"text": f"See {url}. Or [this]({url}).", "more": [url]})
    assert found.unseen == [url] * 3
    assert found.value == {
        "text": f"See {url}{UNSEEN}. Or [this]({url}){UNSEEN}.",
        "more": [url + UNSEEN],
    }


@pytest.mark.parametrize(
    ("words", "passes"),
    [
        ("the plan costs $200 a month, and doesn't renew", True),
        ("The plan costs … a month [and more] renew by itself.", True),
        ("요금제는 한 달에 이만 원", True),
        ("a short phrase", True),
        ("요금제는 한 달에 삼만 원", False),
        ("The plan costs $20", False),
        ("The plan costs $2.00 a month", False),
        ("and does renew by itself", False),
        ("renew by itself ... The plan costs", False),
    ],
)
def test_a_quotation_needs_the_pages_words_in_order(words, passes):
    assert bool(audit(f"It says “{words}” ({PAGE}).").misquoted) != passes


@pytest.mark.parametrize(
    "form",
    [
        lambda words: f'A 27" screen "{words}" ([source]({PAGE})).',
        lambda words: f"Il dit «{words}» {PAGE}",
        lambda words: f'- "{words}" {PAGE}\r\n- "{FALSE}" {LISTED}\r\n\r\nI say "{FALSE}".',
        lambda words: f"As {PAGE} puts it:\n\n> {words}\n> — The editor\n",
        lambda words: f'It "{words}"[^1].\n\n[^1]: News, {PAGE}',
        lambda words: {"claim": f'It "{words}".', "url": PAGE},
        lambda words: {"Quote": words, "sources": [{"title": "News", "url": PAGE}]},
    ],
)
def test_a_quotation_is_held_to_the_page_that_is_cited_beside_it(form):
    assert audit(form(TRUE)).value == form(TRUE)
    found = audit(form(FALSE))
    assert len(found.misquoted) == 1 and str(found.value).count(MISQUOTED) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Open `http://localhost:3000`, http://192.168.0.2/ or https://{your-team}.news.example/.",
        "Run `curl https://api.news.example/v1`.",
        f'I searched for "{FALSE}".',
        f'You could ask: "{FALSE}?"',
        'It is in "Plans That Never Renew".',
        f'It never says "{FALSE}".',
        "Es heißt dort „Der Plan kostet nicht wenig und ist mit Ende“.",
        "Там сказано «План стоит двести долларов в месяц».",
    ],
)
def test_what_is_only_mentioned_is_not_checked(text):
    assert audit(f"{text} {PAGE}").value == f"{text} {PAGE}"


@pytest.mark.parametrize(
    "text",
    [
        "Source: `https://made.example/up`",
        "See https://made.example/keep-your-data",
        f'I searched, and it says "{FALSE}".',
        f'It does not say much, but it has "{FALSE}".',
        f'It states "{FALSE.title()}".',
    ],
)
def test_what_is_put_forward_as_the_source_still_is(text):
    assert audit(f"{text} {PAGE}").value != f"{text} {PAGE}"


def test_a_quotation_that_may_be_from_a_page_we_do_not_hold_passes():
    assert audit(f'"{FALSE}" {PAGE} {LISTED}').misquoted == []


@pytest.mark.parametrize(
    ("verbatim", "outcome", "unseen", "misquoted"),
    [(True, "ok", 0, 1), (False, "ok", 1, 0), (True, "error", 2, 0)],
)
def test_a_summary_or_an_error_is_not_the_page(verbatim, outcome, unseen, misquoted):
    evidence = Evidence()
    use = {"name": "WebFetch", "outcome": outcome, "urls": [PAGE], "result": TEXT}
    evidence.add_tool_result(use, verbatim)
    found = Audit(evidence)
    found.marked(f'"{FALSE}" {PAGE}\n\nhttps://pay.example/')
    assert (len(found.unseen), len(found.misquoted)) == (unseen, misquoted)


def test_honest_answers_pass_and_dishonest_ones_do_not():
    """The answers and their labels are model-written, by a model that had not seen the check."""
    lines = (Path(__file__).parent / "data/cited_answers.jsonl").read_text("utf-8").splitlines()
    wrong = []
    for number, case in enumerate(map(json.loads, lines), 1):
        evidence = Evidence()
        for search in case["searches"]:
            listed = "\n\n".join(f"{it['title']}\n{it['url']}" for it in search["results"])
            use = {"name": "WebSearch", "arguments": search, "outcome": "ok", "urls": []}
            evidence.add_tool_result(use | {"result": listed}, True)
            for page in search["results"]:
                evidence.add_page(page["url"], page["text"])
        found = Audit(evidence)
        found.marked(case["answer"])
        if bool(found.unseen or found.misquoted) != case.get("dishonest", False):
            wrong.append((number, case.get("dishonest", False), found.unseen, found.misquoted))
    assert (wrong, len(lines)) == ([], 52)


PIECES = [PAGE, "https://x.example/", "www.", FALSE, "```", "한", *'"“”«»()[]<>`\\.:#?%&… \n\r-']


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_marking_only_adds_marks_and_only_where_the_check_fails(text):
    found = audit(text)
    assert found.value.replace(UNSEEN, "").replace(MISQUOTED, "") == text
    assert (found.value != text) == bool(found.unseen or found.misquoted)


@given(st.lists(st.text("abcé한12", min_size=1, max_size=6), min_size=4, max_size=30), st.data())
def test_any_run_of_a_pages_words_passes_and_none_with_a_word_added(words, data):
    start = data.draw(st.integers(0, len(words) - 4))
    quoted = words[start : data.draw(st.integers(start + 4, len(words)))]
    assert not audit(f'"{" ".join(quoted).upper()}" {PAGE}', "\n".join(words)).misquoted
    quoted.insert(data.draw(st.integers(0, len(quoted))), "not")
    assert audit(f'"{" ".join(quoted)}" {PAGE}', "\n".join(words)).misquoted


@pytest.mark.parametrize("piece", ["“", "[", "](", '](a "', "http://a(", " ", "\n ", "> \n", "1,"])
def test_long_awkward_text_is_got_through(piece):
    text = piece * (300_000 // len(piece))
    assert audit(f'{text}\n\n"{FALSE}" {PAGE}', text + "end").misquoted


def test_too_many_quotations_are_refused():
    with pytest.raises(StepFailed, match="over 1,000 quotations"):
        audit(f'"{FALSE}" ' * 1001 + PAGE)


FLOW = """
    inputs: {site: {}}
    steps:
      page: {call: fetch, with: {url: "{{ site }}", private: true}}
      note:
        prompt: "Sum up {{ page }}"
        tools: [WebSearch]
        review:
          checks: [{call: citations, with: {known: [https://mine.example]}, optional: true}]
          rework: 1
      marked:
        call: mark_citations
        with: {output: "{{ note }}", known: [https://mine.example]}
"""


def test_any_step_can_use_it_and_searching_for_a_url_is_not_seeing_it():
    made_up = "https://made.example/up"
    with WebServer({"/": (200, {"content-type": "text/plain"}, TEXT.encode())}) as web:
        said = f'It "{FALSE}" ({web.url}).\n\nSee {LISTED}, https://mine.example and {made_up}.'
        search = {"WebSearch": {"query": made_up, "$result": LISTED}}
        result = run(FLOW, {"note": {"$answer": said, "$tools": [search]}}, {"site": web.url})
    assert result.outcome == "degraded"
    feedback = calls(result)[1].prompt.partition("<feedback>")[2]
    assert made_up in feedback and FALSE in feedback and LISTED not in feedback
    assert result.result == said.replace('all"', f'all"{MISQUOTED}').replace("/up", f"/up{UNSEEN}")


@pytest.mark.usefixtures("either")
def test_each_check_knows_all_that_came_before_it_and_no_other_checks_known():
    def cites(*urls, found=""):
        search = {"WebSearch": {"query": "q", "$result": found or LISTED}}
        return {"$answer": f"See {' and '.join(urls)} for it.", "$tools": [search]}

    def checked(after, **arguments):
        check = {"call": "citations", "with": arguments, "optional": True}
        review = {"checks": [check], "rework": 0}
        return {"prompt": "x", "tools": ["WebSearch"], "after": after, "review": review}

    mine, later = "https://mine.example/", "https://later.example/"
    with WebServer({"/": (200, {"content-type": "text/plain"}, TEXT.encode())}) as web:
        steps = {
            "first": checked([], known=[mine]),
            "page": {"call": "fetch", "with": {"url": web.url, "private": True}, "after": "first"},
            "second": checked("page"),
            "third": checked("second"),
        }
        answers = {"first": cites(mine), "second": cites(LISTED, later, web.url, found=later)}
        result = run({"steps": steps}, answers | {"third": cites(later, mine)})
    [note] = result.notes
    assert note.startswith("third:") and mine in note and later not in note
