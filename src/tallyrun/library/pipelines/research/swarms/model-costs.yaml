topic: The price and performance of language models in production
reader: An engineer who owns a product's model bill and chooses its providers.
cadence: daily
sources:
  - https://openai.com/news/rss.xml
  - https://www.latent.space/feed
  - https://hnrss.org/newest?q=LLM+pricing&points=10
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which provider changed a price, a rate limit or a free tier, and who gains?
      - Which small model now does a job that needed a large one, and at what saving?
      - What do prompt caching and batch discounts save in published bills?
      - Which models are about to be retired, and what does moving off them involve?
      - Which routers and gateways are in real use, and what do they charge?
      - At what volume has self-hosting proved cheaper than an API?
      - How much do reasoning tokens add to the cost of a finished task?
      - Which hosts lead on measured latency and uptime for the same model?
      - Which tools stop a runaway bill before it happens, and how well?
  - role: Wild Card
    mode: exploration
    angles:
      - What would tokens look like if they were traded like electricity?
      - Who has replaced a model with rules or a lookup table, and been glad?
      - What does airline seat pricing suggest about the next price list?
      - Where has a cheaper model raised the total bill?
      - Which languages and scripts pay most for the same meaning, and who works round it?
      - What would a product look like if every answer could take a day?
      - Who profits from wasted tokens?
      - What can mobile data plans teach about unlimited subscriptions?
      - How do builders with almost no budget get good results?
      - Which costs never appear on the model bill?
  - role: Futurist
    mode: exploration
    angles:
      - Which products become possible at a hundredth of today's price?
      - What happens to prices when investors stop subsidising them?
      - Which new chips could change the cost of inference, and when?
      - How will limits on power and memory supply reach the price list?
      - What signs are there of paying for outcomes instead of tokens?
      - Will models become interchangeable, or will stored context lock buyers in?
      - Which research could make long context cheap?
      - What would show that the fall in prices has ended?
      - How will agents that buy services from each other keep to a budget?
      - What will finance departments demand of model spending?
      - Which workloads will move from the cloud to the user's device first?
