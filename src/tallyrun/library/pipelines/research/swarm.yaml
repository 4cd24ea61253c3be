description: One swarm's run, as research and night both use it

inputs:
  file: {description: The swarm's file}
  topic: {description: "A topic, in place of the file's", default: ""}
  focus: {description: A focus or a question for this run, default: ""}

steps:
  swarm:
    call: tallyrun.library.research.swarms:read
    with: {file: "{{ file }}", topic: "{{ topic }}"}
    idempotent: true

  explorers:
    for_each: swarm.explorers
    limits: {items: 8}
    value:
      role: "{{ item.role }}"
      mode: "{{ item.mode }}"
      stance: "{{ item.stance }}"
      angle: "{{ rotate(item.angles, index, swarm.days) }}"

  requests:
    call: tallyrun.library.research.reader:requests
    with: {swarm: "{{ swarm.name }}", focus: "{{ focus }}"}
    idempotent: true

  sources:
    for_each: swarm.sources
    limits: {items: 200}
    quorum: 0
    call: fetch
    with: {url: "{{ item.url }}", private: "{{ item.private }}", words: 250}

  listed:
    call: tallyrun.library.research.swarms:listed_feeds
    with: {sources: "{{ swarm.sources }}", fetched: "{{ steps.sources.done }}"}
    idempotent: true

  more_sources:
    for_each: listed
    limits: {items: 200}
    quorum: 0
    call: fetch
    with: {url: "{{ item.url }}", private: "{{ item.private }}", words: 250}

  excerpts:
    call: tallyrun.library.research.excerpts:for_explorers
    with:
      sources: "{{ sources + more_sources }}"
      topic: "{{ swarm.topic }}"
      explorers: "{{ explorers }}"
      asked: "{{ requests.texts }}"
    idempotent: true

  covered:
    call: recall
    with:
      query: |
        {{ requests.texts | join('\n') }}
        {{ explorers | map(attribute='angle') | join('\n') }}
        {{ excerpts.titles }}
        {{ swarm.topic }}
      topic: "{{ swarm.topic }}"
      limit: 5
      words: 160
    optional: true

  explore:
    for_each: explorers
    quorum: 66%
    agent: swarm-explorer
    prompt: |
      {% if covered %}<already_reported>
      {% for finding in covered %}- {{ finding.text }}
      {% endfor %}</already_reported>

      {% endif %}{% if excerpts.by_role[item.role].text %}<sources>
      {{ excerpts.by_role[item.role].text }}
      </sources>

      {% endif %}Date: {{ run.date }}
      Topic: {{ swarm.topic }}
      Reader: {{ swarm.reader }}

      You are the {{ item.role }}. {{ item.stance }}
      {% if item.mode == "business" -%}
      Report only what exists today. Name the company or project, give its price or another figure where there is one, and give every finding its url. Your suggestion is something that the reader can do this week.
      {%- else -%}
      You are free to wander and to speculate, and your findings will be labelled as speculation. Start each from something real, then say where it could lead and what would show you wrong. Your suggestion is a cheap experiment. No fragments, slogans or trailing dots.
      {%- endif %}
      Your angle: {{ item.angle }}
      {% for text in requests.texts -%}
      The reader asks for this, which comes before your angle: {{ text }}
      {% endfor -%}
      Write each finding in complete sentences, ending with a full stop.
    limits: {searches: 2, fetches: 2, turns: 8, words: 400}
    output:
      findings:
        type: array
        maxItems: 4
        items:
          type: object
          properties: {text: {type: string, minLength: 20}, url: {type: string}}
          required: [text, url]
          additionalProperties: false
      suggestion: string
    review:
      checks:
        - {call: "tallyrun.library.research.checks:has_findings"}
        - {call: "tallyrun.library.research.checks:sentences", optional: true}
        - {call: citations, optional: true}
      rework: 1

  findings:
    always: true
    when: swarm
    call: tallyrun.library.research.findings:gather
    with: {reports: "{{ steps.explore.done }}"}
    idempotent: true

  earlier:
    after: explore
    when: findings.all
    call: recall
    with:
      query: "{{ findings.all | map(attribute='text') | join(' ') }}"
      topic: "{{ swarm.topic }}"
      limit: 10
      words: 400
    optional: true

  synthesis:
    after: explore
    when: findings.all
    agent: swarm-synthesizer
    # A resumed run may have remembered its own findings already. Those are not earlier ones.
    prompt: |
      {% if earlier %}<earlier_briefs>
      {% for it in earlier if it.date < run.date or it.text not in findings.text -%}
      - {{ it.date }}: {{ it.text }}
      {% endfor %}</earlier_briefs>

      {% endif %}<findings>
      {{ findings.text }}
      </findings>

      Date: {{ run.date }}
      Topic: {{ swarm.topic }}
      Reader: {{ swarm.reader }}
      {%- for text in requests.texts %}
      The reader asks: {{ text }}
      {%- endfor %}
    limits: {words: 600}
    output:
      headline: {type: string, minLength: 1}
      summary: &point
        type: object
        properties:
          text: {type: string}
          findings: {type: array, items: {type: integer}, minItems: 1}
        required: [text, findings]
        additionalProperties: false
      agreements: &points {type: array, maxItems: 3, items: *point}
      contradictions: *points
      new: *points
      actions: *points
    review:
      checks:
        - call: tallyrun.library.research.checks:synthesis
          with: {findings: "{{ findings.all }}"}
          optional: true # the brief leaves out each point that still fails
        - {call: citations, optional: true}

  brief:
    always: true
    when: swarm
    call: tallyrun.library.research.brief:write
    with:
      swarm: "{{ swarm }}"
      explorers: "{{ explorers }}"
      findings: "{{ findings.all }}"
      suggestions: "{{ findings.suggestions }}"
      synthesis: "{{ synthesis }}"
      asked: "{{ requests.texts if requests else [] }}"
      quiet: "{{ steps.explore.outcome in ['complete', 'degraded'] and not findings.all }}"
      notes:
        sources: "{{ steps.sources.notes + steps.listed.notes + steps.more_sources.notes }}"
        explore: "{{ steps.explore.notes }}"
        synthesis: "{{ steps.synthesis.notes }}"
        memory: "{{ steps.covered.notes + steps.earlier.notes }}"
    idempotent: true

  served:
    after: [brief, synthesis]
    call: tallyrun.library.research.reader:served
    with:
      topic: "{{ swarm.topic }}"
      excerpts: "{{ excerpts }}"
      roles: "{{ steps.explore.done | map(attribute='item.role') | list }}"
      requests: "{{ requests.ids }}"
    idempotent: true

  saved:
    when: brief
    value: "{{ brief.text }}"
    save: "{{ brief.file }}"

result: brief
