"""Builds a class's timetable. Models propose minutes; this makes them add up."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from tallyrun.errors import UsageError

BREAK = 10
LUNCH = 60
LONGEST_BLOCK = 90
NOON = 12 * 60


class Slot(NamedTuple):
    day: int
    start: int  # minutes after midnight
    minutes: int
    kind: str  # teaching, break or lunch


def divide(length: Mapping[str, Any], minutes: int = 0) -> dict[str, Any]:
    """Teaching blocks, breaks and lunch: as `slots`, and as `text` for the writer to fill.

    `minutes`, if given, overrules the planner and makes it a one-day class.
    """
    if minutes and not 15 <= minutes <= 720:
        raise UsageError("Give `minutes` from 15 to 720, or say the length in the request.")
    slots = _slots({**length, "days": 1, "minutes_per_day": minutes} if minutes else length)
    lines = ["Teaching blocks, in minutes:"]
    for day, of_day in groupby(slots, lambda slot: slot.day):
        parts = [str(slot.minutes) if slot.kind == "teaching" else slot.kind for slot in of_day]
        lines.append(f"Day {day}: {', '.join(parts)}")
    return {"slots": [list(slot) for slot in slots], "text": "\n".join(lines)}


def lay_out(
    slots: Sequence[Sequence[Any]], sessions: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """The timetable's rows. A teaching row's `session` is a position in `sessions`.

    Sessions that fill the blocks keep their minutes. Others are stretched or squeezed to fit.
    """
    blocks = [minutes for _, _, minutes, kind in slots if kind == "teaching"]
    contents = iter(_fill(blocks, [session["minutes"] for session in sessions]))
    rows = []
    for day, start, total, kind in slots:
        for session, minutes in next(contents) if kind == "teaching" else [(None, total)]:
            time = f"{_clock(start)}–{_clock(start + minutes)}"
            rows.append(
                {"day": day, "time": time, "minutes": minutes, "kind": kind, "session": session}
            )
            start += minutes
    return rows


def _slots(length: Mapping[str, Any]) -> list[Slot]:
    days = [int(length["minutes_per_day"])] * int(length["days"])
    if len(days) > 1:
        days[-1] = int(length.get("last_day_minutes") or days[-1])
    hour, minute = map(int, length["start"].split(":"))
    slots = []
    for day, total in enumerate(days, 1):
        start = hour * 60 + minute
        for kind, minutes in _day(start, total):
            slots.append(Slot(day, start, minutes, kind))
            start += minutes
    return slots


def _day(start: int, total: int) -> list[tuple[str, int]]:
    morning = max(NOON - start, 60)
    afternoon = total - morning - LUNCH
    if start < NOON and total > 240 and afternoon >= 45:
        return [*_stretch(morning), ("lunch", LUNCH), *_stretch(afternoon)]
    return _stretch(total)


def _stretch(total: int) -> list[tuple[str, int]]:
    """Even blocks of teaching, with a break between each two."""
    count = -(-(total + BREAK) // (LONGEST_BLOCK + BREAK))
    blocks = _share(total - BREAK * (count - 1), [1] * count)
    return [part for block in blocks for part in (("break", BREAK), ("teaching", block))][1:]


def _fill(blocks: Sequence[int], wanted: Sequence[int]) -> list[list[tuple[int | None, int]]]:
    """For each block, its sessions and their minutes. With too few sessions, one spans a break."""
    if len(wanted) < len(blocks):
        spans = _runs(blocks, wanted)
        return [[(session, blocks[at])] for session, span in enumerate(spans) for at in span]
    return [
        list(zip(run, _share(block, [wanted[session] for session in run]), strict=True))
        for block, run in zip(blocks, _runs(wanted, blocks), strict=True)
    ]


def _runs(sizes: Sequence[int], targets: Sequence[int]) -> list[range]:
    """Split `sizes` into one non-empty range per target, close to the targets' proportions."""
    ends = [0, *accumulate(sizes)]
    scale = ends[-1] / sum(targets)
    cuts = [0]
    for done, goal in enumerate(accumulate(targets[:-1]), 1):
        choices = range(cuts[-1] + 1, len(sizes) - (len(targets) - done) + 1)
        cuts.append(min((abs(ends[cut] - goal * scale), cut) for cut in choices)[1])
    return [range(*pair) for pair in pairwise([*cuts, len(sizes)])]


def _share(total: int, weights: Sequence[int]) -> list[int]:
    """Split minutes in proportion, in multiples of five if there are enough."""
    if sum(weights) == total:
        return list(weights)
    unit = 5 if total >= 5 * len(weights) else 1
    shares = [0] * len(weights)
    for _ in range(total // unit):
        # Everyone gets one unit; each further one goes to whoever is furthest behind.
        behind = min(range(len(weights)), key=lambda at: shares[at] / weights[at])
        shares[behind] += unit
    shares[-1] += total % unit
    return shares


def _clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"
