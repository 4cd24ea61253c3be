"""The questions that a run is waiting on, and storing a decision on one."""

from pathlib import Path

from tallyrun import settings
from tallyrun.engine.events import Decision, Question
from tallyrun.engine.masking import mask_for
from tallyrun.errors import UsageError, suggest
from tallyrun.service.history import open_store
from tallyrun.store import decisions, queries


def questions(run: str) -> list[Question]:
    """What a run is waiting to have approved."""
    with open_store() as store:
        return decisions.waiting(store, queries.find_run(store, run).id)


def record(
    run: str, decision: Decision, step: str | None = None, key: str | None = None
) -> tuple[str, Question]:
    """Store a decision. `key` is that of the question as it was shown. Returns the run's id too."""
    with open_store() as store:
        found = queries.find_run(store, run)
        mask = mask_for(settings.load(Path.cwd()), found.options.get("secrets", ()))
        run, comment = found.id, mask(decision.comment)
        waiting = decisions.waiting(store, run)
        meant = [it for it in waiting if step in (None, it.path) and key in (None, it.key)]
        if len(meant) > 1 and key is None:
            names = ", ".join(it.path for it in meant)
            raise UsageError(f"Several steps are waiting. Name one of: {names}.")
        if meant:
            decisions.add(store, run, meant[0], decision.approved, comment)
            return run, meant[0]
        for earlier in reversed(decisions.of_run(store, run)):
            if step in (None, earlier.path) and key in (None, earlier.key):
                raise decisions.AlreadyDecided(earlier)
    if not waiting:
        raise UsageError(f"The run '{run}' is not waiting for approval.").with_command(
            f"See `tallyrun show {run}`."
        )
    if key is not None:
        raise UsageError("The text to approve has changed. Read it again.")
    remedy = suggest(str(step), [it.path for it in waiting])
    raise UsageError(f"No step '{step}' is waiting. {remedy}")
