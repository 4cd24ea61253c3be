"""How fast are search, recall and remember with many findings?

    make bench ONLY=knowledge

The findings are seeded: 20 words each, drawn by Zipf's law from 20,000 made-up ones, a third of
the findings in Korean with particles. The commonest words are in most findings of their language.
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

import tallyrun
from tallyrun.settings import Settings
from tallyrun.store import knowledge
from tallyrun.store.database import Store

WORDS = 20_000
REPEATS = 5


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


def cases(store, english, korean):
    worst = " ".join(english.words[:40])
    queries = {
        "a rare word": english.words[2000],
        "the 3 commonest words": " ".join(english.words[:3]),
        "the 40 commonest words": worst,
        "300 words of prose": english.text(300),
        "Korean, the 40 commonest words": "은 ".join(korean.words[:40]),
    }
    for name, query in queries.items():
        yield f"search: {name}", partial(knowledge.search, store, query)
    yield "a run: recall the 40, in one topic", partial(run_step, "recall", query=worst, topic="3")
    yield (
        "a run: remember 100 new findings",
        lambda: run_step("remember", findings=[english.text() for _ in range(100)]),
    )


def main(count=100_000):
    english = Language([c + v for c in "bdfgklmnprstv" for v in "aiou"], (2, 3, 4), ["", "", "s"])
    hangul = [chr(0xAC00 + n) for n in range(4, 11172, 28)]
    korean = Language(hangul, (2, 2, 3, 4), ["", "은", "이", "을", "에서"])
    with (
        TemporaryDirectory() as folder,
        chdir(folder),
        mock.patch.dict(os.environ, TALLYRUN_HOME=folder),
        Store(Settings(home=Path(folder), database=None)) as store,
    ):
        _, cpu = timed(partial(fill, store, count, english, korean))
        print(f"{count:,} findings in {cpu:.0f} CPU s, {store.file.stat().st_size / 1e6:.0f} MB")
        print(f"{'seconds':40}  median  slowest  median CPU")
        for name, work in cases(store, english, korean):
            took, cpu = zip(*(timed(work) for _ in range(REPEATS)), strict=True)
            print(f"{name:40}  {median(took):6.3f}  {max(took):7.3f}  {median(cpu):10.3f}")
