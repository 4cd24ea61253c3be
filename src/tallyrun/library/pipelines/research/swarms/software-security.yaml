topic: Defending software supply chains and AI agents
reader: An engineer who keeps a small company's code, builds and agents safe, without a security team.
cadence: daily
sources:
  - https://openssf.org/feed/
  - https://blog.trailofbits.com/feed/
  - https://github.blog/security/feed/
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which packages were just compromised, and how can a team tell if it is affected?
      - Which defences against prompt injection have held up in independent tests?
      - Which sandboxes for agents are ready to use, and what do they cost?
      - What have package registries changed about publishing, and what must maintainers do?
      - Which CI settings would have stopped the latest build compromise?
      - Which flaws in agent tools and connectors have been disclosed and fixed?
      - Which scanners find real faults with few false alarms, and at what price?
      - How are small teams getting rid of long-lived secrets?
      - Which security rules have a deadline coming, and whom do they bind?
  - role: Wild Card
    mode: exploration
    angles:
      - What could food recalls teach about tracing a bad dependency?
      - When is updating slowly safer than updating at once?
      - What would a bank's rule of two signatures look like for agents?
      - Who has removed nearly all their dependencies, and what did it cost?
      - Which security ritual does more harm than good?
      - What do defences against confidence tricks suggest for gullible agents?
      - How could decoys warn a small team early?
      - What if a maintainer's exhaustion were tracked as a vulnerability?
      - Which old idea from capability systems deserves another try?
      - What would an epidemiologist measure in a package registry?
  - role: Futurist
    mode: exploration
    angles:
      - Will automatic bug finding favour defenders or attackers, on the evidence so far?
      - How will agents prove who they are and for whom they act?
      - What will insurers require of companies that run agents?
      - What happens to disclosure when a patch is analysed within minutes?
      - Could prompt injection be solved by design, and what would be given up?
      - How far can machine translation into memory-safe languages go?
      - Who will maintain critical libraries once vendors are liable for them?
      - What would make reproducible, signed builds the default?
      - Which parts of the move to post-quantum cryptography will catch small teams out?
      - What becomes of bug bounties when reports cost nothing to write?
      - How will trust in a contributor be earned when anyone can be simulated?
