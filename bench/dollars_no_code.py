"""The lecture without tallyrun: the exported project, the same with files, and a Workflow."""

import json
import re

from support.messages_api import tool

from bench import dollars_lecture as work
from bench.dollars_stage import play, prose, reads, stage, subagent
from tallyrun.definition.templates.text import as_text, outline
from tallyrun.engine.agent.panel import VERDICT
from tallyrun.service import project

STEPS = project.load("lecture").pipeline.steps
FOCUS = {it.name: it.prompt.source for it in STEPS["draft"].action.review.panel}
PLAN_FILE = "lecture_plan.md"
BRIEF = f"Request: {work.REQUEST}\nLearners: {work.PLAN['audience']} ({work.PLAN['level']})"
ORDER = f"{BRIEF}\n{outline(work.PLAN['assumptions'])}\nCover: {'; '.join(work.SUBTOPICS)}"
QUESTION = f"{BRIEF}\nHow is this subtopic taught? "
SCORE = "Answer with JSON: feedback, and a score from 0 to 100."
SUMMARY = prose("closing", 60)


def feedback(text):
    return f"<feedback>\n{text}\n</feedback>"


def retyping():
    """The orchestrator's turns as orchestrator.md has them, less the steps that need no agent."""

    def ask(agent, prompt, step):
        return subagent(agent, f"{prompt}\nAnswer with JSON alone: {as_text(STEPS[step].output)}")

    def panel(draft):
        shown = f"{task}\n{as_text(draft)}"
        return [subagent("lecture-reviewer", f"{shown}\n{it}\n{SCORE}") for it in FOCUS.values()]

    task = "\n\n".join([*work.FINDINGS, ORDER])
    again = f"{task}\n{as_text(work.FIRST)}\n{feedback(work.MERGED)}"
    return [
        reads("orchestrator.md"),
        [ask("lecture-planner", work.REQUEST, "plan")],
        [ask("lecture-researcher", QUESTION + it, "research") for it in work.SUBTOPICS],
        [ask("lecture-writer", task, "draft")],
        panel(work.FIRST),
        [subagent("final-reviewer", f"{task}\n{work.FAILING['feedback']}")],
        [ask("lecture-writer", again, "draft")],
        panel(work.SECOND),
        [tool("Write", file_path=PLAN_FILE, content=outline(work.SECOND))],
        SUMMARY,
    ]


def passing_files():
    """The same turns when agents read and write files, and the writer's file is the result."""
    notes = {name: f"research/{n}.md" for n, name in enumerate(work.SUBTOPICS)}
    task = f"{ORDER}\nRead: {' '.join(notes.values())}"
    panel = [subagent(name, f"{task} {PLAN_FILE}") for name in FOCUS]
    return [
        reads("orchestrator.md"),
        [subagent("lecture-planner", work.REQUEST)],
        [subagent("lecture-researcher", f"{QUESTION}{it}\nSave as: {notes[it]}") for it in notes],
        [subagent("lecture-writer", f"{task}\nSave as: {PLAN_FILE}")],
        panel,
        [subagent("final-reviewer", f"{task}\n{work.FAILING['feedback']}")],
        [
            subagent(
                "lecture-writer",
                f"{task} {PLAN_FILE}\nSave as: {PLAN_FILE}\n{feedback(work.MERGED)}",
            )
        ],
        panel,
        SUMMARY,
    ]


WORKFLOW = """export const meta = {name: 'lecture', description: 'A lecture plan from one sentence'}
const {file, schemas, reviewers, question, order} = SETTINGS
const ask = (agentType, prompt, schema) => agent(prompt, {agentType, schema})
const plan = await ask('lecture-planner', args, schemas.plan)
const research = await parallel(plan.subtopics.map(it => () =>
  ask('lecture-researcher', question + it, schemas.research)))
const task = `${research.map(it => it.how_it_is_taught).join('\\n\\n')}\\n\\n${order}`
const write = prompt => file
  ? ask('lecture-writer', `${prompt}\\nSave as: ${file}`)
  : ask('lecture-writer', prompt, schemas.draft)
let draft = await write(task)
for (let round = 0; ; round++) {
  const shown = `${task}\\n${file ? `Read: ${file}` : JSON.stringify(draft)}`
  const all = await parallel(reviewers.map(it => () => ask(it, shown, schemas.verdict)))
  const mean = all.reduce((sum, it) => sum + it.score, 0) / all.length
  if ((mean >= 80 && all.every(it => it.score >= 70)) || round == 2) return file || draft
  const faults = all.filter(it => it.score < 80).map(it => it.feedback).join('\\n')
  const merged = await ask('final-reviewer', `${task}\\n${faults}`)
  draft = await write(`${shown}\\n<feedback>\\n${merged}\\n</feedback>`)
}
"""


def _export(here, routed, tools):
    """The exported project, with these tools added to its agents and a file for each reviewer."""
    here.command("tallyrun", "export", "lecture", ".")
    for file in here.folder.glob(".claude/agents/*.md"):
        text = file.read_text()
        own = json.loads(re.search(r"^tools: (.*)", text, re.MULTILINE)[1])
        listed = json.dumps(own + tools.get(file.stem, []))
        text = re.sub(r"(?m)^tools: .*", f"tools: {listed}", text, count=1)
        file.write_text(text if routed else text.replace('model: "haiku"', 'model: "sonnet"'))


def _split_reviewer(here):
    """An agent for each aspect, so that nobody has to type what it is to judge."""
    file = here.folder / ".claude/agents/lecture-reviewer.md"
    for name, focus in FOCUS.items():
        text = file.read_text().replace(file.stem, name)
        file.with_stem(name).write_text(f"{text}\n{focus}\n")
    file.unlink()


def _run(turns, edits, prepare, prompt=work.REQUEST):
    agents = work.Agents(edits)
    with stage(lambda request: agents(request) or play(request, *turns, thinks=False)) as here:
        prepare(here)
        here.claude(prompt)
        work.check((here.folder / PLAN_FILE).read_text())
        return here.bill()


def retyped(routed):
    return _run(retyping(), False, lambda here: _export(here, routed, {}))


FILE_TOOLS = {"lecture-writer": ["Read", "Write", "Edit"], "lecture-reviewer": ["Read"]}


def through_files(routed):
    def prepare(here):
        more = {"lecture-researcher": ["Write"], "final-reviewer": ["Read"]}
        _export(here, routed, FILE_TOOLS | more)
        _split_reviewer(here)

    return _run(passing_files(), True, prepare)


def workflow(routed, in_file):
    """A script cannot write files: the writer keeps its draft in one, or the session saves it."""
    schemas = {name: STEPS[name].output for name in ("plan", "research", "draft")}
    settings = {"file": in_file and PLAN_FILE, "schemas": schemas | {"verdict": VERDICT}}
    settings |= {"reviewers": list(FOCUS), "question": QUESTION, "order": ORDER}

    def prepare(here):
        _export(here, routed, FILE_TOOLS if in_file else {})
        _split_reviewer(here)
        (here.folder / "CLAUDE.md").unlink()  # it points to orchestrator.md
        script = WORKFLOW.replace("SETTINGS", json.dumps(settings))
        here.write({".claude/workflows/lecture.js": script})

    start = [tool("Workflow", name="lecture", args=work.REQUEST)]
    save = [] if in_file else [[tool("Write", file_path=PLAN_FILE, content=outline(work.SECOND))]]
    return _run([start, "Started.", *save, SUMMARY], in_file, prepare, f"/lecture {work.REQUEST}")
