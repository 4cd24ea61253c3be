"""Archives runs that a released version has paused, for tests/store/test_released_runs.py.

    scripts/isolated env PYTHONPATH=tests python scripts/paused.py \
        RELEASE/src/tallyrun tests/store/released/VERSION-paused.tar.gz

The archive has the store, and for each run NAME its project folder, NAME.answers.json and
NAME.json, which is what the release printed. Calls cost a cent, except for those of a dollar,
which are over the cap.
"""

import json
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from support import coding, swarms
from support.fixed_path import ROOT, tallyrun_at_root
from support.pipelines import write
from support.repos import git, repository, writing


def costing(usd, reply):
    scripted = isinstance(reply, dict) and "$answer" in reply
    return (reply if scripted else {"$answer": reply}) | {"$usd": usd}


def cheap(reply):
    return costing(0.01, reply)


def expensive(reply):
    return costing(1, reply)


def verdict(score, feedback=""):
    return cheap({"score": score, "feedback": feedback})


# In shell, as a Python project's environment would hold the paths of the machine that made it.
TASKS = {
    "tasks.sh": 'assign() { echo "assigned to $1"; }\n',
    "tests/assign.sh": '. ./tasks.sh\nassign ann | grep -q "assigned to ann"\n',
    "test.sh": """\
pass=0 fail=0
echo "TAP version 13"
for file in tests/*.sh; do
    number=$((pass + fail + 1))
    if sh "$file"; then pass=$((pass + 1)); else fail=$((fail + 1)); printf "not "; fi
    echo "ok $number - $file"
done
printf '1..%s\\n# tests %s\\n# pass %s\\n# fail %s\\n' $number $number $pass $fail
[ $fail = 0 ]
""",
}
WRONG = {
    "tasks.sh": 'assign() { echo "assigned to $1"; echo "mailed nobody"; }\n',
    "tests/mail.sh": '. ./tasks.sh\nassign bo | grep -q "mailed bo"\n',
}
RIGHT = {"tasks.sh": 'assign() { echo "assigned to $1"; echo "mailed $1"; }\n'}
FEATURE = ["feature", coding.REQUEST, "-i", "test=sh test.sh"]
FEATURE_ANSWERS = {
    "explore": cheap(
        {"$answer": coding.notes("tasks.sh"), "$tools": [{"Read": {"file_path": "tasks.sh"}}]}
    ),
    "plan": cheap(coding.plan("tasks.sh", "tests/mail.sh")),
    "build": [cheap(coding.build(WRONG)), cheap(coding.build(RIGHT))],
    **{f"review/{it}[0]": cheap(coding.CLEAN) for it in ("types", "tests", "security")},
}
BUILD_ANSWERS = FEATURE_ANSWERS | {
    "build": [cheap(coding.build(WRONG)), expensive(coding.build(RIGHT))]
}
REVIEWED_ANSWERS = FEATURE_ANSWERS | {"review/security[0]": expensive(coding.CLEAN)}

REVIEW_ANSWERS = {
    "types[0]": cheap({"findings": [coding.finding("tasks.sh", 1, "No name is given.", "minor")]}),
    "tests[0]": cheap(coding.CLEAN),
    "security[0]": expensive(
        {"findings": [coding.finding("tasks.sh", 1, "The name is not checked.", "minor")]}
    ),
}

RESEARCH_ANSWERS = {path: cheap(it) for path, it in swarms.answers().items()} | {
    "swarm/synthesis": expensive(swarms.synthesis())
}


def lecture_draft(title):
    session = {"minutes": 30, "practice": 15, "points": ["Start small."], "exercise": "Try it."}
    return {
        "title": title,
        "summary": "An hour of practice.",
        "objectives": ["Write a formula.", "Draw a chart."],
        "sessions": [session | {"title": it} for it in ("Formulas", "Charts")],
        "materials": ["A laptop."],
        "assessment": ["A short quiz."],
        "sources": [1],
    }


COURSE = "https://courses.example/sheets"
LECTURE_ANSWERS = {
    "plan": cheap(
        {
            "language": "English",
            "topic": "Spreadsheets",
            "audience": "Nurses",
            "level": "Beginners",
            "length": {"days": 1, "minutes_per_day": 60, "start": "09:00"},
            "constraints": [],
            "assumptions": [],
            "subtopics": ["Cells", "Formulas", "Charts"],
        }
    ),
    "research[*]": cheap(
        {
            "$answer": {
                "how_it_is_taught": "Learners copy a worked example, and then change it. " * 2,
                "sources": [{"title": "A course", "url": COURSE}],
            },
            "$tools": [{"WebSearch": {"query": "spreadsheets", "$result": COURSE}}],
        }
    ),
    "draft": [cheap(lecture_draft("Macros")), expensive(lecture_draft("Sheets on the ward"))],
    "draft/round1/final-reviewer": cheap("Leave out the macros."),
    "draft/round1/*": verdict(50, "Macros are too hard."),
    "draft/round2/*": verdict(90),
}

