# A teacher's outline of a class. It is model-written, and the class is made up.
title: AI tools at the office
audience: Office workers who don't code
level: Beginners
minutes: 110
rules:
  - Nobody may paste real customer data.
  - Learners cannot install anything.
materials:
  - A laptop for each learner, with an AI assistant open in the browser.
  - The sample texts, in a file that learners can copy from.
sessions:
  - title: Keeping private data out of an AI assistant
    notes: What you paste into an assistant may be stored, and read by others. Take out names, phone numbers and addresses first.
    exercise: In pairs, find every name, phone number and address in the sample message, and replace each with a label such as NAME.
    sample: a message that asks a colleague to call a customer about a refund, with the customer's made-up name, phone number and street address
  - title: Writing emails with an AI assistant
    notes: Beginners write prompts that are too short. A good prompt gives the assistant a task, the background and a format.
    exercise: Ask the AI assistant for a polite reply to the sample email, then ask it for a shorter one.
    sample: an email in which Maria Lopez complains to Deskworks that the 12 office chairs she ordered on 3 May have not arrived
  - title: Summarising meetings with an AI assistant
    notes: A bare request for a summary loses who does what. Ask for decisions, owners and dates. The assistant may guess a date that nobody said.
    exercise: In pairs, paste the sample transcript into the AI assistant and ask it for decisions, owners and dates.
    sample: a dialogue in which Ana, Ben and Chloe plan an office move. They agree who will book the van, pack the files and move the computers, and on which days
  - title: Checking an AI assistant's answers
    notes: The assistant sounds just as sure when it is wrong. Names, numbers and dates go wrong most often, so compare them with the original.
    exercise: Ask the AI assistant to summarise the sample report, then check each name and number against the report.
    sample: a paragraph from the May sales report of Rosa's Bakery, which names the managers of its two shops and says how many loaves and cakes each sold
