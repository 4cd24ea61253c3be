description: Review a branch's changes for types, tests and security

inputs:
  base: {description: "The branch or commit to compare with, if not the main branch", default: ""}
  notes: {description: What the reviewers should know, default: ""}
  gate: {description: Fail on a serious finding, default: true}
  as_data: {description: Give the findings as data instead of Markdown, default: false}

# The branch may be a stranger's, and its tallyrun.yaml could choose a model that sees less.
project_settings: false

limits: {usd: 5, reads: 8, turns: 12}

steps:
  diff:
    call: tallyrun.library.coding.review:collect
    with: {base: "{{ base }}"}
    idempotent: true

  about:
    value: |-
      {% if diff.overview %}That is one of {{ diff.parts | length }} parts. Others review the rest of these files:
      {{ diff.overview }}

      {% endif %}{% if notes %}{{ notes }}

      {% endif %}

  # All three reviews use one agent and start with the diff, so they share the prompt cache.
  types:
    prompt: |
      <diff>
      {{ diff.parts[item] }}
      </diff>

      {{ about }}Your subject is types. Follow each new value from where it is made to where it is used, and look for:
      - a value that can be null, missing or of another type than its user assumes, or a result that is never awaited;
      - a signature or data shape that changed while a caller did not (search for the callers);
      - an annotation that the code contradicts;
      - `any`, a cast or an ignore comment that hides a real mismatch;
      - a new public function without types, where its neighbours have them.

      serious: you can name an input or a caller for which the code crashes, gives a wrong result or does not compile. minor: the types are loose or missing, but the code works.
    <<: &reviewer
      agent: code-reviewer
      for_each: range(diff.parts | length) | list
      optional: true
      limits: {files: "{{ diff.readable }}", items: 50}
      review: {rework: 1}
      output:
        findings:
          type: array
          items:
            type: object
            properties:
              file: {type: string}
              line: {type: integer}
              problem: {type: string, minLength: 1}
              fix: {type: string}
              severity: {type: string, enum: [serious, minor]}
            required: [file, line, problem, fix, severity]
            additionalProperties: false

  tests:
    prompt: |
      <diff>
      {{ diff.parts[item] }}
      </diff>

      {{ about }}Your subject is tests. For each function or behaviour that the change adds, find the test that would fail if it were wrong. A test through a caller counts. Search the repository before you say that there is none, and then point at the function and name the case to test. Documents, configuration, generated code and code that only moved need no test.

      Also look for tests that assert nothing or mock the very thing that they test, for code that special-cases a test's input, and for existing tests that were deleted, skipped or loosened.

      serious: a new function with logic of its own has no test that could fail, or a test was weakened although its behaviour is still wanted. minor: an edge case or error path is untested.
    <<: *reviewer

  security:
    prompt: |
      <diff>
      {{ diff.parts[item] }}
      </diff>

      {{ about }}Your subject is security. Follow what an outsider controls to where it is used, and look for:
      - SQL, shell commands, HTML, mail headers, paths or URLs built from it without parameters, escaping or a check;
      - input that is stored, deserialised or evaluated unvalidated;
      - an endpoint or action without the access check that its neighbours have, or a check that was removed;
      - keys, passwords or tokens in code, logs or errors. Never repeat the value; plain dummies in tests are fine;
      - install scripts, CI steps or network calls that run or send what the change has no need to.

      serious: you can say who could exploit it and what they would gain, or a real secret is exposed. minor: it is safe only by luck, or a second defence is missing.
    <<: *reviewer

  findings:
    call: tallyrun.library.coding.review:sift
    with:
      diff: "{{ diff }}"
      answers:
        types: "{{ steps.types.done }}"
        tests: "{{ steps.tests.done }}"
        security: "{{ steps.security.done }}"
    idempotent: true

  report:
    when: not as_data
    call: tallyrun.library.coding.review:report
    with: {review: "{{ findings }}"}
    idempotent: true
    save: review.md

  verdict:
    when: gate
    call: tallyrun.library.coding.review:gate
    with: {review: "{{ findings }}"}
    idempotent: true

  answer:
    value: "{{ findings if as_data else report }}"

result: answer
