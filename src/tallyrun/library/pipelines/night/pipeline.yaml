description: Every swarm that is due, then one morning briefing

inputs:
  all: {description: "Run every swarm, due or not", default: false}

schedule: {cron: "0 1 * * *"}
limits: {usd: 5}
concurrency: 4

steps:
  roster:
    call: tallyrun.library.research.swarms:roster
    with: {everyone: "{{ all }}"}
    idempotent: true

  swarms:
    for_each: roster
    when: item.due
    quorum: 1
    limits: {items: 50}
    pipeline: ../research/swarm.yaml
    with: {file: "{{ item.file }}"}

  digest:
    call: tallyrun.library.research.cascade:digest
    with: {briefs: "{{ swarms }}"}
    idempotent: true

  actions:
    when: digest.actions
    optional: true
    agent: night-ranker
    prompt: |
      <readers>
      {{ digest.readers_text }}
      </readers>

      <actions>
      {{ digest.actions_text }}
      </actions>
    limits: {words: 250, usd: 0.5}
    output:
      ranked:
        type: array
        minItems: 1
        maxItems: 5
        items:
          type: object
          properties: {action: {type: integer}, why: {type: string}}
          required: [action, why]
          additionalProperties: false
      prototype: integer
    review:
      checks:
        - call: tallyrun.library.research.checks:ranking
          with: {count: "{{ digest.actions | length }}"}
      rework: 1

  themes:
    when: swarms | selectattr('synthesis') | list | length > 1
    optional: true
    agent: night-connector
    prompt: "{{ digest.briefs_text }}"
    limits: {words: 250, usd: 0.5}
    output:
      themes:
        type: array
        maxItems: 3
        items:
          type: object
          properties:
            text: {type: string}
            briefs: {type: array, items: {type: integer}, minItems: 1}
          required: [text, briefs]
          additionalProperties: false
    review:
      checks:
        - call: tallyrun.library.research.checks:themes
          with: {count: "{{ swarms | length }}"}
      rework: 1

  knowledge:
    for_each: swarms
    quorum: 0
    concurrency: 1
    call: remember
    with: {findings: "{{ item.lasting }}", topic: "{{ item.topic }}"}

  prototype:
    when: actions and actions.prototype
    optional: true
    agent: night-builder
    workspace: empty
    prompt: "{{ digest.actions[actions.prototype - 1].case }}"
    # An editor or a shell may act on a hidden file as soon as someone opens the folder.
    limits: {writes: ["!**/.*"], turns: 6, words: 120, usd: 1}
    review: {rework: 1}

  briefing:
    always: true
    call: tallyrun.library.research.briefing:write
    with:
      roster: "{{ roster or [] }}"
      briefs: "{{ steps.swarms.done | map(attribute='value') | list }}"
      failed: "{{ steps.swarms.missing }}"
      proposed: "{{ digest.actions if digest else [] }}"
      ranking: "{{ actions }}"
      themes: "{{ themes.themes if themes else [] }}"
      knowledge: "{{ knowledge or [] }}"
      prototype: "{{ prototype }}"
      notes:
        roster: "{{ steps.roster.notes }}"
        swarms: "{{ steps.swarms.notes }}"
        cascade: >-
          {{ steps.actions.notes + steps.themes.notes + steps.knowledge.notes
             + steps.prototype.notes }}
    idempotent: true

  text:
    value: "{{ briefing.text }}"
    save: briefing.md

  delivery:
    call: send
    with:
      subject: "{{ briefing.subject }}"
      text: "{{ text }}"
      missing: false # the briefing says what failed

result: text
