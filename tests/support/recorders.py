"""A Guard and a Meter that decide nothing by themselves, and remember what a runtime did."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tallyrun.runtimes.protocol import Allow, CallFailed, Deny, Pause


@dataclass
class RecordingGuard:
    refuse: Callable = lambda tool, arguments: None  # gives the refusal's text, or None
    hide: Callable = lambda path: False  # whether Grep and Glob must leave a file out
    notices: dict = field(default_factory=dict)  # by turn, from 1
    max_turns: int = 50

    turns: int = 0
    asked: list = field(default_factory=list)  # (tool, arguments)
    uses: list = field(default_factory=list)  # ToolUse

    def turn(self):
        if self.turns >= self.max_turns:
            raise CallFailed("The turns are used up.")
        self.turns += 1
        return self.notices.get(self.turns)

    async def check_tool_call(self, tool, arguments):
        self.asked.append((tool, dict(arguments)))
        return Deny(reason) if (reason := self.refuse(tool, arguments)) else Allow()

    def readable(self, path):
        return not self.hide(path)

    def readable_in(self, folder, names):
        return [it for it in names if self.readable(folder / it)]

    def record(self, use):
        self.uses.append(use)

    def declare_read_only(self, tool):
        pass

    async def keep_files(self):
        pass


@dataclass
class RecordingMeter:
    share: float = 100.0
    limit: int = 4000  # the output limit that it chooses
    pause_after: int | None = None  # nothing more can be held after this many charges

    held: float = 0.0
    holds: list = field(default_factory=list)  # every amount held, in order
    charges: list = field(default_factory=list)  # Usage that was reported
    assumed: list = field(default_factory=list)  # Usage that was not
    models: list = field(default_factory=list)  # the model of each sub-request on another one
    events: list = field(default_factory=list)  # "hold", "charge" and "release", in order

    async def untimed(self, wait):
        await wait

    async def output_limit(self, worst, *, searches=False):
        await self.hold(worst(self.limit))
        return self.limit

    async def hold(self, usd, *, searches=False):
        if not self.try_hold(usd):
            raise Pause("budget", "The cap is reached.")

    def try_hold(self, usd, *, searches=False):
        if self.pause_after is not None and len(self.charges) >= self.pause_after:
            return False
        self.held = usd
        self.holds.append(usd)
        self.events.append("hold")
        return True

    def charge(self, usage, *, assumed=False, model=None):
        """Knows no prices, so it leaves `held` alone: only `release` brings that to nothing."""
        (self.assumed if assumed else self.charges).append(usage)
        if model:
            self.models.append(model)
        self.events.append("charge")

    def answered_by(self, model):
        self.model = model

    def on_extra_usage(self, pause):
        self.extra_usage = True

    def release(self):
        self.held = 0.0
        self.events.append("release")
