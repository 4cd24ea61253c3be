"""Installing and removing schedules. Until one is installed, nothing runs by itself."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack
from zoneinfo import ZoneInfo

from tallyrun import cluster
from tallyrun.definition import cron_times
from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.inputs import bind_inputs, file_input
from tallyrun.definition.model import Pipeline
from tallyrun.engine.placement import runtimes_of
from tallyrun.errors import UsageError, suggest
from tallyrun.schedule import environment, timers, watching
from tallyrun.schedule.listing import Listed, listed
from tallyrun.service import project
from tallyrun.service.history import open_store
from tallyrun.store import schedules
from tallyrun.store.database import Store
from tallyrun.store.schedules import ScheduleRecord, Watch
from tallyrun.util import money
from tallyrun.util.text import counted

if TYPE_CHECKING:
    from tallyrun.runtimes.protocol import Finding

MOST_TIMES = 10_000
ANY_TIME = "* * * * *"


class Choices(TypedDict, total=False):
    name: str | None  # by default the pipeline's
    cron: str | None
    watch: str | None  # a glob, in place of `cron`
    zone: str | None
    usd: float | None
    runtime: str | None
    script: str | Path | None
    for_real: bool
    cluster: bool
    batch: bool
    by: str | None  # each run's deadline: a time of day, or a duration
    timer: str | None  # systemd, launchd, cron or none; by default this machine's
    now: datetime | None  # only later times are due


@dataclass(frozen=True)
class Installed:
    schedule: Listed
    findings: "list[Finding]"  # of `doctor`, in the timer's environment
    advice: str


def install(
    pipeline: str | Path, inputs: Mapping[str, Any] | None = None, **choices: Unpack[Choices]
) -> Installed:
    """Schedule a pipeline of the current folder, in place of its earlier schedule if it has one."""
    schedule = _plan(str(pipeline), inputs or {}, choices)
    with open_store() as store:
        schedule = replace(schedule, machine=store.machine, cluster=choices.get("cluster", False))
        if schedule.cluster:
            cluster.require(bool(store.postgres))
        before = _installed(store).get(schedule.name)
        _refuse_clash(before, schedule)
        timer = timers.choose(choices.get("timer"), store.home)
        findings = []
        if timer and timer.kind == "launchd" and not choices.get("timer"):
            _refuse_protected(schedule, store.home)
        if timer:
            own = timer.environment()
            script = environment.script(environment.carried(store.home, own))
            findings = _examine(schedule, script, own)
            schedule = replace(schedule, timer=timer.kind)
            timers.write(timer.script, script)
            timer.install()
        with store.transaction() as db:
            schedules.save(db, schedule)
            schedules.retry_refused_files(db, schedule.name)
            is_new = schedule.watch and not (before and before.watch == schedule.watch)
            old_files = watching.ignore_existing(db, schedule) if is_new else 0
        if before:
            _drop_unused_timer(store, before.timer)
    advice = timer.advice if timer else "No timer is set: call `tallyrun tick` every minute."
    if old_files:
        advice += f"\nNot new, so left alone: {counted(old_files, 'file')}. To run one, touch it."
    return Installed(listed(schedule, []), findings, advice)


def remove(name: str) -> None:
    """Its runs are kept. The timer is removed with the last schedule that uses it."""
    with open_store() as store:
        known = _installed(store)
        if name not in known:
            raise UsageError(f"There is no schedule '{name}'. {suggest(name, known)}")
        with store.transaction() as db:
            schedules.delete(db, name)
        _drop_unused_timer(store, known[name].timer)


def upcoming(
    pipeline: str,
    start: str | None = None,
    count: int = 5,
    *,
    cron: str | None = None,
    zone: str | None = None,
) -> list[datetime]:
    """The next times of an installed schedule or else of a pipeline's own, from `start` on."""
    if not 1 <= count <= MOST_TIMES:
        raise UsageError(f"Ask for 1 to {MOST_TIMES:,} times, not {count}.")
    with open_store() as store:
        installed = _installed(store).get(pipeline)
    if installed:
        cron, zone = _checked(cron or installed.cron or ANY_TIME, zone or installed.zone)
    else:
        cron, zone = _when(project.load(pipeline).pipeline, cron, zone)
    try:
        first = datetime.fromisoformat(start) if start else datetime.now(ZoneInfo(zone))
        moment = first.replace(tzinfo=first.tzinfo or ZoneInfo(zone)).timestamp()
        return list(islice(cron_times.after(cron, zone, moment - 0.001), count))
    except (ValueError, OverflowError):
        raise UsageError(f"Cannot count from '{start}'. Give a date as YYYY-MM-DD.") from None


