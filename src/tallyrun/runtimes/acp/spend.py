"""Estimating what a CLI spends. It sends its own requests, and tells little about them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tallyrun.runtimes.acp.agents import Agent
from tallyrun.runtimes.prices import Usage
from tallyrun.runtimes.protocol import Meter, Model, ToolUse

BYTES_IN_TOKEN = 4
OWN_PROMPT = 8000  # tokens of the CLI's instructions and tools, until it reports a size
UNSEEN_RESULTS = 16_000  # tokens that tools may add to a request after it is held for
UNSEEN_OUTPUT = 1000  # tokens of reasoning and tool arguments in a reply of unknown size


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_IN_TOKEN


class Estimate:
    """Each request is taken to read the one before it from the provider's cache."""

    def __init__(self, model: Model, meter: Meter, agent: Agent, prompt: str) -> None:
        self._price, self._meter, self._agent = model.price, meter, agent
        self._most_output = agent.most_output
        self._last_output = 0
        self._cached = 0
        self._input = OWN_PROMPT + tokens_in(prompt)  # of the request under way, beside the cache
        self._output = 0  # as much of its reply as has been seen
        self._results = 0  # for the request after it
        self._charged = 0.0

    @property
    def worst_case(self) -> float:
        """The next request's, with nothing cached and the longest reply."""
        prompt = self._cached + self._input + self._results + UNSEEN_RESULTS
        usage = Usage(input=prompt, output=self._most_output)
        return self._price.of(self._price.worst_case(usage))

    @property
    def reached_limit(self) -> bool:
        """Whether the last reply seems to have used all of its output limit."""
        return self._last_output >= 0.98 * self._most_output

    def saw_output(self, text: str) -> None:
        self._output += tokens_in(text)

    def saw_result(self, use: ToolUse) -> None:
        self._results += tokens_in(use.result)
        if use.name == "Read" and use.outcome == "ok" and not use.result:  # it did not show us
            with suppress(OSError, ValueError):
                size = Path(use.arguments["file_path"]).stat().st_size
                self._results += min(size // BYTES_IN_TOKEN, UNSEEN_RESULTS)

    def request_begins(self) -> None:
        self._input += self._results
        self._results = 0

    def request_ended(self, size: int | None = None, *, assumed: bool = False) -> None:
        """`size` is its prompt and reply together. What we cannot explain counts as output."""
        unseen = 0 if size and self._agent.sizes_reasoning else UNSEEN_OUTPUT
        size = size or self._cached + self._input + self._output
        output = min(max(size - self._cached - self._input, self._output), self._most_output)
        cached = self._cached if size >= self._cached else 0  # else the CLI has summed it up
        new = max(0, size - cached - output)
        usage = self._price.worst_case(Usage(input=new, output=output + unseen, cache_read=cached))
        self._meter.charge(usage, assumed=assumed)
        self._charged += self._price.of(usage)
        self._cached, self._input, self._output = cached + new, output, 0
        self._last_output = output

    def settle(self, reported: Mapping[str, Any], cost: float) -> None:
        """The CLI's own total may leave requests out, so it can only raise the estimate."""

        def count(name: str) -> int:
            return value if isinstance(value := reported.get(name), int) else 0

        read, written = count("cachedReadTokens"), count("cachedWriteTokens")
        given, output = count("inputTokens"), count("outputTokens")
        total = count("totalTokens")
        if given + output + read > total:  # this CLI counts cached tokens as input too
            given = max(0, given - read)
        thought = count("thoughtTokens")
        if given + read + written + output < total or total == count("inputTokens") + output:
            output += thought
        if self._agent.totals_last_request:
            self._last_output = output
        rates = self._price.rates(self._cached)
        usd = given * rates.input + output * rates.output
        usd += read * rates.cache_read + written * rates.cache_write
        if rates.output and (missing := max(usd, cost * 1e6) - self._charged * 1e6) > 0:
            self._meter.charge(Usage(output=round(missing / rates.output)))