# Every command and function adds a line to effects.txt, so the test sees one that runs again.
OWN = {
    "style.md": "Write plainly.\n",
    "data/tides.txt": "Two a day.\n",
    "agents/writer.md": "---\nname: writer\ndescription: Writes\n---\nBe brief.\n",
    "helpers.py": """
        import tallyrun


        def log(line):
            with (tallyrun.context().workspace / "effects.txt").open("a") as file:
                print(line, file=file)


        def count(notes):
            log("count")
            return len(notes)


        def has_title(draft, mark):
            log(f"function check of {draft}")
            return None if draft.startswith(mark) else "Begin with a title."
        """,
    "inner.yaml": """
        inputs:
          topic: {description: What to explain}
        steps:
          explain: {prompt: "Explain {{ topic }}.", output: {text: string}}
          file:
            run: 'echo "filed $TOPIC" >> effects.txt; cat'
            env: {TOPIC: "{{ topic }}"}
            stdin: "{{ explain.text }}"
        """,
    "own.yaml": """
        inputs:
          topics: {type: array, default: [tides, 조류]}
        limits: {words: 200}
        steps:
          stamp: {run: "echo stamp | tee -a effects.txt"}
          notes: {for_each: topics, pipeline: inner.yaml, with: {topic: "{{ item }}"}}
          count: {call: "helpers.py:count", with: {notes: "{{ notes }}"}, after: stamp}
          measure:
            prompt: How large is the data?
            tools: [Bash, Read]
            context: [style.md]
            limits: {reads: 3}
          sketch: {prompt: Draw the tides., tools: [Write], limits: {writes: ["out/**"]}}
          announce: {run: [sh, -c, "echo announce >> effects.txt"], after: [measure, sketch, count]}
          draft:
            after: announce
            agent: writer
            model: sonnet
            prompt: "Sum up {{ count }} notes. {{ measure }} {{ notes }}"
            tools: [Read]
            context: [style.md]
            limits: {files: ["data/**"], turns: 9}
            review:
              checks:
                - run: 'echo "command check of $(cat)" >> effects.txt'
                - {call: "helpers.py:has_title", with: {mark: "#"}}
              panel:
                - {name: editor, prompt: Is it clear?}
                - {name: expert, prompt: Is it true?, agent: writer}
              pass: 75
              rework: 3
          verify:
            after: announce
            prompt: Measure it again.
            tools: [Bash]
            review: {checks: [{run: grep -q bytes}]}
          publish: {run: "echo publish >> effects.txt; cat", stdin: "{{ draft }}", after: verify}
        """,
}
SHELL = [{"Bash": {"command": "wc -c data/tides.txt", "$result": "11"}}]
OWN_ANSWERS = {
    "notes[*]/explain": cheap({"text": "The Moon pulls the sea."}),
    "measure": cheap({"$answer": "It has 11 bytes.", "$tools": SHELL}),
    "sketch": cheap(writing(files={"out/tides.txt": "~~~"})),
    # Slow, so that the run pauses between its two rounds.
    "verify": [cheap({"$answer": "Eleven.", "$tools": SHELL, "$seconds": 3}), cheap("11 bytes.")],
    "draft": [
        cheap({"$answer": "No title.", "$tools": [{"Read": {"file_path": "data/tides.txt"}}]}),
        cheap("# Tides"),
        expensive("# Tides and the Moon"),
    ],
    "draft/round2/*": verdict(40, "Name the Moon."),
    "draft/round3/*": verdict(90),
}

RUNS = {  # the project's files, what follows `tallyrun run`, and the answers
    "feature-approval": (TASKS, [*FEATURE, "-i", "approve=true"], FEATURE_ANSWERS),
    "feature-build": (TASKS, FEATURE, BUILD_ANSWERS),
    "feature-review": (TASKS, FEATURE, REVIEWED_ANSWERS),
    "review": (TASKS, ["review", "main"], REVIEW_ANSWERS),
    "lecture": (
        {"notes/ward.md": "# Formulas\n\nOur nurses add up doses with formulas.\n"},
        ["lecture", "Spreadsheets for nurses, one hour", "-i", "materials=notes"],
        LECTURE_ANSWERS,
    ),
    "research": ({"README.md": "Notes.\n"}, ["research", "seat prices"], RESEARCH_ANSWERS),
    "own": (OWN, ["own.yaml"], OWN_ANSWERS),
}


def pause_all(package: Path) -> None:
    write("home/.gitconfig", "[user]\nname = Test\nemail = test@example.org\n")
    for name, (files, words, answers) in RUNS.items():
        repository(files, name)
        if name == "review":
            git("switch", "-qc", "mail", cwd=name)
            write("review/tasks.sh", RIGHT["tasks.sh"])
            git("commit", "-qam", "Mail the assignee", cwd=name)
        script = ROOT / write(f"{name}.answers.json", answers)
        options = ["--script", script, "--usd", "0.5"]
        result = tallyrun_at_root(Path.cwd(), package, name, "run", *words, *options)
        assert result["outcome"] == "paused", result
        Path(f"{name}.json").write_text(json.dumps(result, indent=1))


if "TALLYRUN_ISOLATED" not in os.environ:
    sys.exit("Run this through scripts/isolated, where no real account is within reach.")
package, archive = (Path(it).resolve() for it in sys.argv[1:])
with TemporaryDirectory() as scratch, chdir(scratch):
    pause_all(package)
    neutral = ["--owner=0", "--group=0", "--numeric-owner", "--exclude=*.sample"]
    subprocess.run(["tar", "-czf", archive, *neutral, "."], check=True)
