"""Starting pipelines at set times, and resuming what a quota or a crash paused."""

from tallyrun.schedule.controls import run_now, set_paused
from tallyrun.schedule.installation import Installed, install, remove, upcoming
from tallyrun.schedule.listing import Entry, Listed, schedules
from tallyrun.schedule.ticks import Tick, tick

__all__ = [
    "Entry",
    "Installed",
    "Listed",
    "Tick",
    "install",
    "remove",
    "run_now",
    "schedules",
    "set_paused",
    "tick",
    "upcoming",
]
