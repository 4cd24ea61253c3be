"""Which swarms there are, and which are to run."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from tallyrun.engine.context import context
from tallyrun.engine.limits.file_access import CONFINED, links_out
from tallyrun.errors import FileError, StepFailed, UsageError
from tallyrun.library import PIPELINES
from tallyrun.library.research import Data
from tallyrun.library.research.swarm_file import CADENCES, MOST_SOURCES, load
from tallyrun.util.text import file_stem, one_line

SHIPPED = PIPELINES / "research" / "swarms"
GENERAL = PIPELINES / "research" / "general.yaml"
SUFFIXES = (".yaml", ".yml")

STANCES = {
    "pragmatist": "You distrust announcements, and look for what someone has used and paid for.",
    "wild-card": "You look where others will not: other trades, history and the opposite view.",
    "futurist": "You follow today's early signs two to five years out, to their side effects.",
}


def own_folder(project: Path) -> Path:
    if links_out(folder := project / "swarms", project):
        raise UsageError(f"{folder} is a link out of the project. Put a copy of it there instead.")
    return folder


def files(project: Path) -> list[Path]:
    """The project's own swarms if it has a folder for them, else the shipped ones."""
    own = own_folder(project)
    folder = own if own.is_dir() or own.is_symlink() else SHIPPED
    try:
        found = [it for it in folder.iterdir() if it.suffix.lower() in SUFFIXES]
    except OSError as error:
        raise UsageError(f"Cannot read {folder}: {error.strerror}. Fix or remove it.") from None
    return sorted(it for it in found if not it.name.startswith("."))


def _why_not_allowed(file: Path) -> str | None:
    """Why a file that the user did not name may not be read as a swarm, if there is a reason."""
    here, real = context(), Path(os.path.realpath(file))
    if real.is_relative_to(GENERAL.parent.resolve()) or real.parent == here.workspace / "swarms":
        return None
    why = here.access.refusal(file)
    return why and f"The swarm file {one_line(str(file), 300)} {why}. {CONFINED}"


def _checked(file: Path) -> Path:
    if refusal := _why_not_allowed(file):
        raise StepFailed(refusal)
    return file


def slug(text: str) -> str:
    return file_stem(text) or "swarm"


def name_of(file: Path) -> str:
    twins = Counter(it.stem.casefold() for it in file.parent.iterdir() if it.suffix in SUFFIXES)
    return file.name if twins[file.stem.casefold()] > 1 else file.stem


def roster(everyone: bool) -> list[dict[str, Any]]:
    """Every swarm, due or not, so that fixing one file changes no other swarm's step path."""
    here = context()
    if not (found := files(here.workspace)):
        raise StepFailed(
            f"{here.workspace / 'swarms'} has no .yaml file. Draft one with "
            '`tallyrun new swarm "TOPIC"`, or remove the folder to use the shipped swarms.'
        )
    today = date.fromisoformat(here.date)
    return [{"file": str(it), "name": it.stem, "due": everyone or _due(it, today)} for it in found]


def _due(file: Path, today: date) -> bool:
    try:
        return load(_checked(file)).cadence in ("daily", CADENCES[today.isoweekday()])
    except (FileError, StepFailed):
        return True  # so that its own step fails and reports the errors


def choose(topic: str) -> dict[str, str]:
    """The swarm with this path, name or topic, or else the general one."""
    here, topic = context(), " ".join(topic.split())
    if not 0 < len(topic) <= 500:
        raise StepFailed("Give a topic of 1 to 500 characters, or the name of a swarm.")
    if topic.lower().endswith(SUFFIXES) and ("/" in topic or " " not in topic):
        file = here.locate("topic", topic)
        return {
            "file": str(_checked(file) if links_out(file, here.workspace) else file),
            "topic": "",
        }
    for file in files(here.workspace):
        if topic.casefold() in (file.stem.casefold(), _topic(file, topic).casefold()):
            return {"file": str(_checked(file)), "topic": ""}
    return {"file": str(GENERAL), "topic": topic}


def _topic(file: Path, wanted: str) -> str:
    """The file's topic. A broken file is reported if it may be the one that the user meant."""
    if _why_not_allowed(file):
        return ""
    try:
        return " ".join(load(file).topic.split())  # a pasted one may have no-break spaces
    except FileError:
        text = file.read_text("utf-8", "replace") if file.is_file() else ""
        stated = re.search(r"(?m)^\W?topic:(.*)", text)
        return wanted if slug(wanted) in (slug(file.stem), stated and slug(stated[1])) else ""


def read(file: str, topic: str = "") -> dict[str, Any]:
    here = context()
    path = here.workspace / file if "file" in here.trusted else _checked(here.workspace / file)
    swarm = load(path)
    shipped = path.is_relative_to(GENERAL.parent)
    here.remark(f"Swarm file: {f'{path.name} (shipped)' if shipped else path}")
    return swarm.model_dump() | {
        "name": slug(topic) if topic else name_of(path),
        "topic": topic or swarm.topic,
        "days": 1 if swarm.cadence == "daily" else 7,
        "explorers": [
            it.model_dump() | {"stance": it.stance or STANCES.get(slug(it.role), "")}
            for it in swarm.explorers
        ],
    }


def listed_feeds(sources: Sequence[Data], fetched: Sequence[Data]) -> list[Data]:
    """The feeds of each source that turned out to be an OPML list. They are as private as it is."""
    own = {it["url"] for it in sources}
    lists = [it for it in fetched if any(item.get("feed") for item in it["value"])]
    private = {feed["url"]: it["item"]["private"] for it in lists for feed in it["value"]}
    feeds = [{"url": url, "private": flag} for url, flag in private.items() if url not in own]
    room = MOST_SOURCES - len(own) + len(lists)
    if len(feeds) > room:
        context().degrade(
            f"A swarm reads {MOST_SOURCES} sources, so the last {len(feeds) - room:,} feeds were "
            "left out. Split the list in two."
        )
    return list(feeds[:room])
