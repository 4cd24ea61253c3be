"""Swarms whose sources are on loopback, and answers for their agents on the script runtime."""

import json
from html import escape

from support.pipelines import write

ROLES = {"Pragmatist": "business", "Wild Card": "exploration", "Futurist": "exploration"}
SEARCHED = "https://vendor.example/pricing"


def feed(*items):
    """A page for WebServer. Each item is a title, a URL and a text."""
    entries = "".join(
        f"<item><title>{escape(title)}</title><link>{url}</link>"
        f"<description>{escape(text)}</description></item>"
        for title, url, text in items
    )
    xml = f'<rss version="2.0"><channel><title>News</title>{entries}</channel></rss>'
    return 200, {"content-type": "application/rss+xml"}, xml.encode()


def swarm(name, *sources, pools=(9, 10, 11), **changes):
    explorers = [
        {"role": role, "mode": mode, "angles": [f"{role} angle {n}?" for n in range(size)]}
        for (role, mode), size in zip(ROLES.items(), pools, strict=True)
    ]
    private = [{"url": url, "private": True} for url in sources]
    data = {"topic": f"All about {name}", "sources": private, "explorers": explorers, **changes}
    return write(f"swarms/{name}.yaml", json.dumps(data, indent=1, ensure_ascii=False))


def report(*findings, searched=SEARCHED):
    """An explorer's answer, after one search. Each finding is a text and a URL."""
    answer = {
        "findings": [{"text": text, "url": url} for text, url in findings],
        "suggestion": "Try it on one project.",
    }
    tools = [{"WebSearch": {"query": "q", "$result": searched}}] if searched else []
    return {"$answer": answer, "$tools": tools}


def point(text, *findings):
    return {"text": text, "findings": list(findings)}


def synthesis(**changes):
    """It holds for any two or more explorers with one finding each."""
    return {
        "headline": "Prices are falling",
        "summary": point("Cheap seats make a trial worth more than a plan.", 1, 2),
        "agreements": [point("Cost is no longer the obstacle.", 1, 2)],
        "contradictions": [],
        "new": [point("A rival may follow.", 2)],
        "actions": [point("Start a trial.", 1)],
    } | changes


def answers(swarm="swarm", **changes):
    """For a swarm at this path. A change is named for an explorer's position, or `synthesis`."""
    given = {
        "first": report(("Acme cut a seat to $12 a month.", SEARCHED)),
        "second": report(("Seats could be traded like tickets.", SEARCHED)),
        "third": report(("Nobody may count seats in five years.", "")),
        "synthesis": synthesis(),
    } | changes
    paths = ("explore[0]", "explore[1]", "explore[2]", "synthesis")
    return {f"{swarm}/{path}": it for path, it in zip(paths, given.values(), strict=True) if it}


CASCADE = {
    "actions": {"ranked": [{"action": 1, "why": "It costs least."}], "prototype": 0},
    "themes": {"themes": [{"text": "Everything is getting cheaper.", "briefs": [1, 2]}]},
}
