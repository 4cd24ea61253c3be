topic: Testing and operating AI features so that they stay reliable
reader: An engineer who ships features built on language models and is on call for them.
cadence: daily
sources:
  - https://hamel.dev/index.xml
  - https://eugeneyan.com/rss/
  - https://sreweekly.com/feed/
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which evaluation tools do teams keep using, and what do they cost?
      - What does the latest postmortem of an AI feature teach?
      - How well do model judges agree with people, in published figures?
      - Which tracing tools and standards work across providers today?
      - How do teams catch a regression when a provider changes a model?
      - Which retrieval changes have measurably reduced wrong answers?
      - How are long agent runs made to survive crashes and outages?
      - Which public benchmarks have proved flawed, and what is used instead?
      - Where do teams put a person in the loop, and what does that cost?
  - role: Wild Card
    mode: exploration
    angles:
      - What could clinical trials teach about comparing two prompts?
      - How would a factory's quality inspector sample a model's answers?
      - Which products succeed although their model is often wrong, and why?
      - What if users wrote the test suite?
      - What do weather forecasters know about stating uncertainty?
      - When has a better score made a product worse?
      - What would a fire drill for an AI feature look like?
      - What can examiners teach about candidates who know that they are being tested?
      - Which failures does nobody report, and how could they be seen?
      - What would double-entry bookkeeping be for an agent's claims?
  - role: Futurist
    mode: exploration
    angles:
      - What will a service-level agreement for correctness look like?
      - How can work be tested that takes an agent a week?
      - Which signs point to independent audits of AI products?
      - Could reading a model's internals become everyday monitoring?
      - What new failures appear when agents of different companies depend on each other?
      - How will a system be tested that keeps learning after release?
      - Will simulated users replace staged rollouts?
      - What does being on call become when agents answer the page first?
      - How will people check answers that are beyond their own skill?
      - What would show that invented facts are no longer a practical problem?
      - Which records will courts and regulators expect an AI feature to keep?
