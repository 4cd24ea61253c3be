import json
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.pipelines import command, outcomes, resume, run

from tallyrun.documents.markup import inert_html
from tallyrun.report.knowledge_notes import export
from tallyrun.service.history import open_store
from tallyrun.store import knowledge
from tallyrun.store.search_terms import claim, terms


def call(function, date="2027-03-01", **arguments):
    return run({"steps": {"it": {"call": function, "with": arguments}}}, date=date)


def add(*texts, topic="", date="2027-01-01", source="https://a.test/", origin="one"):
    with open_store() as store:
        found = [knowledge.Finding(text, topic, [source], date, date) for text in texts]
        return knowledge.add(store, found, origin)


def search(query, **options):
    with open_store() as store:
        return [it.text for it in knowledge.search(store, query, **options)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The Pro plan costs $1,500 per month.", "Pro plan now costs $1500/month"),
        (
            "SQLite's WAL mode allows concurrent readers",
            "sqlite wal-mode allowed concurrent reader!",
        ),
        ("It doesn't support streaming", "It does not support **streaming**."),
        ("Usage grew 40 percent", "usage grew ４０%"),
        ("새 모델은 한국어를 지원한다", "새 모델이 이제 한국어를 지원합니다."),
        ("API 가격은 5달러이다", "API가격이 5 달러입니다"),
    ],
)
def test_rewordings_are_one_claim(one, other):
    assert claim(one) == claim(other)


LONG = "According to the release notes that were published on Monday, the hosted service "


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("costs $5", "costs $50"),
        ("costs $5", "costs €5"),
        ("costs $5", "costs $.5"),
        ("costs 1,5 euros", "costs 15 euros"),
        ("changed by -5%", "changed by 5%"),
        ("needs Python 3.1", "needs Python 3.10"),
        ("takes <5 s", "takes >5 s"),
        ("supports streaming", "doesn't support streaming"),
        ("can stream", "cannot stream"),
        ("supports streaming", "stopped supporting streaming"),
        ("raised its prices", "lowered its prices"),
        ("is free", "was free"),
        ("says Acme bought Beta", "says Beta bought Acme"),
        ("is written in C", "is written in C++"),
        ("한국어를 지원한다", "한국어를 지원하지 않는다"),
        ("삼성이 애플을 이겼다", "삼성을 애플이 이겼다"),
    ],
)
def test_a_small_difference_makes_another_claim(one, other):
    assert claim(LONG + one) != claim(LONG + other)


@given(st.text(), st.integers(0, 10**6), st.integers(1, 999))
def test_any_text_has_storable_terms_and_its_numbers_count(text, number, more):
    assert all(term.isprintable() and term for term in terms(text))
    assert claim(f"{text} x {number}") != claim(f"{text} x {number + more}")


def test_a_duplicate_adds_its_source_and_date():
    first = call("remember", findings=[{"text": "Acme costs $5", "source": "https://a.test"}])
    again = [
        {"text": "acme costs $5.", "source": "https://b.test", "date": "2026-12-01"},
        {"text": "Acme costs $50", "date": "last week", "rank": 1},
        "ACME costs $5",
    ]
    second = call("remember", date="2027-03-09", findings=again).result
    assert first.result["known"] == []
    assert second["new"] == [
        {"text": "Acme costs $50", "source": "", "date": "2027-03-09", "rank": 1}
    ]
    assert len(second["known"]) == 2
    with open_store() as store:
        best = knowledge.search(store, "acme 5")[0]
    sources = ["https://a.test", "https://b.test"]
    assert best == knowledge.Finding("Acme costs $5", "", sources, "2026-12-01", "2027-03-09")


def test_repeating_a_step_changes_nothing_and_a_report_is_no_finding():
    add("Old news")
    first = call("remember", findings=["Old news", "Fresh news", "fresh news", "brief " * 500])
    with open_store() as store:
        before = list(knowledge.everything(store))
        again = resume()  # the step is degraded, so it runs again
        assert list(knowledge.everything(store)) == before
    assert "Not remembered: 1 over 2,000 characters" in first.notes[0]
    assert again.result == first.result
    assert [it["text"] for it in first.result["new"]] == ["Fresh news"]
    assert len(before) == 2


