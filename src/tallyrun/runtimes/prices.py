"""List prices, from the genai-prices table or the user's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tallyrun.errors import UsageError
from tallyrun.settings import PriceOverride


@dataclass(frozen=True)
class Usage:
    """What one request used. `input` leaves out the tokens read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # written to the one-hour cache; not part of `cache_write`
    searches: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_read + self.cache_write + self.cache_write_1h


@dataclass(frozen=True)
class Rates:
    """Dollars for a million tokens, in a request whose prompt is longer than `above` tokens."""

    input: float = 0
    output: float = 0
    cache_read: float = 0
    cache_write: float = 0
    cache_write_1h: float = 0
    above: int = -1


@dataclass(frozen=True)
class Price:
    tiers: tuple[Rates, ...] = (Rates(),)  # by rising `above`
    search: float = 0  # dollars for one
    fixed: float = 0  # dollars for a request, whatever it used

    def rates(self, prompt_tokens: int) -> Rates:
        return next(rates for rates in reversed(self.tiers) if prompt_tokens > rates.above)

    def of(self, usage: Usage) -> float:
        rates = self.rates(usage.prompt)
        millionths = (
            usage.input * rates.input
            + usage.output * rates.output
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.cache_write_1h * rates.cache_write_1h
        )
        return millionths / 1e6 + usage.searches * self.search + self.fixed

    def times(self, factor: float) -> "Price":
        """With each token at this part of its price."""
        tiers = (
            replace(it, **{name: usd * factor for name, usd in vars(it).items() if name != "above"})
            for it in self.tiers
        )
        return replace(self, tiers=tuple(tiers))

    def worst_case(self, usage: Usage) -> Usage:
        """`usage`, with all its input written to the five-minute cache if that costs more."""
        return max(usage, replace(usage, input=0, cache_write=usage.input), key=self.of)


FREE = Price()

# What Claude Code's aliases mean. An alias is never passed on: a newer CLI could change its price.
CLAUDE_MODELS: dict[str, str] = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
}


def price_of(model: str, provider: str | None, overrides: Mapping[str, PriceOverride]) -> Price:
    """A model's price. One without a price is refused, since no cap could be enforced."""
    if given := overrides.get(model):
        read = given.input if given.cache_read is None else given.cache_read
        write = given.input if given.cache_write is None else given.cache_write
        rates = Rates(given.input, given.output, read, write, max(write, 2 * given.input))
        return Price((rates,), given.search)
    listed = _listed(model, provider)
    if not (listed.get("input_mtok") and listed.get("output_mtok")):
        raise UsageError(
            f"No price is known for the model '{model}', so caps cannot work. Check its name, or "
            f"add `prices: {{{model}: {{input: 3, output: 15}}}}` (dollars for a million tokens) "
            "to your settings. For a server of your own, set `api: {free: true}`."
        )
    starts = {tier.start for price in listed.values() for tier in getattr(price, "tiers", ())}
    tiers = tuple(_rates(listed, above) for above in sorted({-1, *starts}))
    return Price(tiers, float(listed.get("web_searches_kcount") or 10) / 1000)


def _listed(model: str, provider: str | None) -> dict[str, Any]:
    from genai_prices.data_snapshot import get_snapshot

    try:
        _, found = get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return {}
    return vars(found.get_prices(datetime.now(UTC)))


def _rates(listed: Mapping[str, Any], above: int) -> Rates:
    def rate(key: str, fallback: str = "input_mtok") -> float:
        price = listed.get(key) or listed.get(fallback) or listed["input_mtok"]
        passed = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= above]
        return float(passed[-1] if passed else getattr(price, "base", price))

    return Rates(
        input=rate("input_mtok"),
        output=rate("output_mtok"),
        cache_read=rate("cache_read_mtok"),
        cache_write=rate("cache_write_mtok"),
        cache_write_1h=rate("cache_write_1h_mtok", "cache_write_mtok"),
        above=above,
    )
