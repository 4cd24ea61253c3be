description: One swarm explores a topic now, and writes a brief

inputs:
  topic: {description: "A topic, or the name of a swarm"}

limits: {usd: 2}
concurrency: 4

steps:
  chosen:
    call: tallyrun.library.research.swarms:choose
    with: {topic: "{{ topic }}"}
    idempotent: true

  swarm:
    pipeline: swarm.yaml
    with: {file: "{{ chosen.file }}", topic: "{{ chosen.topic }}"}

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

result: brief
