"""A subscription's limits, as the CLI's rate-limit events tell them."""

import time
from collections.abc import Mapping
from typing import Any

from tallyrun.runtimes.protocol import Pause


class Quota:
    def __init__(self, reserve: float) -> None:
        self._reserve = reserve
        self._reached: Pause | None = None

    def hear(self, info: Mapping[str, Any]) -> Pause | None:
        """Take in an event. Gives a Pause if requests are being refused right now."""
        if info.get("status") == "rejected" and not info.get("isUsingOverage"):
            self._reached = _pause("The subscription's limit is reached.", info.get("resetsAt"))
            return self._reached
        windows = [info, *(info.get("unifiedWindows") or {}).values()]
        full = [each for each in windows if (each.get("utilization") or 0) > 1 - self._reserve]
        if full and self._reserve:
            self._reached = _pause(
                f"The last {self._reserve:.0%} of the subscription's quota is kept for you "
                "(`quota_reserve`).",
                max(each.get("resetsAt") or 0 for each in full),
            )
        return None

    def check(self) -> None:
        """Raise Pause if an earlier call met a limit that has not reset."""
        reached = self._reached
        if reached is None:
            return
        if reached.until is None:
            self._reached = None  # only another request can tell when it is over
        if reached.until is None or reached.until > time.time():
            raise Pause("quota", str(reached), until=reached.until)


def _pause(cause: str, until: float | None) -> Pause:
    when = time.strftime("after %a %H:%M", time.localtime(until)) if until else "later"
    return Pause("quota", f"{cause} Resume {when}.", until=until or None)
