description: A short explanation of a topic, from a few angles

inputs:
  topic: {description: What to explain} # the first input takes the positional argument

limits: {usd: 1}

# A step waits for the steps that it mentions. All else runs side by side.
steps:
  plan:
    prompt: "List the questions that a newcomer would ask about: {{ topic }}"
    output:
      questions: {type: array, items: {type: string}, minItems: 1, maxItems: 3}

  answers:
    for_each: plan.questions
    prompt: "Answer this question about {{ topic }}: {{ item }}"
    limits: {words: 150}

  article:
    agent: writer # agents/writer.md
    prompt: |
      Explain {{ topic }}, from these notes:

      {{ answers }}
    review:
      panel:
        - {name: clarity, prompt: "Could a newcomer follow it?"}
      pass: 80
      rework: 1
    save: article.md
