"""The settings stored with a cluster run. Keys, logins and servers are each machine's own."""

from collections.abc import Mapping
from typing import Any

from tallyrun.definition.yaml_file import read_text
from tallyrun.engine.jobs.perform import digest
from tallyrun.runtimes import script_file
from tallyrun.settings import PriceOverride, Settings
from tallyrun.store.records import RunRecord
from tallyrun.util.files import write_atomically


def of(chosen: Settings) -> dict[str, Any]:
    stored = chosen.model_dump(mode="json", include={"models", "prices", "concurrency", "day_usd"})
    return {**stored, **answers_of(chosen)}


def answers_of(chosen: Settings) -> dict[str, Any]:
    from tallyrun.runtimes.script import MAX_BYTES

    script = script_file(chosen)
    return {"answers": script and read_text(script, MAX_BYTES)}


def settings_for(run: RunRecord, own: Settings) -> Settings:
    """This machine's settings, overridden by the run's."""
    stored: Mapping[str, Any] = run.options["order"]
    prices = {model: PriceOverride(**price) for model, price in stored["prices"].items()}
    changes = {name: stored[name] for name in ("models", "concurrency", "day_usd")}
    changes |= {"runtime": run.runtime, "prices": own.prices | prices, "script": None}
    if (answers := stored["answers"]) is not None:
        changes["script"] = file = own.home / "scripts" / f"{digest(answers)}.yaml"
        file.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(file, answers.encode())  # another process here may be reading it
    return own.model_copy(update=changes)