def _plan(target: str, inputs: Mapping[str, Any], choices: Choices) -> ScheduleRecord:
    # A tick that finds nothing to do should not pay for importing the engine.
    from tallyrun.engine.preflight import preflight, require_batches
    from tallyrun.runtimes import make_runtime
    from tallyrun.schedule.scheduled_runs import payer_for
    from tallyrun.service import batches, options

    folder, pipeline = Path.cwd(), project.load(target).pipeline
    given = {**(pipeline.schedule.inputs if pipeline.schedule else {}), **inputs}
    watch = _watch(pipeline, given, choices)
    cron, zone = _when(pipeline, ANY_TIME if watch else choices.get("cron"), choices.get("zone"))
    bound = bind_inputs(pipeline, given | ({watch["input"]: "file"} if watch else {}))
    chosen = options.settings_for(
        folder, {"runtime": choices.get("runtime"), "script": choices.get("script")}
    )
    usd = choices.get("usd")
    preflight(pipeline, make_runtime(chosen), Path.cwd(), bound)
    if by := choices.get("by"):
        batches.deadline(by, datetime.now(), repeating=True)
    if batch := bool(by or choices.get("batch")):
        batches.refuse_cluster(choices.get("cluster", False))
        require_batches(pipeline, make_runtime(chosen), bound)
    builtin = pipeline.path.is_relative_to(project.search_path().builtins)
    name = choices.get("name") or pipeline.name
    if not name.isprintable():
        raise UsageError(f"{name!r} cannot name a schedule. Give another with --name.")
    return ScheduleRecord(
        name=name,
        pipeline=pipeline.name if builtin else str(pipeline.path),  # an upgrade may move a built-in
        project=str(folder),
        cron="" if watch else cron,
        watch=watch,
        zone=zone,
        since=now.timestamp() if (now := choices.get("now")) else time.time(),
        runtime=chosen.runtime,
        script=options.script_of(chosen),
        payer=asyncio.run(payer_for(pipeline, chosen, bound)),
        usd=None if usd is None else money.cap(usd),
        for_real=choices.get("for_real", False),
        timer="none",
        batch=batch,
        by=by,
        inputs={name: bound[name] for name in given},
    )


def _watch(pipeline: Pipeline, given: Mapping[str, Any], choices: Choices) -> Watch | None:
    if choices.get("cron") and choices.get("watch"):
        raise UsageError("A schedule follows the clock or watches files. Give --cron or --watch.")
    own = pipeline.schedule.watch if pipeline.schedule and not choices.get("cron") else None
    if not (glob := choices.get("watch") or own):
        return None
    try:
        return Watch(glob=glob, input=file_input(pipeline.inputs, given))
    except DefinitionError as error:
        raise UsageError(str(error)) from None


def _when(pipeline: Pipeline, cron: str | None, zone: str | None) -> tuple[str, str]:
    if own := pipeline.schedule:
        cron, zone = cron or own.cron or ANY_TIME, zone or own.zone
    if not cron:
        raise UsageError(
            f"'{pipeline.name}' has no `schedule`. Give one, as in --cron '0 1 * * *'."
        )
    return _checked(cron, zone or _users_zone())


def _checked(cron: str, zone: str) -> tuple[str, str]:
    try:
        return cron_times.cron(cron), cron_times.zone(zone)
    except DefinitionError as error:
        raise UsageError(str(error)) from None


def _users_zone() -> str:
    import tzlocal

    with suppress(LookupError, ValueError):
        if name := tzlocal.get_localzone_name():
            return name
    if not (time.timezone or time.daylight):  # a container, say
        return "UTC"
    raise UsageError("This machine does not name its time zone. Give one, as in --zone Asia/Seoul.")


def _refuse_clash(before: ScheduleRecord | None, new: ScheduleRecord) -> None:
    if before and (before.project, before.pipeline) != (new.project, new.pipeline):
        raise UsageError(
            f"The schedule '{new.name}' already runs {before.pipeline} in {before.project}. "
            "Remove it first, or give this one another name with --name."
        )


def _refuse_protected(schedule: ScheduleRecord, home: Path) -> None:
    """macOS keeps a timer out of these folders. `doctor` has the terminal's rights, and passes."""
    protected = [Path.home().resolve() / it for it in ("Desktop", "Documents", "Downloads")]
    needed = [schedule.project, schedule.pipeline, schedule.script, home, sys.prefix]
    for path, folder in product(filter(None, needed), protected):
        if Path(path).resolve().is_relative_to(folder):
            raise UsageError(
                f"Nothing is installed: macOS does not let a timer open {folder}, and the run "
                f"needs {path}. Move it out of there. Or give /bin/sh Full Disk Access in System "
                "Settings, and install with `--timer launchd`."
            )


def _runtime_inputs(schedule: ScheduleRecord) -> list[str]:
    """The inputs that choose a runtime. The others may be private, so no command line has them."""
    pipeline, given = project.load(schedule.pipeline).pipeline, schedule.inputs
    used = runtimes_of(pipeline, given, schedule.runtime)
    return [
        name
        for name in given
        if runtimes_of(pipeline, {**given, name: None}, schedule.runtime) != used
    ]


def _examine(schedule: ScheduleRecord, script: str, env: Mapping[str, str]) -> "list[Finding]":
    """Run `doctor` as the timer would run `tick`. Raises UsageError unless all is well there."""
    from tallyrun.runtimes.protocol import Finding

    words = ["doctor", "--json", "--runtime", schedule.runtime]
    words += ["--script", schedule.script] if schedule.script else []
    words += ["--payer", schedule.payer] if schedule.payer else []
    words += [f"--input={name}={schedule.inputs[name]}" for name in _runtime_inputs(schedule)]
    done = subprocess.run(
        ["/bin/sh", "-c", script, "timer", *words, "--", schedule.pipeline],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=schedule.project,
        env=env,
        encoding="utf-8",
        errors="replace",
    )
    faults = [done.stderr.strip()]
    with suppress(ValueError):
        findings = [Finding(**each) for each in json.loads(done.stdout)["checks"]]
        if not done.returncode:
            return findings
        faults = [f"{it.name}: {it.detail}" for it in findings if it.status == "failed"]
    raise UsageError(
        "\n  ".join(["Nothing is installed: the run would fail under the timer.", *faults])
        + "\nA timer gets no key or token from your shell: see docs/schedules.md."
    )


def _installed(store: Store) -> dict[str, ScheduleRecord]:
    with store.transaction() as db:
        return schedules.installed(db)


def _drop_unused_timer(store: Store, kind: str) -> None:
    used = any(each.timer == kind for each in _installed(store).values())
    if not used and (timer := timers.choose(kind, store.home)):
        timer.remove()
