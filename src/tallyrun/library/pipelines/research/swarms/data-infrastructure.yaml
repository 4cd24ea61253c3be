topic: Databases and infrastructure for small software teams
reader: A technical founder who wants fewer moving parts and a smaller cloud bill.
cadence: monday
sources:
  - https://www.postgresql.org/news.rss
  - https://duckdb.org/feed.xml
  - https://blog.cloudflare.com/rss/
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which database release lets a team retire a separate service?
      - Which hosting prices changed, and what does a typical small product now pay?
      - Who moved to or from the cloud, and what do their figures show?
      - What does the latest large outage teach a small team?
      - Which licence changes, takeovers or shutdowns call for a migration plan?
      - How far do teams get on one machine with an embedded database?
      - Which backup and restore tools have been proved in a real failure?
      - What is the cheapest adequate way to keep logs and metrics?
      - Which tools change a schema without downtime, and where do they fail?
  - role: Wild Card
    mode: exploration
    angles:
      - What if every customer had a database of their own?
      - Which large service runs on surprisingly little?
      - What did mainframe operators know that has been forgotten?
      - What would a system be like that closed at night?
      - Where is a spreadsheet or a folder of files the right database?
      - What can game servers teach business software?
      - Who deletes most of their data on purpose, and what do they gain?
      - How would a ship's engineer design a system for months without help?
      - Which best practice makes sense only for giant companies?
      - What are home-server hobbyists doing that companies will copy?
  - role: Futurist
    mode: exploration
    angles:
      - What changes when agents create most new databases?
      - Will object storage become the only disk that matters?
      - What would bring local-first software into the mainstream?
      - How will data sovereignty rules change the choice of host?
      - Which hardware trend will make today's designs look wasteful?
      - Will databases tune and repair themselves, and who would trust them to?
      - What happens to ordinary hosting prices as AI takes the power and the memory?
      - Which specialised databases will be absorbed by general ones?
      - What comes after containers as the unit of deployment?
      - How must public services change when most visitors are programs?
      - What would show that the move back to simple servers has peaked?
