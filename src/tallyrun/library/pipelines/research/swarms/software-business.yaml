topic: How small software companies earn money in the age of AI
reader: The founder of a small software company who chooses what to build and what to charge.
cadence: monday
sources:
  - https://stratechery.com/feed/
  - https://newsletter.pragmaticengineer.com/feed
  - https://hnrss.org/show?points=100
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which small companies have published their revenue, and what drove it?
      - Who changed from seats to usage pricing, and what happened?
      - Which ways of finding customers still work, and at what cost?
      - Which products did a platform's new feature just make redundant?
      - What margins do AI products keep after the model bill?
      - For what prices are small software companies being sold?
      - Which narrow trades are paying for AI tools, and how much?
      - Which open-source projects have found an income, and how?
      - What do buyers now demand in security and AI reviews before they sign?
  - role: Wild Card
    mode: exploration
    angles:
      - Who is winning customers by promising no AI at all?
      - What could restaurants teach about a trade in which anyone can copy the recipe?
      - What if software were bought once and finished?
      - Which dull, ignored market still runs on paper or fax?
      - What does the history of stock photography suggest for software?
      - Who earns more by selling the service and hiding the software?
      - What would a cooperative owned by its customers build differently?
      - Which failed product was merely ten years early?
      - What are founders far from the usual hubs doing differently?
      - When is a deliberately tiny market the safest one?
  - role: Futurist
    mode: exploration
    angles:
      - How is software sold when the buyer is an agent?
      - What stays defensible when any feature can be copied in a week?
      - What replaces search as the way that customers find a product?
      - How large can a company of one person become, on the evidence so far?
      - Will customers build their own tools, and which will they still buy?
      - What happens to venture funding when starting costs almost nothing?
      - Which services will turn into products next?
      - How will app stores change when apps are made on demand?
      - Which new rules will burden small vendors most, and which create markets?
      - What would a fall in AI investment do to the companies built on it?
      - Which human promises, such as a guarantee, will command a premium?
