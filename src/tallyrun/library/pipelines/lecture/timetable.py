"""Builds a class's timetable. Models propose minutes; this makes them add up."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from tallyrun.errors import UsageError

BREAK = 10
LUNCH = 60
LONGEST_BLOCK = 90
SHORTEST_BLOCK = 10
NOON = 12 * 60

Data = Mapping[str, Any]


class Slot(NamedTuple):
    day: int
    start: int  # minutes after midnight
    minutes: int
    kind: str  # teaching, break or lunch

    @property
    def end(self) -> int:
        return self.start + self.minutes

    def __str__(self) -> str:
        return f"{_clock(self.start)}–{_clock(self.end)}"


def divide(length: Data, minutes: int = 0) -> dict[str, Any]:
    """Teaching blocks, breaks and lunch: as `slots`, and as `text` for the writer to fill.

    `minutes`, if given, overrules the planner and makes it a one-day class. Of the stated times,
    `not_kept` are missing from the slots, and `fitted` have another length.
    """
    if minutes and not 15 <= minutes <= 720:
        raise UsageError("Give `minutes` from 15 to 720, or say the length in the request.")
    days = [minutes] if minutes else [int(length["minutes_per_day"])] * int(length["days"])
    if len(days) > 1:
        days[-1] = int(length.get("last_day_minutes") or days[-1])
    slots: list[Slot] = []
    lines, not_kept, fitted = ["Teaching blocks, in minutes:"], [*length.get("not_kept", ())], []
    for number, total in enumerate(days, 1):
        day = Slot(number, _minutes(length["start"]), total, "teaching")
        pauses, clashes = _pauses(day, length)
        around = list(_around(day, pauses, length))
        of_day = sorted([*pauses, *around])
        slots += of_day
        not_kept += map(str, clashes)
        stated = {"teaching": length.get("period_minutes"), "break": length.get("break_minutes")}
        fitted += [str(it) for it in around if stated[it.kind] not in (None, it.minutes)]
        parts = [str(slot.minutes) if slot.kind == "teaching" else slot.kind for slot in of_day]
        lines.append(f"Day {number}: {', '.join(parts)}")
    return {
        "slots": [list(slot) for slot in slots],
        "text": "\n".join(lines),
        "not_kept": list(dict.fromkeys(not_kept)),
        "fitted": list(dict.fromkeys(fitted)),
    }


def check_revised(draft: Data, length: Data, wanted: bool) -> str | None:
    """A writer who changes the class's length has not seen its new blocks, and is told them."""
    revised = draft.get("revised", {})
    if not (wanted and "length" in revised):
        return None
    blocks = divide({**length, **revised["length"]})
    rows = lay_out(blocks["slots"], draft["sessions"])
    given = [0] * len(draft["sessions"])
    for row in rows:
        if row["session"] is not None:
            given[row["session"]] += row["minutes"]
    if given != [session["minutes"] for session in draft["sessions"]]:
        return f"The sessions must fill the blocks of the new length exactly.\n{blocks['text']}"
    if "assumptions" not in revised:
        return "Give `revised.assumptions` too: all that still hold, with the new times."
    return None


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
            time = str(Slot(day, start, minutes, kind))
            rows.append(
                {"day": day, "time": time, "minutes": minutes, "kind": kind, "session": session}
            )
            start += minutes
    return rows


def _pauses(day: Slot, length: Data) -> tuple[list[Slot], list[Slot]]:
    """Lunch and the breaks at set times: those that fit into the day, and those that do not."""
    stated = [
        Slot(day.day, _minutes(it["start"]), int(it["minutes"]), "break")
        for it in length.get("breaks", ())
    ]
    lunch = Slot(
        day.day, max(NOON, day.start + 60), int(length.get("lunch_minutes", LUNCH)), "lunch"
    )
    if "lunch_start" in length:
        stated.insert(0, lunch._replace(start=_minutes(length["lunch_start"])))
    elif "lunch_minutes" in length and day.start <= NOON and lunch.end < day.end:
        stated.append(lunch)
    kept: list[Slot] = []
    clashes: list[Slot] = []

    def fits(pause: Slot) -> bool:
        inside = day.start + SHORTEST_BLOCK <= pause.start and pause.end <= day.end
        return inside and not any(_overlap(pause, it) for it in kept)

    for pause in dict.fromkeys(stated):
        if pause.minutes and _overlap(pause, day):  # a morning class keeps any afternoon break
            (kept if fits(pause) else clashes).append(pause)
    is_long = day.start < NOON and day.minutes > 240 and day.end - lunch.end >= 45
    if length.keys().isdisjoint(("lunch_start", "lunch_minutes")) and is_long:
        later = (lunch._replace(start=it.end) for it in sorted(kept) if it.end > lunch.start)
        kept += list(filter(fits, (lunch, *later)))[:1]
    return sorted(kept), clashes


def _overlap(one: Slot, other: Slot) -> bool:
    return one.start < other.end and other.start < one.end


def _around(day: Slot, pauses: Sequence[Slot], length: Data) -> Iterator[Slot]:
    """The teaching, and the breaks in it, before, between and after the pauses."""
    rest, period = int(length.get("break_minutes", BREAK)), int(length.get("period_minutes", 0))
    starts, ends = [day.start, *(it.end for it in pauses)], [*(it.start for it in pauses), day.end]
    for start, end in zip(starts, ends, strict=True):
        at, total = start, end - start
        if total < SHORTEST_BLOCK:
            parts = [("break", total)]
        else:
            parts = _periods(total, period, rest) if period else _even(total, rest)
        for kind, minutes in parts:
            if minutes:
                yield Slot(day.day, at, minutes, kind)
            at += minutes


def _periods(total: int, period: int, rest: int) -> list[tuple[str, int]]:
    """Periods of a stated length. The last is shorter, or a break takes the few minutes left."""
    parts = []
    while total:
        taught = min(period, total)
        left = total - taught
        pause = rest if left - rest >= SHORTEST_BLOCK else left
        parts += [("teaching", taught), ("break", pause)]
        total = left - pause
    return parts


def _even(total: int, rest: int) -> list[tuple[str, int]]:
    """Even blocks of teaching, with a break between each two."""
    count = -(-(total + rest) // (LONGEST_BLOCK + rest))
    blocks = _share(total - rest * (count - 1), [1] * count)
    return [part for block in blocks for part in (("break", rest), ("teaching", block))][1:]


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


def _minutes(clock: str) -> int:
    return int(clock[:2]) * 60 + int(clock[3:])


def _clock(minutes: int) -> str:
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"
