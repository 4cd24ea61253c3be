#!/bin/sh
# One `claude -p` for each line of a file: no tools, no limits, no record.
# The arguments are the instructions' file, the rows' file, and how many to run at once.
set -eu
tr '\n' '\0' <"$2" | xargs -0 -n 1 -P "$3" \
    "$CLAUDE_BIN" -p --model sonnet --tools "" --system-prompt-file "$1" --safe-mode >labels.txt
