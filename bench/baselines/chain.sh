#!/bin/sh
# So many agents in a row, each given the answer of the one before: no tools, no limits, no record.
set -eu
answer=Go
for _ in $(seq "$1"); do
    answer=$(echo "After $answer" | "$CLAUDE_BIN" -p --model sonnet --tools "" --system-prompt Answer. --safe-mode)
done
