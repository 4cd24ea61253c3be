"""Whether a run in batches loses one, or pays twice, when it is killed.

scripts/isolated python -m bench.batch_kills [SEEDS]
"""

import sys
from collections import Counter

from support.batch_apis import AnthropicBatches, OpenAIBatches
from support.batch_kills import run_with_kills

from bench.timing import scratch

KILLS = 6  # a run, at most


def main(seeds=5):
    for name, server in {"anthropic": AnthropicBatches, "openai": OpenAIBatches}.items():
        moments, assumed = Counter(), 0
        for seed in range(seeds):
            with server() as api, scratch(**{api.variable: api.url}, TALLYRUN_API__PROVIDER=name):
                result, killed_after = run_with_kills(api, seed, KILLS)
            moments.update(killed_after)
            assumed += result.assumed_usd
        print(
            f"{name}: {moments.total()} kills in {seeds} runs, and no fault. ${assumed:.2f} was "
            f"booked as assumed. The last call before each: {dict(moments)}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
