draft:
  - The office is moving soon.
  - The office moves on 3 May. Pack your desk by 30 April.
  - Good news! We move to a brighter office on 3 May. Please pack your desk by 30 April.
draft/round1/clarity: {score: 50, feedback: "Say when, and what people must do."}
draft/*/clarity: {score: 90, feedback: ""}
subject: We move on 3 May
