description: From one sentence to a tested, reviewed branch

inputs:
  request: {description: "What to build, or a GitHub issue as #12"}
  approve: {description: Show the plan and wait for approval, default: false}
  setup:
    description: The shell command that installs dependencies, if not the usual
    default: ""
    user_only: true
  test:
    description: The shell command that runs the tests, if not the usual
    default: ""
    user_only: true
  fixers:
    description: The shell command that formats the code, if not the usual
    default: ""
    user_only: true
  checks:
    description: The shell command that lints the code, if not the usual
    default: ""
    user_only: true
  copy:
    description: "An ignored file or folder that the tests need, or a list, as in [.env, certs]"
    type: any
    default: []
    user_only: true
  sandbox:
    description: "For all commands: false, or what else they may use, as in {network: true}"
    type: any
    default: true
    user_only: true
  branch: {description: "The new branch's name, if not tallyrun/RUN", default: ""}
  pr: {description: Push the branch and open a draft pull request, default: false, user_only: true}
  rework: {description: How often failures may go back to the builder, default: 3}
  review_runtime:
    description: "The runtime that reviews the change, if not the one that builds it"
    default: ""
    user_only: true

workspace: worktree
branch: "{{ branch }}"
limits: {usd: 5}
best_effort: [reads]
revise: build

