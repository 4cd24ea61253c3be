"""What a reader does with the knowledge base and the swarms: search, forget and steer."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tallyrun import settings
from tallyrun.errors import FileError, UsageError, suggest
from tallyrun.library.research import swarm_file, swarms
from tallyrun.library.research.reader import LONGEST_REQUEST
from tallyrun.store import knowledge, steering
from tallyrun.store.database import Store
from tallyrun.store.knowledge import Finding
from tallyrun.store.steering import Request
from tallyrun.util.embeddings import load_encoder
from tallyrun.util.installed import require_extra
from tallyrun.util.text import counted, one_line

MOST_REQUESTS = 3  # waiting for one swarm: as many as a summary can answer

Say = Callable[[str], object]


def search(
    store: Store,
    query: str,
    limit: int = 10,
    topic: str | None = None,
    trial: bool = False,
    say: Say | None = None,
) -> list[Finding]:
    """The model is downloaded only for a caller who can `say` why there is a wait."""
    encoder = None
    if query.strip() and not knowledge.is_empty(store, trial):
        encoder = load_encoder(_model(), download=bool(say), say=say or str)
    found = knowledge.search(store, query, limit, topic, trial, encoder)
    if encoder and say:
        from tallyrun.store import vector_index

        if left := vector_index.fill(store, encoder, 0):
            say(f"{counted(left, 'finding')} matched by words alone: `tallyrun knowledge index`.")
    return found


def index(store: Store, say: Say) -> None:
    """Download the model if need be, and give every finding its vector."""
    require_extra("search", "Search by meaning")
    from tallyrun.store import vector_index

    if not (encoder := load_encoder(_model(), download=True, say=say)):
        raise UsageError(f"No model is in use. The setting `embeddings` is {_model()}.")
    while left := vector_index.fill(store, encoder, 1000):
        say(f"{counted(left, 'finding')} to go.")


def forget(store: Store, ids: Sequence[int]) -> list[Finding]:
    """Hide findings from every search, prompt and export, even if they are found again."""
    return knowledge.set_forgotten(store, ids, True)


def restore(store: Store, ids: Sequence[int]) -> list[Finding]:
    return knowledge.set_forgotten(store, ids, False)


def steer(store: Store, project: Path, swarm: str, text: str) -> Request:
    """Give the swarm's next run a focus or a follow-up question."""
    if not 0 < len(text := " ".join(text.split())) <= LONGEST_REQUEST:
        raise UsageError(f"Give a focus or a question of 1 to {LONGEST_REQUEST} characters.")
    name = _swarm_name(project, swarm)
    if len(requests(store, project, name)) >= MOST_REQUESTS:
        raise UsageError(
            f"{MOST_REQUESTS} requests are waiting for {name} already. Run it, or drop them."
        ).with_command("`tallyrun steer --clear` does that.")
    return steering.add(store, str(project.resolve()), name, one_line(text, LONGEST_REQUEST))


def requests(store: Store, project: Path, swarm: str | None = None) -> list[Request]:
    """Those that no run has answered yet."""
    return steering.waiting(store, str(project.resolve()), swarm and _swarm_name(project, swarm))


def clear_requests(store: Store, project: Path, swarm: str | None = None) -> list[Request]:
    dropped = requests(store, project, swarm)
    steering.close(store, [it.id for it in dropped])
    return dropped


def swarm_topics(project: Path) -> dict[str, str]:
    """The topic of each swarm that can be steered, by its name."""
    topics = {}
    for file in swarms.files(project):
        with suppress(FileError):
            topics[swarms.name_of(file)] = one_line(swarm_file.load(file).topic)
    return topics


def _model() -> str:
    return settings.load(Path.cwd()).embeddings


def _swarm_name(project: Path, given: str) -> str:
    names = [swarms.name_of(it) for it in swarms.files(project)]
    for name in sorted(names, key=lambda it: it != given):
        if name.casefold() == given.casefold():
            return name
    raise UsageError(f"There is no swarm '{one_line(given)}'. {suggest(given, names)}")
