topic: AI coding agents in everyday software work
reader: An engineering lead who decides which tools the team uses and how its work is reviewed.
cadence: daily
sources:
  - https://simonwillison.net/atom/everything/
  - https://github.blog/changelog/feed/
  - https://hnrss.org/newest?q=coding+agent&points=30
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which coding agent shipped a change that alters daily work, and what does it cost a seat?
      - What do teams really spend a month on agents, and which limits do they hit first?
      - Which measured studies show agents speeding teams up or slowing them down?
      - How are teams reviewing the extra code, and with which tools?
      - Which open-source agents now rival the paid ones, and on what evidence?
      - Which large migrations have agents finished, and how much did people have to repair?
      - What went wrong in the latest public incident caused by an agent's change?
      - Which repository habits measurably improve an agent's results?
      - Who runs agents unattended in CI, on which tasks, and with what merge rate?
  - role: Wild Card
    mode: exploration
    angles:
      - What could cockpit automation teach about programmers who lose practice?
      - Who is shipping software with agents without calling themselves a programmer?
      - What if generated code were thrown away and made again instead of maintained?
      - Which teams have given up agents, and what did they gain?
      - What does an agent do to a language or framework that has little training data?
      - How would a building inspector sign off work that nobody watched being done?
      - Which forgotten method, such as literate programming, suits agents better than it suited people?
      - How are people gaming the figures by which agent use is judged?
      - What are maintainers inventing to defend themselves from generated contributions?
      - Where does a deliberately weak or slow agent give the better result?
  - role: Futurist
    mode: exploration
    angles:
      - Where will senior engineers come from if agents take the junior work?
      - What replaces the pull request when most changes have no human author?
      - Which early signs point to languages designed for machines to write?
      - What becomes the bottleneck once writing code is nearly free?
      - Which software products lose their buyers when a custom copy takes an afternoon?
      - How will liability for generated code be settled, and who is testing that now?
      - What would make formal verification an everyday tool?
      - How does pricing change when agents outnumber seats?
      - What evidence would show that agents' progress on long tasks has stalled?
      - What will a codebase look like after five years of agent upkeep?
      - How does a team's size and shape change when each person directs ten agents?
