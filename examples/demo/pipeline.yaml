# tallyrun run examples/demo examples/demo/outline.yaml --runtime local
description: A class plan from a teacher's outline, in tasks that a small model can do

inputs:
  file: {description: "The outline: a YAML file like outline.yaml"}

limits: {items: 12}

steps:
  outline:
    call: load
    with: {path: "{{ file }}"}
    output:
      title: string
      audience: string
      level: string
      minutes: {type: integer, minimum: 15, maximum: 720}
      rules: {type: array, items: {type: string}}
      materials: {type: array, items: {type: string}}
      sessions:
        type: array
        minItems: 1
        uniqueItems: true
        items:
          type: object
          properties: {title: &text {type: string, minLength: 1}, notes: *text, exercise: *text, sample: *text}
          required: [title, notes, exercise, sample]

  # Each prompt has one task, and only the text that it needs. Answers are plain text, as a small
  # model writes worse in JSON. It cannot review or act on feedback either, so code checks each
  # answer, and one that fails is left out. If this first step gets no usable answer, the run fails.
  objective:
    for_each: outline.sessions
    quorum: 1
    agent: teacher
    prompt: |-
      Lesson: {{ item.title }}
      Exercise: {{ item.exercise }}

      Complete this sentence about the lesson, in under 20 words: Learners will be able to
    review: &one_sentence
      checks: [{call: "answers.py:check_sentence", with: &session {session: "{{ item }}"}}]
      rework: 0

  opener:
    after: objective
    for_each: outline.sessions
    quorum: 1
    optional: true
    agent: teacher
    prompt: |-
      Lesson: {{ item.title }}
      {{ item.notes }}

      Write one short question to start this lesson. Begin it with "Have you ever".
    review:
      checks: [{call: "answers.py:check_question", with: *session}]
      rework: 0

  points:
    after: objective
    for_each: outline.sessions
    quorum: 1
    optional: true
    agent: teacher
    prompt: |-
      {{ item.title }}: {{ item.notes }}

      Explain this to beginners in three bullet points.
    review:
      checks: [{call: "answers.py:check_list", with: *session}]
      rework: 0

  sample:
    after: objective
    for_each: outline.sessions
    quorum: 1
    optional: true
    agent: teacher
    prompt: Write {{ item.sample }}. Use fewer than 70 words.
    review:
      checks: [{call: "answers.py:check_sample", with: *session}]
      rework: 0

  assessment:
    after: objective
    for_each: outline.sessions
    quorum: 1
    optional: true
    agent: teacher
    prompt: |-
      Exercise: {{ item.exercise }}

      What should a learner's finished work contain? Answer in one sentence.
    review: *one_sentence

  plan:
    call: plan.py:write
    with:
      outline: "{{ outline }}"
      answers:
        objective: "{{ steps.objective.done }}"
        opener: "{{ steps.opener.done }}"
        points: "{{ steps.points.done }}"
        sample: "{{ steps.sample.done }}"
        assessment: "{{ steps.assessment.done }}"
    idempotent: true
    save: lecture_plan.md
