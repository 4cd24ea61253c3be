"""Deciding on a run's questions. The decision is stored first, and then the run goes on."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from tallyrun import settings
from tallyrun.engine.events import Decision, Notice, Question
from tallyrun.engine.masking import mask_for
from tallyrun.errors import TallyrunError, UsageError, suggest
from tallyrun.report.result import Result
from tallyrun.service import history, runs
from tallyrun.service.history import open_store
from tallyrun.service.options import ResumeOptions, tell
from tallyrun.store import decisions, queries
from tallyrun.store.journal import Taken


def questions(run: str) -> list[Question]:
    """What a run is waiting to have approved."""
    with open_store() as store:
        return decisions.waiting(store, queries.find_run(store, run).id)


def record(
    run: str, decision: Decision, step: str | None = None, key: str | None = None
) -> tuple[str, Question]:
    """Store a decision. `key` is that of the question as it was shown. Gives the run's id too."""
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
        raise UsageError(f"The run '{run}' is not waiting for approval. See `tallyrun show {run}`.")
    if key is not None:
        raise UsageError("The text to approve has changed. Read it again.")
    remedy = suggest(str(step), [it.path for it in waiting])
    raise UsageError(f"No step '{step}' is waiting. {remedy}")


async def go_on(run: str, options: ResumeOptions) -> Result:
    """Resume after a decision, unless another process has the run and so acts on it."""
    try:
        return await runs.go_on(run, options, only_if_paused=True)
    except Taken:
        tell(options, Notice("Your decision is stored. The process that has the run acts on it."))
        return history.show(run)
    except UsageError as error:
        with suppress(TallyrunError), open_store() as store:  # for the report and the log
            history.write_folder(store, queries.find_run(store, run))
        raise UsageError(f"Your decision is stored, but the run cannot go on. {error}") from None


def approve(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Approve the text that a run is showing, and go on with the run."""
    return _decide(run, step, Decision(True, comment), options)


def reject(
    run: str = "last", step: str | None = None, comment: str = "", **options: Unpack[ResumeOptions]
) -> Result:
    """Reject it, which fails that step."""
    return _decide(run, step, Decision(False, comment), options)


def _decide(run: str, step: str | None, decision: Decision, options: ResumeOptions) -> Result:
    runs.refuse_running_loop("aresume")
    runs.refuse_unknown(options, ResumeOptions)
    run, _ = record(run, decision, step)
    return asyncio.run(go_on(run, options))
