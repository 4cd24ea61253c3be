description: The smallest call that proves a login
limits: {usd: 0.25, timeout: 45s}
steps:
  call:
    prompt: Reply with the one word OK.
    model: haiku
    review: {rework: 0}
