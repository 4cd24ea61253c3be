"""Gathers the research for the writer, who cites by number and so cannot invent a source."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tallyrun import context
from tallyrun.store.queries import calls_of

_WEB_ADDRESS = re.compile(r"https?://[^\s<>]*[^\s<>.,;:)]", re.IGNORECASE)


def gather(
    subtopics: Sequence[str], research: Sequence[Mapping[str, Any]], notes: Mapping[str, Any]
) -> dict[str, Any]:
    """`research` pairs subtopics with results. A page counts if a search or the notes gave it."""
    found = {each["item"]: each["value"] for each in research}
    subtopics = list(dict.fromkeys(subtopics))
    searched = _searched(subtopics)
    known = {url for urls in searched.values() for url in urls}
    known.update(*map(_WEB_ADDRESS.findall, notes["excerpts"].values()))
    spelling = {url.rstrip("/"): url for url in sorted(known) if _WEB_ADDRESS.match(url)}
    pages: dict[str, dict[str, Any]] = {}
    sections = []
    for subtopic, result in found.items():
        lines = [f"## {subtopic}", result["how_it_is_taught"]]
        for source in result["sources"]:
            if url := spelling.get(source["url"].strip().rstrip("/")):
                page = pages.setdefault(url, {**source, "url": url, "number": len(pages) + 1})
                lines.append(f"Source {page['number']}: {page['title']}")
        sections.append("\n".join(lines))
    return {
        "text": "\n\n".join(sections),
        "pages": list(pages.values()),
        "urls": sorted(known),
        "files": sorted({name for subtopic in found for name in notes["files"][subtopic]}),
        "ungrounded": [subtopic for subtopic in found if subtopic not in searched],
        "missing": [subtopic for subtopic in subtopics if subtopic not in found],
    }


def _searched(subtopics: Sequence[str]) -> dict[str, set[str]]:
    """What each researcher's searches returned, from the stored tool calls, not its answer."""
    here = context()
    step = here.path[: here.path.rfind("/") + 1] + "research"
    by_path = {f"{step}[{index}]": subtopic for index, subtopic in enumerate(subtopics)}
    searched: dict[str, set[str]] = {}
    for call in calls_of(here.store, here.run):
        for use in call.tools if call.path in by_path else ():
            if use["outcome"] == "ok":
                searched.setdefault(by_path[call.path], set()).update(use["urls"])
    return searched
