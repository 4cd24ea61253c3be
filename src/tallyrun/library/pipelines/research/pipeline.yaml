description: One swarm explores a topic now, and writes a brief

inputs:
  topic: {description: "A topic, or the name of a swarm"}
  focus: {description: A focus or a question for this run, default: ""}
  mail: {description: Send the brief to your mail or chat, default: false}

limits: {usd: 2}
concurrency: 4

steps:
  chosen:
    call: tallyrun.library.research.swarms:choose
    with: {topic: "{{ topic }}"}
    idempotent: true

  swarm:
    pipeline: swarm.yaml
    with: {file: "{{ chosen.file }}", topic: "{{ chosen.topic }}", focus: "{{ focus }}"}

  knowledge:
    call: remember
    with: {findings: "{{ swarm.lasting }}", topic: "{{ swarm.topic }}"}
    optional: true

  brief:
    always: true
    call: tallyrun.library.research.brief:text_of
    with: {step: swarm}
    idempotent: true
    after: swarm

  delivery:
    when: mail and brief
    call: send
    with:
      subject: "Research brief, {{ run.date }}: {{ topic }}"
      text: "{{ brief }}"
      missing: false # the brief says what it lacks

result: brief
