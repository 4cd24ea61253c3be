"""The standard functions `remember` and `recall`."""

from __future__ import annotations

import datetime
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from tallyrun.engine.context import context
from tallyrun.library.arguments import require, require_count, require_text
from tallyrun.store import knowledge, queries
from tallyrun.util.embeddings import load_encoder
from tallyrun.util.text import one_line, printable

if TYPE_CHECKING:
    from tallyrun.util.encoder import Encoder

MOST_FINDINGS = 10_000  # in one call
LONGEST = 2000  # characters. More than this is a report, which recall would feed back whole.
WORD_CHARACTERS = 10  # so that text without spaces is bounded too


def remember(findings: Any, topic: str = "") -> dict[str, list[dict[str, Any]]]:
    """Keep findings for later runs. Each comes back under `new` or `known`."""
    require_text(topic=topic)
    here = context()
    listed = findings if isinstance(findings, list) else [findings]
    few = len(listed) <= MOST_FINDINGS
    require("findings", len(listed), few, f"at most {MOST_FINDINGS:,} at a time")
    given = [_finding(it, here.date) for it in listed if it is not None]
    if long := [it for it in given if len(it["text"]) > LONGEST]:
        here.degrade(
            f"Not remembered: {len(long)} over {LONGEST:,} characters, such as "
            f"'{one_line(long[0]['text'], 40)}'. Give each finding as a sentence or two."
        )
    kept = [it for it in given if 0 < len(it["text"]) <= LONGEST]
    rows = [
        knowledge.Finding(it["text"], topic, _sources(it["source"]), it["date"], it["date"])
        for it in kept
    ]
    trial = queries.find_run(here.store, here.run).trial
    encoder = run_encoder() if rows else None
    fresh = knowledge.add(here.store, rows, f"{here.run}/{here.path}", trial, encoder)
    answer: dict[str, list[dict[str, Any]]] = {"new": [], "known": []}
    for it, new in zip(kept, fresh, strict=True):
        answer["new" if new else "known"].append(it)
    return answer


def recall(
    query: str, topic: str | None = None, limit: int = 10, words: int = 500
) -> list[dict[str, str]]:
    """The findings most relevant to the query: at most `limit`, in at most `words` words."""
    require_text(query=query, topic="" if topic is None else topic)
    require_count(limit=limit, words=words)
    here, recalled = context(), []
    trial = queries.find_run(here.store, here.run).trial
    encoder = run_encoder() if query and not knowledge.is_empty(here.store, trial) else None
    for it in knowledge.search(here.store, query, limit, topic, trial, encoder):
        size = max(len(it.text.split()), len(it.text) // WORD_CHARACTERS)
        if size <= words:
            words -= size
            recalled.append(
                {"text": it.text, "source": it.source, "date": it.date, "topic": it.topic}
            )
    return recalled


def run_encoder() -> Encoder | None:
    """The embedding model, if there is one. A trial uses it, but does not download it."""
    here = context()
    trial = queries.find_run(here.store, here.run).trial
    return load_encoder(here.settings.embeddings, download=not trial, say=here.remark)


def _finding(given: Any, today: str) -> dict[str, Any]:
    it = {"text": given} if isinstance(given, str) else given
    fits = isinstance(it, dict) and isinstance(it.get("text"), str)
    require("findings", given, fits, "a list of texts, or of mappings with `text` and `source`")
    text, source = " ".join(printable(it["text"]).split()), it.get("source") or ""
    return {**it, "text": text, "source": source, "date": _date(it.get("date"), today)}


def _sources(source: Any) -> list[str]:
    listed = source if isinstance(source, list) else [source]
    return [one_line(str(each), LONGEST) for each in listed if each]


def _date(given: Any, today: str) -> str:
    """Agents write "recently", or a future date. Then the run's date is used."""
    with suppress(ValueError):
        return min(datetime.date.fromisoformat(str(given)[:10]).isoformat(), today)
    return today
