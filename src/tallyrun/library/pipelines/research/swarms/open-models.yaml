topic: Open-weight models on your own hardware
reader: A developer who wants private, dependable models on a laptop or one server.
cadence: daily
sources:
  - https://huggingface.co/blog/feed.xml
  - https://github.com/ollama/ollama/releases.atom
  - https://github.com/vllm-project/vllm/releases.atom
explorers:
  - role: Pragmatist
    mode: business
    angles:
      - Which new open model is worth downloading, and how much memory does it need?
      - Which hardware gives the most tokens a second for its price?
      - What changed in the inference servers, and what is the measured gain?
      - How much quality do the current quantizations lose on real tasks?
      - Which licences allow commercial use, and where are the catches?
      - Which small models call tools and follow schemas reliably?
      - What did a recent fine-tune cost, and did it beat prompting?
      - Which open speech, vision or embedding models can replace a paid API?
      - Which organisations run open models in production, and what does upkeep take?
  - role: Wild Card
    mode: exploration
    angles:
      - What is the oddest device that runs a useful model, and what does it prove?
      - What are people with no reliable internet doing with local models?
      - What could seed banks teach about keeping weights usable for decades?
      - Which hobbyists' tricks have the laboratories overlooked?
      - When is a local model less private than a hosted one?
      - What if a street or a school shared one model server?
      - Where does an old model beat its successors?
      - What are speakers of small languages building for themselves?
      - What would a model be like that knew few facts and looked everything up?
      - What does the history of Linux distributions suggest about who will package models?
  - role: Futurist
    mode: exploration
    angles:
      - Is the gap between open and closed models closing, and by which measure?
      - Who will pay to train open models, and why would they stop?
      - What changes when every operating system ships with a model?
      - How could export rules and AI laws change what may be downloaded?
      - Which new architectures favour small machines?
      - What would it take for a personal model to learn from each day's use?
      - Could training across volunteers' machines become competitive?
      - How will anyone prove what a set of weights was trained on?
      - Which memory technologies could put the largest models on a desk?
      - Which subscriptions are at risk when a phone's model is good enough?
      - What will long-term support mean for a model inside a ten-year product?
