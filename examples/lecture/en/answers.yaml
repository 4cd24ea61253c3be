# Model-written: a model answered each request of this run, and saw nothing else.
# The agents' answers in lecture-20270104-bdb71fe3. Replay with:
# tallyrun run lecture -i 'request=Answering readers'"'"' enquiries with an AI assistant, for library desk staff who are new to it, 10:00 to 11:50' -i materials=materials -i make=all --date 2027-01-04 --script FILE
rules:
  rules:
    - "Readers' names, card numbers and loan records must never be typed into an AI tool; use made-up ones."
    - "Only the council's browser assistant, Deskmate, is allowed, and staff cannot install software or open accounts."
    - "Classes run as 50 minutes of teaching, then 10 minutes of break."
    - "The room has six laptops for twelve people, so work is done in pairs."
    - Every book title that the assistant gives must be checked in the catalogue.
plan:
  language: English
  topic: "Answering readers' enquiries with an AI assistant"
  audience: Library desk staff
  level: New to AI assistants
  length:
    days: 1
    minutes_per_day: 110
    start: "10:00"
    period_minutes: 50
    break_minutes: 10
  constraints: []
  assumptions:
    - "The enquiries are written ones: overdue charges, room bookings and reading suggestions."
    - Everyone can already use a web browser.
  subtopics:
    - Writing a prompt for a library enquiry
    - "Keeping readers' data out of AI tools"
    - Checking AI replies for wrong facts and invented books
research[0]:
  $tools:
    - WebSearch:
        query: writing AI prompts library staff class
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
    - WebSearch:
        query: prompt writing workshop syllabus beginners
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
  $answer:
    how_it_is_taught: "Start with a 10-minute demonstration, then pairs answer sample enquiries and improve the prompt twice (25 minutes). The teacher's notes give three parts: task, background, format. Beginners leave out the background, so show one prompt with and without it. Rewriting a stiff overdue notice in a friendly tone was popular and takes 15 minutes. Most enquiries concern overdue charges, rooms and reading suggestions. Facts: loans are 21 days, renewable twice; overdue is 20p a day, at most £5 an item; the meeting room is £12 an hour, free for reading groups. Learners accept the first answer and forget to paste these in. Deskmate needs only the browser."
    sources:
      - title: AI at the enquiry desk
        url: "https://libraryskills.example/ai-desk-workshop"
research[1]:
  $tools:
    - WebSearch:
        query: keeping personal data out of AI tools class
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
    - WebSearch:
        query: library reader privacy AI training syllabus
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
  $answer:
    how_it_is_taught: "The searches found no class on this. One bootcamp has learners open personal accounts and paste real emails, which the house rules forbid. From my own knowledge: state the rule before anyone types (no names, card numbers or loan records), then have pairs cross out the personal details in a made-up enquiry on paper and retype it with placeholders (10 minutes). Learners remove the name but forget that a borrowed title and its due date are a loan record."
    sources: []
research[2]:
  $tools:
    - WebSearch:
        query: checking AI replies for wrong facts class
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
    - WebSearch:
        query: AI invented books fact checking workshop syllabus
        $outcome: ok
        $urls:
          - "https://libraryskills.example/ai-desk-workshop"
          - "https://adultlearning.example/spot-the-error"
          - "https://promptcamp.example/syllabus"
        $result: |-
          Page 1
          https://libraryskills.example/ai-desk-workshop

          Page 2
          https://adultlearning.example/spot-the-error

          Page 3
          https://promptcamp.example/syllabus

          https://libraryskills.example/ai-desk-workshop
          Workshop outline, AI at the enquiry desk: a demonstration (10 min), then pairs answer three sample enquiries and improve the prompt twice (25 min). Learners tend to accept the first answer and forget to paste in the library's own facts.

          https://adultlearning.example/spot-the-error
          Class handout: give pairs an AI reply with planted errors and a fact sheet (15 min). They mark each claim as checked, wrong or unknown. Invented book titles are missed most often.

          https://promptcamp.example/syllabus
          Bootcamp syllabus: learners open a free personal chatbot account, paste real emails from their inbox, and build a reusable template with slots for tone and length (30 min).
  $answer:
    how_it_is_taught: "Teach the three questions from the teacher's slides: Are the figures ours? Do the books exist? Would you say it at the desk? Then give pairs a reply with three planted errors and a fact sheet, and have them mark each claim checked, wrong or unknown (15 minutes). Last year nobody found all three alone. Invented titles are missed most often; the assistant once invented two novels by a real author, so each title is looked up in the catalogue."
    sources:
      - title: Spot the error
        url: "https://adultlearning.example/spot-the-error"
