"""Finding out beforehand what would stop a run."""

import asyncio
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tallyrun import sandbox, settings
from tallyrun.definition.model import Pipeline
from tallyrun.definition.tiers import TIERS
from tallyrun.engine.events import CallEnded, Event, RunStarted
from tallyrun.engine.masking import mask_for
from tallyrun.engine.placement import runtimes_of
from tallyrun.engine.preflight import (
    preflight,
    require_secrets,
    require_server_variables,
)
from tallyrun.errors import TallyrunError, UsageError
from tallyrun.library import delivery
from tallyrun.report.result import Result
from tallyrun.report.wording import dollars
from tallyrun.runtimes import Runtimes, describe_payers, is_scripted, make_runtime
from tallyrun.runtimes.protocol import Finding, Pause, Runtime, Status
from tallyrun.service import project
from tallyrun.service.history import open_store
from tallyrun.service.options import Options, settings_for
from tallyrun.service.start import start_run
from tallyrun.settings import Settings
from tallyrun.store import queries
from tallyrun.store.journal import ask_to_stop
from tallyrun.store.leases import Lease


@dataclass
class Checkup:
    checks: list[Finding] = field(default_factory=list)
    payer: str | None = None
    cost_usd: float = 0

    @property
    def ok(self) -> bool:
        return all(each.status != "failed" for each in self.checks)

    def add(self, name: str, status: Status, detail: str) -> None:
        self.checks.append(Finding(name, status, detail))

    @contextmanager
    def checking(self, name: str) -> Iterator[None]:
        """An error in the block fails this check, and the others go on."""
        try:
            yield
        except (TallyrunError, Pause) as error:
            self.add(name, "failed", str(error))


async def examine(
    options: Options,
    pipeline: str | None = None,
    payer: str | None = None,
    inputs: Mapping[str, Any] = {},
) -> Checkup:
    """Check this environment: for one pipeline if it is named, and that `payer` is who pays."""
    checkup = Checkup()
    with checkup.checking("settings"):
        chosen = settings_for(Path.cwd(), options)
        file = settings.user_file()
        where = str(file) if file.exists() else f"defaults (there is no {file})"
        checkup.add("settings", "ok", f"{where}; at most {dollars(chosen.day_usd)} a day")
    if not checkup.ok:
        return checkup
    with checkup.checking("store"), open_store() as store, Lease(store):
        places = f"{store.home} and {store.postgres.name}" if store.postgres else store.home
        checkup.add("store", "ok", f"{places} can be written to")
    names = [chosen.runtime]
    with checkup.checking("pipeline"):
        if pipeline:
            loaded = project.load(pipeline).pipeline
            names = runtimes_of(loaded, inputs, chosen.runtime)
            _check_pipeline(checkup, loaded, chosen, inputs)
    await _check_sandbox(checkup)
    if names:
        await _check_agents(checkup, chosen, names, payer)
    await _check_delivery(checkup, chosen)
    mask = mask_for(chosen)  # a server's error may quote what it was sent
    checkup.checks = [replace(it, detail=mask(it.detail)) for it in checkup.checks]
    return checkup


async def payer_of(chosen: Settings, names: Sequence[str]) -> str:
    """Who would pay now on these runtimes. Asking is free. Raises UsageError if nobody can."""
    runtimes = Runtimes(make_runtime(chosen))
    try:
        return describe_payers({it: await runtimes[it].payer() for it in names}, chosen.runtime)
    except Pause as pause:
        raise UsageError(str(pause)) from None
    finally:
        await runtimes.close()


def _check_pipeline(
    checkup: Checkup, pipeline: Pipeline, chosen: Settings, inputs: Mapping[str, Any]
) -> None:
    preflight(pipeline, make_runtime(chosen), Path.cwd(), inputs)
    require_secrets(pipeline)
    if not is_scripted(chosen.runtime):
        require_server_variables(pipeline)
    checkup.add("pipeline", "ok", f"{pipeline.name} has no mistakes")