def test_writers_at_once_store_a_claim_once():
    add("first")
    answers = []
    threads = [
        threading.Thread(target=lambda n=n: answers.extend(add("A race", origin=str(n))))
        for n in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(answers) == [False] * 5 + [True]
    assert search("race") == ["A race"]


def test_search_ranks_by_rare_words_and_then_by_date():
    add("Agents cache prompts", "Agents use sandboxes", date="2027-01-01")
    add("Agents need budgets", date="2027-02-01")
    add("Bread needs yeast", topic="food", date="2026-01-01")
    assert search("the caching of an agent") == [
        "Agents cache prompts",
        "Agents need budgets",
        "Agents use sandboxes",
    ]
    assert search("needed", topic="food") == ["Bread needs yeast"]
    assert search("", limit=1) == ["Agents need budgets"]


def test_korean_is_found_under_any_particle():
    add(
        "에이전트의 비용은 줄었다",
        "모델 평가는 어렵다",
        "API를 쓰면 값이 싸다",
        "벡터데이터베이스에서 찾는다",
    )
    assert search("비용을") == search("에이전트가") == ["에이전트의 비용은 줄었다"]
    assert search("평가") == ["모델 평가는 어렵다"]
    assert search("api는") == search("값은") == ["API를 쓰면 값이 싸다"]
    assert search("데이터베이스") == ["벡터데이터베이스에서 찾는다"]


def test_queries_stay_text():
    add("Plain words")
    for query in ("%", "_", "'; DROP TABLE findings; --", '"x" OR *', "\0\ud800", "q " * 10**5):
        assert search(query) == search("plain", topic=query) == []
    assert search("NOT plain*") == ["Plain words"]


def test_recall_is_bounded_however_much_is_known():
    add(*(f"Agent number {n} " + "word " * 37 for n in range(600)), topic="ai")
    assert len(call("recall", query="agent").result) == 10
    assert call("recall", query="agent 7", topic="ai", words=100).result[0] == {
        "text": "Agent number 7 " + "word " * 37,
        "source": "https://a.test/",
        "date": "2027-01-01",
        "topic": "ai",
    }
    assert len(call("recall", query="agent", limit=500, words=100).result) == 2


def test_bad_arguments_name_the_cause():
    result = run("""
        steps:
          a: {call: remember, with: {findings: [{claim: x}]}}
          b: {call: recall, with: {query: x, limit: -1}}
    """)
    assert set(outcomes(result).values()) == {"failed"}
    assert "mappings with `text`" in result.notes[0]
    assert "`limit` must be a whole number above 0, not -1" in result.notes[1]


def test_export_overwrites_only_its_own_unedited_notes():
    for topic in ("ai", "mine", "edited", "linked", "../C", "C++"):
        add("1. <img src=x> ![a](https://a.test/a.png) *b*", topic=topic)
    folder = Path("notes")
    with open_store() as store:
        assert len(export(store, folder).written) == len(list(folder.iterdir())) == 6
        (folder / "mine.md").write_text("my own")
        (folder / "edited.md").write_text("Note to self\n" + (folder / "edited.md").read_text())
        (folder / "linked.md").unlink()
        (folder / "linked.md").symlink_to("../elsewhere.md")
        add("Later news", topic="ai")
        left = export(store, folder).left
    assert [it.name for it in left] == ["edited.md", "linked.md", "mine.md"]
    assert (folder / "mine.md").read_text() == "my own"
    assert not Path("elsewhere.md").exists()
    note = (folder / "ai.md").read_text()
    assert "Later news" in note
    assert "<li>1. &lt;img src=x&gt; ![a](" in inert_html(note)


def test_the_commands():
    add("비용은 줄었다", topic="ai")
    found = json.loads(command("knowledge", "search", "비용이", "--json").stdout)
    assert [(it["text"], it["source"]) for it in found] == [("비용은 줄었다", "https://a.test/")]
    Path("ai.md").write_text("my own")
    refused = command("knowledge", "export", ".")
    assert refused.returncode == 3
    assert "Left ai.md alone" in refused.stderr
