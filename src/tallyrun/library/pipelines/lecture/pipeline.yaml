description: A lecture plan from one sentence

inputs:
  request: {description: "What to teach, to whom and for how long"}
  materials: {description: A folder of your own notes, default: "", user_only: true}
  uploads: {description: "Your own notes, as text, PDF or Office files", default: "", upload: folder}
  encoding: {description: "That of notes which are not UTF-8 text, such as cp949", default: ""}
  language: {description: "The plan's language, if not the request's", default: ""}
  minutes: {description: "The exact length of a one-day class, if not the request's", default: 0}
  make: {description: "What to make beside the plan: all, or any of slides, handouts, exercises", default: ""}
  rework: {description: How often a draft may go back to the writer, type: integer, default: 2}

limits: {usd: 3}

steps:
  wanted:
    call: brief.py:wanted
    with: {make: "{{ make }}"}
    idempotent: true
    by_hand: The value has `make` (a list of slides, handouts and exercises, as asked) and `office` (false).

  outline:
    after: wanted
    call: notes.py:outline
    with: {materials: "{{ materials or uploads }}", encoding: "{{ encoding }}"}
    input_files: "{{ materials or uploads }}"
    idempotent: true
    by_hand: >-
      With no materials, the value is "". Otherwise read the files there, and give each
      one's name and how it begins, 4,000 characters in all.

  passages:
    after: wanted
    call: notes.py:for_rules
    with: {materials: "{{ materials or uploads }}", encoding: "{{ encoding }}"}
    input_files: "{{ materials or uploads }}"
    idempotent: true
    by_hand: >-
      With no materials, the value is "". Otherwise copy up to 24,000 characters of them,
      those that state a rule first.

  rules:
    when: passages
    agent: rule-finder
    prompt: |
      <notes>
      {{ passages }}
      </notes>

      The class: {{ request }}
      {%- if language %}
      Write in {{ language }}.
      {%- endif %}
    output:
      rules: {type: array, items: {type: string, minLength: 1}}
    script_default: {rules: []}

  plan:
    agent: lecture-planner
    prompt: |
      {% if outline %}<notes>
      {{ outline }}
      </notes>

      {% endif %}Request: {{ request }}
      {%- for rule in (rules.rules if rules else []) %}
      Rule: {{ rule }}
      {%- endfor %}
      {%- if minutes %}
      The class lasts {{ minutes }} minutes, on one day.
      {%- endif %}
      {%- if language %}
      Write in {{ language }}.
      {%- endif %}
    output:
      language: string
      topic: string
      audience: string
      level: string
      length: &length
        type: object
        properties:
          days: {type: integer, minimum: 1, maximum: 30}
          minutes_per_day: {type: integer, minimum: 15, maximum: 720}
          start: &clock {type: string, pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"}
          last_day_minutes: {type: integer, minimum: 15, maximum: 720}
          period_minutes: {type: integer, minimum: 10, maximum: 720}
          break_minutes: {type: integer, minimum: 0, maximum: 60}
          lunch_start: *clock
          lunch_minutes: {type: integer, minimum: 0, maximum: 240}
          breaks:
            type: array
            items:
              type: object
              properties: {start: *clock, minutes: {type: integer, minimum: 1, maximum: 240}}
              required: [start, minutes]
              additionalProperties: false
          not_kept: &texts {type: array, items: {type: string}}
        required: [days, minutes_per_day, start]
        additionalProperties: false
      constraints: {type: array, items: {type: string}}
      assumptions: {type: array, items: {type: string}}
      subtopics: {type: array, items: {type: string, minLength: 1}, minItems: 3, maxItems: 5}
      make: {type: array, items: &kind {enum: [slides, handouts, exercises]}, optional: true}

  agreed:
    call: brief.py:settle
    with: {plan: "{{ plan }}", rules: "{{ rules }}", language: "{{ language }}", minutes: "{{ minutes }}"}
    idempotent: true
    by_hand: >-
      The value is the plan, with `rules` (their list, or an empty one), `minutes` and, if it is
      given, `language`.

  doubtful:
    when: agreed.rules
    call: notes.py:not_found
    with: {rules: "{{ agreed.rules }}", passages: "{{ passages }}"}
    idempotent: true
    by_hand: The value is the list of the rules that the materials do not state.

  brief:
    value: |-
      Request: {{ request }}
      Language: {{ agreed.language }}
      Learners: {{ agreed.audience }} ({{ agreed.level }})
      {%- for constraint in agreed.constraints %}
      Constraint: {{ constraint }}
      {%- endfor %}
      {%- for rule in agreed.rules %}
      Rule: {{ rule }}
      {%- endfor %}

  notes:
    call: notes.py:share
    with: {materials: "{{ materials or uploads }}", subtopics: "{{ plan.subtopics }}", encoding: "{{ encoding }}"}
    input_files: "{{ materials or uploads }}"
    idempotent: true
    by_hand: >-
      The value has `excerpts` (for each subtopic, up to 8,000 characters copied from the
      materials, or ""), `files` (for each subtopic, the names of the files quoted), `unread`
      (a list of the files that cannot be read) and `partly_read` (of those not quoted whole).

  research:
    for_each: plan.subtopics | unique(case_sensitive=true) | list
    quorum: 60%
    agent: lecture-researcher
    # What all researchers share comes first, where a prompt cache can reuse it.
    prompt: |
      {{ brief }}

      {% if notes.excerpts[item] %}<notes>
      {{ notes.excerpts[item] }}
      </notes>

      {% endif %}How is this subtopic taught? {{ item }}
    limits: {searches: 3}
    output:
      how_it_is_taught: {type: string, minLength: 80}
      sources:
        type: array
        maxItems: 3
        items:
          type: object
          properties: {title: {type: string}, url: {type: string}}
          required: [title, url]
          additionalProperties: false

  evidence:
    call: sources.py:gather
    with:
      subtopics: "{{ plan.subtopics }}"
      research: "{{ steps.research.done }}"
      notes: "{{ notes }}"
    idempotent: true
    by_hand: >-
      The value has `pages` (each different source once, as `title`, `url` and a `number` from
      1), `text` (for each subtopic a heading, how it is taught, and a line "Source NUMBER:
      TITLE" for each of its pages), and four lists: `urls` (of the pages), `files` (the notes
      quoted), `ungrounded` (subtopics whose researcher used no tool) and `missing` (those with
      no research).

  blocks:
    call: timetable.py:divide
    with: {length: "{{ plan.length }}", minutes: "{{ minutes }}"}
    idempotent: true

  draft:
    agent: lecture-writer
    prompt: |
      <research>
      {{ evidence.text }}
      </research>

      {{ brief }}
      {%- for assumption in agreed.assumptions %}
      Assumed: {{ assumption }}
      {%- endfor %}
      {{ blocks.text }}

      Write the plan for this class. Cover: {{ plan.subtopics | join("; ") }}
    output:
      title: {type: string, minLength: 1}
      summary: string
      objectives: {type: array, items: {type: string, minLength: 1}, minItems: 2}
      sessions:
        type: array
        minItems: 2
        items:
          type: object
          properties:
            title: {type: string, minLength: 1}
            minutes: {type: integer, minimum: 5, maximum: 720}
            practice: {type: integer, minimum: 0, maximum: 720}
            points: {type: array, items: {type: string}, minItems: 1}
            exercise: {type: string, minLength: 1}
            sheets: *texts
          required: [title, minutes, practice, points, exercise]
          additionalProperties: false
      materials: {type: array, items: {type: string, minLength: 1}, minItems: 1}
      assessment: {type: array, items: {type: string, minLength: 1}, minItems: 1}
      sources: {type: array, items: {type: integer}}
      revised:
        optional: true
        description: Only after a comment from the user. What it changes in the brief.
        type: object
        properties:
          length: *length
          language: {type: string}
          audience: {type: string}
          level: {type: string}
          constraints: *texts
          assumptions: *texts
          make: {type: array, items: *kind}
        additionalProperties: false
    review:
      checks:
        - call: timetable.py:check_revised
          with: {length: "{{ plan.length }}", wanted: "{{ run.comments | length > 0 and rework > 0 }}"}
      # All three reviewers use one agent, so they share the prompt cache for the task and draft.
      panel:
        - name: content-reviewer
          agent: lecture-reviewer
          prompt: >-
            Judge the content. Is every statement correct and current? Does it cover the subtopics
            and keep every constraint and rule? Is each objective taught, practised and assessed? Could
            another teacher run each exercise from these words alone, with the listed materials
            and sheets? Does it follow the research, and is all of it in the class's language? It is
            serious if it teaches something false, breaks a constraint or misses the request.
            {%- if run.previous.draft %} It is serious too if it changes more of this earlier draft
            than the last comment calls for: <earlier>{{ run.previous.draft }}</earlier>{% endif %}
        - name: timing-reviewer
          agent: lecture-reviewer
          prompt: >-
            Judge how it spends its time. Code adds breaks and lunch and mends small errors in the
            sums, so ignore those. A session's `practice` is how many of its minutes go to the
            exercise. Walk through each session as the slowest learner, counting set-up,
            instructions and sharing results. Does it fit its minutes, and do the sessions follow
            the teaching blocks? Is about half of the time practice, with no more than 25 minutes
            of listening at a stretch? Do the main objectives get the most time? Is there room for
            questions and the assessment? It is serious if the class would overrun badly or be
            mostly listening.
        - name: difficulty-reviewer
          agent: lecture-reviewer
          prompt: >-
            Judge whether it suits its learners. Take the seat of a typical one, who knows only
            what the brief says. Can you set up and use every tool? For people who do not code, a
            terminal, an API key or a script is too hard. Is each term explained before it is used?
            Does each exercise need only what came before, and rise by one step? Would you be
            bored? Where something is too hard or too easy, name what to use instead. It is serious
            if a main tool or exercise is beyond these learners, or far beneath them.
      chair: final-reviewer
      pass: 80
      floor: 70
      rework: "{{ rework }}"

  facts:
    call: brief.py:revised
    with:
      agreed: "{{ agreed }}"
      draft: "{{ draft }}"
      comments: "{{ run.comments }}"
      earlier: "{{ run.previous.draft }}"
    idempotent: true
    by_hand: The value is `agreed`.

  periods:
    call: timetable.py:divide
    with: {length: "{{ facts.length }}", minutes: "{{ facts.minutes }}"}
    idempotent: true

  times_kept:
    call: brief.py:report_times
    with: {not_kept: "{{ periods.not_kept }}", fitted: "{{ periods.fitted }}"}
    idempotent: true
    by_hand: Tell the user of any such times.

  timetable:
    call: timetable.py:lay_out
    with: {slots: "{{ periods.slots }}", sessions: "{{ draft.sessions }}"}
    idempotent: true

  labels:
    call: labels.py:choose
    with: {language: "{{ facts.language }}"}
    idempotent: true

  translation:
    when: labels.foreign
    optional: true
    agent: label-translator
    prompt: |
      Translate into {{ facts.language }}:
      {{ labels.texts.values() | list }}
    output:
      texts: {type: array, items: {type: string, minLength: 1}}
    review:
      checks: [{call: "labels.py:check"}]
      rework: 1

  words:
    call: labels.py:translated
    with: {texts: "{{ labels.texts }}", translation: "{{ translation }}"}
    idempotent: true

  document:
    call: document.py:write
    with:
      plan: "{{ facts }}"
      draft: "{{ draft }}"
      timetable: "{{ timetable }}"
      evidence: "{{ evidence }}"
      labels: "{{ words }}"
      doubtful_rules: "{{ doubtful }}"
      cautions:
        not_passed: "{{ 'failed_review' in steps.draft.typed_notes | map(attribute='kind') | list }}"
        not_kept: "{{ periods.not_kept }}"
        fitted: "{{ periods.fitted }}"
        ungrounded: "{{ evidence.ungrounded }}"
        not_researched: "{{ evidence.missing }}"
        unread: "{{ notes.unread }}"
        partly_read: "{{ notes.partly_read }}"
    idempotent: true
    save: lecture_plan.md

  word:
    when: wanted.office
    value: "{{ document }}"
    save: lecture_plan.docx

  orders:
    call: pages.py:order
    with: {make: "{{ wanted.make }}", facts: "{{ facts }}", draft: "{{ draft }}", timetable: "{{ timetable }}"}
    idempotent: true

  # A prompt holds one session and not the others, so a revision remakes only those that changed.
  pages:
    when: orders
    for_each: orders
    quorum: 1
    limits: {items: 200}
    optional: true
    agent: materials-writer
    prompt: |
      Topic: {{ facts.topic }}
      Language: {{ facts.language }}
      Learners: {{ facts.audience }} ({{ facts.level }})
      {%- for constraint in facts.constraints %}
      Constraint: {{ constraint }}
      {%- endfor %}
      {%- for rule in facts.rules %}
      Rule: {{ rule }}
      {%- endfor %}
      Make: {{ item.make | join(", ") }}

      <session>
      {{ item.session }}
      </session>
    output:
      exercises:
        optional: true
        type: array
        items:
          type: object
          properties: {title: &text {type: string, minLength: 1}, body: *text, answers: *text}
          required: [title, body, answers]
          additionalProperties: false
      handout: {type: string, optional: true}
      slides:
        optional: true
        type: array
        items:
          type: object
          properties: {title: *text, body: *text, notes: *text}
          required: [title, body, notes]
          additionalProperties: false
    review:
      checks: [{call: "pages.py:check", with: {order: "{{ item }}"}}]
      panel: [materials-reviewer]
      rework: "{{ rework }}"

  files:
    when: pages
    call: pages.py:assemble
    with:
      made: "{{ steps.pages.done }}"
      orders: "{{ orders }}"
      draft: "{{ draft }}"
      urls: "{{ evidence.urls }}"
      labels: "{{ words }}"
      office: "{{ wanted.office }}"
    idempotent: true

  saved:
    when: files
    for_each: files
    value: "{{ item.content }}"
    save: "{{ item.name }}"

result: document
revise: draft
