"""How well does search find by meaning, and how fast is it with many findings?

    make bench ONLY=knowledge

The queries and paraphrases are in knowledge_cases.yaml. For the times, the findings are seeded:
20 words each, drawn by Zipf's law from 20,000 made-up ones, a third of the findings in Korean with
particles. The commonest words are in most findings of their language. Their vectors are random,
which costs a search the same as real ones. Queries and new findings go through the real model.
"""

import json
import os
import random
import time
from contextlib import chdir
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
from sqlalchemy import bindparam

import tallyrun
from tallyrun.definition.yaml_file import read_yaml
from tallyrun.settings import Settings
from tallyrun.store import knowledge, tables, vector_index
from tallyrun.store.database import Store
from tallyrun.util.embeddings import EMBEDDING_MODEL, load_encoder

WORDS = 20_000
REPEATS = 5
CASES = read_yaml(Path(__file__).with_name("knowledge_cases.yaml"))


def finding(text, topic=""):
    return knowledge.Finding(text, topic, ["https://a.test/"], "2027-01-01", "2027-01-01")


def ranks(store, encoder):
    """The place of each query's finding among all 100, or 101."""
    given = [finding(text, "*") for _, *texts in CASES["queries"] for text in texts]
    knowledge.add(store, given, "bench", encoder=encoder)
    for query, right, _ in CASES["queries"]:
        found = [it.text for it in knowledge.search(store, query, 100, "*", encoder=encoder)]
        yield found.index(right) + 1 if right in found else 101


def quality(encoder):
    with TemporaryDirectory() as folder, Store(Settings(home=Path(folder))) as store:
        for name, using in (("words", None), ("meaning", encoder)):
            places = list(ranks(store, using))
            print(f"by {name}:", *(f"{sum(it <= n for it in places)} in {n};" for n in (1, 5, 10)))
        for kind in ("same", "different"):
            pairs = [finding(it, f"{kind}{n}") for n, two in enumerate(CASES[kind]) for it in two]
            new = knowledge.add(store, pairs, "bench", encoder=encoder)
            print(f"{kind}: {new.count(False)} of {len(CASES[kind])} pairs merged")


def give_random_vectors(store, count, encoder):
    vectors = np.random.default_rng(5).standard_normal((count, 384), np.float32)
    rows = [{"row": n, **vector_index.columns(encoder.name, it)} for n, it in enumerate(vectors, 1)]
    with store.transaction() as db:
        db.execute(tables.findings.update().where(tables.findings.c.id == bindparam("row")), rows)


class Language:
    def __init__(self, syllables, lengths, endings):
        self.chance = random.Random(5)
        self.words = [
            "".join(self.chance.choices(syllables, k=self.chance.choice(lengths)))
            for _ in range(WORDS)
        ]
        self.weights = list(accumulate(1 / rank for rank in range(1, WORDS + 1)))
        self.endings = endings

    def text(self, length=20):
        words = self.chance.choices(self.words, cum_weights=self.weights, k=length)
        return " ".join(word + self.chance.choice(self.endings) for word in words)


def fill(store, count, english, korean):
    for start in range(0, count, 10_000):
        batch = []
        for n in range(start, min(count, start + 10_000)):
            text, day = (english if n % 3 else korean).text(), f"2026-{1 + n % 12:02}-01"
            batch.append(knowledge.Finding(text, str(n % 7), [f"https://a.test/{n}"], day, day))
        knowledge.add(store, batch, "bench")


def timed(work):
    """Elapsed and CPU seconds."""
    start = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def run_step(function, **arguments):
    flow = {"steps": {"it": {"call": function, "with": arguments}}}
    Path("flow.yaml").write_text(json.dumps(flow))
    result = tallyrun.run("flow.yaml")
    assert result.outcome == "complete" and result.result, result


def cases(store, english, korean, encoder):
    worst = " ".join(english.words[:40])
    queries = {
        "a rare word": english.words[2000],
        "the 3 commonest words": " ".join(english.words[:3]),
        "the 40 commonest words": worst,
        "300 words of prose": english.text(300),
        "Korean, the 40 commonest words": "은 ".join(korean.words[:40]),
    }
    for name, query in queries.items():
        yield f"search: {name}", partial(knowledge.search, store, query, encoder=encoder)
    yield "a run: recall the 40, in one topic", partial(run_step, "recall", query=worst, topic="3")
    yield (
        "a run: remember 100 new findings",
        lambda: run_step("remember", findings=[english.text() for _ in range(100)]),
    )


def main(count=100_000):
    """On Postgres, if TALLYRUN_DATABASE names an empty database."""
    encoder = load_encoder(EMBEDDING_MODEL, True, print)
    quality(encoder)
    english = Language([c + v for c in "bdfgklmnprstv" for v in "aiou"], (2, 3, 4), ["", "", "s"])
    hangul = [chr(0xAC00 + n) for n in range(4, 11172, 28)]
    korean = Language(hangul, (2, 2, 3, 4), ["", "은", "이", "을", "에서"])
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.dict(os.environ, TALLYRUN_HOME=folder),
        Store(Settings(home=Path(folder), database=os.environ.get("TALLYRUN_DATABASE"))) as store,
    ):
        _, cpu = timed(partial(fill, store, count, english, korean))
        give_random_vectors(store, count, encoder)
        print(f"{count:,} findings in {cpu:.0f} CPU s")
        print(f"{'seconds':40}  median  slowest  median CPU")
        for name, work in cases(store, english, korean, encoder):
            took, cpu = zip(*(timed(work) for _ in range(REPEATS)), strict=True)
            print(f"{name:40}  {median(took):6.3f}  {max(took):7.3f}  {median(cpu):10.3f}")
