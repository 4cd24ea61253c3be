description: Work through the unticked tasks in TASKS.md, one commit and one fresh agent for each
inputs:
  test: {description: The command that must pass after each task, default: make test, user_only: true}
workspace: worktree
limits: {usd: 10}
steps:
  work:
    pipeline: one_task.yaml
    with: {test: "{{ test }}"}
    repeat: {until: not value, max: 20}
  summary:
    value: >-
      {{ run.branch }} has the work of {{ steps.work.iterations | length }} iterations.
      {%- if work %} Left to do: {{ work | join('; ') }}.{% endif %}
