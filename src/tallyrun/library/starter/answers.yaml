# What each agent answers under `--script`, which calls no model and costs nothing.
# `tallyrun script RUN FILE` writes such a file from a real run.
plan:
  questions: ["What is it?", "Why does it matter?"]

answers[*]: A scripted answer, the same for every item.

article: # a list has one answer for each round
  - A scripted first draft.
  - A scripted second draft, with an example.

article/round1/clarity: {score: 60, feedback: Add an example.}
article/round2/clarity: {score: 90, feedback: Clear.}
