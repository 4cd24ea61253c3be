"""A new swarm's file, from an agent's design."""

from io import StringIO
from pathlib import Path

from ruamel.yaml import YAML

from tallyrun.engine.context import context
from tallyrun.errors import FileError, UsageError
from tallyrun.library import PIPELINES
from tallyrun.library.citations import run_evidence
from tallyrun.library.research import Data
from tallyrun.library.research.swarm_file import parse
from tallyrun.library.research.swarms import own_folder, slug

PIPELINE = PIPELINES / "research" / "new-swarm.yaml"

_TEAM = {
    "pragmatist": ("Pragmatist", "business"),
    "wild_card": ("Wild Card", "exploration"),
    "futurist": ("Futurist", "exploration"),
}


def place(project: Path, topic: str) -> Path:
    """Where the topic's file will go. Raises UsageError if it cannot."""
    file = own_folder(project) / f"{slug(topic)}.yaml"
    if not 0 < len(topic.strip()) <= 500:
        raise UsageError('Give a topic of 1 to 500 characters: tallyrun new swarm "TOPIC"')
    if file.exists() or file.is_symlink():
        raise UsageError(f"{file} already exists. Edit it, or word the topic differently.")
    if file.parent.exists() and not file.parent.is_dir():
        raise UsageError(f"{file.parent} is not a folder. Rename it.")
    return file


def check(design: Data, topic: str) -> list[str]:
    """The problems that the swarm's file would have."""
    text = _text(topic, design)
    try:
        parse(Path(), text)
    except FileError as error:
        lines = text.split("\n")
        return [f"{lines[it.line - 1].strip()}: {it.cause} {it.remedy}" for it in error.problems]
    return []


def write(topic: str, design: Data) -> str:
    file = place(context().workspace, topic)
    file.parent.mkdir(exist_ok=True)
    file.write_text(_text(topic, design), encoding="utf-8")
    return str(file)


def _text(topic: str, design: Data) -> str:
    """A source that no tool returned may be invented, and is left out."""
    pages = map(run_evidence().page, design["sources"])
    swarm = {
        "topic": " ".join(topic.split()),
        "reader": design["reader"],
        "cadence": "daily",
        "sources": list(dict.fromkeys(page.url for page in pages if page)),
        "explorers": [
            {"role": role, "mode": mode, "angles": design[field]}
            for field, (role, mode) in _TEAM.items()
        ],
    }
    yaml, text = YAML(), StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1000
    yaml.dump(swarm, text)
    return text.getvalue()
