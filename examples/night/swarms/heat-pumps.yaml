topic: Heat pumps in old houses
reader: An installer with four staff who decides what to stock and how to quote.
sources:
  - {url: "heating.opml", private: true}
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which models changed in price?
      - What do field trials measure?
      - Which grant rules are changing?
      - What does a job cost to quote?
      - Which tariffs cut running costs?
      - Why do installations disappoint?
      - What do warranties cover?
      - Which units suit old radiators?
  - role: Wild Card
    mode: exploration
    angles:
      - What if thick walls are an asset?
      - Who sells heat without selling a pump?
      - What could ships' engineers teach installers?
      - Who gains from oversized units?
      - What would an owner with no budget do?
      - What does nobody measure?
      - Which old heating idea deserves another try?
      - What if the radiators stay?
      - Who is paid for using less?
  - role: Futurist
    mode: exploration
    angles:
      - Who will own the customer in five years?
      - What follows if power is priced by the hour?
      - What happens when grants end?
      - Which skill becomes scarce?
      - What will surveys look like?
      - What if units halve in price?
      - When does the grid become the limit?
      - Which choice is hardest to undo?
