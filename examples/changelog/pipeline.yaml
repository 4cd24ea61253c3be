# In a repository: tallyrun run path/to/examples/changelog
description: A changelog of the seven days before the run's date, from git history

inputs:
  readers: {description: Whom it is for, default: people who use this software}

schedule: {cron: "0 8 * * 1"}
limits: {usd: 1}

steps:
  week:
    value: {first: "{{ run.date | add_days(-7) }}", last: "{{ run.date | add_days(-1) }}"}

  # Given a day alone, git takes the present time of day. --first-parent counts a branch in the
  # week when it was merged, however old its commits are.
  commits:
    run:
      - git
      - log
      - --first-parent
      - "--since={{ week.first }} 00:00:00"
      - "--until={{ week.last }} 23:59:59"
      - "--format=commit %h%n%w(0,2,2)%B"
    idempotent: true

  notes:
    when: commits
    prompt: |
      <commits>
      {{ commits }}
      </commits>

      Write a changelog of these commits for {{ readers }}. Give each change that they would notice
      one sentence and its commits' ids, and leave out the rest.
    output:
      changes:
        type: array
        items:
          type: object
          properties:
            kind: {enum: [Added, Changed, Fixed, Removed]}
            text: {type: string}
            commits: {type: array, items: {type: string}, minItems: 1}
          required: [kind, text, commits]
          additionalProperties: false
    review:
      checks: [{call: "checks.py:real_commits", with: {log: "{{ commits }}"}}]

  changelog:
    value: |-
      # {{ week.first }} to {{ week.last }}
      {%- for kind, changes in (notes.changes if notes else []) | groupby("kind") %}

      ## {{ kind }}
      {% for it in changes %}
      - {{ it.text }} ({{ it.commits | join(", ") }})
      {%- endfor %}
      {%- else %}

      Nothing to report.
      {%- endfor %}
    save: changelog.md
