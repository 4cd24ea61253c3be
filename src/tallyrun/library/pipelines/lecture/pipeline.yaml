description: A lecture plan from one sentence

inputs:
  request: {description: "What to teach, to whom and for how long"}
  materials: {description: A folder of your own notes, default: "", user_only: true}
  encoding: {description: "That of notes which are not UTF-8 text, such as cp949", default: ""}
  language: {description: "The plan's language, if not the request's", default: ""}
  minutes: {description: "The exact length of a one-day class, if not the request's", default: 0}
  rework: {description: How often a draft may go back to the writer, type: integer, default: 2}

limits: {usd: 3}

steps:
  outline:
    call: notes.py:outline
    with: {materials: "{{ materials }}", encoding: "{{ encoding }}"}
    idempotent: true
    by_hand: >-
      With no materials, the value is "". Otherwise read the files there, and give each
      one's name and how it begins, 4,000 characters in all.

  plan:
    agent: lecture-planner
    prompt: |
      {% if outline %}<notes>
      {{ outline }}
      </notes>

      {% endif %}Request: {{ request }}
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
      length:
        type: object
        properties:
          days: {type: integer, minimum: 1, maximum: 30}
          minutes_per_day: {type: integer, minimum: 15, maximum: 720}
          start: {type: string, pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"}
          last_day_minutes: {type: integer, minimum: 15, maximum: 720}
        required: [days, minutes_per_day, start]
        additionalProperties: false
      constraints: {type: array, items: {type: string}}
      assumptions: {type: array, items: {type: string}}
      subtopics: {type: array, items: {type: string, minLength: 1}, minItems: 3, maxItems: 5}

  brief:
    value: |-
      Request: {{ request }}
      Language: {{ language or plan.language }}
      Learners: {{ plan.audience }} ({{ plan.level }})
      {%- for constraint in plan.constraints %}
      Constraint: {{ constraint }}
      {%- endfor %}

  notes:
    call: notes.py:share
    with: {materials: "{{ materials }}", subtopics: "{{ plan.subtopics }}", encoding: "{{ encoding }}"}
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
      {%- for assumption in plan.assumptions %}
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
          required: [title, minutes, practice, points, exercise]
          additionalProperties: false
      materials: {type: array, items: {type: string, minLength: 1}, minItems: 1}
      assessment: {type: array, items: {type: string, minLength: 1}, minItems: 1}
      sources: {type: array, items: {type: integer}}
    review:
      # All three reviewers use one agent, so they share the prompt cache for the task and draft.
      panel:
        - name: content-reviewer
          agent: lecture-reviewer
          prompt: >-
            Judge the content. Is every statement correct and current? Does it cover the subtopics
            and keep every constraint? Is each objective taught, practised and assessed? Could
            another teacher run each exercise from these words alone, with the listed materials?
            Does it follow the research, and is all of it in the class's language? It is serious
            if it teaches something false, breaks a constraint or misses the request.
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

  timetable:
    call: timetable.py:lay_out
    with: {slots: "{{ blocks.slots }}", sessions: "{{ draft.sessions }}"}
    idempotent: true

  labels:
    call: labels.py:choose
    with: {language: "{{ language or plan.language }}"}
    idempotent: true

  translation:
    when: labels.foreign
    optional: true
    agent: label-translator
    prompt: |
      Translate into {{ language or plan.language }}:
      {{ labels.texts.values() | list }}
    output:
      texts: {type: array, items: {type: string, minLength: 1}}
    review:
      checks: [{call: "labels.py:check"}]
      rework: 1

  document:
    call: document.py:write
    with:
      plan: "{{ plan }}"
      draft: "{{ draft }}"
      timetable: "{{ timetable }}"
      evidence: "{{ evidence }}"
      labels: "{{ labels.texts }}"
      translation: "{{ translation }}"
      cautions:
        not_passed: "{{ 'failed_review' in steps.draft.typed_notes | map(attribute='kind') | list }}"
        ungrounded: "{{ evidence.ungrounded }}"
        not_researched: "{{ evidence.missing }}"
        unread: "{{ notes.unread }}"
        partly_read: "{{ notes.partly_read }}"
    idempotent: true
    save: lecture_plan.md

result: document
