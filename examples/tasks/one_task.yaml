description: Do the first unticked task, and give those that are left
inputs:
  test: {description: The command that must pass}
steps:
  next:
    run: [grep, -m1, '^- \[ \]', TASKS.md]
    exit_codes: [0, 1]   # 1: there is none
  build:
    when: steps.next.exit_code == 0
    prompt: |
      Do this task from TASKS.md and no other, then tick it there.

      {{ next }}

      Earlier agents left notes in {{ run.artifacts }}/notes.md, if it exists. Add what the next should know.
    tools: [Read, Grep, Glob, Edit, Write, Bash]
    review:
      checks: [{run: 'eval "$TEST"', env: {TEST: "{{ test }}"}}]
  list:
    run: [cat, TASKS.md]
    after: build
  left:
    value: >-
      {{ list | regex_findall('(?m)^- \[ \] *(.*\S)') }}
