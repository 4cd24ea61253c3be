# For a topic that has no swarm of its own.
topic: Any topic
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which products or services lead today, and what do they cost?
      - What changed in the last month, and who is affected?
      - Who has published measured results, and what do they show?
      - What is the cheapest credible way to start?
      - Which recent failure has the most to teach?
      - What do people who do this daily complain about?
      - Which rules, standards or deadlines apply now?
      - Which free or open alternatives are good enough?
      - Who is spending money on this, and on what exactly?
  - role: Wild Card
    mode: exploration
    angles:
      - What if the common view is wrong?
      - Which distant trade has already solved the same problem?
      - What is the closest case in history, and how did it end?
      - Who uses this in a way that nobody intended?
      - What would someone with no budget do?
      - Who gains from the problem staying unsolved?
      - Which abandoned idea deserves another try?
      - What is done differently in another part of the world?
      - What does nobody measure, and why?
      - What would happen if people simply stopped?
  - role: Futurist
    mode: exploration
    angles:
      - Which small sign of today could be normal in five years?
      - What becomes possible if the cost falls tenfold?
      - What is the next bottleneck, once the present one is gone?
      - Which research is closest to practical use?
      - Whose work changes most, and how?
      - Which rule or court case could change the course?
      - What would prove the popular forecast wrong?
      - What follows if this succeeds completely?
      - What will become scarce?
      - Which choice made now will be hardest to undo?
      - What will newcomers take for granted in five years?
