"""What the engine and a runtime exchange to use a provider's batch API."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from tallyrun.runtimes.prices import Usage

Handle = Mapping[str, Any]  # names a submitted batch, as JSON that only its runtime reads


@dataclass(frozen=True)
class Encoded:
    id: str
    group: str  # only requests of one group can share a batch
    body: str


@dataclass(frozen=True)
class SharedPrefix:
    """So much of a request that, after a cache miss, it costs more in a batch than direct."""

    key: str
    tokens: int  # at most so many of its cached tokens are shared
    risk: float  # dollars more


@dataclass(frozen=True)
class Due:
    """A request for the next batch. Its output limit is chosen when all of them are known."""

    id: str
    worst_cost: Callable[[int], float]  # dollars at batch prices, for an output limit
    encode: Callable[[int, bool], Awaitable[Encoded]]  # True caches `prefix` for later batches
    prefix: SharedPrefix | None = None


@dataclass(frozen=True)
class Outcome:
    id: str
    state: Literal["answered", "failed", "cancelled"]  # one that expired has failed
    reply: str = ""
    usage: Usage | None = None  # if the provider reported it
    usd: float = 0
    # Dollars less than a direct request, for the tokens of its SharedPrefix.
    saved: Callable[[int], float] = lambda tokens: 0


class NotSubmitted(Exception):
    """The provider surely made no batch. `error` is a Transient, a Pause or a CallFailed."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class BatchQueue(Protocol):
    """The engine's side, for one call."""

    @property
    def open(self) -> bool:
        """False once requests must go direct."""

    def pays(self, prefix: SharedPrefix) -> bool:
        """False once batched requests with this prefix have cost more than direct ones."""

    def add(self, due: Due) -> Exception:
        """Gives the Pause to raise. First save `due.id` in the conversation, and hold no money."""

    def outcome(self, id: str) -> Outcome | None:
        """What became of a request, which is paid for. None if it never ran."""

    def discard(self, id: str) -> None:
        """Its reply cannot be used, so it counts as failed from now on."""


class BatchApi(Protocol):
    """The runtime's side, for one model. Errors are Transient, Pause or CallFailed."""

    def split(self, requests: Sequence[Encoded]) -> list[list[Encoded]]:
        """As few batches as the provider allows."""

    async def submit(self, requests: Sequence[Encoded]) -> Handle:
        """After any error but NotSubmitted, the batch may exist."""

    async def find(self, group: str, ids: Sequence[str], submitted: float) -> Handle | None:
        """The batch with these requests, if there is one. Transient while it cannot be told."""

    async def outcomes(self, handle: Handle, *, cancel: bool) -> list[Outcome] | None:
        """None until the batch has ended."""
