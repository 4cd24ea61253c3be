triage[0]: {priority: low, summary: Asks for a dark mode., next_step: Add it to the wish list.}
triage[1]: {priority: urgent, summary: A whole team is locked out., next_step: Page the on-call.}
triage[2]: {priority: normal, summary: An invoice has an old address., next_step: Issue it again.}
