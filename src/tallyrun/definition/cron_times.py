"""When a schedule is due: a cron line, read in a time zone."""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from tallyrun.definition.errors import DefinitionError
from tallyrun.definition.templates.text import describe

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FORM = 'Give minute, hour, day of month, month and day of week, as in "10 4 * * mon-fri".'
_LONGEST = 1000


def cron(text: str) -> str:
    """The cron line, normalised. Raises DefinitionError."""
    line = _NICKNAMES.get(text.strip().lower(), " ".join(text.split()))
    try:
        if len(line.split()) != 5 or len(line) > _LONGEST:
            raise CronSimError("it must have five fields")
        next(CronSim(line, datetime.now(UTC)))
    except (CronSimError, StopIteration, TypeError, AssertionError) as error:
        why = f": {str(error).lower()}" if isinstance(error, CronSimError) else ""
        raise DefinitionError(f"{describe(text)} names no time{why}.", _FORM) from None
    return line


def zone(name: str) -> str:
    """The zone's name in the tz database, whatever its letter case. Raises DefinitionError."""
    wanted = name.strip().replace(" ", "_").lower()
    known = {each.lower(): each for each in available_timezones()}
    if wanted in known:
        return known[wanted]
    near = sorted(each for key, each in known.items() if key.endswith(f"/{wanted}"))
    remedy = f"Did you mean '{near[0]}'?" if near else "Give one such as Asia/Seoul, or UTC."
    raise DefinitionError(f"There is no time zone {describe(name)}.", remedy)


def after(line: str, zone: str, moment: float) -> Iterator[datetime]:
    """The times later than a moment, in order.

    As in Debian's cron, a fixed time that a clock change skips comes right after the gap, and one
    that it repeats comes once.
    """
    times = CronSim(line, datetime.fromtimestamp(moment, ZoneInfo(zone)))
    # In an hour that a clock change repeats, cronsim also gives times that are already past.
    return (each for each in times if each.timestamp() > moment)


def local_date(line: str, zone: str, moment: float) -> date:
    """The date that a time was scheduled for, even if a clock change moved it past midnight."""
    just_before, at = (datetime.fromtimestamp(it, ZoneInfo(zone)) for it in (moment - 1, moment))
    meant = next(CronSim(line, just_before.replace(tzinfo=None)), at)
    return min(meant.date(), at.date())