draft:
  title: "Answering readers' enquiries with Deskmate"
  summary: "In pairs, you will use Deskmate to draft replies to readers and check them before they are sent. You will take away a prompt to reuse and three questions to ask of every draft."
  objectives:
    - "Remove a reader's name, card number and loan record from an enquiry before typing it."
    - "Write a prompt that has a task, background and format."
    - "Find wrong figures and invented books in a draft, using the library's facts and catalogue."
  sessions:
    - title: A safe first reply
      minutes: 50
      practice: 30
      points:
        - "A prompt is what you type to Deskmate. Open it in the browser, one laptop to a pair; there is nothing to install."
        - "Never type a reader's name, card number or loan record. A borrowed title with its due date is a loan record too."
        - "A good prompt has a task, background and format. Run the prompt below with and without its background, and see how Deskmate guesses our charges."
      exercise: |-
        In pairs, type this prompt, then ask for one improvement (10 minutes).
        ```
        Task: Rewrite this in a friendly tone: "Your item is overdue. Return it at once or charges will accrue."
        Background: We are a public library. The charge is 20p a day, at most £5 an item.
        Format: An email of under 80 words.
        ```
        On the enquiry cards, cross out everything that must not be typed (5 minutes).
        Swap typists. Write a three-part prompt for one card, improve it twice, and copy your best version onto paper to keep (15 minutes).
      sheets:
        - "Two made-up enquiry cards of about 40 words, on an overdue book and a room booking, with names, card numbers and one loan record to cross out, and these facts: loans 21 days, renewable twice; 20p a day, at most £5 an item; room £12 an hour, free for reading groups."
    - title: Check before you send
      minutes: 50
      practice: 35
      points:
        - Deskmate sounds just as sure when it is wrong. It once invented two novels by a real author.
        - "Ask three questions of every draft: Are the figures ours? Do the books exist? Would you say it at the desk?"
        - "Look up every title in the catalogue. If it is not there, take it out."
      exercise: |-
        In pairs, mark each claim in the sample reply as checked, wrong or unknown, using the facts and the catalogue. Compare with another pair (15 minutes).
        For the final task, take one card each. Cross out the personal details and write your prompt on paper, then take turns to run it and correct the draft (20 minutes).
        Keep the last five minutes of the session for questions.
      sheets:
        - "A sample reply of about 80 words with three planted errors (a wrong figure, an invented book and a rude sentence), beside the facts: loans 21 days, renewable twice; 20p a day, at most £5 an item; room £12 an hour, free for reading groups."
        - "Two final-task cards of about 40 words, each a made-up enquiry with a name, a card number, a question on charges or rooms and a request for one book suggestion."
  materials:
    - Six laptops with Deskmate and the catalogue open in the browser. No new accounts and no cost.
    - "A projector, and paper and a pen for each of the twelve learners."
  assessment:
    - "Privacy: the final prompt has no name, card number or loan record."
    - "Prompt: it has a task, background and format."
    - "Checking: each figure in the corrected reply matches the facts, and each title is in the catalogue. All three are needed to pass; anyone who misses one corrects it and shows the teacher."
  sources:
    - 1
    - 2
draft/round1/content-reviewer:
  score: 85
  feedback: "Check before you send: say whether pairs may keep the facts beside them in the final task. A safe first reply: the first step hides the comparison with and without background in a point; make it a step."
draft/round1/timing-reviewer:
  score: 82
  feedback: "Check before you send: twenty minutes is tight for two people to share one laptop, and the teacher must see twelve results. A safe first reply: the overdue notice took 15 minutes last time, not 10."
draft/round1/difficulty-reviewer:
  score: 87
  feedback: "A safe first reply: the first prompt is long for slow typists; have it open on the laptops."
pages[0]:
  exercises:
    - title: Enquiry cards
      body: |-
        Cross out everything that must not be typed into Deskmate. Then write a three-part prompt for one card. Both readers are made up.

        **Card A.** Hello, this is Pat Sample, card 0000 1111. I borrowed The Hobbit, due on 3 March, and I have only just found it behind the sofa. What do you charge when a book is ten days late?

        **Card B.** I am Sam Example, card 0000 2222. Our chess club would like your meeting room for two hours one afternoon next month. We are not a reading group, though we do read about chess. What would it cost?

        | Item | Fact |
        | --- | --- |
        | Loans | 21 days, renewable twice |
        | Overdue charge | 20p a day, at most £5 an item |
        | Meeting room | £12 an hour; free for reading groups |
      answers: |-
        - **Card A:** cross out the name, card number, title and due date. The charge is £2.
        - **Card B:** cross out the name and card number. The cost is £24.

        Look for all three parts, with our figures in the background:
        ```
        Task: Tell a reader the charge for a book that is ten days late.
        Background: We are a public library. We charge 20p a day, at most £5 an item.
        Format: A friendly email of under 80 words.
        ```
  handout: |-
    A **prompt** is what you type to Deskmate, in the browser.

    **Never type** a reader's name, card number or loan record. Write "a book is ten days late", and leave out the title and due date.

    Give every prompt three parts:
    ```
    Task: Reply to a reader who asks [the question].
    Background: We are a public library. [Our figures.]
    Format: A friendly email of under 80 words.
    ```
    Then ask for one improvement, such as "Make it shorter".
  slides:
    - title: A prompt is what you type to Deskmate
      body: |-
        - Open Deskmate in the browser
        - One laptop to a pair
        - Nothing to install
      notes: "Seat people in pairs. Wait until all six laptops show Deskmate. Ask: which enquiry do you answer most often?"
    - title: Three things are never typed
      body: |-
        - A reader's name
        - A card number
        - A loan record
      notes: "Read the three aloud. Say that the name goes into the email afterwards. Ask: what would count as a loan record?"
    - title: A title with its due date is a loan record
      body: |-
        - Not this: The Hobbit, due on 3 March
        - This: a book that is ten days late
      notes: "People remove the name and forget the loan. Compare the two lines. Ask: does Deskmate need the title to work out a charge?"
    - title: A good prompt has three parts
      body: |-
        - **Task:** what to do
        - **Background:** our facts
        - **Format:** length and tone
      notes: "Give an example of each part. Compare it to briefing a new colleague. Ask: which part is easiest to forget?"
    - title: "Without background, Deskmate guesses"
      body: "Rewrite this in a friendly tone: \"Your item is overdue. Return it at once or charges will accrue.\""
      notes: "Run this as it is. Run it again, adding that we charge 20p a day, at most £5 an item. Ask: which reply could we send?"
    - title: Your turn
      body: |-
        1. Rewrite the overdue notice, and ask for one improvement
        2. Cross out the personal details on both cards
        3. Swap typists, write a prompt for one card and improve it twice
      notes: "Allow ten, five and fifteen minutes. Check the crossing out before anyone types a card. Ask each pair: where are our figures in your prompt?"