async def _check_agents(
    checkup: Checkup, chosen: Settings, names: Sequence[str], expected: str | None
) -> None:
    own = Checkup()
    runtimes: dict[str, Runtime] = {}
    for name in names:
        with own.checking("runtime"):
            runtime = runtimes[name] = make_runtime(chosen, name)
            models = dict.fromkeys(runtime.model(tier).id for tier in TIERS)
            own.add("runtime", "ok", f"{name}, with {', '.join(models)}")
        with own.checking("runtime"):
            own.checks += await runtimes[name].diagnose() if name in runtimes else []
    checkup.checks += own.checks
    if own.ok:
        with checkup.checking("payer"):
            checkup.payer = await payer_of(chosen, names)
            if expected not in (None, checkup.payer):
                raise UsageError(
                    f"Here the payer is {checkup.payer}, not {expected}. Sign in with the CLI's "
                    "own login, or choose one with `billing` in your settings."
                )
            checkup.add("payer", "ok", _payer_words(checkup.payer))
    ready = checkup.ok
    for name in names:
        if name in runtimes and not runtimes[name].capabilities.needs_login:
            checkup.add("login", "skipped", f"the {name} runtime needs none")
        elif not ready:
            checkup.add("login", "skipped", "no call is made until the failures above are fixed")
        else:
            with checkup.checking("login"):
                await _check_login(checkup, runtimes[name].settings)


async def _check_sandbox(checkup: Checkup) -> None:
    """A pipeline that needs a missing sandbox has failed its own check."""
    if problem := await sandbox.try_out():
        detail = f"Bash, `feature` and the checks of agents that write cannot run. {problem}"
        checkup.add("sandbox", "warning", detail)
    else:
        checkup.add("sandbox", "ok", "a command ran in it, and could not reach a file outside")


def _payer_words(payer: str) -> str:
    if payer.startswith("subscription") and os.environ.get("ANTHROPIC_API_KEY"):
        return f"{payer}; ANTHROPIC_API_KEY is left unused unless you set `billing: api`"
    return payer


async def _check_login(checkup: Checkup, chosen: Settings) -> None:
    """The CLI's own status command calls an expired login fine. Only a real call can tell."""
    result, failures = await _small_call(chosen)
    checkup.cost_usd += result.cost_usd
    said = " ".join(note.message for note in result.typed_notes)
    if result.outcome == "complete":
        checkup.add("login", "ok", f"a real call was answered, for {dollars(result.cost_usd)}")
    elif result.resume_at:
        checkup.add("login", "warning", f"Not proven, as runs must wait for now. {said}")
    elif result.reason == "interrupted" and failures:
        checkup.add("login", "failed", f"{failures[-1]}\nCheck the network and the API's address.")
    else:
        checkup.add("login", "failed", said)


async def _small_call(chosen: Settings) -> tuple[Result, list[str | None]]:
    """A run like any other, so that it is metered and capped. It is retried only once."""
    failures: list[str | None] = []
    started: list[str] = []

    def watch(event: Event) -> None:
        if isinstance(event, RunStarted):
            started.append(event.run.id)
        elif isinstance(event, CallEnded) and event.call.outcome == "retried":
            failures.append(event.call.error)
            if len(failures) == 2:
                asyncio.get_running_loop().call_soon(stop)

    def stop() -> None:
        with open_store() as store:
            ask_to_stop(store, started[0])

    loaded = project.load(Path(__file__).with_suffix(".yaml"))
    loaded = replace(loaded, pipeline=replace(loaded.pipeline, name=queries.CHECKUP))
    result = await start_run(loaded, {}, {"runtime": chosen.runtime, "on_event": watch})
    stop()  # so that no tick takes it up
    return result, failures


async def _check_delivery(checkup: Checkup, chosen: Settings) -> None:
    """A run whose mail cannot go out still runs, and keeps the message."""
    found = await delivery.diagnose(chosen)
    if not found:
        remedy = "Set `mail` or `notify` in your settings to hear when a scheduled run fails."
        checkup.add("mail", "skipped", f"none is set up. {remedy}")
    for target, problem in found.items():
        checkup.add("mail", "warning" if problem else "ok", f"{target}: {problem or 'ready'}")
