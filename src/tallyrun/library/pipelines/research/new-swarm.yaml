description: An agent drafts a swarm's file

inputs:
  topic: {description: What the swarm is to follow}

limits: {usd: 1.5}

steps:
  design:
    agent: swarm-designer
    prompt: "Topic: {{ topic }}"
    limits: {searches: 3, fetches: 4, turns: 10}
    output:
      reader: {type: string, minLength: 1, maxLength: 300}
      # Pools of 9, 10 and 11 give 990 runs before a combination comes again.
      pragmatist: {type: array, minItems: 9, maxItems: 9, items: &angle {type: string}}
      wild_card: {type: array, minItems: 10, maxItems: 10, items: *angle}
      futurist: {type: array, minItems: 11, maxItems: 11, items: *angle}
      sources: {type: array, maxItems: 4, items: {type: string}}
    review:
      checks:
        - {call: "tallyrun.library.research.drafting:check", with: {topic: "{{ topic }}"}}
        - {call: citations, optional: true}
      rework: 1

  file:
    call: tallyrun.library.research.drafting:write
    with: {topic: "{{ topic }}", design: "{{ design }}"}
    idempotent: true
