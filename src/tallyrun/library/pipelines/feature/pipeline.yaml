description: From one sentence to a tested, reviewed branch

inputs:
  request: {description: What to build}
  approve: {description: Show the plan and wait for approval, default: false}
  setup:
    description: The shell command that installs dependencies, if not the usual
    default: ""
    user_only: true
  test:
    description: The shell command that runs the tests, if not the usual
    default: ""
    user_only: true
  sandbox:
    description: "For set-up and tests: false, or what else they may use, as in {network: true}"
    type: any
    default: true
    user_only: true
  rework: {description: How often failing tests may go back to the builder, default: 3}

workspace: worktree
limits: {usd: 5}

steps:
  project:
    call: tallyrun.library.coding.feature:prepare
    with: {request: "{{ request }}", setup: "{{ setup }}", test: "{{ test }}", sandbox: "{{ sandbox }}"}
    limits: {timeout: 1h}
    idempotent: true

  explore:
    agent: feature-explorer
    prompt: |
      <files>
      {{ project.files }}
      </files>

      Request: {{ request }}
    limits: {reads: 12, turns: 15, words: 300}
    output:
      patterns: &places
        type: array
        maxItems: 10
        items:
          type: object
          properties:
            path: {type: string}
            line: {type: integer, minimum: 1}
            note: {type: string}
          required: [path, line, note]
          additionalProperties: false
      to_change: *places
      test_conventions: string
    review:
      checks: [{call: "tallyrun.library.coding.planning:check_notes"}]

  notes:
    value: |-
      {% if project.rules %}{{ project.rules }}

      {% endif %}<notes>
      {%- for it in explore.patterns %}
      Follow {{ it.path }}:{{ it.line }}: {{ it.note }}
      {%- endfor %}
      {%- for it in explore.to_change %}
      Change {{ it.path }}:{{ it.line }}: {{ it.note }}
      {%- endfor %}
      Tests: {{ explore.test_conventions }}
      {{ project.tests }}
      </notes>

      Request: {{ request }}

  plan:
    agent: feature-planner
    prompt: "{{ notes }}"
    limits: {reads: 12, turns: 15, words: 500}
    output:
      title: {type: string, minLength: 1, maxLength: 72}
      approach: {type: string, minLength: 1}
      create: &files
        type: array
        items:
          type: object
          properties: {path: {type: string, minLength: 1}, what: {type: string}}
          required: [path, what]
          additionalProperties: false
      change: *files
      data_model: &texts {type: array, items: {type: string, minLength: 1}}
      endpoints: *texts
      test_cases: {type: array, items: {type: string, minLength: 1}, minItems: 1}
      assumptions: *texts
    review:
      checks: [{call: "tallyrun.library.coding.planning:check_plan"}]

  plan_text:
    call: tallyrun.library.coding.planning:write_plan
    with: {plan: "{{ plan }}"}
    idempotent: true
    save: plan.md

  approval:
    when: approve
    approve: "{{ plan_text }}"

  task:
    value: |-
      {{ notes }}

      <plan>
      {{ plan_text }}</plan>
      {%- if approval %}

      The user approved the plan with this comment, which overrides it: {{ approval }}
      {%- endif %}

  build:
    agent: feature-builder
    prompt: "{{ task }}"
    limits: &room {reads: 100, turns: 60, timeout: 1h}
    output: &answer
      changes: {type: array, items: {type: string, minLength: 1}, maxItems: 8}
      delete: *texts
      not_done: *texts
    review:
      checks: &tests
        - call: tallyrun.library.coding.feature:check
          with: {project: "{{ project }}"}
      rework: "{{ rework }}"

  built:
    call: tallyrun.library.coding.feature:accept
    with: {delete: "{{ build.delete }}", project: "{{ project }}"}
    limits: {timeout: 1h}
    after: build
    idempotent: true

  review:
    after: built
    pipeline: review
    with:
      base: "{{ project.start }}"
      notes: "The change is meant to do this: {{ request }}"
      gate: false
      as_data: true

  serious:
    value: |-
      {% for it in review.findings if it.severity == "serious" %}
      - {{ it.file }}:{{ it.line }}: {{ it.problem }} {{ it.fix }}
      {%- endfor %}

  fix:
    when: serious
    optional: true  # a fix that breaks the tests is set aside, and the findings stay open
    agent: feature-builder
    prompt: |
      {{ task }}

      The plan is built, and breaks no test. Reviewers then found:{{ serious }}

      Check each against the code and mend those that are real. Change nothing else. Under `changes`, list only these fixes; under `not_done`, each finding that you left and why.
    limits: *room
    output: *answer
    review: {checks: *tests, rework: 1}

  fixed:
    when: fix
    call: tallyrun.library.coding.feature:accept
    with: {delete: "{{ fix.delete }}", project: "{{ project }}"}
    limits: {timeout: 1h}
    after: fix
    idempotent: true

  second_review:
    when: fixed and fixed.tree != built.tree
    after: fixed
    pipeline: review
    with:
      base: "{{ project.start }}"
      notes: |-
        The change is meant to do this: {{ request }}
        It was revised for these findings, so lines may have moved. Report again any in your subject that still holds:{{ serious }}
      gate: false
      as_data: true

  commit:
    after: [built, fixed, second_review]
    call: tallyrun.library.coding.feature:commit
    with: {plan: "{{ plan }}", changes: "{{ build.changes + (fix.changes if fix else []) }}"}
    idempotent: true

  summary:
    call: tallyrun.library.coding.summary:write
    with:
      project: "{{ project }}"
      plan: "{{ plan }}"
      answers: "{{ [build, fix] | select | list }}"
      build: "{{ fixed or built }}"
      reviews: "{{ [review, second_review] | select | list }}"
      commit: "{{ commit }}"
      branch: "{{ run.branch }}"
    idempotent: true
    save: summary.md

result: summary
