steps:
  draft:
    prompt: Write a short post about tide pools.
    output: {title: string, text: string}
  address:
    call: slug
    with: {text: "{{ draft.title }}"}
    idempotent: true
