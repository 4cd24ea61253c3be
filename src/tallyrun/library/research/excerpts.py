"""The feed items that each explorer is shown: new ones, chosen for its angle."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import chain, zip_longest
from typing import Any

from tallyrun.engine.context import context
from tallyrun.engine.jobs.perform import digest
from tallyrun.library.memory import run_encoder
from tallyrun.library.research import Data
from tallyrun.library.seen import mark_seen, unseen
from tallyrun.store.knowledge import LEAST_SIMILARITY, WORDS_WEIGHT
from tallyrun.store.search_terms import terms
from tallyrun.util.text import one_line

ITEMS = 8  # for one explorer
CHARACTERS = 3000  # of their texts together
LONGEST = 1500  # characters of one item's text
LONGEST_URL = 300
OLDEST = timedelta(days=30)
MOST_ENCODED = 400  # items that are compared by meaning, since each takes the model a moment
TOPIC_WEIGHT = 0.5  # beside 1 for the angle


def for_explorers(
    sources: Sequence[Sequence[Data]], topic: str, explorers: Sequence[Data], asked: Sequence[str]
) -> dict[str, Any]:
    """By role, the `text` for the prompt and the `keys` for `mark_shown`."""
    items = _new(_in_turn(sources), topic)
    queries = [topic, " ".join(asked), *(it["angle"] for it in explorers)]
    of_topic, of_asked, *of_angles = _relevance(items, queries)
    best = {}
    for explorer, of_angle in zip(explorers, of_angles, strict=True):
        scores = {n: TOPIC_WEIGHT * of_topic[n] + of_asked[n] + of_angle[n] for n in of_angle}
        ranked = sorted(scores, key=lambda n: -scores[n])
        best[explorer["role"]] = [items[n] for n in ranked[:ITEMS]]
    return {
        "by_role": {
            role: {"text": _text(own), "keys": [*map(_key, own)]} for role, own in best.items()
        },
        "titles": _titles(_in_turn_of(list(best.values()))[:ITEMS]),
    }


def mark_shown(topic: str, keys: Sequence[str]) -> None:
    mark_seen(list(keys), _scope(topic))


def choose(sources: Sequence[Sequence[Data]]) -> dict[str, str]:
    """The newest items, for all explorers alike. Runs stored by version 0.2.0 call this."""
    items = _in_turn(sources)[:ITEMS]
    return {"text": _text(items), "titles": _titles(items)}


def _in_turn(sources: Sequence[Sequence[Data]]) -> list[Data]:
    """The newest of each source in turn, so that a busy feed cannot crowd out a quiet one."""
    newest = [sorted(items, key=lambda it: it["date"] or "", reverse=True) for items in sources]
    items = _in_turn_of(newest)
    return [it for it in items if len(it["url"]) <= LONGEST_URL and not it.get("feed")]


def _in_turn_of(lists: Sequence[Sequence[Data]]) -> list[Data]:
    items = filter(None, chain.from_iterable(zip_longest(*lists)))
    return list({_key(it): it for it in items}.values())


def _new(items: Sequence[Data], topic: str) -> list[Data]:
    """Those that no earlier run showed to this swarm, and that are not old news."""
    since = str(date.fromisoformat(context().date) - OLDEST)
    recent = {_key(it): it for it in items if not _is_dated_post(it) or it["date"] >= since}
    return [recent[key] for key in unseen(list(recent), _scope(topic))]


def _is_dated_post(item: Data) -> bool:
    """A page has a day at most, which stays the same while its text changes."""
    return "T" in (item["date"] or "")


def _key(item: Data) -> str:
    """A post is the same post after an edit, while a page is new whenever it changes."""
    return digest(item["url"], item["title"], "" if _is_dated_post(item) else item["text"])


def _scope(topic: str) -> str:
    return f"swarm: {topic}"


def _relevance(items: Sequence[Data], queries: Sequence[str]) -> list[dict[int, float]]:
    """For each query, a score by item's position. The model leaves out what fits no query."""
    texts = [f"{it['title']}. {it['text'][:300]}" for it in items]
    words = _word_shares(texts, queries)
    if not (encoder := run_encoder() if items else None):
        return [dict(enumerate(shares)) for shares in words]
    by_words = sorted(range(len(items)), key=lambda n: -max(shares[n] for shares in words))
    # Half by their words, and the rest by date: those may say the same in other words.
    likely = list(dict.fromkeys([*by_words[: MOST_ENCODED // 2], *range(len(items))]))
    likely = sorted(likely[:MOST_ENCODED])
    cosines = encoder.encode(queries) @ encoder.encode([texts[n] for n in likely]).T
    cosines[[not it for it in queries]] = 0
    fitting = {
        n: at
        for at, n in enumerate(likely)
        if cosines[:, at].max() >= LEAST_SIMILARITY or any(shares[n] for shares in words)
    }
    return [
        {n: float(row[at]) + WORDS_WEIGHT * shares[n] for n, at in fitting.items()}
        for row, shares in zip(cosines, words, strict=True)
    ]


def _word_shares(texts: Sequence[str], queries: Sequence[str]) -> list[list[float]]:
    """The share of each query's words that each text has, rare words counting most."""
    held = [terms(it) for it in texts]
    counts = Counter(chain.from_iterable(held))
    shares = []
    for query in queries:
        weights = {it: math.log(2 + len(texts) / (counts[it] or 1)) for it in sorted(terms(query))}
        full = sum(weights.values()) or 1
        shares.append([sum(w for it, w in weights.items() if it in own) / full for own in held])
    return shares


def _text(items: Sequence[Data]) -> str:
    room = min(LONGEST, CHARACTERS // max(1, len(items)))
    return "\n\n".join(_excerpt(item, room) for item in items)


def _titles(items: Sequence[Data]) -> str:
    return "\n".join(one_line(item["title"], 120) for item in items)


def _excerpt(item: Data, room: int) -> str:
    day = f" ({item['date'][:10]})" if item["date"] else ""
    lines = (one_line(item["title"], 120) + day, item["url"], one_line(item["text"], room))
    return "\n".join(filter(None, lines)).replace("</", "< /")  # it cannot close its own tag
