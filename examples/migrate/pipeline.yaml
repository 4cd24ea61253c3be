# tallyrun run path/to/examples/migrate "Use logging instead of print" \
#     -i find='\bprint\(' -i paths='*.py' -i check='ruff check "$FILE"' -i test=pytest
description: Make one change in many files, each in a worktree of its own

inputs:
  change: {description: What to do to each file}
  find: {description: A regular expression that matches only the old code}
  paths: {description: "Where to look, as a git pathspec", default: .}
  shared: {description: Globs of other files that any item may change, default: []}
  check: {description: "A shell command that each item must pass, with its file in $FILE", default: ""}
  test: {description: A shell command that the merged result must pass, default: ""}

workspace: worktree

steps:
  files:
    # git grep exits with 1 when nothing matches, which leaves nothing to do.
    run: git -c core.quotePath=false grep --untracked -lIE -e "$FIND" -- "$PATHS" || [ $? = 1 ]
    env: {FIND: "{{ find }}", PATHS: "{{ paths }}"}
    idempotent: true

  migrate:
    for_each: files.splitlines()
    workspace: worktree
    quorum: 1
    model: sonnet
    tools: [Read, Grep, Edit, Write]
    prompt: |
      {{ change }}

      Keep the behaviour, and change nothing else. Others are doing the other files. Answer with one sentence on what you did.

      Your file: {{ item }}
    limits: {usd: 0.5, reads: 8, writes: "{{ [item] + shared }}"}
    review:
      checks:
        - run: '! grep -nE -e "$FIND" -- "$FILE"'
          env: {FIND: "{{ find }}", FILE: "{{ item }}"}
        - run: sh -c "$CHECK"
          env: {CHECK: "{{ check }}", FILE: "{{ item }}"}

  tests:
    when: test
    after: migrate
    run: [sh, -c, "{{ test }}"]
    sandbox: true  # it runs what the agents wrote
    idempotent: true

  summary:
    after: tests
    value: |-
      Migrated {{ steps.migrate.done | length }} of {{ files.splitlines() | length }} files
      {%- if steps.migrate.done %} on {{ run.branch }}{% endif %}.
      {%- for it in steps.migrate.missing %}
      - {{ it.item }}: {{ it.error }}
      {%- endfor %}
