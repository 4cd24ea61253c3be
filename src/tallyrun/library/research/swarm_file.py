"""A swarm's file: its format and its validation, with a line number for each error."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from tallyrun.definition.errors import Location
from tallyrun.definition.yaml_file import Document, read_text, refusal
from tallyrun.engine.template_names import WEEKDAYS
from tallyrun.errors import suggest
from tallyrun.library.fetch import opml
from tallyrun.util.text import printable

RUNS = 30  # no combination of angles may repeat within this many runs
POOL = range(8, 12)
TEAM = range(2, 9)
MOST_SOURCES = 200
CADENCES = ("daily", *map(str.lower, WEEKDAYS))

_WEB = re.compile(r"https?://[^\s/]\S*", re.IGNORECASE)
_NOT_WEB = ("This is not a web address.", "Write it in full, with https://.")


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _source(value: Any) -> Any:
    return {"url": value} if isinstance(value, str) else value


def _or_empty(value: Any) -> Any:
    return [] if value is None else value


Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Source(_Part):
    url: Annotated[str, StringConstraints(strip_whitespace=True)]
    private: bool = False


class Explorer(_Part):
    role: Line
    mode: Annotated[Literal["business", "exploration"], BeforeValidator(_lower)]
    stance: Line | None = None
    angles: list[Line]


class Swarm(_Part):
    topic: Line
    reader: Line = "A practitioner who follows this topic and has little time."
    cadence: Annotated[str, BeforeValidator(_lower)] = "daily"
    sources: Annotated[
        list[Annotated[Source, BeforeValidator(_source)]], BeforeValidator(_or_empty)
    ] = Field([])
    explorers: list[Explorer]


Mistake = tuple[Location, str, str]


def load(path: Path) -> Swarm:
    """Raises FileError."""
    return parse(path, read_text(path))


def parse(path: Path, text: str) -> Swarm:
    document = Document(path, text)
    swarm = _validated(document)
    for mistake in (*_schedule(swarm), *_team(swarm)):
        document.report(*mistake)
    sources = _sources(swarm, document)
    document.raise_problems()
    return swarm.model_copy(update={"sources": sources})


def _validated(document: Document) -> Swarm:
    swarm = document.validate(Swarm)
    if swarm is None:
        document.raise_problems()
    assert swarm
    return swarm


def _schedule(swarm: Swarm) -> Iterator[Mistake]:
    if swarm.cadence not in CADENCES:
        remedy = suggest(swarm.cadence, CADENCES)
        if swarm.cadence == "weekly":
            remedy = "Name the day, as in `cadence: monday`."
        yield ("cadence",), f"'{swarm.cadence}' is neither daily nor a weekday.", remedy


def _sources(swarm: Swarm, document: Document) -> list[Source]:
    """Each source once, with the feeds of an OPML file in the place of its name."""
    found: dict[str, Source] = {}
    for n, source in enumerate(swarm.sources):
        if _WEB.fullmatch(source.url):
            found.setdefault(source.url, source)
        elif not source.url.lower().endswith((".opml", ".xml")):
            document.report(("sources", n), *_NOT_WEB)
        elif not _is_beside(file := document.path.parent / source.url, document.path):
            cause = "This is not a web address, nor a file in the swarm's folder."
            remedy = "Put the OPML file there, or write a web address in full, with https://."
            document.report(("sources", n), cause, remedy)
        else:
            for url in _feeds_in(file):
                found.setdefault(url, Source(url=url, private=source.private))
    if len(found) > MOST_SOURCES:
        cause = f"There are {len(found):,} sources, and a swarm may have {MOST_SOURCES}."
        document.report(("sources",), cause, "Split the swarm in two.")
    return list(found.values())


def _is_beside(file: Path, swarm: Path) -> bool:
    """A swarm's file may be a stranger's, so it can name no file outside its folder."""
    real = Path(os.path.realpath(printable(str(file))))
    return os.path.isfile(real) and real.is_relative_to(swarm.parent.resolve())  # noqa: PTH113


def _feeds_in(file: Path) -> Iterator[str]:
    try:
        feeds = opml.read(read_text(file))
    except ValueError as error:
        raise refusal(file, 1, str(error), "Export it again from your feed reader.") from None
    for feed in feeds:
        if not _WEB.fullmatch(feed.url):
            raise refusal(file, feed.line, *_NOT_WEB)
        yield feed.url


def _team(swarm: Swarm) -> Iterator[Mistake]:
    explorers = swarm.explorers
    if len(explorers) not in TEAM:
        cause = f"A swarm has {TEAM[0]} to {TEAM[-1]} explorers, not {len(explorers)}."
        yield ("explorers",), cause, "Three is usual."
        return
    for n in _repeats(it.role for it in explorers):
        yield ("explorers", n, "role"), "Another explorer has this role.", "Give each its own."
    for n, explorer in enumerate(explorers):
        at = ("explorers", n, "angles")
        if len(explorer.angles) not in POOL:
            cause = f"A pool has {POOL[0]} to {POOL[-1]} angles, not {len(explorer.angles)}."
            yield at, cause, "Add some." if len(explorer.angles) < POOL[0] else "Remove some."
        for repeat in _repeats(explorer.angles):
            yield (*at, repeat), "This angle is in the pool twice.", "Write another."
    sizes = {len(it.angles) for it in explorers}
    if sizes <= set(POOL) and (period := math.lcm(*sizes)) < RUNS:
        cause = f"Every pool has {period} angles, so their combinations repeat after {period} runs."
        yield ("explorers", 0, "angles"), cause, "Give one pool an angle more or fewer."


def _repeats(texts: Iterable[str]) -> Iterator[int]:
    seen = set()
    for n, text in enumerate(texts):
        if (key := " ".join(text.casefold().split())) in seen:
            yield n
        seen.add(key)
