"""A subscription's limits, as the CLI's rate-limit events report them."""

import time
from collections.abc import Mapping
from typing import Any

from tallyrun.runtimes.protocol import Pause

_EXTRA_USAGE = (
    "The subscription's limit is reached, and going on would be billed as extra usage. To allow "
    "that, set `claude: {extra_usage: true}` in your settings."
)


def uses_extra(info: Mapping[str, Any]) -> bool:
    """Whether requests are being billed as extra usage, beyond the subscription."""
    past_limit = info.get("status") == "rejected"
    available = info.get("overageStatus") in ("allowed", "allowed_warning")
    return bool(
        info.get("isUsingOverage") or info.get("overageInUse") or (past_limit and available)
    )


class Quota:
    def __init__(self, reserve: float, extra_usage: bool) -> None:
        self._reserve, self._extra_usage = reserve, extra_usage
        self._reached: Pause | None = None

    def handle(self, info: Mapping[str, Any]) -> Pause | None:
        """Record an event. Returns a Pause if no request may be sent now."""
        if uses_extra(info) and not self._extra_usage:
            self._reached = _pause(_EXTRA_USAGE, info.get("resetsAt"))
            return self._reached
        if info.get("status") == "rejected" and not uses_extra(info):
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
