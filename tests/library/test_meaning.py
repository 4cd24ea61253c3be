"""Searching and merging by meaning, with the real model; and forgetting."""

import json

import pytest
from support.pipelines import command, run

from bench.knowledge import CASES, finding, ranks
from tallyrun.errors import UsageError
from tallyrun.service import knowledge as service
from tallyrun.service.history import open_store
from tallyrun.store import knowledge

LAYOFFS, REWORDED = CASES["same"][0]


@pytest.fixture
def store(either):
    with open_store() as opened:
        yield opened


def texts(store, query, **options):
    return [it.text for it in service.search(store, query, **options)]


def test_words_alone_find_a_topics_name_and_ignore_accents(store):
    found = [finding("Café Lune closed", "Paris food"), finding("Paris is wet", "weather")]
    knowledge.add(store, found, "one")
    assert texts(store, "cafe") == texts(store, "CAFÉ") == ["Café Lune closed"]
    assert texts(store, "paris") == ["Paris is wet", "Café Lune closed"]


def test_findings_stored_without_the_model_are_found_by_meaning(store, encoder):
    others = ["Bread needs yeast.", "반도체 수출이 지난해보다 40% 늘었다."]
    knowledge.add(store, [finding(it) for it in (LAYOFFS, *others)], "one")
    knowledge.add(store, [finding("Staff were fired.")], "trial", trial=True)
    assert texts(store, "layoffs") == [LAYOFFS]
    assert texts(store, "semiconductor exports grew")[0] == others[1]
    assert texts(store, "layoffs", topic="other") == []
    assert LAYOFFS not in texts(store, "\0\ud800 . \n . 빵", limit=1)


def test_the_share_of_paraphrased_queries_that_are_answered_does_not_fall(encoder):
    with open_store() as store:
        assert sum(rank <= 5 for rank in ranks(store, encoder)) >= 37


def test_most_paraphrases_are_merged_and_no_other_fact(encoder):
    def merged(kind):
        pairs = [finding(it, f"{kind} {n}") for n, pair in enumerate(CASES[kind]) for it in pair]
        new = knowledge.add(store, pairs, "one", encoder=encoder)
        return [it.text for it, fresh in zip(pairs, new, strict=True) if not fresh]

    with open_store() as store:
        assert merged("different") == []
        assert len(merged("same")) >= 12


def test_a_paraphrase_keeps_its_words_and_a_forgotten_fact_stays_forgotten(store, encoder):
    def remember(text):
        given = [{"text": text, "source": "https://a.test/"}]
        return run({"steps": {"it": {"call": "remember", "with": {"findings": given}}}}).result

    assert remember(LAYOFFS)["new"] and remember(REWORDED)["known"]
    [kept] = knowledge.search(store, "employees")
    assert (kept.text, kept.wordings) == (LAYOFFS, [REWORDED])
    service.forget(store, [kept.id])
    assert remember(REWORDED)["known"]
    assert texts(store, "Norvik") == list(knowledge.everything(store)) == []
    assert remember(corrected := LAYOFFS.replace("1,200", "120"))["new"]
    recalled = run({"steps": {"it": {"call": "recall", "with": {"query": "layoffs"}}}}).result
    assert [it["text"] for it in recalled] == [corrected]


def test_forget_is_all_or_nothing_and_can_be_undone():
    with open_store() as store:
        knowledge.add(store, [finding("The moon is cheese.")], "one")
        [shown] = json.loads(command("knowledge", "search", "moon", "--json").stdout)
        with pytest.raises(UsageError, match="no finding 9999999999999999999999"):
            service.forget(store, [shown["id"], 10**22 - 1])
        assert texts(store, "moon")
        assert command("knowledge", "forget", str(shown["id"])).stdout.endswith("is cheese.\n")
        assert not texts(store, "moon")
        service.restore(store, [shown["id"]])
        assert texts(store, "moon")


def test_a_model_that_cannot_be_loaded_leaves_the_words(monkeypatch, project):
    monkeypatch.setenv("TALLYRUN_EMBEDDINGS", str(project / "no-model"))
    said = []
    with open_store() as store:
        knowledge.add(store, [finding(LAYOFFS)], "one")
        assert texts(store, "workers", say=said.append) == [LAYOFFS]
    assert "by words alone" in said[0]