steps:
  asked:
    call: tallyrun.library.coding.publishing:read_request
    with: {request: "{{ request }}", sandbox: "{{ sandbox }}"}
    idempotent: true

  destination:
    when: pr
    call: tallyrun.library.coding.publishing:find_destination
    with: {branch: "{{ run.branch }}"}
    idempotent: true

  project:
    after: [asked, destination]
    call: tallyrun.library.coding.feature:prepare
    with:
      request: "{{ request }}"
      setup: "{{ setup }}"
      test: "{{ test }}"
      fixers: "{{ fixers }}"
      checks: "{{ checks }}"
      copy: "{{ copy }}"
      sandbox: "{{ sandbox }}"
      may_ask: true
    limits: {timeout: 1h}
    idempotent: true

  commands:
    when: project.problem
    optional: true  # `ready` then stops the run, with the remedy
    agent: feature-commands
    prompt: |
      <files>
      {{ project.files }}
      </files>

      {{ project.rules }}

      <problem>
      {{ project.problem }}
      </problem>
    limits: {reads: 10, turns: 12, timeout: 1h}
    output: {setup: string, test: string}
    review:
      checks:
        - call: tallyrun.library.coding.feature:try_commands
          with: {project: "{{ project }}"}

  ready:
    call: tallyrun.library.coding.feature:settle
    with: {project: "{{ project }}", proposal: "{{ commands }}"}
    limits: {timeout: 1h}
    idempotent: true

  explore:
    agent: feature-explorer
    prompt: |
      <files>
      {{ ready.files }}
      </files>

      Request: {{ asked.text }}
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
      {% if ready.rules %}{{ ready.rules }}

      {% endif %}<notes>
      {%- for it in explore.patterns %}
      Follow {{ it.path }}:{{ it.line }}: {{ it.note }}
      {%- endfor %}
      {%- for it in explore.to_change %}
      Change {{ it.path }}:{{ it.line }}: {{ it.note }}
      {%- endfor %}
      Tests: {{ explore.test_conventions }}
      {{ ready.tests }}
      </notes>

      Request: {{ asked.text }}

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
      approve: "{{ approve }}"
      show: tallyrun.library.coding.planning:write_plan

  plan_text:
    call: tallyrun.library.coding.planning:write_plan
    with: {plan: "{{ plan }}"}
    idempotent: true
    save: plan.md

  task:
    value: |-
      {{ notes }}

      <plan>
      {{ plan_text }}</plan>
      {%- if ready.baseline.fixers or ready.baseline.checks %}

      When you answer, these run beside the tests:
      {%- for it in (ready.baseline.fixers + ready.baseline.checks | list) | unique %}
      - `{{ it }}`
      {%- endfor %}
      {%- endif %}
      {%- if steps.plan.comment %}

      The user approved the plan with this comment, which overrides it: {{ steps.plan.comment }}
      {%- endif %}

  build:
    agent: feature-builder
    prompt: "{{ task }}"
    with_comment: |
      {%- set last = run.previous.second_review or run.previous.review %}
      {%- if last and last.findings %}
      The user has read these open findings. Mend only those that the feedback asks for:
      {%- for it in last.findings %}
      - {{ it.file }}:{{ it.line }} ({{ it.severity }}): {{ it.problem }} {{ it.fix }}
      {%- endfor %}
      {%- endif %}
    sandbox: "{{ ready.sandbox }}"
    env: &shell
      PATH: "{{ ready.shell.PATH }}"
      VIRTUAL_ENV: "{{ ready.shell.VIRTUAL_ENV }}"
      PYTHONPATH: "{{ ready.shell.PYTHONPATH }}"
      UV_PROJECT_ENVIRONMENT: "{{ ready.shell.UV_PROJECT_ENVIRONMENT }}"
      UV_NO_SYNC: "1"
      CARGO_TARGET_DIR: "{{ ready.shell.CARGO_TARGET_DIR }}"
      CI: ""  # so that a new snapshot is written
    limits: &room {reads: 100, turns: 60, timeout: 1h}
    output: &answer
      changes: {type: array, items: {type: string, minLength: 1}, maxItems: 8}
      delete: *texts
      not_done: *texts
    review:
      checks: &tests
        - call: tallyrun.library.coding.feature:check
          with: {project: "{{ ready }}"}
        - call: tallyrun.library.coding.feature:lint
          with: {project: "{{ ready }}"}
          optional: true  # a branch that only fails a linter is still worth having
      rework: "{{ rework }}"

  built:
    call: tallyrun.library.coding.feature:accept
    with: {delete: "{{ build.delete }}", project: "{{ ready }}"}
    limits: {timeout: 1h}
    after: build
    idempotent: true

  revisions:
    value: |-
      {% for it in run.comments %}
      The user has since asked for this, which overrides the above: {{ it }}
      {%- endfor %}
      {%- set last = run.comments and (run.previous.second_review or run.previous.review) %}
      {%- if last and last.findings %}
      When they last asked, these findings were open:
      {%- for it in last.findings %}
      - {{ it.file }}:{{ it.line }} ({{ it.severity }}): {{ it.problem }}
      {%- endfor %}
      {%- endif %}

  review:
    after: built
    pipeline: review
    runtime: "{{ review_runtime }}"
    with:
      base: "{{ ready.start }}"
      notes: "The change is meant to do this: {{ asked.text }}{{ revisions }}"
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
      {{ task }}{{ revisions }}

      The plan is built, and breaks no test. Reviewers then found:{{ serious }}

      Check each against the code and mend those that are real. Change nothing else. Under `changes`, list only these fixes; under `not_done`, each finding that you left and why.
    sandbox: "{{ ready.sandbox }}"
    env: *shell
    limits: *room
    output: *answer
    review: {checks: *tests, rework: 1}

  fixed:
    when: fix
    call: tallyrun.library.coding.feature:accept
    with: {delete: "{{ fix.delete }}", project: "{{ ready }}"}
    limits: {timeout: 1h}
    after: fix
    idempotent: true

  second_review:
    when: fixed and fixed.tree != built.tree
    after: fixed
    pipeline: review
    runtime: "{{ review_runtime }}"
    with:
      base: "{{ ready.start }}"
      notes: |-
        The change is meant to do this: {{ asked.text }}{{ revisions }}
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
      project: "{{ ready }}"
      plan: "{{ plan }}"
      answers: "{{ [build, fix] | select | list }}"
      build: "{{ fixed or built }}"
      reviews: "{{ [review, second_review] | select | list }}"
      commit: "{{ commit }}"
      branch: "{{ run.branch }}"
      for_github: "{{ pr }}"
    idempotent: true
    save: summary.md

  pull_request:
    when: pr
    optional: true  # the branch is still there, and a resume tries again
    call: tallyrun.library.coding.publishing:open_pull_request
    with:
      destination: "{{ destination }}"
      branch: "{{ run.branch }}"
      commit: "{{ commit }}"
      title: "{{ plan.title }}"
      summary: "{{ summary }}"
      issue: "{{ asked.issue }}"
    idempotent: true  # it looks for its own pull request first

result: summary