pages[1]:
  exercises:
    - title: Check this reply
      body: |-
        Mark each claim as **checked**, **wrong** or **unknown**, using the facts and the catalogue. Would you say every sentence at the desk?

        Dear reader, thank you for your message. Loans last 21 days and can be renewed twice. Late items cost 25p a day, up to £5 an item. You really ought to know this by now. Your reading group can use our meeting room free of charge. As the group enjoyed Jane Austen, you might try Persuasion next, or The Vicar's Second Daughter, also by her. We look forward to seeing you.

        | Item | Fact |
        | --- | --- |
        | Loans | 21 days, renewable twice |
        | Overdue charge | 20p a day, at most £5 an item |
        | Meeting room | £12 an hour; free for reading groups |
      answers: |-
        - **Figure:** 25p should be 20p.
        - **Book:** Austen wrote no The Vicar's Second Daughter. Persuasion is real; keep it if the catalogue has it.
        - **Tone:** "You really ought to know this by now" must go.

        The loan period, renewals, £5 limit and free room are right.
    - title: Final task
      body: |-
        Take one card each. Cross out the personal details and write your prompt on paper. Take turns to run it, then correct the draft with the facts and the catalogue. Both readers are made up.

        **Card A.** This is Alex Sample, card 0000 3333. I have been away, and one book is now thirty days late. How much will I owe? Could you also suggest a good detective novel for my next trip?

        **Card B.** I am Jo Example, card 0000 4444. Our gardening club needs the meeting room for three hours. What will that cost? And could you suggest one book on growing vegetables for our newest members?
      answers: |-
        - **Card A:** £5, since thirty days at 20p is over the limit.
        - **Card B:** £36.

        A pass needs all three: no name, card number or loan record in the prompt; a task, background and format; the right figure and a title found in the catalogue. Anyone who misses one corrects it and shows you.
  handout: |-
    Deskmate sounds just as sure when it is wrong. Before you send a draft, ask:

    1. **Are the figures ours?** Compare each charge and period with the library's facts.
    2. **Do the books exist?** Look up every title in the catalogue. If it is not there, take it out.
    3. **Would you say it at the desk?** Read it aloud, and change anything stiff or rude.
  slides:
    - title: Deskmate sounds sure even when it is wrong
      body: It once invented two novels by a real author.
      notes: "Tell the story. Point out that the wording gave no warning. Ask: what would happen when the reader came in for one?"
    - title: Ask three questions of every draft
      body: |-
        1. Are the figures ours?
        2. Do the books exist?
        3. Would you say it at the desk?
      notes: "Read the questions aloud. Say that they apply even after a good prompt. Ask: where would you check each one?"
    - title: Look up every title
      body: |-
        - Search the catalogue for title and author
        - Not there? Take it out
      notes: "Look up one title on the projector. Show what no result looks like. Ask: why not just ask Deskmate whether it is sure?"
    - title: Your turn
      body: |-
        1. Mark the sample reply, and compare with another pair
        2. Take a final-task card each
        3. Write your prompt, run it and correct the draft
      notes: "Allow fifteen minutes for the sample and twenty for the final task. Check each person's work as you walk round. In the last five minutes ask: what is still unclear?"
pages[0]/round1/materials-reviewer:
  score: 82
  feedback: "The slide on loan records uses Card A's own title and date, which gives that answer away; use another book. The overdue-notice prompt should also be on the sheet, for pairs to copy."
pages[1]/round1/materials-reviewer:
  score: 88
  feedback: "The handout has no example for each of its three questions; add one line each."
