description: An announcement that is revised until you approve it, and only then sent
inputs:
  news: {description: What to announce}
limits: {usd: 1}
revise: draft
steps:
  draft:
    prompt: "Write a short announcement for the whole team, in Markdown: {{ news }}"
    limits: {words: 150}
    review:
      panel: [{name: clarity, prompt: "Would a reader know what changes, when, and what to do?"}]
      approve: true
    save: announcement.md
  subject:
    continues: draft
    prompt: Give a subject line for it, and nothing else.
    limits: {words: 12}
  deliver:
    call: send
    with: {subject: "{{ subject }}", text: "{{ draft }}"}
result: draft
